// One simulated connection. What the client sends arrives at once, or in its turn. Each thing that
// the server sends arrives in a scheduler step of its own, so the client can react in between.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "harness/sim/scheduler.hpp"

namespace misfire {

enum class Close {
  half,  // The sender will write no more but still reads.
  fin,
  reset,
  unannounced,  // As `fin`, but TLS sends no close_notify first.
};

// Anything else that moves the clock moves it further than this.
inline constexpr Duration longest_turn_delay{900};

inline Duration turn_delay(std::size_t turn) {
  return std::min(Duration(turn), longest_turn_delay);
}

// Whether a request that arrived at `later` was sent together with, or while waiting behind, one
// that arrived at `earlier`.
inline bool waited_its_turn(Duration earlier, Duration later) {
  return later > earlier && later - earlier <= longest_turn_delay;
}

// Added to a signal's number, it is for the client itself and not for a child of its.
inline constexpr int to_the_client = 1 << 8;

class LinkEnd {
 public:
  virtual ~LinkEnd() = default;
  virtual void receive(std::string_view bytes) = 0;
  virtual void peer_closed(Close how) = 0;
  // The client has sent a TLS hello, or awaits SSH's greeting. Returns whether it is to be
  // answered.
  virtual bool begin_tls() { return true; }
  // Signals the process that holds this end, if it is a child of the client's.
  virtual bool signal_owner(int /*signal*/) { return false; }
};

// An end must close the link, or detach, before it is destroyed.
class Link : public std::enable_shared_from_this<Link> {
 public:
  Link(Scheduler& scheduler, LinkEnd& client, Duration latency)
      : scheduler_(scheduler), client_(&client), latency_(latency) {}

  void attach_server(LinkEnd* server) { server_ = server; }
  void hand_over_to(LinkEnd& client) { client_ = &client; }

  // Of requests that were sent at the same time, each arrives a nanosecond after the one before, so
  // that all which follows from that one at once comes first. `turn` counts them from 0.
  void client_sends(std::string_view bytes, std::size_t turn = 0) {
    if (server_ == nullptr) return;
    const auto delay = std::max(turn_delay(turn), delay_to_let_others_in());
    if (delay == Duration::zero() && on_the_way_ == 0) return server_->receive(bytes);
    arrive_later(delay, [bytes = std::string(bytes)](LinkEnd& server) { server.receive(bytes); });
  }

  bool client_begins_tls() { return server_ == nullptr || server_->begin_tls(); }

  void client_closes(Close how) {
    if (how != Close::half) client_ = nullptr;
    if (on_the_way_ > 0)
      return arrive_later({}, [how](LinkEnd& server) { server.peer_closed(how); });
    if (server_ != nullptr) server_->peer_closed(how);
  }

  bool signal_client(int signal) { return client_ != nullptr && client_->signal_owner(signal); }

  void server_sends(std::string bytes) {
    scheduler_.after(latency_, [self = shared_from_this(), bytes = std::move(bytes)] {
      if (self->client_ != nullptr) self->client_->receive(bytes);
    });
  }

  void server_closes(Close how) {
    server_ = nullptr;
    scheduler_.after(latency_, [self = shared_from_this(), how] {
      if (auto* client = std::exchange(self->client_, nullptr)) client->peer_closed(how);
    });
  }

 private:
  // A caller that polls with no pause would keep the clock still, and the others waiting.
  Duration delay_to_let_others_in() {
    constexpr std::size_t most_in_a_row = 200;
    const auto wait = scheduler_.next_due().value_or(Duration::max()) - scheduler_.now();
    return scheduler_.count_at_this_moment() > most_in_a_row && wait < std::chrono::milliseconds(1)
               ? wait
               : Duration::zero();
  }

  void arrive_later(Duration delay, std::function<void(LinkEnd&)> tell) {
    ++on_the_way_;
    last_arrival_ = std::max(last_arrival_, scheduler_.now() + delay);
    scheduler_.at(last_arrival_, [self = shared_from_this(), tell = std::move(tell)] {
      --self->on_the_way_;
      if (self->server_ != nullptr) tell(*self->server_);
    });
  }

  Scheduler& scheduler_;
  LinkEnd* client_;
  Duration latency_;
  LinkEnd* server_ = nullptr;
  std::size_t on_the_way_ = 0;
  Duration last_arrival_{};
};

// What a client connects through.
class Network {
 public:
  virtual ~Network() = default;
  // Returns null if the connection is refused.
  virtual std::shared_ptr<Link> connect(std::string_view provider, LinkEnd& client) = 0;
};

}  // namespace misfire
