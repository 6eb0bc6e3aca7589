// The two replies that follow a command's output: a streaming exec and the log stream.
#include <fmt/format.h>

#include "fakes/blaxel/routes.hpp"
#include "fakes/guest/relay.hpp"
#include "harness/base/strings.hpp"
#include "harness/provider/world_view.hpp"

namespace misfire::blaxel {
namespace {

using namespace std::chrono_literals;

struct Encoding {
  std::string (*output)(Channel, std::string_view);
  std::string (*notice)(std::string_view);  // The server's own words.
};

// Sends `line` at every `interval`, until the command is over or the client stops listening.
void keep_alive(const ExchangePtr& exchange, const Entry& entry, Duration interval,
                const std::string& line) {
  exchange->world().scheduler().after(interval, [=, &entry] {
    if (entry.finished() || !exchange->connected() || exchange->damaged()) return;
    exchange->send(line);
    keep_alive(exchange, entry, interval, line);
  });
}

void open_stream(const ExchangePtr& exchange, Sandbox& sandbox, const char* type) {
  exchange->open({200, {{"Content-Type", type}}}, Framing::chunked);
  sandbox.on_death([exchange](Cause cause) {
    if (!exchange->delivered()) exchange->drop(cause);
  });
}

// Log files are keyed by name, so every run of that name is replayed, line by line.
void replay(Exchange& exchange, const Sandbox& sandbox, const Entry& entry, Encoding encoding) {
  std::string line;
  auto channel = Channel::out;
  // The file has a prefix on each line and on each piece read, and only a line's first is removed.
  const auto take = [&](Channel source, std::string_view piece) {
    while (!piece.empty() && !exchange.world().is_full()) {
      const auto part = piece.substr(0, std::min(piece.find('\n'), piece.size()) + 1);
      piece.remove_prefix(part.size());
      if (line.empty()) {
        channel = source;
      } else {
        line.append(channel_name(source)).append(":");
      }
      line += part;
      if (line.ends_with('\n')) exchange.send(encoding.output(channel, std::exchange(line, {})));
    }
  };
  for (const auto& run : sandbox.entries()) {
    if (run->request().name == entry.request().name) run->each_read(take);
  }
  if (!line.empty()) exchange.send(encoding.output(channel, line + '\n'));
}

// A stream ends with the current run, even if `restartOnFailure` then starts another.
void follow(const ExchangePtr& exchange, Entry& entry, Encoding encoding,
            std::function<void()> on_finish) {
  // After an upgrade nothing reads the output of the old processes, so their streams are silent.
  if (entry.tailed()) {
    relay(exchange, entry.process(),
          {.output =
               [exchange, encoding](Channel channel, std::string_view bytes) {
                 for (const auto piece : pieces_read(bytes)) {
                   exchange->send(encoding.output(channel, piece));
                 }
               },
           .exit = [](int) {},
           .splits_characters = false});
  }
  keep_alive(exchange, entry, 30s, encoding.notice("[keepalive]\n"));
  entry.follow({.one_run = true,
                .on_finish = std::move(on_finish),
                .on_notice = [exchange, encoding](std::string_view text) {
                  exchange->send(encoding.notice(text));
                }});
}

std::string record(std::string_view type, std::string_view data) {
  return fmt::format("{{\"type\":\"{}\",\"data\":{}}}\n", type, to_wire(data));
}

std::string log_error(std::string_view message) {
  return to_wire({{"error", message}});
}

// What the server tells a log stream leaks in as output, its keepalive included.
constexpr Encoding as_records{
    [](Channel channel, std::string_view text) { return record(channel_name(channel), text); },
    [](std::string_view text) { return record("stdout", text); }};

// Live output has one prefix for each piece read.
constexpr Encoding as_log{[](Channel channel, std::string_view text) {
                            return fmt::format("{}:{}", channel_name(channel), text);
                          },
                          [](std::string_view text) { return std::string(text); }};

}  // namespace

void stream_exec(const ExchangePtr& exchange, Sandbox& sandbox, Entry& entry) {
  exchange->set_error_frame([](std::string_view message) { return record("error", message); });
  open_stream(exchange, sandbox, "application/x-ndjson");
  const auto stream = [exchange, &sandbox, &entry] {
    if (!entry.request().ports.empty()) replay(*exchange, sandbox, entry, as_records);
    keep_alive(exchange, entry, 5s, "{\"type\":\"keepalive\"}\n");
    follow(exchange, entry, as_records, [exchange, &entry] {
      if (!exchange->connected()) return;
      exchange->finish(record("result", entry_json(*exchange, entry, short_output_limit)));
    });
  };
  await_ports(exchange, sandbox, entry, stream, [exchange](const std::string& message) {
    exchange->finish(record("error", message));
  });
}

void stream_logs(const Context& context) {
  const auto& exchange = context.exchange;
  exchange->set_error_frame(log_error);
  open_stream(exchange, context.sandbox, "text/plain; charset=utf-8");
  const auto entry = context.sandbox.find(context.id);
  if (!entry) {
    exchange->send(log_error(fmt::format("process with Identifier {} not found", context.id)));
    return exchange->finish();
  }
  replay(*exchange, context.sandbox, *entry, as_log);
  // The stream has no final record.
  follow(exchange, *entry, as_log, [exchange] { exchange->finish(); });
}

}  // namespace misfire::blaxel
