// Modal: a control plane that creates sandboxes, and the command router that reaches into them.
#pragma once

#include <list>
#include <map>
#include <span>

#include "fakes/machine/fleet.hpp"
#include "fakes/modal/command.hpp"
#include "fakes/modal/grpc.hpp"

namespace misfire::vm::modal {

using protobuf::Reader;
using protobuf::Writer;

struct Sandbox {
  enum class Ending { exited, terminated, timed_out, died };

  std::string machine;
  std::string app{};
  std::string name{};
  std::string folder{};
  Command* main = nullptr;  // The sandbox ends with it.
  std::optional<Ending> ending{};
  bool terminating = false;
  std::map<std::string, Command*, std::less<>> execs{};  // By the id that the client made up.

  std::string id() const { return "sb-" + machine; }
  std::string task_id() const { return "ta-" + machine; }
};

// What Modal keeps that is no part of a VM.
struct Service {
  // Returns nothing if the request is not for Modal.
  std::optional<Route> route(const Request& request);
  // By its own id or its task's. Any id exists, as any VM does.
  Sandbox& sandbox(std::string_view id);
  // Like `sandbox`, but makes none, and so returns null for an id that is new.
  const Sandbox* find(std::string_view id) const;
  // Starts its main command, or without one a process that only waits.
  Sandbox& open(Machine& machine, const ExchangePtr& creation = {}, LaunchSpec main = {});
  // The output and exits of execs. Their ids are kept, so that none starts twice.
  void forget();

  WorldView& world;
  Fleet& fleet;
  VmStyle style;
  std::list<Command> commands{};
  std::map<std::string, Sandbox, std::less<>> sandboxes{};         // By machine.
  std::map<std::string, const Sandbox*, std::less<>> creations{};  // By idempotency key.
  std::map<std::string, std::map<std::string, std::string>, std::less<>> secrets{};
};

struct Context {
  Service& service;
  const ExchangePtr& exchange;
  const Reader& message;  // The first, if the client streams.

  void reply(const Writer& answer = {}) const { grpc::reply(*exchange, answer); }
};

struct Method {
  std::string_view name;
  const Operation& operation;
  // Fills in what the request is about. It must have no effect.
  void (*address)(const Service&, const Reader& message, Route& route);
  // May throw grpc::Error.
  void (*serve)(const Context&);
};

std::span<const Method> control_methods();
std::span<const Method> router_methods();

std::string machine_in(std::string_view id);
// Adds the variables of a list of secrets' ids, and then those of a list of `SecretSource`.
void add_secrets(const Service& service, const std::vector<std::string_view>& ids,
                 const std::vector<std::string_view>& sources, guest::Environment& environment);
// Adds the program through which the SDKs reach files.
void install_file_tool(const Guest& guest);

}  // namespace misfire::vm::modal
