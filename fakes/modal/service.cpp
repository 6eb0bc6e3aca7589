#include "fakes/modal/service.hpp"

#include <algorithm>

namespace misfire::vm::modal {
namespace {

const Method* method_of(const Request& request) {
  if (request.method != "POST" || request.segments.size() != 2) return nullptr;
  const auto& service = request.segments[0];
  const auto methods = service == "modal.client.ModalClient" ? control_methods()
                       : service == "modal.task_command_router.TaskCommandRouter"
                           ? router_methods()
                           : std::span<const Method>();
  const std::string_view name = request.segments[1];
  auto found = std::ranges::find(methods, name, &Method::name);
  // Most second versions of a method have the messages of the first.
  if (found == methods.end() && name.ends_with("V2"))
    found = std::ranges::find(methods, name.substr(0, name.size() - 2), &Method::name);
  return found == methods.end() ? nullptr : &*found;
}

void serve_method(Service& service, const Method& method, const ExchangePtr& exchange) {
  try {
    method.serve({service, exchange, Reader(grpc::messages_in(exchange->request())[0])});
  } catch (const grpc::Error& error) {
    grpc::refuse(*exchange, error);
  } catch (const HttpError& error) {
    grpc::refuse(*exchange, {grpc::Code::invalid_argument, error.what()});
  }
}

Sandbox::Ending ending_of(const Sandbox& sandbox, const Machine& machine, Duration now) {
  using Ending = Sandbox::Ending;
  if (machine.running()) return Ending::exited;
  if (sandbox.terminating) return Ending::terminated;
  const auto expiry = machine.lease.expiry;
  return expiry != Scheduler::Ticket() && expiry.first <= now ? Ending::timed_out : Ending::died;
}

}  // namespace

std::optional<Route> Service::route(const Request& request) {
  const auto* method = method_of(request);
  if (method == nullptr) return std::nullopt;
  auto route = fleet.route(method->operation);
  try {
    method->address(*this, Reader(grpc::messages_in(request)[0]), route);
  } catch (const HttpError&) {
    // Serving it finds the same error, and reports it.
  }
  // Modal says both of these in a gRPC status, and never with 429 or 404.
  route.lacks |= trait::rate_limited | trait::lookup;
  route.serve = [this, method](const ExchangePtr& exchange) {
    serve_method(*this, *method, exchange);
  };
  return route;
}

std::string machine_in(std::string_view id) {
  return std::string(id.substr(id.starts_with("sb-") || id.starts_with("ta-") ? 3 : 0));
}

const Sandbox* Service::find(std::string_view id) const {
  const auto found = sandboxes.find(machine_in(id));
  return found == sandboxes.end() ? nullptr : &found->second;
}

Sandbox& Service::sandbox(std::string_view id) {
  const auto name = machine_in(id);
  if (name.empty()) throw grpc::Error(grpc::Code::invalid_argument, "no sandbox is named");
  if (const auto found = sandboxes.find(name); found != sandboxes.end()) return found->second;
  auto& machine = fleet.machine(name);
  if (!machine.running()) throw grpc::Error(grpc::Code::not_found, "the sandbox was not found");
  return open(machine);
}

Sandbox& Service::open(Machine& machine, const ExchangePtr& creation, LaunchSpec main) {
  auto& opened = sandboxes.emplace(machine.name, Sandbox{machine.name}).first->second;
  opened.folder = main.folder;
  const auto process =
      main.argv.empty()
          ? Process::start(machine.guest, {},
                           {.argv = {"sleep", "48h"},
                            .script = Script{.command = "sleep 48h", .takes = std::nullopt}})
          : fleet.start(creation, machine, std::move(main))->process;
  process->watch({.on_exit = [this, &opened, &machine] {
    opened.ending = ending_of(opened, machine, world.now());
    world.scheduler().soon([this, &machine] {
      const bool was_replaced = &fleet.machine(machine.name) != &machine;
      if (!was_replaced && machine.state != Machine::State::removed) fleet.remove(machine);
    });
  }});
  opened.main = &commands.emplace_back(process, Command::Wiring{}, nullptr, false);
  return opened;
}

void Service::forget() {
  for (auto& [name, known] : sandboxes) {
    for (auto& [id, command] : known.execs) command->forgotten = true;
  }
}

void add_secrets(const Service& service, const std::vector<std::string_view>& ids,
                 const std::vector<std::string_view>& sources, guest::Environment& environment) {
  const auto add = [&](const std::map<std::string, std::string>& variables) {
    for (const auto& [name, value] : variables) environment[name] = value;
  };
  const auto add_by_id = [&](std::string_view id) {
    if (const auto found = service.secrets.find(id); found != service.secrets.end())
      add(found->second);
  };
  for (const auto id : ids) add_by_id(id);
  for (const auto bytes : sources) {
    enum { secret_id = 1, env = 2, contents = 1 };
    const Reader source(bytes);
    add_by_id(source.bytes(secret_id));
    add(source.message(env).pairs(contents));
  }
}

}  // namespace misfire::vm::modal
