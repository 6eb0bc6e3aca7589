#include "harness/clients/service/service_facts.hpp"

#include <sys/wait.h>

#include <algorithm>
#include <csignal>

namespace misfire {
namespace {

GuestId boot(World& world, const ServiceInstance& instance) {
  return world.record().guest_booted(world.server(instance.service().provider).name(),
                                     "the service");
}

}  // namespace

ServiceFacts::ServiceFacts(World& world, const ServiceInstance& instance, const Proxy& proxy,
                           files::View& view)
    : world_(world),
      instance_(instance),
      proxy_(proxy),
      files_(world, instance, proxy, view),
      guest_(boot(world, instance)) {}

void ServiceFacts::on_server_start(pid_t process) {
  members_[process] = {};
  is_ready_ = false;
}

void ServiceFacts::replace_guest() {
  files_.forget();
  world_.record().guest_lost(guest_);
  guest_ = boot(world_, instance_);
}

void ServiceFacts::on_birth(pid_t parent, pid_t child) {
  const auto& its = members_[parent];
  members_[child] = {its.line, its.is_inside_a_program};
}

void ServiceFacts::on_exec(pid_t process, std::vector<std::string> argv) {
  auto& member = members_[process];
  if (member.is_inside_a_program || (!member.line && !is_ready_) || argv.empty()) return;
  for (auto& word : argv) word = files_.portable(std::move(word));
  auto [kind, start] = instance_.service().describe(argv);
  auto& record = world_.record();
  if (kind == RealCommand::Kind::session && (!member.line || member.leads_its_line)) {
    if (member.line) record.command_ended(*member.line, 0, Cause::itself);
    member = {};
    return;
  }
  if (!member.line) {
    member.line = record.command_started(guest_, start.command, world_.next_pid());
    member.leads_its_line = true;
    member.request = proxy_.latest();
  }
  if (kind != RealCommand::Kind::program) return;
  start.guest = guest_;
  start.execution = *member.line;
  member.program = record.program_started(std::move(start));
  member.is_inside_a_program = true;
}

void ServiceFacts::on_write(pid_t process, const std::string& path,
                            std::optional<std::uint64_t> kept) {
  const auto& member = members_[process];
  if ((member.line || is_ready_) && !member.is_inside_a_program)
    files_.watch(guest_, path, kept, member.line);
}

bool ServiceFacts::on_end(pid_t process, int status) {
  const auto ended = members_.extract(process);
  if (!ended) return false;
  const auto& member = ended.mapped();
  const int code = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  const auto cause = member.killed_by_fault ? Cause::fault
                     : WIFEXITED(status)    ? Cause::itself
                                            : Cause::client;
  if (member.program) world_.record().program_ended(*member.program, code, cause);
  if (member.leads_its_line) {
    world_.record().command_ended(*member.line, code, cause);
    // Otherwise the client may never have asked how it ended.
    if (member.request.is_being_answered()) world_.record().exit_reported(*member.line);
  }
  return !member.line && !member.killed_by_fault && !has_server();
}

std::size_t ServiceFacts::kill_commands() {
  return signal_all(SIGKILL, /*commands=*/true);
}

// The tree is idle, so none of them can be in the middle of a fork.
std::size_t ServiceFacts::signal_all(int signal, bool commands) {
  std::size_t count = 0;
  for (auto& [process, member] : members_) {
    if (member.line.has_value() != commands) continue;
    member.killed_by_fault = true;
    count += kill(process, signal) == 0 ? 1 : 0;
  }
  return count;
}

bool ServiceFacts::has_server() const {
  return std::ranges::any_of(members_, [](const auto& entry) { return !entry.second.line; });
}

}  // namespace misfire
