#include "harness/clients/tracer/service_run.hpp"

#include <fmt/format.h>

#include <csignal>

#include "harness/base/strings.hpp"
#include "harness/base/time.hpp"
#include "harness/clients/process/claims.hpp"
#include "harness/clients/runtimes/runtimes.hpp"
#include "harness/judge/baseline_checks.hpp"

namespace misfire::tracer {
namespace {

constexpr Duration time_to_come_up = std::chrono::minutes(2);

std::string of_the_service(std::string_view obstacle) {
  return replace_all(obstacle, "the client", "the service");
}

}  // namespace

ServiceRun::ServiceRun(const Stage& stage, Guard& guard)
    : stage_(stage),
      site_(*stage.service),
      facts_(stage.world, site_, stage.bridge.proxy(), stage.view),
      supervisor_(stage, &guard, site_.folder(), this) {
  stage.world.outside().service = this;
  stage.bridge.open_service_port(site_.service().provider);
  stage.bridge.proxy().lead(site_.service().provider, "", /*is_upstream=*/false);
}

ServiceRun::~ServiceRun() {
  stage_.world.outside().service = nullptr;
}

void ServiceRun::start_cold() {
  start(site_.first_start());
}

void ServiceRun::start(Child& child) {
  supervisor_.trace(child.pid(), fmt::format("service {}", later_starts_.size()));
  facts_.on_server_start(child.pid());
  port_.reset();
  started_ = stage_.world.now();
  child.release();
}

void ServiceRun::start_from(pid_t copy, ServicePort::Listeners listeners) {
  site_.first_start().stand_for_copy({}, {});
  facts_.on_server_start(copy);
  port_.reset(std::move(listeners));
  on_idle();
}

std::string ServiceRun::obstacle_to_copying() const {
  if (stage_.bridge.has_connections()) return "the service connects to a fake as it starts";
  return of_the_service(supervisor_.obstacle_to_copying());
}

std::unique_ptr<Snapshot> ServiceRun::take_snapshot() {
  try {
    if (const auto obstacle = obstacle_to_copying(); !obstacle.empty()) throw Uncopyable(obstacle);
    const Stage own{stage_.world,        stage_.budget, stage_.bridge,
                    site_.first_start(), stage_.view,   stage_.turn};
    return std::make_unique<Snapshot>(supervisor_, own, Silence{}, port_.listeners());
  } catch (const Uncopyable& why) {
    throw Uncopyable(of_the_service(why.what()));
  }
}

void ServiceRun::add_descriptors(std::vector<pollfd>& descriptors) const {
  site_.first_start().add_descriptors(descriptors);
  for (const auto& child : later_starts_) child->add_descriptors(descriptors);
}

bool ServiceRun::pump() {
  bool told = site_.first_start().pump();
  for (const auto& child : later_starts_) told = child->pump() || told;
  return told;
}

void ServiceRun::on_idle() {
  facts_.look_at_files();
  if (own_end_) report_end();
  if (is_ready() || port_.listeners().empty()) return;
  auto address = port_.address();
  if (address.empty()) return;
  stage_.bridge.proxy().lead(site_.service().provider, std::move(address), /*is_upstream=*/false);
  facts_.on_ready();
}

void ServiceRun::report_end() {
  const int status = *std::exchange(own_end_, std::nullopt);
  const auto how = describe_status(status);
  auto& world = stage_.world;
  // Its port may be another's by now.
  stage_.bridge.proxy().lead(site_.service().provider, "", /*is_upstream=*/false);
  // A client may ask it to stop.
  if (world.ledger().firings.empty() && (status != 0 || !is_ready())) {
    return give_up(fmt::format("the service ended ({}) {}", how,
                               is_ready() ? "with no fault" : "before it listened"));
  }
  world.record().note(world.server(site_.service().provider).name(), "ended by itself: " + how);
  if (status != 0)
    world.record().warn(fmt::format("under some faults the service ended by itself ({})", how));
}

bool ServiceRun::stop_if_hopeless() {
  if (stage_.world.ledger().ending != Ending::finished) return true;
  const auto next = std::min(supervisor_.next_deadline().value_or(Duration::max()),
                             stage_.world.scheduler().next_due().value_or(Duration::max()));
  if (next <= started_ + time_to_come_up) return false;
  const auto& others = port_.other_addresses();
  give_up(others.empty()
              ? "the service did not listen on $PORT within " + format_duration(time_to_come_up)
              : fmt::format("the service ignores $PORT, and listens on {}. Have it read that "
                            "variable, or put {{PORT}} in its command",
                            printable(*others.begin())));
  return true;
}

void ServiceRun::give_up(const std::string& why) {
  while (pump()) continue;
  const auto output = replace_all(newest().error_output(), note_of_tuning, "");
  stage_.world.record().mark_inconclusive(
      trim(output).empty() ? why + ". It printed nothing"
                           : with_last_lines(why + ". Its last output:", output));
  stage_.world.end(Ending::over_budget, "was stopped");
}

void ServiceRun::signal_server(int signal) {
  actions_ += facts_.signal_server(signal);
  stage_.bridge.proxy().lead(site_.service().provider, "", /*is_upstream=*/false);
}

void ServiceRun::kill_commands() {
  actions_ += facts_.kill_commands();
}

void ServiceRun::start_again(bool in_an_empty_folder) {
  signal_server(SIGKILL);
  if (in_an_empty_folder) {
    facts_.replace_guest();
    stage_.view.undo_changes_of(files::Party::service);
  }
  start(*later_starts_.emplace_back(site_.another_start()));
  ++actions_;
}

void ServiceRun::on_exec(pid_t process, std::vector<std::string> argv) {
  facts_.on_exec(process, std::move(argv));
}

void ServiceRun::on_write(pid_t process, const std::string& path,
                          std::optional<std::uint64_t> kept) {
  facts_.on_write(process, path, kept);
}

void ServiceRun::on_end(pid_t id, int status) {
  if (facts_.on_end(id, status)) own_end_ = status;
}

}  // namespace misfire::tracer
