// The /process routes, but for their streams.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "fakes/blaxel/routes.hpp"
#include "fakes/guest/relay.hpp"
#include "harness/base/strings.hpp"
#include "harness/base/time.hpp"
#include "harness/provider/world_view.hpp"

namespace misfire::blaxel {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t long_output_limit = std::size_t{4} << 20;

// Process replies are most of a run's cost, so they are formatted as text, in the real order.
std::string output_fields(Exchange& exchange, const Entry& entry, std::size_t limit) {
  const auto tail = [&](const std::string& text) {
    if (text.size() <= limit) return json_escaped(text);
    return json_escaped("[... truncated, see the process log file for the full output ...]\n" +
                        text.substr(text.size() - limit));
  };
  const auto& process = *entry.process();
  auto printed = entry.text(Channel::out);
  const auto out = tail(printed);
  const auto err = tail(entry.text(Channel::err));
  exchange.observe({Source::Kind::output, process.command()}, std::move(printed),
                   entry.finished() && process.is_final());
  return concat({R"("logs":")", out, err, R"(","stdout":")", out, R"(","stderr":")", err, "\""});
}

void reply_error(Exchange& exchange, int status, std::string_view message) {
  exchange.reply(json_response(status, {{"error", message}}));
}

void await_exit(const ExchangePtr& exchange, Entry& entry, Duration asked) {
  entry.follow({.on_finish = [exchange, &entry] {
    if (!exchange->connected()) return;
    exchange->reply(json_text_response(200, entry_json(*exchange, entry, long_output_limit)));
  }});
  const auto timeout = entry.request().timeout;
  if (timeout == 0s) return;
  // This ends the wait, not the process.
  exchange->world().scheduler().at(asked + timeout, [exchange, seconds = timeout / 1s] {
    reply_error(*exchange, 422, fmt::format("process timed out after {} seconds", seconds));
  });
}

// The guest has no network. A run is taken to have opened its ports if it has lasted long enough,
// or has ended well, as one that leaves a server in the background does.
void poll_ports(const ExchangePtr& exchange, const Entry& entry, Duration time_to_open,
                const std::function<void()>& on_open) {
  auto& world = exchange->world();
  if (!exchange->connected() || !entry.tailed()) return;
  const bool failed = entry.completed() && entry.exit_code() != 0;
  if (!failed && world.now() >= entry.process()->started() + time_to_open) return on_open();
  if (failed && entry.finished()) return;
  world.scheduler().after(port_poll_interval,
                          [=, &entry] { poll_ports(exchange, entry, time_to_open, on_open); });
}

// With `keepAlive` the default is ten minutes, but an explicit 0 is still none.
Duration read_timeout(const Json& body) {
  const int seconds = field<int>(body, "timeout", -1);
  if (seconds >= 0) return std::min<Duration>(std::chrono::seconds(seconds), longest_duration);
  return field<bool>(body, "keepAlive") ? 600s : 0s;
}

EntryPtr find_or_404(const Context& context, std::string_view message) {
  if (auto entry = context.sandbox.find(context.id)) return entry;
  throw HttpError(404, replace_all(message, "{}", context.id));
}

}  // namespace

std::string entry_json(Exchange& exchange, Entry& entry, std::size_t limit,
                       std::string_view unfinished) {
  auto& world = exchange.world();
  const auto& request = entry.request();
  const auto completed = entry.completed();
  entry.report_exit();
  exchange.observe({Source::Kind::state, entry.process()->command()}, std::string(entry.status()),
                   entry.finished());
  const auto started_at = world.record().issue(http_date(entry.process()->started()));
  const auto completed_at = completed
                                ? concat({"\"", world.record().issue(http_date(*completed)), "\""})
                                : std::string(unfinished);
  const auto flag = [](bool on) { return on ? "true" : "false"; };
  // clang-format off
  return concat({R"({"pid":")", std::to_string(entry.pid()),
                 R"(","name":")", json_escaped(request.name),
                 R"(","command":")", json_escaped(request.command),
                 R"(","status":")", entry.status(),
                 R"(","startedAt":")", started_at,
                 R"(","completedAt":)", completed_at,
                 R"(,"exitCode":)", std::to_string(entry.exit_code()),
                 R"(,"workingDir":")", json_escaped(request.working_directory),
                 R"(",)", output_fields(exchange, entry, limit),
                 R"(,"restartOnFailure":)", flag(request.restart_on_failure),
                 R"(,"maxRestarts":)", std::to_string(request.max_restarts),
                 R"(,"restartCount":)", std::to_string(entry.restart_count()),
                 R"(,"keepAlive":)", flag(request.keep_alive), "}"});
  // clang-format on
}

