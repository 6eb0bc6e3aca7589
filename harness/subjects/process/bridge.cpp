#include "harness/subjects/process/bridge.hpp"

#include <fmt/format.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <deque>

namespace misfire {

using namespace std::chrono_literals;

class Bridge::Connection final : public LinkEnd {
 public:
  Connection(Bridge& bridge, Descriptor socket, const Endpoint& endpoint)
      : bridge_(bridge),
        socket_(std::move(socket)),
        tcp_(endpoint.listener.path().empty()),
        port_(endpoint.opened_as) {
    const bool admitted = bridge.mode_ == Mode::supervised || endpoint.server.admit();
    if (admitted) link_ = endpoint.server.accept(*this);
    if (!admitted) closing_ = Close::reset;
    if (auto* opener = admitted ? dynamic_cast<PortOpener*>(&endpoint.server.provider()) : nullptr)
      opener->use(bridge);
  }
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() override = default;

  bool open() const { return static_cast<bool>(socket_); }
  bool pacing() const { return open() && !blocked_ && (!outbox_.empty() || closing_); }

  pollfd descriptor() const {
    return {socket_.get(),
            static_cast<short>((input_ended_ ? 0 : POLLIN) | (blocked_ ? POLLOUT : 0)), 0};
  }

  void receive(std::string_view bytes) override {
    outbox_.emplace_back(bytes);
    if (bridge_.mode_ == Mode::supervised) flush();
  }

  void peer_closed(Close how) override {
    closing_ = how;
    if (bridge_.mode_ == Mode::supervised) flush();
  }

  bool signal_owner(int signal) override {
    const bool sent = open() && bridge_.signaller_ && bridge_.signaller_(socket_.get(), signal);
    bridge_.deliveries_ += sent ? 1 : 0;
    return sent;
  }

  bool read() {
    if (!open()) return false;
    if (input_ended_) {
      auto probe = descriptor();
      if (poll(&probe, 1, 0) <= 0 || (probe.revents & (POLLHUP | POLLERR)) == 0) return false;
      client_left();
      return true;
    }
    std::array<char, 65536> block;  // NOLINT: filled by the read
    const auto count = recv(socket_.get(), block.data(), block.size(), 0);
    if (count < 0 && errno == EAGAIN) return false;
    input_ended_ = count == 0;
    if (count < 0) {
      client_left();
    } else if (link_ && count == 0) {
      link_->client_closes(Close::half);
    } else if (link_) {
      link_->client_sends({block.data(), static_cast<std::size_t>(count)});
    }
    return true;
  }

  bool flush() {
    const auto before = bridge_.deliveries_;
    while (open() && !outbox_.empty() && (blocked_ || last_piece_was_read()) && send_front())
      continue;
    if (open() && outbox_.empty() && closing_ && last_piece_was_read()) hang_up();
    return bridge_.deliveries_ != before;
  }

  void break_if_through(std::uint16_t port) {
    if (!open() || port_ != port) return;
    closing_ = Close::reset;
    hang_up();
    if (link_) link_->client_closes(Close::reset);
  }

  void acknowledge() const {
    const int on = 1;
    if (tcp_ && open()) setsockopt(socket_.get(), IPPROTO_TCP, TCP_QUICKACK, &on, sizeof on);
  }

 private:
  // Some clients lose output that they read together with the 101. Only a Unix socket can
  // say whether its peer has read; over TCP a moment has to do.
  bool last_piece_was_read() const {
    if (bridge_.mode_ == Mode::supervised || !last_sent_) return true;
    const auto waited = std::chrono::steady_clock::now() - *last_sent_;
    int unread = 0;
    if (tcp_ || ioctl(socket_.get(), SIOCOUTQ, &unread) != 0) return waited >= 500us;
    return unread == 0 || waited >= 1s;
  }

  bool send_front() {
    const auto rest = std::string_view(outbox_.front()).substr(front_sent_);
    const auto count = send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (count < 0 && errno != EAGAIN) client_left();
    if (count > 0) ++bridge_.deliveries_;
    front_sent_ += static_cast<std::size_t>(std::max<ssize_t>(0, count));
    blocked_ = count != std::ssize(rest);
    if (blocked_) return false;
    outbox_.pop_front();
    front_sent_ = 0;
    last_sent_ = std::chrono::steady_clock::now();
    return true;
  }

  // Another thread's fork may hold a copy of the descriptor for a moment, so `close` alone is not
  // sure to reach the client at once. A Unix socket has no reset.
  void hang_up() {
    if (tcp_ && closing_ == Close::reset) {
      const sockaddr nowhere{AF_UNSPEC, {}};
      static_cast<void>(connect(socket_.get(), &nowhere, sizeof nowhere));
    } else {
      shutdown(socket_.get(), SHUT_RDWR);
      // Closing with unread input would turn this into a reset.
      std::array<char, 4096> unread{};
      while (recv(socket_.get(), unread.data(), unread.size(), 0) > 0) continue;
    }
    ++bridge_.deliveries_;
    socket_.reset();
  }

