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

// What the run wrote in each, for `Ledger::local_files`. `directory` is the client's working
// folder. Leaves out what is gone, temporary, the answer file, or past a limit.
std::map<std::string, std::string> read_local_files(const WrittenFiles& written,
                                                    const std::filesystem::path& directory,
                                                    const std::string& scratch,
                                                    const ClaimSources& sources);

}  // namespace misfire
