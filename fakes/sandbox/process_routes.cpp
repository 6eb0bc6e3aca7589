// The /process routes.
#include <fmt/format.h>

#include "fakes/guest/relay.hpp"
#include "fakes/sandbox/routes.hpp"
#include "harness/text/strings.hpp"
#include "harness/text/time.hpp"
#include "harness/wire/world.hpp"

namespace misfire::sandbox {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t short_output_limit = std::size_t{64} << 10;
constexpr std::size_t long_output_limit = std::size_t{4} << 20;

std::string_view channel_name(Channel channel) {
  return channel == Channel::out ? "stdout" : "stderr";
}

Json output_json(Exchange& exchange, const Process& process, std::size_t limit) {
  const auto tail = [&](Channel channel) {
    auto text = process.text(channel);
    if (text.size() <= limit) return text;
    return "[... truncated, see the process log file for the full output ...]\n" +
           text.substr(text.size() - limit);
  };
  observe_output(exchange, process);
  auto out = tail(Channel::out);
  auto err = tail(Channel::err);
  Json json;
  json["logs"] = out + err;
  json["stdout"] = std::move(out);
  json["stderr"] = std::move(err);
  return json;
}

Json entry_json(Exchange& exchange, const Entry& entry, std::size_t limit) {
  auto& world = exchange.world();
  auto& process = *entry.process;
  process.report_exit();
  exchange.observe("state of " + process.script().command, std::string(entry.status()),
                   !process.running());
  auto json = output_json(exchange, process, limit);
  json["pid"] = std::to_string(process.pid());
  json["name"] = entry.name;
  json["command"] = entry.command;
  json["workingDir"] = entry.working_directory;
  json["status"] = entry.status();
  json["exitCode"] = entry.exit_code();
  json["startedAt"] = world.issue(http_date(process.started()));
  json["completedAt"] = process.ended() ? world.issue(http_date(*process.ended())) : "";
  json["restartOnFailure"] = false;
  json["maxRestarts"] = 0;
  json["restartCount"] = 0;
  json["keepAlive"] = entry.keep_alive;
  return json;
}

// Sends `line` at every `interval`, while the process runs and the client listens.
void keep_alive(const ExchangePtr& exchange, const ProcessPtr& process, Duration interval,
                const std::string& line) {
  exchange->world().scheduler().after(interval, [=] {
    if (!process->running() || !exchange->connected() || exchange->call().spoiled) return;
    exchange->send(line);
    keep_alive(exchange, process, interval, line);
  });
}

// Here -1 is no lost transport: a signal really ends the process.
void apply_exit_minus_one(const ExchangePtr& exchange, Script& script) {
  const auto* fault = exchange->struck_by("exit_minus_one");
  if (fault == nullptr) return;
  script.kill_after(kept_bytes(*fault, script));
  exchange->conveyed(*fault);
}

std::string record(std::string_view type, std::string_view data) {
  return fmt::format("{{\"type\":\"{}\",\"data\":{}}}\n", type, to_wire(data));
}

void stream_exec(const ExchangePtr& exchange, const EntryPtr& entry) {
  exchange->open({200, {{"Content-Type", "application/x-ndjson"}}}, Framing::chunked);
  relay(exchange, entry->process,
        {.output =
             [exchange](Channel channel, std::string_view bytes) {
               exchange->send(record(channel_name(channel), bytes));
             },
         .exit =
             [exchange, weak = std::weak_ptr(entry)](int) {
               if (const auto known = weak.lock()) {
                 exchange->finish(
                     record("result", to_wire(entry_json(*exchange, *known, short_output_limit))));
               }
             },
         .splits_characters = false});
  keep_alive(exchange, entry->process, 5s, "{\"type\":\"keepalive\"}\n");
  // The log stream's keepalive leaks into the output, as it does in the real server.
  keep_alive(exchange, entry->process, 30s, record("stdout", "[keepalive]\n"));
}

void await_exit(const ExchangePtr& exchange, const EntryPtr& entry, const ExecRequest& request) {
  entry->process->watch({.on_exit = [exchange, weak = std::weak_ptr(entry)] {
    const auto known = weak.lock();
    if (known && exchange->connected())
      exchange->reply(json_response(200, entry_json(*exchange, *known, long_output_limit)));
  }});
  if (request.timeout == 0s) return;
  // This ends the wait, not the process.
  exchange->world().scheduler().after(request.timeout, [exchange, seconds = request.timeout / 1s] {
    exchange->reply(json_response(
        422, {{"error", fmt::format("process timed out after {} seconds", seconds)}}));
  });
}

EntryPtr find_or_404(const Context& context, std::string_view message) {
  if (auto entry = context.sandbox.find(context.id)) return entry;
  throw HttpError(404, replace_all(message, "{}", context.id));
}

void end_process(const Context& context, Entry& entry, Signal signal, std::string_view outcome) {
  entry.ended_as = outcome;
  entry.process->signal(signal, Cause::client);
  context.exchange->reply(
      json_response(200, {{"message", fmt::format("Process {} successfully", outcome)}}));
}

}  // namespace

