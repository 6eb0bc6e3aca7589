// Plays the client's side of a recording to a new world, with no process and no socket.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "harness/clients/bridge/recording.hpp"
#include "harness/provider/host_ports.hpp"
#include "harness/world/world.hpp"

namespace misfire {

// Where a world first did something else than the recording says, and a hash of what it did.
struct Divergence {
  std::size_t position = 0;
  std::uint64_t instead = 0;

  auto operator<=>(const Divergence&) const = default;
};

Admission admit_to(Server& server);
// Only TCP has a reset, and only TLS a close_notify to leave out.
Close as_noticed(Close how, bool tcp, bool tls);

// The world must not run on after its replayer is gone, unless a bridge has taken over.
class Replayer final : private HostPorts {
 public:
  Replayer(World& world, const Recording& recording) : world_(world), events_(recording.events()) {}

  // Nothing if the world kept to the whole recording.
  std::optional<Divergence> play();

  // For a bridge that takes over.
  World& world() const { return world_; }
  const std::shared_ptr<Link>& link(std::size_t connection) const {
    return lines_.at(connection).link;
  }
  const std::map<std::uint16_t, std::string>& open_ports() const { return open_ports_; }
  const std::set<std::uint16_t>& ever_opened() const { return ever_opened_; }
  const std::set<PortOpener*>& port_openers() const { return port_openers_; }

 private:
  struct Line final : LinkEnd {
    Line(Replayer& owner, const Recording::Event& start) : replayer(owner), accepted(start) {}

    void receive(std::string_view bytes) override;
    void peer_closed(Close how) override;
    bool signal_owner(int signal) override;

    Replayer& replayer;
    const Recording::Event& accepted;
    std::shared_ptr<Link> link;
    bool has_tls = false;
  };

  bool open(std::uint16_t port, std::string_view provider) override;
  void close(std::uint16_t port) override;
  void accept(const Recording::Event& event);
  bool run_one_due_by(Duration moment);
  // Whether that is the recording's next event.
  bool expect(Recording::Event::Kind kind, std::size_t connection, std::uint64_t value);

  World& world_;
  const std::vector<Recording::Event>& events_;
  std::size_t next_ = 0;
  std::optional<Divergence> divergence_;
  std::map<std::size_t, Line> lines_;
  std::map<std::uint16_t, std::string> open_ports_;
  std::set<std::uint16_t> ever_opened_;
  std::set<PortOpener*> port_openers_;
};

}  // namespace misfire
