// A program to test, and all that its runs are given.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "harness/clients/client_under_test.hpp"
#include "harness/provider/real_servers.hpp"

namespace misfire {

enum class Clock { simulated, real };

// What a service finds in PORT, and its client in the provider's address.
inline constexpr std::uint16_t service_port = 18080;

// A server of the user's own, which is started for each run.
struct ServiceSpec {
  std::vector<std::string> argv;
  std::filesystem::path directory;
  std::string provider;  // That which stands in front of it.
  std::function<RealCommand(const std::vector<std::string>& argv)> describe;
};

class Hosts;
struct AllRuns;

// What a program claims by the status from `waitpid`, its output and its error output.
using ReadClaims = std::function<std::vector<Claim>(int, const std::string&, const std::string&)>;

struct Program {
  std::vector<std::string> argv;
  std::filesystem::path directory = ".";
  std::string answer_file{};  // In `directory`. If empty, standard output is the answer.
  Clock clock = Clock::simulated;
  std::vector<std::string> allowed{};  // Addresses that it may reach besides the fakes.
  Fields environment{};                // With placeholders.
  std::optional<ServiceSpec> service{};
  Fields upstreams{};                        // Addresses by provider.
  std::shared_ptr<const Hosts> hosts{};      // Null if there are none.
  std::vector<std::string> shared_paths{};   // Writes within these reach the machine.
  bool keeps_files = false;                  // Each cold run's ledger gets the files that it wrote.
  std::function<void()> on_first_discard{};  // For the first run whose changes are thrown away.
  std::filesystem::path root{};        // The project's, with no links. If empty, it is looked for.
  std::vector<std::string> sources{};  // Paths of further code that counts as the user's.
  std::vector<std::string> named_files{};  // The files that a saved finding names count too.
  bool is_started_again = false;           // Once, if it crashes or fails under a fault.
  ReadClaims read_claims{};  // For a test's program, which has its own way to tell how it went.
  std::shared_ptr<const void> own_files{};  // Keeps what `argv` names for as long as it is needed.
  std::shared_ptr<AllRuns> all_runs{};      // `child_process` sets it, unless it is shared.
};

}  // namespace misfire
