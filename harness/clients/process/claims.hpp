// What a child program claims: by exit status and answer, or call by call in MISFIRE_REPORT.
#pragma once

#include <filesystem>

#include "harness/clients/files/view.hpp"
#include "harness/clients/process/child.hpp"
#include "harness/clients/process/program.hpp"
#include "harness/world/world.hpp"

namespace misfire {

struct ClaimSources {
  files::View& view;
  std::filesystem::path report_file;
  std::filesystem::path answer_file;  // Empty if standard output is the answer.
  Fields aliases;                     // What to put in place of this run's ports and paths.
  bool fault_free = false;
  ReadClaims read_claims{};
  // For a client that was started again: what its first start printed, and the fault-free claims.
  std::string earlier_output{};
  const std::vector<Claim>* usual_claims = nullptr;

  std::string with_aliases(std::string text) const;
};

// "exit 1" or "killed by SIGKILL", for a status from `waitpid`.
std::string describe_status(int status);
// From the lines of a MISFIRE_REPORT file. Throws InputError.
std::vector<Claim> reported_claims(std::string_view report);

// Closes the ledger if the client ended by itself.
void record_claims(World& world, const Child& child, const ClaimSources& sources);

}  // namespace misfire
