// The /process routes, but for their streams.
#include <fmt/compile.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "fakes/guest/relay.hpp"
#include "fakes/sandbox/routes.hpp"
#include "harness/base/strings.hpp"
#include "harness/base/time.hpp"
#include "harness/service/world_view.hpp"

namespace misfire::sandbox {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t long_output_limit = std::size_t{4} << 20;

// These replies are most of what a run costs, so they are formatted as text, in the real order.
std::string output_fields(Exchange& exchange, const Entry& entry, std::size_t limit) {
  const auto tail = [&](Channel channel) {
    auto text = entry.text(channel);
    if (text.size() <= limit) return text;
    return "[... truncated, see the process log file for the full output ...]\n" +
           text.substr(text.size() - limit);
  };
  const auto& process = *entry.process();
  exchange.observe({Source::Kind::output, process.command()}, entry.text(Channel::out),
                   entry.finished() && process.settled());
  const auto out = json_escaped(tail(Channel::out));
  const auto err = json_escaped(tail(Channel::err));
  return fmt::format(FMT_COMPILE(R"("logs":"{0}{1}","stdout":"{0}","stderr":"{1}")"), out, err);
}

void await_exit(const ExchangePtr& exchange, Entry& entry) {
  entry.follow({.on_finish =
                    [exchange, &entry] {
                      if (!exchange->connected()) return;
                      exchange->reply(
                          json_text_response(200, entry_json(*exchange, entry, long_output_limit)));
                    },
                .on_loss =
                    [exchange] {
                      exchange->reply(json_response(502, {{"error", reason_phrase(502)}}));
                    }});
  const auto timeout = entry.request().timeout;
  if (timeout == 0s) return;
  // This ends the wait, not the process.
  exchange->world().scheduler().after(timeout, [exchange, seconds = timeout / 1s] {
    exchange->reply(json_response(
        422, {{"error", fmt::format("process timed out after {} seconds", seconds)}}));
  });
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
  const auto completed_at =
      completed ? '"' + world.record().issue(http_date(*completed)) + '"' : std::string(unfinished);
  return fmt::format(
      FMT_COMPILE(R"({{"pid":"{}","name":"{}","command":"{}","status":"{}","startedAt":"{}",)"
                  R"("completedAt":{},"exitCode":{},"workingDir":"{}",{},"restartOnFailure":{},)"
                  R"("maxRestarts":{},"restartCount":{},"keepAlive":{}}})"),
      entry.pid(), json_escaped(request.name), json_escaped(request.command), entry.status(),
      started_at, completed_at, entry.exit_code(), json_escaped(request.working_directory),
      output_fields(exchange, entry, limit), request.restart_on_failure, request.max_restarts,
      entry.restart_count(), request.keep_alive);
}

ExecRequest read_exec_request(const Request& request) {
  const auto body = parse_object(request.body, "invalid request body");
  ExecRequest wanted{field<std::string>(body, "command"),
                     field<std::string>(body, "name"),
                     field<std::string>(body, "workingDir"),
                     field<bool>(body, "waitForCompletion"),
                     field<bool>(body, "keepAlive"),
                     std::chrono::seconds(std::max(0, field<int>(body, "timeout"))),
                     field<bool>(body, "restartOnFailure"),
                     field<int>(body, "maxRestarts"),
                     field<guest::Environment>(body, "env")};
  if (wanted.command.empty()) throw HttpError(400, "invalid request body: command is required");
  if (!field<Json>(body, "waitForPorts").empty()) throw NotModelled("waitForPorts");
  return wanted;
}

bool wants_stream(const Request& request) {
  return contains(request.header("accept"), "text/event-stream");
}

void exec(const Context& context, const ExecRequest& request) {
  const auto& exchange = context.exchange;
  context.sandbox.check_name(request.name);
  const auto entry = context.sandbox.add(
      request, start_for(exchange, context.sandbox.guest(), request.launch(), Loss::by_death));
  if (wants_stream(context.request)) return stream_exec(exchange, *entry);
  if (request.wait) return await_exit(exchange, *entry);
  exchange->reply(json_text_response(200, entry_json(*exchange, *entry, short_output_limit)));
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
  context.exchange->reply(json_text_response(200, '{' + fields + '}'));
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

}  // namespace misfire::sandbox
