// One real socket, joined to one simulated link. Only the bridge uses it.
#pragma once

#include <fmt/format.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <deque>

#include "harness/base/strings.hpp"
#include "harness/clients/bridge/bridge.hpp"
#include "harness/clients/ssh/ssh_session.hpp"
#include "harness/clients/system/sockets.hpp"
#include "harness/clients/tls/tls_session.hpp"
#include "harness/codec/ssh_events.hpp"
#include "harness/sim/random.hpp"

namespace misfire {

class Bridge::Connection final : public LinkEnd {
 public:
  Connection(Bridge& bridge, Descriptor socket, const Endpoint& endpoint)
      : Connection(bridge, std::move(socket), endpoint, bridge.world_->ledger().connects.size()) {
    if (bridge.mode_ == Mode::supervised || endpoint.server.admit()) {
      link_ = bridge.attach(endpoint.server, *this, port_.value_or(0));
      if (endpoint.ssh_host) begin_ssh(*endpoint.ssh_host);
    } else {
      closing_ = Close::reset;
    }
  }
  Connection(Bridge& bridge, Descriptor socket, const Endpoint& endpoint, const Saved& saved)
      : Connection(bridge, std::move(socket), endpoint, saved.id) {
    input_ended_ = saved.input_ended;
    has_heard_ = saved.has_heard;
    order_ = saved.order;
    link_ = bridge.replayer_->link(id_);
    link_->hand_over_to(*this);
  }
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() override = default;

  bool open() const { return static_cast<bool>(socket_); }
  bool has_tls() const { return tls_.has_value(); }
  bool has_ssh() const { return ssh_.has_value(); }
  bool pacing() const { return open() && !blocked_ && (!outbox_.empty() || closing_); }

  pollfd descriptor() const {
    return {socket_.get(),
            static_cast<short>((input_ended_ ? 0 : POLLIN) | (blocked_ ? POLLOUT : 0)), 0};
  }

  void receive(std::string_view bytes) override {
    if (bridge_.recording_ != nullptr)
      bridge_.record(Recording::Event::received, id_, stable_hash(bytes));
    if (ssh_) {
      ssh_->encrypt(bytes);
      last_event_at_ = bridge_.world_->now();
      send_ssh_output();
    } else {
      if (tls_) tls_->encrypt(bytes);
      outbox_.emplace_back(tls_ ? tls_->take_output() : bytes);
    }
    if (bridge_.mode_ == Mode::supervised) flush();
  }

  void peer_closed(Close how) override {
    closing_ = as_noticed(how, tcp_, has_tls() || has_ssh());
    bridge_.record(Recording::Event::closed, id_, static_cast<std::uint64_t>(*closing_));
    if (tls_ && how == Close::fin) {
      tls_->close();
      send_tls_output();
    }
    if (bridge_.mode_ == Mode::supervised) flush();
  }

  bool signal_owner(int signal) override {
    const bool sent = open() && bridge_.signaller_ && bridge_.signaller_(socket_.get(), signal);
    bridge_.deliveries_ += sent ? 1 : 0;
    bridge_.record(Recording::Event::signalled, id_, signal, sent ? "sent" : "");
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
    std::string bytes;
    const auto received = receive_some(socket_, bytes);
    if (received == Received::nothing_yet) return false;
    input_ended_ = received == Received::end;
    if (received == Received::error) {
      client_left();
    } else if (link_) {
      input_ended_ ? tell_of_close(Close::half) : take(bytes);
    }
    return true;
  }

  const std::string& held() const { return held_; }
  ConnectionOrder& order() { return order_; }

  void release(std::size_t turn) {
    if (held_.empty()) return;
    order_.first_turn = std::min(order_.first_turn, bridge_.turns_++);
    const auto bytes = std::exchange(held_, {});
    bridge_.record(Recording::Event::sent, id_, turn, bytes);
    link_->client_sends(bytes, turn);
  }

  bool flush() {
    const auto before = bridge_.deliveries_;
    while (open() && !outbox_.empty() && (blocked_ || last_piece_was_read()) && send_front())
      continue;
    if (open() && outbox_.empty() && closing_ && last_piece_was_read()) close();
    return bridge_.deliveries_ != before;
  }

  void break_if_through(std::uint16_t port) {
    if (!open() || port_ != port) return;
    closing_ = Close::reset;
    close();
    if (link_) link_->client_closes(Close::reset);
  }

  void acknowledge() const {
    if (tcp_ && open()) enable_option(socket_, IPPROTO_TCP, TCP_QUICKACK);
  }

  std::optional<Saved> label() const {
    if (!outbox_.empty() || closing_ || has_tls() || has_ssh()) return std::nullopt;
    send(socket_.get(), &id_, sizeof id_, MSG_NOSIGNAL);
    return Saved{id_, std::string(provider_), port_, input_ended_, has_heard_, order_};
  }

 private:
  Connection(Bridge& bridge, Descriptor socket, const Endpoint& endpoint, std::size_t id)
      : bridge_(bridge),
        socket_(std::move(socket)),
        id_(id),
        provider_(endpoint.server.name()),
        tcp_(endpoint.listener.path().empty()),
        serves_tls_(bridge.hosts_ || endpoint.server.spec().serves_tls),
        port_(endpoint.opened_as) {}