  void client_left() {
    socket_.reset();
    if (link_) link_->client_closes(Close::reset);
  }

  Bridge& bridge_;
  Descriptor socket_;
  bool tcp_;
  std::optional<std::uint16_t> port_;
  std::shared_ptr<Link> link_;
  std::deque<std::string> outbox_;
  std::size_t front_sent_ = 0;
  bool blocked_ = false;
  bool input_ended_ = false;
  std::optional<Close> closing_;
  std::optional<std::chrono::steady_clock::time_point> last_sent_;
};

Bridge::Bridge(World& world, const std::string& folder, Mode mode) : world_(&world), mode_(mode) {
  for (auto& server : world.servers()) {
    const auto& spec = server.spec();
    endpoints_.push_back(
        {server, spec.unix_socket ? Listener::at_path(fmt::format("{}/{}.sock", folder, spec.name))
                                  : Listener::on_loopback()});
    const auto url = endpoints_.back().listener.url();
    for (const auto variable : spec.variables) variables_.emplace_back(variable, url);
    if (!spec.configure) continue;
    for (auto& variable : spec.configure(url, folder)) variables_.push_back(std::move(variable));
  }
  open_and_close_endpoints();
}

// The world is over by now, so its links never call the connections again.
Bridge::~Bridge() = default;

void Bridge::move_to(World& world) {
  connections_.clear();
  world_ = &world;
  endpoints_.remove_if([](const Endpoint& endpoint) { return endpoint.opened_as.has_value(); });
  for (auto& endpoint : std::exchange(endpoints_, {}))
    endpoints_.push_back({world.server(endpoint.server.name()), std::move(endpoint.listener)});
  open_and_close_endpoints();
}

void Bridge::add_descriptors(std::vector<pollfd>& descriptors) const {
  for (const auto& endpoint : endpoints_)
    descriptors.push_back({endpoint.listener.descriptor(), POLLIN, 0});
  for (const auto& connection : connections_) descriptors.push_back(connection.descriptor());
}

bool Bridge::open(std::uint16_t port, std::string_view provider) {
  try {
    endpoints_.push_back({world_->server(provider),
                          Listener::on_loopback(mode_ == Mode::supervised ? 0 : port), port});
    ever_opened_.insert(port);
    return true;
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::address_in_use && error.code() != std::errc::permission_denied)
      throw;
    return false;
  }
}

void Bridge::close(std::uint16_t port) {
  endpoints_.remove_if([&](const Endpoint& endpoint) { return endpoint.opened_as == port; });
  for (auto& connection : connections_) connection.break_if_through(port);
}

bool Bridge::accept(Endpoint& endpoint) {
  auto socket = endpoint.listener.accept();
  if (!socket) return false;
  connections_.emplace_back(*this, std::move(socket), endpoint);
  return true;
}

void Bridge::open_and_close_endpoints() {
  if (mode_ == Mode::supervised) return;
  for (auto& [server, listener, opened_as] : endpoints_) {
    server.anticipate_refusal();
    if (server.refusing()) {
      listener.close(server.socket_removed());
    } else {
      listener.open();
    }
  }
}

bool Bridge::pump() {
  // One poll costs far less than trying each socket.
  std::vector<pollfd> descriptors;
  add_descriptors(descriptors);
  wait_for(descriptors, 0s);
  auto ready = descriptors.begin();
  bool moved = false;
  for (auto& endpoint : endpoints_) moved = (ready++->revents != 0 && accept(endpoint)) || moved;
  for (auto& connection : connections_) {
    const bool just_accepted = ready == descriptors.end();
    moved = ((just_accepted || ready++->revents != 0) && connection.read()) || moved;
  }
  // Before the client hears anything, so that it finds the endpoint as the reply left it.
  open_and_close_endpoints();
  for (auto& connection : connections_) moved = connection.flush() || moved;
  connections_.remove_if([](const Connection& connection) { return !connection.open(); });
  return moved;
}

void Bridge::catch_up() {
  // More blocks than a socket holds. Bounded, because another thread may never stop sending.
  constexpr int most_rounds = 256;
  for (int round = 0; round < most_rounds && pump(); ++round) continue;
}

bool Bridge::pacing() const {
  return std::ranges::any_of(connections_, &Connection::pacing);
}

void Bridge::acknowledge() const {
  for (const auto& connection : connections_) connection.acknowledge();
}

bool wait_for(std::vector<pollfd>& descriptors, Duration timeout) {
  timeout = std::max(timeout, Duration::zero());
  const timespec span{timeout / 1s, (timeout % 1s).count()};
  return ppoll(descriptors.data(), descriptors.size(), &span, nullptr) > 0;
}

}  // namespace misfire
