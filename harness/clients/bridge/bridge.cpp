#include "harness/clients/bridge/bridge.hpp"

#include <fmt/format.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <deque>

#include "harness/clients/process/placeholders.hpp"
#include "harness/clients/tls/hosts.hpp"
#include "harness/clients/tls/tls_session.hpp"
#include "harness/sim/random.hpp"

namespace misfire {

using namespace std::chrono_literals;

class Bridge::Connection final : public LinkEnd {
 public:
  Connection(Bridge& bridge, Descriptor socket, const Endpoint& endpoint)
      : Connection(bridge, std::move(socket), endpoint, bridge.world_->ledger().connects.size()) {
    const bool admitted = bridge.mode_ == Mode::supervised || endpoint.server.admit();
    bridge.record(Recording::Event::accepted, id_, port_.value_or(0), provider_);
    if (admitted) link_ = endpoint.server.accept(*this);
    if (!admitted) closing_ = Close::reset;
    if (auto* opener = admitted ? dynamic_cast<PortOpener*>(&endpoint.server.provider()) : nullptr)
      opener->use(bridge);
  }
  Connection(Bridge& bridge, Descriptor socket, const Endpoint& endpoint, const Saved& saved)
      : Connection(bridge, std::move(socket), endpoint, saved.id) {
    input_ended_ = saved.input_ended;
    has_heard_ = saved.has_heard;
    link_ = bridge.replayer_->link(id_);
    link_->hand_over_to(*this);
  }
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() override = default;

  bool open() const { return static_cast<bool>(socket_); }
  bool has_tls() const { return tls_.has_value(); }
  bool pacing() const { return open() && !blocked_ && (!outbox_.empty() || closing_); }

  pollfd descriptor() const {
    return {socket_.get(),
            static_cast<short>((input_ended_ ? 0 : POLLIN) | (blocked_ ? POLLOUT : 0)), 0};
  }

  void receive(std::string_view bytes) override {
    if (bridge_.recording_ != nullptr)
      bridge_.record(Recording::Event::received, id_, stable_hash(bytes));
    if (tls_) tls_->encrypt(bytes);
    outbox_.emplace_back(tls_ ? tls_->take_output() : bytes);
    if (bridge_.mode_ == Mode::supervised) flush();
  }

  void peer_closed(Close how) override {
    closing_ = as_noticed(how, tcp_, has_tls());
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
    std::array<char, 65536> block;  // NOLINT: filled by the read
    const auto count = recv(socket_.get(), block.data(), block.size(), 0);
    if (count < 0 && errno == EAGAIN) return false;
    input_ended_ = count == 0;
    if (count < 0) {
      client_left();
    } else if (link_ && count == 0) {
      tell_of_close(Close::half);
    } else if (link_) {
      take({block.data(), static_cast<std::size_t>(count)});
    }
    return true;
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
    const int on = 1;
    if (tcp_ && open()) setsockopt(socket_.get(), IPPROTO_TCP, TCP_QUICKACK, &on, sizeof on);
  }

  std::optional<Saved> label() const {
    if (!outbox_.empty() || closing_ || has_tls()) return std::nullopt;
    send(socket_.get(), &id_, sizeof id_, MSG_NOSIGNAL);
    return Saved{id_, std::string(provider_), port_, input_ended_, has_heard_};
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

  void take(std::string_view bytes) {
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
      bridge_.world_->record().mark_inconclusive(fmt::format(
          "the client's TLS handshake with {} failed ({}). {}", provider_, tls_->failure(),
          bridge_.hosts_
              ? "It may trust only authorities of its own, and not those in $SSL_CERT_FILE"
              : "It is told to trust misfire only for the names in world.hosts"));
    }
    ignores_input_ = tls_->input_ended();
    if (ignores_input_) tell_of_close(Close::half);
  }

