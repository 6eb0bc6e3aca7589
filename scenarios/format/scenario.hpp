// A scenario file, read and checked. docs/scenarios.md describes the format.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "fakes/kit/document.hpp"
#include "fakes/providers.hpp"
#include "harness/clients/process/program.hpp"
#include "harness/findings/origin.hpp"
#include "harness/judge/invariant.hpp"

namespace misfire {

// How often, and how far apart, the client must try an operation.
struct Attempts {
  Fault address;  // With `on` and `match`.
  std::optional<std::size_t> count;
  std::optional<std::vector<Duration>> gaps;
  Duration within{};
};

struct Expectations {
  std::vector<std::string> violates;
  std::vector<Attempts> attempts;
  std::optional<std::string> answer;  // Globs, on what the client claims.
  std::optional<std::string> error;
};

struct Scenario {
  std::filesystem::path file;  // Empty if there is none.
  std::string source = R"({"misfire": 1})";
  // The file that says what `shared_keys` do here: this one, or one that it extends.
  std::filesystem::path world_file;
  std::string name;
  std::string builtin;  // The client, unless `program.argv` is.
  Program program;
  std::string test;  // If it is set, `program` is a test runner, and this test is the client.
  std::uint64_t seed = 0;
  WorldSpec world = default_world();
  // By glob, where each of `world.images` is.
  std::vector<std::pair<std::string, std::filesystem::path>> images;
  Plan faults;
  Origins origins;  // For each of those that names the code of its request.
  Rules rules;
  Limits limits;
  Expectations expect;
  bool wants_transcripts = false;   // And the answer, for people to read.
  SecretList referred_secrets;      // What its references were filled in with.
  std::set<std::string> stand_ins;  // The names of those that are made up.

  bool has_real_guest() const { return world.guest->make_jail != nullptr; }
  // For a scenario that stands in for this one, as that of one test does.
  std::optional<bool> guest_for_others() const {
    return has_real_guest() ? std::optional(true) : std::nullopt;
  }
};

// What a scenario's text does not say.
struct Surroundings {
  std::filesystem::path folder{};
  Fields upstreams{};
  // False for text from a socket, whose sender must not get at misfire's own credentials.
  bool reads_environment = true;
  bool may_extend = true;
  std::optional<bool> has_real_guest{};  // In place of what the scenario says.
};

// All of these throw an InputError that names the place and the fix. `builtins` are the names
// that `"client": {"builtin": ...}` may have.
Scenario parse_scenario(const std::string& name, std::string_view text,
                        const std::vector<std::string>& builtins = {},
                        const Surroundings& surroundings = {});
Scenario load_scenario(const std::filesystem::path& file,
                       const std::vector<std::string>& builtins = {},
                       Surroundings surroundings = {});
// Its `shared_keys`. Their paths start at the folder `from`, and are rewritten to start at `to`.
Tree shared_part_of(const Scenario& scenario, const std::filesystem::path& from,
                    const std::filesystem::path& to);
// The credentials in its text, in its client's command line, and in misfire's environment.
SecretList secrets_of(const Scenario& scenario);
// Checks a plan that was written in C++.
void check_plan(const Plan& plan, const WorldSpec& world);

bool named_like_a_scenario(const std::filesystem::path& file);
// The files that `path` stands for: itself, or every .json in and below it, in order of name.
std::vector<std::filesystem::path> scenario_files(const std::filesystem::path& path);

}  // namespace misfire
