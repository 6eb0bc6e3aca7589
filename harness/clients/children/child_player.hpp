// Makes a recorded child's requests in its place, and checks that the replies are the recorded
// ones.
#pragma once

#include <deque>

#include "harness/clients/bridge/bridge.hpp"
#include "harness/clients/children/known_children.hpp"

namespace misfire {

class ChildPlayer {
 public:
  // It follows the first of `recordings` that fits all that it has heard.
  ChildPlayer(World& world, Bridge& bridge, const Particulars& particulars,
              std::vector<const ChildRecording*> recordings);
  ChildPlayer(const ChildPlayer&) = delete;
  ChildPlayer& operator=(const ChildPlayer&) = delete;

  // Does all that is due. What only a process can do, to print and to exit, is added to
  // `for_the_process`. Throws ChildDiverged.
  void advance(std::deque<Recording::Event>& for_the_process);
  // When `advance` has something to do even if nothing is heard. Nothing once it has exited.
  std::optional<Duration> next_due() const;
  ChildDiverged divergence() const { return ChildDiverged(requests_before_); }

 private:
  using Event = Recording::Event;

  struct Line final : LinkEnd {
    Line(ChildPlayer& owner, std::size_t own_number, const Server& server);

    void receive(std::string_view bytes) override;
    void peer_closed(Close how) override;
    bool signal_owner(int signal) override;
    void close(Close how);

    ChildPlayer& player;
    std::size_t number;  // In the child's recording.
    std::size_t id;      // In the run.
    bool is_tcp;
    bool has_tls = false;
    bool is_open = true;
    std::shared_ptr<Link> link;
  };

  const Event& next() const { return recordings_.front()->events[next_]; }
  void step_past(const Event& event);
  void hear(const Line& line, Event::Kind kind, std::uint64_t value);
  void act(const Event& event, std::deque<Event>& for_the_process);

  World& world_;
  Bridge& bridge_;
  const Particulars& particulars_;
  std::vector<const ChildRecording*> recordings_;  // Empty once it has diverged.
  Duration start_ = world_.now();
  std::size_t requests_before_ = world_.ledger().calls.size();
  std::size_t next_ = 0;
  bool has_exited_ = false;
  std::deque<Line> lines_;
};

}  // namespace misfire
