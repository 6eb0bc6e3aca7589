// Several commands to run, for tests of a client under concurrent calls.
#pragma once

#include <functional>
#include <iosfwd>
#include <string>
#include <vector>

#include "misfire/io.hpp"

namespace misfire {

struct Job {
  std::string command{};
  std::vector<std::string> output{};  ///< Pieces, spread evenly over `takes`.
  Duration takes{};
  Duration starts{};  ///< When the client is asked to run it.
  bool repeatable = false;
};

struct Workload {
  using RunJob = std::function<boost::asio::awaitable<std::string>(Environment&, const Job&)>;

  std::vector<Job> jobs;
  /// Lines of the file /history in every guest. If there are any, `cat /history` is one more job.
  std::vector<std::string> history{};

  /// A scenario in whose world these commands do as they say. `expect` is its "expect" object.
  std::string scenario(const std::string& expect = "{}") const;
  /// For an `Executable`: [{"command": "./job 1", "starts": 0.5, "repeatable": false}, ...], with
  /// times in seconds.
  std::string jobs_as_json() const;
  /// A client that calls `run` for each job at its time, and claims a result for each.
  Client client(RunJob run) const;
};

std::ostream& operator<<(std::ostream& out, const Workload& workload);

}  // namespace misfire
