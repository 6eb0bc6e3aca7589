// One simulated connection. What the client sends arrives at once. Each thing that the server
// sends arrives in a scheduler step of its own, so the client can react in between.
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

  void client_sends(std::string_view bytes) {
    if (server_ != nullptr) server_->receive(bytes);
  }

  bool client_begins_tls() { return server_ == nullptr || server_->begin_tls(); }

  void client_closes(Close how) {
    if (how != Close::half) client_ = nullptr;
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
  Scheduler& scheduler_;
  LinkEnd* client_;
  Duration latency_;
  LinkEnd* server_ = nullptr;
};

// What a client connects through.
class Network {
 public:
  virtual ~Network() = default;
  // Returns null if the connection is refused.
  virtual std::shared_ptr<Link> connect(std::string_view provider, LinkEnd& client) = 0;
};

}  // namespace misfire
