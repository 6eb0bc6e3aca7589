#include "harness/clients/children/child_player.hpp"

#include "harness/sim/random.hpp"

namespace misfire {

ChildPlayer::Line::Line(ChildPlayer& owner, std::size_t own_number, const Server& server)
    : player(owner),
      number(own_number),
      id(owner.world_.ledger().connects.size()),
      is_tcp(!server.spec().unix_socket) {}

void ChildPlayer::Line::receive(std::string_view bytes) {
  player.hear(*this, Event::received, stable_hash(bytes));
}

void ChildPlayer::Line::peer_closed(Close how) {
  is_open = false;
  player.hear(*this, Event::closed, static_cast<std::uint64_t>(as_noticed(how, is_tcp, has_tls)));
}

bool ChildPlayer::Line::signal_owner(int signal) {
  player.hear(*this, Event::signalled, signal);
  return false;
}

void ChildPlayer::Line::close(Close how) {
  is_open = is_open && how == Close::half;
  player.bridge_.record(Event::left, id, static_cast<std::uint64_t>(how));
  link->client_closes(how);
}

ChildPlayer::ChildPlayer(World& world, Bridge& bridge, const Particulars& particulars,
                         std::vector<const ChildRecording*> recordings)
    : world_(world),
      bridge_(bridge),
      particulars_(particulars),
      recordings_(std::move(recordings)) {}

void ChildPlayer::step_past(const Event& event) {
  std::erase_if(recordings_,
                [&](const ChildRecording* one) { return one->events[next_] != event; });
  ++next_;
}

void ChildPlayer::hear(const Line& line, Event::Kind kind, std::uint64_t value) {
  bridge_.record(kind, line.id, value);
  step_past({kind, world_.now() - start_, line.number, value});
}

void ChildPlayer::act(const Event& event, std::deque<Event>& for_the_process) {
  switch (event.kind) {
    case Event::attempted:
      if (static_cast<std::uint64_t>(bridge_.admit(world_.server(event.text))) != event.value)
        throw divergence();
      break;
    case Event::accepted: {
      auto& server = world_.server(event.text);
      auto& line = lines_.emplace_back(*this, lines_.size(), server);
      line.link = bridge_.attach(server, line);
      break;
    }
    case Event::secured: {
      auto& line = lines_.at(event.connection);
      line.has_tls = true;
      if (line.link->client_begins_tls() != (event.value != 0)) throw divergence();
      bridge_.record(event.kind, line.id, event.value);
      break;
    }
    case Event::sent: {
      const auto& line = lines_.at(event.connection);
      const auto bytes = particulars_.restore(event.text);
      bridge_.record(event.kind, line.id, event.value, bytes);
      line.link->client_sends(bytes, event.value);
      break;
    }
    case Event::left:
      lines_.at(event.connection).close(static_cast<Close>(event.value));
      break;
    case Event::exited:
      has_exited_ = true;
      for (auto& line : lines_) {
        if (line.is_open) line.close(Close::reset);
      }
      [[fallthrough]];
    default:
      for_the_process.emplace_back(event).text = particulars_.restore(event.text);
  }
}

void ChildPlayer::advance(std::deque<Event>& for_the_process) {
  while (!has_exited_) {
    if (recordings_.empty()) throw divergence();
    if (*next_due() > world_.now()) return;
    const auto& event = next();
    if (!is_an_act(event)) throw divergence();
    step_past(event);
    act(event, for_the_process);
  }
}

std::optional<Duration> ChildPlayer::next_due() const {
  if (has_exited_) return std::nullopt;
  if (recordings_.empty()) return world_.now();
  // What it should hear is missing only once that moment is over.
  return start_ + next().at + Duration(is_an_act(next()) ? 0 : 1);
}

}  // namespace misfire
