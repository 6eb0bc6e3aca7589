#include "harness/clients/bridge/replayer.hpp"

#include "harness/sim/random.hpp"

namespace misfire {

Admission admit_to(Server& server) {
  if (server.admit()) return Admission::admitted;
  return server.socket_removed() && server.spec().unix_socket ? Admission::no_socket_file
                                                              : Admission::refused;
}

Close as_noticed(Close how, bool tcp, bool tls) {
  return (how == Close::reset && tcp) || (how == Close::unannounced && tls) ? how : Close::fin;
}

void Replayer::Line::receive(std::string_view bytes) {
  replayer.expect(Recording::Event::received, accepted.connection, stable_hash(bytes));
}

void Replayer::Line::peer_closed(Close how) {
  const bool tcp = accepted.value != 0 || !replayer.world_.server(accepted.text).spec().unix_socket;
  replayer.expect(Recording::Event::closed, accepted.connection,
                  static_cast<std::uint64_t>(as_noticed(how, tcp, has_tls)));
}

bool Replayer::Line::signal_owner(int signal) {
  return replayer.expect(Recording::Event::signalled, accepted.connection, signal) &&
         !replayer.events_[replayer.next_ - 1].text.empty();
}

bool Replayer::open(std::uint16_t port, std::string_view provider) {
  expect(Recording::Event::port_opened, 0, stable_hash(provider, port));
  open_ports_[port] = provider;
  ever_opened_.insert(port);
  return true;
}

void Replayer::close(std::uint16_t port) {
  expect(Recording::Event::port_closed, 0, port);
  open_ports_.erase(port);
  for (const auto& [connection, line] : lines_) {
    if (line.accepted.value == port) line.link->client_closes(Close::reset);
  }
}

bool Replayer::expect(Recording::Event::Kind kind, std::size_t connection, std::uint64_t value) {
  if (divergence_) return false;
  const auto now = world_.now();
  const auto* event = next_ < events_.size() ? &events_[next_] : nullptr;
  if (event != nullptr && event->kind == kind && event->at == now &&
      event->connection == connection && event->value == value) {
    ++next_;
    return true;
  }
  const std::array<std::uint64_t, 4> what{kind, static_cast<std::uint64_t>(now.count()), connection,
                                          value};
  divergence_ = {next_, stable_hash({reinterpret_cast<const char*>(what.data()), sizeof what})};
  return false;
}

void Replayer::accept(const Recording::Event& event) {
  auto& server = world_.server(event.text);
  auto& line = lines_.try_emplace(event.connection, *this, event).first->second;
  line.link = server.accept(line);
  if (auto* opener = dynamic_cast<PortOpener*>(&server.provider())) {
    opener->use(*this);
    port_openers_.insert(opener);
  }
}

bool Replayer::run_one_due_by(Duration moment) {
  auto& scheduler = world_.scheduler();
  if (scheduler.next_due().value_or(Duration::max()) > moment) return false;
  scheduler.run_next();
  return true;
}

std::optional<Divergence> Replayer::play() {
  while (!divergence_ && next_ < events_.size()) {
    const auto& event = events_[next_];
    switch (event.kind) {
      case Recording::Event::accepted:
        ++next_;
        accept(event);
        break;
      case Recording::Event::sent:
        ++next_;
        link(event.connection)->client_sends(event.text, event.value);
        break;
      case Recording::Event::left:
        ++next_;
        link(event.connection)->client_closes(static_cast<Close>(event.value));
        break;
      case Recording::Event::woke:
        if (run_one_due_by(event.at)) break;
        ++next_;
        world_.scheduler().advance_towards(event.at);
        break;
      case Recording::Event::stepped:
        if (!run_one_due_by(event.at) || world_.now() != event.at) divergence_ = {next_, 0};
        if (!divergence_) ++next_;
        break;
      case Recording::Event::attempted:
        expect(event.kind, 0, static_cast<std::uint64_t>(admit_to(world_.server(event.text))));
        break;
      case Recording::Event::secured:
        lines_.at(event.connection).has_tls = true;
        expect(event.kind, event.connection, link(event.connection)->client_begins_tls() ? 1 : 0);
        break;
      default:
        if (!run_one_due_by(event.at)) divergence_ = {next_, 0};
    }
  }
  return divergence_;
}

}  // namespace misfire
