// Modal's command router. Each function names the fields of its messages by their numbers.
#include "fakes/modal/service.hpp"

namespace misfire::vm::modal {
namespace {

// Every request starts with these, except that one for the main command has no exec.
constexpr int task_field = 1;
constexpr int exec_field = 2;

// Below the 4 MiB that gRPC libraries accept by default.
constexpr std::size_t largest_piece = std::size_t{1} << 20;

Machine& running_machine(const Context& context, const Sandbox& sandbox) {
  auto& machine = context.service.fleet.machine(sandbox.machine);
  if (!machine.running()) throw grpc::Error(grpc::Code::not_found, "the sandbox has finished");
  return machine;
}

Command& exec_named(const Context& context, const Reader& message) {
  const auto& sandbox = context.service.sandbox(message.bytes(task_field));
  auto& machine = running_machine(context, sandbox);
  const auto found = sandbox.execs.find(message.bytes(exec_field));
  if (found == sandbox.execs.end() || found->second->forgotten)
    throw grpc::Error(grpc::Code::not_found, "the exec was not found");
  machine.carry(context.exchange);
  return *found->second;
}

// The main command's output outlives the sandbox, unless the sandbox died.
Command& main_named(const Context& context) {
  const auto& sandbox = context.service.sandbox(context.message.bytes(task_field));
  if (sandbox.ending == Sandbox::Ending::died)
    throw grpc::Error(grpc::Code::unavailable, "the sandbox cannot be reached");
  return *sandbox.main;
}

LaunchSpec read_exec(const Service& service, const Reader& message) {
  enum { command_args = 3, workdir = 7, secret_ids = 8, pty_info = 9, container_id = 11 };
  enum { env = 12, secret_sources = 13 };
  if (message.has(pty_info)) throw NotModelled("a Modal pty");
  if (!message.bytes(container_id).empty()) throw NotModelled("a Modal sidecar");
  const auto words = message.all(command_args);
  if (words.empty()) throw HttpError(400, "the exec has no command");
  LaunchSpec launch{
      .argv = {words.begin(), words.end()}, .folder = message.text(workdir), .has_input = true};
  const auto* sandbox = service.find(message.bytes(task_field));
  if (launch.folder.empty() && sandbox != nullptr) launch.folder = sandbox->folder;
  add_secrets(service, message.all(secret_ids), message.all(secret_sources), launch.environment);
  for (const auto& [name, value] : message.pairs(env)) launch.environment[name] = value;
  return launch;
}

Command::Wiring read_wiring(const Reader& message) {
  enum { stdout_config = 4, stderr_config = 5 };
  constexpr std::uint64_t discard = 0;
  constexpr std::uint64_t to_stdout = 2;
  Command::Wiring wiring;
  if (message.number(stdout_config) == discard) wiring.out.reset();
  if (message.number(stderr_config) == discard) wiring.err.reset();
  if (message.number(stderr_config) == to_stdout) wiring.err = wiring.out;
  return wiring;
}

// The exec's id makes it safe to send again.
void start_exec(const Context& context) {
  enum { timeout_secs = 6 };
  auto& [service, exchange, message] = context;
  auto launch = read_exec(service, message);
  auto& sandbox = service.sandbox(message.bytes(task_field));
  auto& machine = running_machine(context, sandbox);
  if (sandbox.execs.contains(message.bytes(exec_field))) return context.reply();
  install_file_tool(machine.guest);
  const auto process = service.fleet.start(exchange, machine, std::move(launch))->process;
  sandbox.execs[message.text(exec_field)] = &service.commands.emplace_back(
      process, read_wiring(message), exchange.get(), service.style == VmStyle::sail);
  if (const auto seconds = static_cast<std::uint32_t>(message.number(timeout_secs))) {
    service.world.scheduler().after(std::chrono::seconds(seconds),
                                    [process] { process->signal(Signal::kill, Cause::client); });
  }
  context.reply();
}

// `main_of` is the sandbox, if this is its main command.
void stream_output(const ExchangePtr& exchange, Command& command, std::uint64_t descriptor,
                   std::uint64_t offset, const Sandbox* main_of) {
  enum { data = 1, starting_offset = 2 };
  const auto channel = descriptor == 0 ? Channel::out : Channel::err;
  const auto encode = [=, &command](const CommandEvent& event) mutable {
    if (event.kind == CommandEvent::Kind::output) {
      for (std::size_t at = 0; at < event.bytes->size(); at += largest_piece) {
        const auto piece = event.bytes->substr(at, largest_piece);
        auto message = Writer().bytes(data, piece);
        if (main_of != nullptr) message.number(starting_offset, static_cast<std::int64_t>(offset));
        grpc::send(*exchange, message);
        offset += piece.size();
      }
      return;
    }
    if (main_of != nullptr && main_of->ending == Sandbox::Ending::died)
      return exchange->drop(Cause::fault);
    const auto& process = command.process();
    if (channel == Channel::out) {
      exchange->observe({Source::Kind::output, process.command()}, command.text(channel),
                        process.is_final() || command.lost());
    }
    grpc::finish(*exchange);
  };
  grpc::open_stream(*exchange);
  command.follow(exchange, channel, offset,
                 exchange->filter({.leads_to_reply = true, .splits_characters = true}, encode));
}

void read_exec_output(const Context& context) {
  enum { offset = 3, file_descriptor = 4 };
  stream_output(context.exchange, exec_named(context, context.message),
                context.message.number(file_descriptor), context.message.number(offset), nullptr);
}

void read_main_output(const Context& context) {
  enum { offset = 2, file_descriptor = 3 };
  auto& command = main_named(context);
  const auto* sandbox = context.service.find(context.message.bytes(task_field));
  stream_output(context.exchange, command, context.message.number(file_descriptor),
                context.message.number(offset), sandbox);
}

void report_exit(Exchange& exchange, const Command& command) {
  enum { code = 1, signal = 2 };
  if (!command.exit_code()) return grpc::reply(exchange);
  const auto status = exchange.report({command.exit_code(), command.lost()});
  auto& process = command.process();
  if (!status.lost && exchange.connected()) process.report_exit();
  const auto killer = status.lost ? std::nullopt : process.ended_by();
  grpc::reply(exchange, killer ? Writer().number(signal, static_cast<int>(*killer))
                               : Writer().number(code, status.code.value_or(-1)));
}

void poll_exec(const Context& context) {
  report_exit(*context.exchange, exec_named(context, context.message));
}

void await_exec(const Context& context) {
  auto& command = exec_named(context, context.message);
  command.await_exit(context.exchange,
                     [exchange = context.exchange, &command] { report_exit(*exchange, command); });
}

void write_exec_input(const Context& context) {
  enum { offset = 3, data = 4, eof = 5 };
  const auto& message = context.message;
  exec_named(context, message)
      .write_input(*context.exchange, message.number(offset), message.bytes(data),
                   message.number(eof) != 0);
  context.reply();
}

void write_main_input(const Context& context) {
  enum { offset = 2, data = 3, eof = 4 };
  const auto& message = context.message;
  main_named(context).write_input(*context.exchange, message.number(offset), message.bytes(data),
                                  message.number(eof) != 0);
  context.reply();
}

constexpr int stream_start_field = 1;

void stream_exec_input(const Context& context) {
  enum { data = 2, end = 3, offset = 3 };
  const auto start = context.message.message(stream_start_field);
  std::string bytes;
  bool ends = false;
  for (const auto wire : grpc::messages_in(context.exchange->request())) {
    const Reader message(wire);
    bytes += message.bytes(data);
    ends = ends || message.has(end);
  }
  exec_named(context, start).write_input(*context.exchange, start.number(offset), bytes, ends);
  context.reply();
}

void describe_input(const Context& context) {
  enum { num_bytes_written = 1, closed = 2 };
  const auto& command = exec_named(context, context.message);
  context.reply(Writer()
                    .number(num_bytes_written, static_cast<std::int64_t>(command.input_size()))
                    .number(closed, command.input_closed() ? 1 : 0));
}

void about_start(const Service& service, const Reader& message, Route& route) {
  route =
      service.fleet.exec_route(machine_in(message.bytes(task_field)), read_exec(service, message));
  route.lacks |= trait::input | trait::output;
}

template <Traits Lacks>
void about_exec(const Service& service, const Reader& message, Route& route) {
  route.target = machine_in(message.bytes(task_field));
  route.lacks |= Lacks;
  const auto* sandbox = service.find(message.bytes(task_field));
  if (sandbox == nullptr) return;
  const auto found = sandbox->execs.find(message.bytes(exec_field));
  if (found != sandbox->execs.end()) route.command = found->second->process().command();
}

void about_stream(const Service& service, const Reader& message, Route& route) {
  about_exec<0>(service, message.message(stream_start_field), route);
}

template <Traits Lacks>
void about_main(const Service& service, const Reader& message, Route& route) {
  route.target = machine_in(message.bytes(task_field));
  route.lacks |= Lacks | trait::handle;
  if (const auto* sandbox = service.find(message.bytes(task_field)))
    route.command = sandbox->main->process().command();
}

constexpr Traits not_of_a_read = trait::exit_code | trait::input;

constexpr Method router_table[] = {
    {"TaskExecStart", operation::exec, about_start, start_exec},
    {"TaskExecStdioRead", operation::attach, about_exec<not_of_a_read>, read_exec_output},
    {"TaskExecWait", operation::wait, about_exec<0>, await_exec},
    {"TaskExecPoll", operation::wait, about_exec<0>, poll_exec},
    {"TaskExecStdinWrite", operation::input, about_exec<0>, write_exec_input},
    {"TaskExecStdinWriteStream", operation::input, about_stream, stream_exec_input},
    {"TaskExecStdinStatus", operation::input, about_exec<trait::input>, describe_input},
    {"SandboxStdioReadV2", operation::attach, about_main<not_of_a_read>, read_main_output},
    {"SandboxStdinWriteV2", operation::input, about_main<0>, write_main_input},
};

}  // namespace

std::span<const Method> router_methods() {
  return router_table;
}

}  // namespace misfire::vm::modal