  void begin_ssh(std::string_view host) {
    bridge_.has_served_ssh_ = true;
    ssh_.emplace();
    // It takes no turn, or the race to connect would decide the order of the commands.
    const auto start = std::string(ssh_preface) + SshEvent{SshEvent::Kind::host, 0, host}.encoded();
    bridge_.record(Recording::Event::sent, id_, 0, start);
    link_->client_sends(start);
    ignores_input_ = !link_->client_begins_tls();
    bridge_.record(Recording::Event::secured, id_, ignores_input_ ? 0 : 1);
    if (!ignores_input_) send_ssh_output();
  }

  void take_ssh(std::string_view bytes) {
    if (ignores_input_ || ssh_->is_silent()) return;
    auto events = ssh_->decrypt(bytes);
    // Once for each moment, since real time decides how the client's packets are joined.
    const auto now = bridge_.world_->now();
    if (std::exchange(last_event_at_, now) != now && events.empty() && ssh_->has_signed_in())
      events = SshEvent{SshEvent::Kind::keep_alive}.encoded();
    send_ssh_output();
    pass_on(events);
    // It may be on purpose: a scan for host keys asks for each type in turn.
    if (!ssh_->failure().empty()) {
      bridge_.world_->record().warn("handshake_failed",
                                    fmt::format("an SSH handshake with {} failed ({})", provider_,
                                                printable(ssh_->failure())));
    }
    ignores_input_ = ssh_->input_ended();
    if (ignores_input_) tell_of_close(Close::half);
  }

  void send_ssh_output() {
    if (auto bytes = ssh_->take_output(); !bytes.empty()) outbox_.push_back(std::move(bytes));
  }

  void take(std::string_view bytes) {
    if (ssh_) return take_ssh(bytes);
    if (!std::exchange(has_heard_, true) && serves_tls_ && TlsSession::starts_with_hello(bytes)) {
      tls_.emplace(bridge_.authority());
      ignores_input_ = !link_->client_begins_tls();
      bridge_.record(Recording::Event::secured, id_, ignores_input_ ? 0 : 1);
    }
    if (ignores_input_) return;
    if (!tls_) return pass_on(bytes);
    pass_on(tls_->decrypt(bytes));
    send_tls_output();
    if (!tls_->failure().empty()) {
      bridge_.world_->record().mark_inconclusive(
          "handshake_failed",
          fmt::format(
              "the client's TLS handshake with {} failed ({}). {}", provider_, tls_->failure(),
              !tls_->was_turned_down()
                  ? "misfire has TLS 1.2 and 1.3, an ECDSA certificate, and h2 or http/1.1"
              : bridge_.hosts_
                  ? "It may trust only authorities of its own, and not those in $SSL_CERT_FILE"
                  : "It is told to trust misfire only for the names in world.hosts"));
    }
    ignores_input_ = tls_->input_ended();
    if (ignores_input_) tell_of_close(Close::half);
  }

  void pass_on(std::string_view bytes) {
    // A sender that never pauses must still be heard.
    constexpr std::size_t most_held = std::size_t{1} << 18;
    held_ += bytes;
    if (bridge_.mode_ == Mode::unsupervised || held_.size() > most_held) release(0);
  }

  void send_tls_output() {
    if (auto bytes = tls_->take_output(); !bytes.empty()) outbox_.push_back(std::move(bytes));
  }

  // Some clients lose output that they read together with the 101. Only a Unix socket can
  // say whether its peer has read; over TCP a moment has to do.
  bool last_piece_was_read() const {
    if (bridge_.mode_ == Mode::supervised || !last_sent_) return true;
    const auto waited = std::chrono::steady_clock::now() - *last_sent_;
    int unread = 0;
    if (tcp_ || ioctl(socket_.get(), SIOCOUTQ, &unread) != 0)
      return waited >= std::chrono::microseconds(500);
    return unread == 0 || waited >= std::chrono::seconds(1);
  }

  bool send_front() {
    const auto rest = std::string_view(outbox_.front()).substr(front_sent_);
    const auto sent = send_some(socket_, rest);
    if (!sent) client_left();
    if (sent.value_or(0) > 0) ++bridge_.deliveries_;
    front_sent_ += sent.value_or(0);
    blocked_ = sent != rest.size();
    if (blocked_) return false;
    outbox_.pop_front();
    front_sent_ = 0;
    last_sent_ = std::chrono::steady_clock::now();
    return true;
  }

  void close() {
    hang_up(socket_, tcp_ && closing_ == Close::reset);
    ++bridge_.deliveries_;
    socket_.reset();
  }

  void client_left() {
    socket_.reset();
    if (link_) tell_of_close(Close::reset);
  }

  void tell_of_close(Close how) {
    // A client that waits for no reply sends one request after another.
    release(0);
    bridge_.record(Recording::Event::left, id_, static_cast<std::uint64_t>(how));
    link_->client_closes(how);
  }

  Bridge& bridge_;
  Descriptor socket_;
  std::size_t id_;
  std::string_view provider_;
  bool tcp_;
  bool serves_tls_;
  std::optional<std::uint16_t> port_;
  std::shared_ptr<Link> link_;
  std::string held_;  // Until the client is idle.
  ConnectionOrder order_;
  std::deque<std::string> outbox_;
  std::size_t front_sent_ = 0;
  bool blocked_ = false;
  bool input_ended_ = false;
  bool has_heard_ = false;
  bool ignores_input_ = false;
  std::optional<TlsSession> tls_;
  std::optional<SshSession> ssh_;
  Duration last_event_at_{};
  std::optional<Close> closing_;
  std::optional<std::chrono::steady_clock::time_point> last_sent_;
};

}  // namespace misfire
