// Compares a file that the client wrote with the fault-free run's.
#pragma once

#include "harness/judge/answers.hpp"

namespace misfire {

// What stands in `Ledger::local_files` for content that is too large to keep.
std::string digest_of(std::uint64_t size, std::uint64_t hash);

AnswerDifference compare_local_file(const Evidence& evidence, const std::string& path);

}  // namespace misfire
