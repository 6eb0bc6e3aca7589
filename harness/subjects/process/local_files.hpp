// The files that a client wrote on this machine, which are part of its result.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "harness/subjects/process/claims.hpp"

namespace misfire {

// By absolute path with no links in it: how many bytes at the start were there before the run.
using WrittenFiles = std::map<std::string, std::uint64_t>;

inline constexpr std::size_t most_local_files = 1000;
inline constexpr std::size_t local_file_limit = std::size_t{4} << 20;

// What follows the first `old_size` bytes of a regular file. Nothing if that is over `limit`.
std::optional<std::string> read_new_part(const std::string& path, std::uint64_t old_size,
                                         std::size_t limit);

// The client's TMPDIR.
inline std::string temporary_folder_in(const std::string& scratch) {
  return scratch + "/tmp";
}
// For a file that the client has just opened. In the temporary folder, its access time is cleared.
void watch_for_reads(const std::string& path, const std::string& scratch);

// What the run wrote in each, for `Ledger::local_files`. `directory` is the client's working
// folder. Leaves out what is gone, the answer file, what is past a limit, and each file in the
// run's temporary folder that the client read again.
std::map<std::string, std::string> read_local_files(const WrittenFiles& written,
                                                    const std::filesystem::path& directory,
                                                    const std::string& scratch,
                                                    const ClaimSources& sources);

}  // namespace misfire