  void pass_on(std::string_view bytes) {
    if (bytes.empty()) return;
    bridge_.record(Recording::Event::sent, id_, 0, bytes);
    link_->client_sends(bytes);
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
  std::deque<std::string> outbox_;
  std::size_t front_sent_ = 0;
  bool blocked_ = false;
  bool input_ended_ = false;
  bool has_heard_ = false;
  bool ignores_input_ = false;
  std::optional<TlsSession> tls_;
  std::optional<Close> closing_;
  std::optional<std::chrono::steady_clock::time_point> last_sent_;
};

Bridge::Bridge(World& world, const std::string& folder, Mode mode, const Program& program)
    : world_(&world),
      mode_(mode),
      hosts_(program.hosts),
      proxy_(mode == Mode::supervised ? 0ms : 2ms) {
  for (auto& server : world.servers()) {
    const auto& spec = server.spec();
    endpoints_.push_back(
        {server, spec.unix_socket ? Listener::at_path(fmt::format("{}/{}.sock", folder, spec.name))
                                  : Listener::on_loopback()});
    const bool is_service = program.service && program.service->provider == spec.name;
    const auto url = is_service ? fmt::format("http://127.0.0.1:{}", service_port)
                                : endpoints_.back().listener.url();
    for (const auto variable : spec.variables) variables_.emplace_back(variable, url);
    if (!spec.configure) continue;
    for (auto& variable : spec.configure(url, folder)) variables_.push_back(std::move(variable));
  }
  if (hosts_) {
    for (auto& variable : hosts_->prepare(folder, /*with_public_roots=*/!program.allowed.empty()))
      variables_.push_back(std::move(variable));
  }
  variables_ = with_environment(std::move(variables_), program);
  proxy_.move_to(world);
  for (const auto& [provider, address] : program.upstreams)
    proxy_.redirect(provider, address, /*is_upstream=*/true);
  open_and_close_endpoints();
}

// The world is over by now, so its links never call the connections again.
Bridge::~Bridge() = default;

void Bridge::move_to(World& world) {
  connections_.clear();
  proxy_.move_to(world);
  world_ = &world;
  endpoints_.remove_if([](const Endpoint& endpoint) { return endpoint.opened_as.has_value(); });
  for (auto& endpoint : std::exchange(endpoints_, {}))
    endpoints_.push_back({world.server(endpoint.server.name()), std::move(endpoint.listener)});
  open_and_close_endpoints();
}

// No client uses this number; it only tells that endpoint from the others.
constexpr std::uint16_t port_for_names = 1;

void Bridge::open_ports_for_names() {
  if (!hosts_) return;
  for (const auto& [name, provider] : hosts_->providers_by_name()) {
    if (tcp_endpoint_of(provider) == nullptr) open(port_for_names, provider);
  }
}

const Bridge::Endpoint* Bridge::endpoint_of_name_at(std::string_view address) {
  const auto* provider = hosts_ ? hosts_->provider_at(address) : nullptr;
  return provider == nullptr ? nullptr : tcp_endpoint_of(*provider);
}

const Bridge::Endpoint* Bridge::tcp_endpoint_of(std::string_view provider) const {
  const auto found = std::ranges::find_if(endpoints_, [&](const Endpoint& endpoint) {
    return endpoint.server.name() == provider && endpoint.listener.path().empty() &&
           endpoint.opened_as.value_or(port_for_names) == port_for_names;
  });
  return found == endpoints_.end() ? nullptr : &*found;
}

const Authority& Bridge::authority() {
  if (hosts_) return hosts_->authority();
  if (!untrusted_authority_) untrusted_authority_.emplace(std::vector<std::string>{"localhost"});
  return *untrusted_authority_;
}

bool Bridge::has_tls_connections() const {
  return std::ranges::any_of(connections_, &Connection::has_tls);
}

void Bridge::record(Recording::Event::Kind kind, std::size_t connection, std::uint64_t value,
                    std::string_view text) {
  if (recording_ != nullptr)
    recording_->add({kind, world_->now(), connection, value, std::string(text)});
}

Admission Bridge::admit(Server& server) {
  const auto admission = admit_to(server);
  record(Recording::Event::attempted, 0, static_cast<std::uint64_t>(admission), server.name());
  return admission;
}

std::optional<std::vector<Bridge::Saved>> Bridge::label_connections() {
  std::vector<Saved> all;
  for (const auto& connection : connections_) {
    auto saved = connection.label();
    if (!saved) return std::nullopt;
    all.push_back(std::move(*saved));
  }
  return all;
}

void Bridge::take_over_from(const Replayer& replayer) {
  move_to(replayer.world());
  // The last run's client may have connected just before it was killed.
  for (auto& endpoint : endpoints_) {
    while (endpoint.listener.accept()) continue;
  }
  replayer_ = &replayer;
  for (const auto& [port, provider] : replayer.open_ports()) open(port, provider);
  ever_opened_ = replayer.ever_opened();
  for (auto* opener : replayer.port_openers()) opener->use(*this);
}

Bridge::Endpoint& Bridge::endpoint_for(const Saved& saved) {
  return *std::ranges::find_if(endpoints_, [&](const Endpoint& endpoint) {
    return endpoint.opened_as == saved.opened_as && endpoint.server.name() == saved.provider;
  });
}

int Bridge::reconnect(const Saved& saved) {
  auto& endpoint = endpoint_for(saved);
  auto socket = endpoint.listener.accept_expected();
  const int number = socket.get();
  if (socket) connections_.emplace_back(*this, std::move(socket), endpoint, saved);
  return number;
}

void Bridge::add_descriptors(std::vector<pollfd>& descriptors) const {
  for (const auto& endpoint : endpoints_)
    descriptors.push_back({endpoint.listener.descriptor(), POLLIN, 0});
  for (const auto& connection : connections_) descriptors.push_back(connection.descriptor());
  proxy_.add_descriptors(descriptors);
}

bool Bridge::open(std::uint16_t port, std::string_view provider) {
  if (mode_ == Mode::unsupervised && may_bind_ && !may_bind_()) return false;
  try {
    endpoints_.push_back({world_->server(provider),
                          Listener::on_loopback(mode_ == Mode::supervised ? 0 : port), port});
    ever_opened_.insert(port);
    record(Recording::Event::port_opened, 0, stable_hash(provider, port));
    return true;
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::address_in_use && error.code() != std::errc::permission_denied)
      throw;
    return false;
  }
}

void Bridge::close(std::uint16_t port) {
  record(Recording::Event::port_closed, 0, port);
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
  descriptors.resize(endpoints_.size() + connections_.size());
  auto ready = descriptors.begin();
  bool moved = false;
  for (auto& endpoint : endpoints_) moved = (ready++->revents != 0 && accept(endpoint)) || moved;
  for (auto& connection : connections_) {
    const bool just_accepted = ready == descriptors.end();
    moved = ((just_accepted || ready++->revents != 0) && connection.read()) || moved;
  }
  moved = proxy_.pump() || moved;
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
  proxy_.acknowledge();
}

bool wait_for(std::vector<pollfd>& descriptors, Duration timeout) {
  timeout = std::max(timeout, Duration::zero());
  const timespec span{timeout / 1s, (timeout % 1s).count()};
  return ppoll(descriptors.data(), descriptors.size(), &span, nullptr) > 0;
}

}  // namespace misfire
