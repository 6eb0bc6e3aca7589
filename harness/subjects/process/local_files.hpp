// The files that a client wrote on this machine, which are part of its result.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>

#include "harness/subjects/process/claims.hpp"

namespace misfire {

// By absolute path with no links in it: how many bytes at the start were there before the run.
using WrittenFiles = std::map<std::string, std::uint64_t>;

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
