// A run's connections to real servers. Each request has one of its own.
#pragma once

#include <poll.h>

#include <list>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "harness/provider/real_servers.hpp"
#include "misfire/duration.hpp"

namespace misfire {

class Forwarding;

// A request that has gone to a real server.
class Served {
 public:
  Served() = default;
  explicit Served(const std::shared_ptr<Forwarding>& forwarding, std::size_t number);

  const std::string& request_line() const { return request_line_; }
  std::size_t number() const { return number_; }
  bool is_being_answered() const;

 private:
  std::weak_ptr<Forwarding> forwarding_;
  std::string request_line_;
  std::size_t number_ = 0;
};

class Proxy final : public RealServers {
 public:
  explicit Proxy(Duration gathering) : gathering_(gathering) {}

  // Drops every connection.
  void move_to(WorldView& world);
  // With an empty address its requests fail. An upstream gets its own name in the Host header.
  void redirect(const std::string& provider, std::string address, bool is_upstream);

  void forward(std::string_view provider, const ExchangePtr& exchange,
               ReplyWatcher watcher) override;
  void ask(std::string_view provider, const Request& request, ReplyWatcher watcher) override;

  const Served& latest() const { return latest_; }
  bool is_waiting() const;
  void add_descriptors(std::vector<pollfd>& descriptors) const;
  // Returns whether anything moved.
  bool pump();
  // Counts what the servers have been given to notice.
  std::size_t deliveries();
  void acknowledge() const;
  // For when the client has ended: closes the streams, and waits a while for the replies that a
  // watcher needs. Returns whether they all came.
  bool drain();

 private:
  struct Destination {
    std::string address;
    bool is_upstream = false;
  };

  void start(std::string_view provider, const Request& request, const ExchangePtr& exchange,
             ReplyWatcher watcher);

  Duration gathering_;
  WorldView* world_ = nullptr;
  std::map<std::string, Destination, std::less<>> destinations_;
  std::list<std::shared_ptr<Forwarding>> forwardings_;
  Served latest_;
  std::size_t deliveries_ = 0;
};

}  // namespace misfire
