// The verbs of `docker` in a VM. docker_cli.cpp holds the table that leads to them.
#pragma once

#include "fakes/docker/daemon.hpp"
#include "fakes/guest/utilities/call.hpp"

namespace misfire::vm::cli {

using docker::ContainerPtr;
using docker::service_label;
using guest::Task;
using guest::utilities::Call;
using guest::utilities::is_one_of;
using guest::utilities::OptionOrder;
using Containers = std::vector<ContainerPtr>;

// One run of the program.
struct Session {
  // The verb's own options.
  void parse(std::string_view known, OptionOrder order = OptionOrder::anywhere);
  void need_operands(std::size_t count);
  void need_daemon();
  // Prints the error. The command carries on, and fails in the end.
  void report(const HttpError& error);
  [[noreturn]] void fail(std::string_view message, int status = 1);
  // Records the start of a change that is safe to repeat. A fault may slow it.
  Task<> begin_change(Duration takes = {});
  // Until something happens to one of them, or sooner.
  Task<> wait_on(const Containers& containers);
  Task<> wait_for_exit(ContainerPtr container);

  WorldView& world;
  docker::Daemon& daemon;
  Call& call;
  std::string verb{};
};

// listings.cpp
Task<> ps(Session& session);
Task<> compose_ps(Session& session);
Task<> inspect(Session& session);
Task<> images(Session& session);
Task<> info(Session& session);
Task<> version(Session& session);
Task<> client_version(Session& session);

// streams.cpp
Task<> exec(Session& session);
Task<> exec_in(Session& session, ContainerPtr container, bool input, bool terminal);
// Whether the container's side needs a terminal, if one is asked for.
bool needs_terminal(Session& session, bool input);
Task<> logs(Session& session);
// With `prefixed`, as Compose prints them.
Task<> print_logs(Session& session, Containers containers, bool prefixed, bool follow);
Task<> copy(Session& session);
// The variables of the -e options. A name alone takes its value from the caller.
Words passed_variables(Session& session);

// lifecycle.cpp
Task<> pull(Session& session);
Task<> create(Session& session);
Task<> run(Session& session);
Task<> wait(Session& session);
Task<> change_each(Session& session);
// `action` is start, stop, restart, kill or rm.
Task<> change(Session& session, ContainerPtr container, std::string_view action);

// compose.cpp
Task<> compose_up(Session& session);
Task<> compose_change(Session& session);
Task<> compose_exec(Session& session);
Task<> compose_logs(Session& session);
// By name. With no services, those of all.
Containers containers_of(const docker::Daemon& daemon, const Words& services);

}  // namespace misfire::vm::cli
