#include "fakes/guest/relay.hpp"

#include <utility>

#include "harness/base/strings.hpp"

namespace misfire {

using EventKind = CommandEvent::Kind;

void relay(const ExchangePtr& exchange, const ProcessPtr& process, Relay relay) {
  const CommandPath path{relay.lost != nullptr, relay.loses_all_output, /*leads_to_reply=*/true,
                         relay.splits_characters};
  // The process owns its watchers, and so outlives them.
  const auto sink = exchange->filter(path, [exchange, source = process.get(),
                                            relay = std::move(relay)](const CommandEvent& event) {
    if (event.kind == EventKind::output && !event.bytes->empty())
      relay.output(event.channel, *event.bytes);
    if (event.kind != EventKind::exit && event.kind != EventKind::lost) return;
    observe_output(*exchange, *source);
    event.kind == EventKind::exit ? relay.exit(event.exit_code) : relay.lost();
  });
  const auto on_exit = [sink, source = process.get()] {
    sink({.kind = EventKind::exit, .exit_code = source->exit_code()});
  };
  if (!process->running()) return on_exit();
  sink({EventKind::started, process->upcoming_output()});
  process->watch({[sink](Channel channel, std::string_view bytes) {
                    sink({EventKind::output, bytes, channel});
                  },
                  on_exit});
}

ProcessPtr start_for(const ExchangePtr& exchange, std::optional<GuestId> guest, Script script,
                     Loss loss) {
  const auto start = exchange->start_command(/*endless=*/!script.takes);
  return start_for(exchange, guest, std::move(script), loss, start);
}

ProcessPtr start_for(const ExchangePtr& exchange, std::optional<GuestId> guest, Script script,
                     Loss loss, const CommandStart& start) {
  Origin origin{start.runs ? guest : std::nullopt};
  if (start.slowdown) script.slow_down(*start.slowdown);
  if (!start.runs) script = {.command = script.command};
  if (loss == Loss::by_death) {
    origin.filter = [&](CommandSink sink) {
      return exchange->filter({.can_be_lost = true}, std::move(sink));
    };
  }
  return Process::start(exchange->world(), origin, std::move(script));
}

std::string stored_part(Exchange& exchange, std::string content) {
  content.resize(exchange.admit_input(content.size()));
  return content;
}

std::function<void(std::string_view)> stdin_writer(const ExchangePtr& exchange,
                                                   const ProcessPtr& process) {
  return [=, begun = std::make_shared<bool>()](std::string_view bytes) {
    if (!process->running() || bytes.empty()) return;
    const auto let_in = bytes.substr(0, exchange->admit_input(bytes.size()));
    exchange->world().record().took_input({Input::Kind::standard_input, process->script().command,
                                           std::string(let_in), std::exchange(*begun, true)});
    process->write_stdin(let_in);
    if (let_in.size() < bytes.size()) process->close_stdin();
  };
}

std::string on_terminal(std::string_view bytes) {
  return replace_all(bytes, "\n", "\r\n");
}

void observe_output(Exchange& exchange, const Process& process) {
  exchange.observe({Source::Kind::output, process.script().command}, process.text(Channel::out),
                   !process.running() && process.script().settled);
}

}  // namespace misfire