ExecRequest read_exec_request(const Request& request) {
  const auto body = parse_object(request.body, "invalid request body");
  ExecRequest wanted{field<std::string>(body, "command"),
                     field<std::string>(body, "name"),
                     field<std::string>(body, "workingDir"),
                     field<bool>(body, "waitForCompletion"),
                     field<bool>(body, "keepAlive"),
                     std::chrono::seconds(std::max(0, field<int>(body, "timeout")))};
  if (wanted.command.empty()) throw HttpError(400, "invalid request body: command is required");
  if (field<bool>(body, "restartOnFailure")) throw NotModelled("restartOnFailure");
  if (!field<Json>(body, "waitForPorts").empty()) throw NotModelled("waitForPorts");
  return wanted;
}

void exec(const Context& context, const ExecRequest& request) {
  const auto& exchange = context.exchange;
  context.sandbox.check_name(request.name);
  auto script = context.sandbox.guest().script_for(parse_shell_command(request.command));
  if (script.copies_stdin) script.takes = 0s;
  const bool streamed = contains(context.request.header("accept"), "text/event-stream");
  apply_exit_minus_one(exchange, script);
  const auto entry = context.sandbox.add({request.name, request.command, request.working_directory,
                                          request.keep_alive,
                                          start_for(exchange, provider_name, std::move(script))});
  if (request.keep_alive) {
    exchange->world().scheduler().after(request.timeout > 0s ? request.timeout : 600s, [entry] {
      if (entry->process->running()) entry->ended_as = "killed";
      entry->process->signal(Signal::kill, Cause::client);
    });
  }
  if (streamed) return stream_exec(exchange, entry);
  if (request.wait) return await_exit(exchange, entry, request);
  exchange->reply(json_response(200, entry_json(*exchange, *entry, short_output_limit)));
}

void get_process(const Context& context) {
  const auto entry = find_or_404(context, "process not found");
  context.exchange->reply(
      json_response(200, entry_json(*context.exchange, *entry, short_output_limit)));
}

void list_processes(const Context& context) {
  auto list = Json::array();
  for (const auto& entry : context.sandbox.entries()) {
    list.push_back(entry_json(*context.exchange, *entry, short_output_limit));
    if (entry->process->running()) list.back()["completedAt"] = nullptr;
  }
  context.exchange->reply(json_response(200, list));
}

void process_logs(const Context& context) {
  const auto entry = find_or_404(context, "process with PID {} not found");
  // Log files are keyed by name, so an old pid shows the newest run of that name.
  const auto newest = context.sandbox.find(entry->name);
  const auto& process = *(newest ? newest : entry)->process;
  context.exchange->reply(
      json_response(200, output_json(*context.exchange, process, long_output_limit)));
}

void stream_logs(const Context& context) {
  const auto& exchange = context.exchange;
  exchange->open({200, {{"Content-Type", "text/plain; charset=utf-8"}}}, Framing::chunked);
  const auto entry = context.sandbox.find(context.id);
  if (!entry) {
    exchange->send(
        to_wire({{"error", fmt::format("process with Identifier {} not found", context.id)}}));
    return exchange->finish();
  }
  for (const auto& run : context.sandbox.entries()) {
    for (const auto& piece :
         run->name == entry->name ? run->process->output() : std::vector<Output>{}) {
      for (const auto line : split(piece.bytes, '\n')) {
        exchange->send(fmt::format("{}:{}\n", channel_name(piece.channel), line));
      }
    }
  }
  // Live output has one prefix for each piece read, and the stream has no final record.
  relay(exchange, entry->process,
        {.output =
             [exchange](Channel channel, std::string_view bytes) {
               exchange->send(fmt::format("{}:{}", channel_name(channel), bytes));
             },
         .exit = [exchange](int) { exchange->finish(); },
         .splits_characters = false});
  keep_alive(exchange, entry->process, 30s, "[keepalive]\n");
}

void stop_process(const Context& context) {
  const auto entry = find_or_404(context, "process with Identifier {} not found");
  if (entry->status() != "running")
    throw HttpError(404, fmt::format("process with Identifier {} is not running", context.id));
  end_process(context, *entry, Signal::term, "stopped");
}

void kill_process(const Context& context) {
  const auto entry = find_or_404(context, "process with Identifier {} not found");
  if (!entry->process->running()) {
    throw HttpError(
        404, fmt::format("failed to kill process with Identifier {}: os: process already finished",
                         context.id));
  }
  end_process(context, *entry, Signal::kill, "killed");
}

}  // namespace misfire::sandbox
