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

std::string of_the_service(std::string_view why_not_copied) {
  return replace_all(why_not_copied, "the client", "the service");
}

}  // namespace

ServiceRun::ServiceRun(const RunContext& context, Guard& guard, Supervisor& supervisor)
    : context_(context),
      instance_(*context.service),
      facts_(context.world, instance_, context.bridge.proxy(), context.view),
      tree_(supervisor.add_tree<ProcessTree>(context, &guard, instance_.folder(),
                                             static_cast<TreeWatcher*>(this))) {
  context.world.outside().service = this;
  context.bridge.open_service_port(instance_.service().provider);
  context.bridge.proxy().redirect(instance_.service().provider, "", /*is_upstream=*/false);
}

ServiceRun::~ServiceRun() {
  context_.world.outside().service = nullptr;
}

void ServiceRun::start_cold() {
  start(instance_.first_start());
}

void ServiceRun::start(Child& child) {
  tree_.trace(child.pid(), fmt::format("service {}", later_starts_.size()));
  facts_.on_server_start(child.pid());
  port_.reset();
  started_ = context_.world.now();
  child.release();
}

void ServiceRun::start_from(pid_t copy, ServicePort::Listeners listeners) {
  instance_.first_start().stand_for_copy({}, {});
  facts_.on_server_start(copy);
  port_.reset(std::move(listeners));
  on_idle();
}

std::string ServiceRun::reason_not_to_copy() const {
  if (context_.bridge.has_connections()) return "the service connects to a fake as it starts";
  return of_the_service(tree_.reason_not_to_copy());
}

std::unique_ptr<Snapshot> ServiceRun::take_snapshot() {
  try {
    if (const auto why_not_copied = reason_not_to_copy(); !why_not_copied.empty())
      throw SnapshotError(why_not_copied);
    const RunContext own{context_.world,          context_.budget,      context_.bridge,
                         instance_.first_start(), context_.view,        context_.turn,
                         context_.cores,          context_.particulars, context_.segment};
    return std::make_unique<Snapshot>(tree_, own, Silence(), port_.listeners());
  } catch (const SnapshotError& why) {
    throw SnapshotError(of_the_service(why.what()));
  }
}

void ServiceRun::add_descriptors(std::vector<pollfd>& descriptors) const {
  instance_.first_start().add_descriptors(descriptors);
  for (const auto& child : later_starts_) child->add_descriptors(descriptors);
}

bool ServiceRun::pump() {
  bool told = instance_.first_start().pump();
  for (const auto& child : later_starts_) told = child->pump() || told;
  return told;
}

void ServiceRun::on_idle() {
  facts_.look_at_files();
  if (own_end_) report_end();
  if (is_ready() || port_.listeners().empty()) return;
  auto address = port_.address();
  if (address.empty()) return;
  context_.bridge.proxy().redirect(instance_.service().provider, std::move(address),
                                   /*is_upstream=*/false);
  facts_.on_ready();
}

void ServiceRun::report_end() {
  const int status = *std::exchange(own_end_, std::nullopt);
  const auto how = describe_status(status);
  auto& world = context_.world;
  // Its port may be another's by now.
  context_.bridge.proxy().redirect(instance_.service().provider, "", /*is_upstream=*/false);
  // A client may ask it to stop.
  if (world.ledger().firings.empty() && (status != 0 || !is_ready())) {
    return give_up(fmt::format("the service ended ({}) {}", how,
                               is_ready() ? "with no fault" : "before it listened"));
  }
  world.record().note(world.server(instance_.service().provider).name(), "ended by itself: " + how);
  if (status != 0)
    world.record().warn("real_server_failed",
                        fmt::format("under some faults the service ended by itself ({})", how));
}

bool ServiceRun::stop_if_hopeless() {
  if (context_.world.ledger().ending != Ending::finished) return true;
  const auto next = std::min(tree_.next_deadline().value_or(Duration::max()),
                             context_.world.scheduler().next_due().value_or(Duration::max()));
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
  context_.world.record().mark_inconclusive(
      "real_server_failed", trim(output).empty()
                                ? why + ". It printed nothing"
                                : with_last_lines(why + ". Its last output:", output));
  context_.world.end(Ending::over_budget, "was stopped");
}

void ServiceRun::signal_server(int signal) {
  actions_ += facts_.signal_server(signal);
  context_.bridge.proxy().redirect(instance_.service().provider, "", /*is_upstream=*/false);
}

void ServiceRun::kill_commands() {
  actions_ += facts_.kill_commands();
}

void ServiceRun::start_again(bool in_an_empty_folder) {
  signal_server(SIGKILL);
  if (in_an_empty_folder) {
    facts_.replace_guest();
    context_.view.undo_changes_of(files::Party::service);
  }
  start(*later_starts_.emplace_back(instance_.another_start()));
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
