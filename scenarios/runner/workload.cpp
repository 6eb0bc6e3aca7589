#include "misfire/workload.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <nlohmann/json.hpp>
#include <ostream>

#include "harness/base/strings.hpp"
#include "harness/base/time.hpp"
#include "misfire/scenario_world.hpp"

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

std::vector<Job> all_jobs_of(const Workload& workload) {
  auto all = workload.jobs;
  if (!workload.history.empty()) all.push_back({.command = "cat /history", .repeatable = true});
  return all;
}

}  // namespace

std::string Workload::scenario(const std::string& expect) const {
  ScenarioWorld world;
  for (const auto& job : jobs) {
    world.commands.push_back({.match = glob_for(job.command),
                              .output = job.output,
                              .takes = job.takes,
                              .repeatable = job.repeatable});
  }
  for (const auto& record : history) world.files["/history"] += record + '\n';
  return world.scenario(expect);
}

std::string Workload::jobs_as_json() const {
  auto list = nlohmann::json::array();
  for (const auto& job : all_jobs_of(*this)) {
    list.push_back({{"command", job.command},
                    {"starts", std::chrono::duration<double>(job.starts).count()},
                    {"repeatable", job.repeatable}});
  }
  return list.dump();
}

Client Workload::client(RunJob run) const {
  return [jobs = all_jobs_of(*this), run = std::move(run)](Environment& environment) {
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