ExecRequest read_exec_request(const Request& request) {
  const auto body = parse_object(request.body, "invalid request body");
  ExecRequest wanted{
      field<std::string>(body, "command"),    field<std::string>(body, "name"),
      field<std::string>(body, "workingDir"), field<bool>(body, "waitForCompletion"),
      field<bool>(body, "keepAlive"),         read_timeout(body),
      field<bool>(body, "restartOnFailure"),  field<int>(body, "maxRestarts"),
      field<guest::Environment>(body, "env"), field<std::vector<int>>(body, "waitForPorts")};
  if (wanted.command.empty()) throw HttpError(400, "invalid request body: command is required");
  return wanted;
}

bool wants_stream(const Request& request) {
  return contains(request.header("accept"), "text/event-stream");
}

void await_ports(const ExchangePtr& exchange, const Sandbox& sandbox, const Entry& entry,
                 const std::function<void()>& on_open,
                 const std::function<void(const std::string&)>& on_timeout) {
  const auto& request = entry.request();
  if (request.ports.empty()) return on_open();
  const auto waiting = std::make_shared<bool>(true);
  if (request.timeout > 0s) {
    exchange->world().scheduler().after(request.timeout, [=, seconds = request.timeout / 1s] {
      if (std::exchange(*waiting, false))
        on_timeout(fmt::format("process timed out waiting for ports after {} seconds", seconds));
    });
  }
  if (const auto time = sandbox.time_to_open(request.ports)) {
    poll_ports(exchange, entry, *time, [=] {
      if (std::exchange(*waiting, false)) on_open();
    });
  }
}

void exec(const Context& context, const ExecRequest& request) {
  const auto& exchange = context.exchange;
  context.sandbox.check_name(request.name);
  const auto entry = context.sandbox.add(
      request, start_for(exchange, context.sandbox.guest(), request.launch(), Loss::by_death));
  if (wants_stream(context.request)) return stream_exec(exchange, context.sandbox, *entry);
  if (request.wait || !request.ports.empty())
    context.sandbox.on_death(
        [exchange](Cause) { reply_error(*exchange, 502, reason_phrase(502)); });
  await_ports(
      exchange, context.sandbox, *entry,
      [exchange, entry, asked = exchange->world().now()] {
        if (entry->request().wait) return await_exit(exchange, *entry, asked);
        exchange->reply(json_text_response(200, entry_json(*exchange, *entry, short_output_limit)));
      },
      [exchange](const std::string& message) { reply_error(*exchange, 422, message); });
}

void get_process(const Context& context) {
  const auto entry = find_or_404(context, "process not found");
  context.exchange->reply(
      json_text_response(200, entry_json(*context.exchange, *entry, short_output_limit)));
}

void list_processes(const Context& context) {
  std::vector<std::string> list;
  for (const auto& entry : context.sandbox.entries())
    list.push_back(entry_json(*context.exchange, *entry, short_output_limit, "null"));
  context.exchange->reply(json_text_response(200, fmt::format("[{}]", fmt::join(list, ","))));
}

void process_logs(const Context& context) {
  const auto entry = find_or_404(context, "process with PID {} not found");
  // Log files are keyed by name, so an old pid shows the newest run of that name.
  const auto newest = context.sandbox.find(entry->request().name);
  const auto fields =
      output_fields(*context.exchange, *(newest ? newest : entry), long_output_limit);
  context.exchange->reply(json_text_response(200, concat({"{", fields, "}"})));
}

void stop_process(const Context& context) {
  const auto entry = find_or_404(context, "process with Identifier {} not found");
  if (entry->status() != "running")
    throw HttpError(404, fmt::format("process with Identifier {} is not running", context.id));
  entry->end(Signal::term);
  context.exchange->reply(json_response(200, {{"message", "Process stopped successfully"}}));
}

void kill_process(const Context& context) {
  const auto entry = find_or_404(context, "process with Identifier {} not found");
  if (!entry->process()->running()) {
    throw HttpError(
        404, fmt::format("failed to kill process with Identifier {}: os: process already finished",
                         context.id));
  }
  entry->end(Signal::kill);
  context.exchange->reply(json_response(200, {{"message", "Process killed successfully"}}));
}

}  // namespace misfire::blaxel
