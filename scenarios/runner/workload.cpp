#include "misfire/workload.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <nlohmann/json.hpp>
#include <ostream>

#include "harness/base/strings.hpp"
#include "harness/base/time.hpp"

namespace misfire {
namespace {

namespace asio = boost::asio;

asio::awaitable<void> run_and_report(Environment& environment, const Job& job,
                                     const Workload::RunJob& run) {
  Timer start(environment, job.starts);
  co_await start.async_wait(asio::use_awaitable);
  try {
    auto answer = co_await run(environment, job);
    environment.report_ok(job.command, std::move(answer));
  } catch (const std::exception& error) {
    environment.report_error(job.command, error.what());
  }
}

asio::awaitable<std::string> run_all(Environment& environment, const std::vector<Job>& jobs,
                                     const Workload::RunJob& run) {
  Timer all_done(environment, Duration::max());
  auto running = jobs.size();
  for (const auto& job : jobs) {
    asio::co_spawn(environment.get_executor(), run_and_report(environment, job, run),
                   [&](const std::exception_ptr&) {
                     if (--running == 0) all_done.cancel();
                   });
  }
  boost::system::error_code cancelled;
  if (running > 0)
    co_await all_done.async_wait(asio::redirect_error(asio::use_awaitable, cancelled));
  co_return "";
}

}  // namespace

std::string Workload::scenario(const std::string& expect) const {
  auto commands = nlohmann::json::array();
  for (const auto& job : jobs) {
    commands.push_back({{"match", glob_for(job.command)},
                        {"stdout", job.output},
                        {"takes", format_duration(job.takes)},
                        {"repeatable", job.repeatable}});
  }
  nlohmann::json world{{"commands", commands}};
  std::string lines;
  for (const auto& record : history) lines += record + '\n';
  if (!history.empty()) world["files"]["/history"] = lines;
  return R"({"misfire": 1, "world": )" + world.dump() + R"(, "expect": )" + expect + "}";
}

Client Workload::client(RunJob run) const {
  auto all = jobs;
  if (!history.empty()) all.push_back({.command = "cat /history", .repeatable = true});
  return [jobs = std::move(all), run = std::move(run)](Environment& environment) {
    return run_all(environment, jobs, run);
  };
}

std::ostream& operator<<(std::ostream& out, const Workload& workload) {
  for (const auto& job : workload.jobs) {
    out << "at " << format_seconds(job.starts) << ": " << job.command
        << (job.repeatable ? " (repeatable)" : "") << " takes " << format_duration(job.takes)
        << " and prints " << nlohmann::json(job.output) << '\n';
  }
  for (const auto& record : workload.history) out << "in /history: " << record << '\n';
  return out;
}

}  // namespace misfire
