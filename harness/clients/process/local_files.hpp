// The files that a client wrote on this machine, which are part of its result.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "harness/clients/process/claims.hpp"

namespace misfire {

inline constexpr std::size_t most_local_files = 1000;
inline constexpr std::size_t local_file_limit = std::size_t{4} << 20;

// What follows the first `old_size` bytes of a regular file. Nothing if that is over `limit`.
std::optional<std::string> read_new_part(const std::string& path, std::uint64_t old_size,
                                         std::size_t limit);

// The client's TMPDIR.
inline std::string temporary_folder_in(const std::string& scratch) {
  return scratch + "/tmp";
}

// What the run wrote in each, for `Ledger::local_files`. `directory` is the client's working
// folder. What is past a limit becomes a digest. Leaves out the answer file, and each file in the
// run's temporary folder that the client read again.
std::map<std::string, std::string> read_local_files(const std::filesystem::path& directory,
                                                    const std::string& scratch,
                                                    const ClaimSources& sources);

// All that the client and its service wrote, whole. Past a limit, `warnings` says so.
KeptFiles read_files_to_keep(const std::filesystem::path& directory, const std::string& scratch,
                             files::View& view, std::vector<Remark>& warnings);

}  // namespace misfire
