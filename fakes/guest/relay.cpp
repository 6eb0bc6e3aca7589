#include "fakes/guest/relay.hpp"

#include <utility>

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
  const auto on_start = [sink, source = process.get(), can_be_lost = path.can_be_lost] {
    sink({EventKind::started, can_be_lost ? source->upcoming_output() : std::nullopt});
  };
  process->watch({[sink](Channel channel, std::string_view bytes) {
                    sink({EventKind::output, bytes, channel});
                  },
                  on_exit, on_start});
}

ProcessPtr start_for(const ExchangePtr& exchange, const Guest& guest, LaunchSpec launch,
                     Loss loss) {
  const auto start = exchange->start_command(guest.never_ends(launch));
  return start_for(exchange, guest, std::move(launch), loss, start, /*recorded=*/true);
}

ProcessPtr start_for(const ExchangePtr& exchange, const Guest& guest, LaunchSpec launch, Loss loss,
                     const CommandStart& start, bool recorded) {
  ProcessOrigin origin{.recorded = recorded && start.runs,
                       .slowdown = start.slowdown,
                       .fails_with = start.fails_with};
  if (!start.runs) launch.script = {.command = launch.text()};
  if (loss == Loss::by_death) {
    origin.filter = [&](CommandSink sink) {
      return exchange->filter({.can_be_lost = true}, std::move(sink));
    };
  }
  return Process::start(guest, origin, std::move(launch));
}

std::string stored_part(Exchange& exchange, std::string content) {
  content.resize(exchange.admit_input(content.size()));
  return content;
}

std::function<void(std::string_view)> stdin_writer(const ExchangePtr& exchange,
                                                   const ProcessPtr& process) {
  // Time passes only when the client has nothing left to do, so by then it has sent its input.
  const auto release = [&world = exchange->world(), process] {
    world.scheduler().after(std::chrono::milliseconds(1),
                            [process] { process->set_input_delayed(false); });
  };
  if (exchange->await_upgrade(release)) process->set_input_delayed(true);
  return [=, begun = std::make_shared<bool>()](std::string_view bytes) {
    if (!process->running() || bytes.empty()) return;
    const auto let_in = bytes.substr(0, exchange->admit_input(bytes.size()));
    exchange->world().record().took_input({Input::Kind::standard_input, process->command(),
                                           std::string(let_in), std::exchange(*begun, true)});
    process->write_stdin(let_in);
    if (let_in.size() < bytes.size()) process->close_stdin();
  };
}

void observe_output(Exchange& exchange, const Process& process) {
  exchange.observe({Source::Kind::output, process.command()}, process.text(Channel::out),
                   process.is_final());
}

}  // namespace misfire
