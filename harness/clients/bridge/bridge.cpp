#include "harness/clients/bridge/bridge.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/clients/bridge/connection.hpp"
#include "harness/clients/process/placeholders.hpp"
#include "harness/clients/ssh/client_files.hpp"
#include "harness/clients/tls/hosts.hpp"
#include "harness/sim/random.hpp"

namespace misfire {

using namespace std::chrono_literals;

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
    if (spec.serves_ssh) open_for_ssh(server, folder);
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

// An SSH server speaks first, so it cannot share a port with HTTP.
void Bridge::open_for_ssh(Server& server, const std::string& folder) {
  endpoints_.push_back({server, Listener::on_loopback(), std::nullopt, ""});
  std::vector<std::string> names;
  for (const auto& [name, provider] : hosts_ ? hosts_->providers_by_name() : Fields{}) {
    if (provider == server.name()) names.push_back(name);
  }
  for (auto& variable :
       prepare_ssh_client(folder, server.name(), endpoints_.back().listener.port(), names))
    variables_.push_back(std::move(variable));
}

// The world is over by now, so its links never call the connections again.
Bridge::~Bridge() = default;

void Bridge::move_to(World& world) {
  connections_.clear();
  proxy_.move_to(world);
  world_ = &world;
  endpoints_.remove_if([](const Endpoint& endpoint) { return endpoint.opened_as.has_value(); });
  for (auto& endpoint : std::exchange(endpoints_, {}))
    endpoints_.push_back({world.server(endpoint.server.name()), std::move(endpoint.listener),
                          std::nullopt, std::move(endpoint.ssh_host)});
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

const Bridge::Endpoint* Bridge::endpoint_of_name_at(std::string_view address, std::uint16_t port) {
  constexpr std::uint16_t ssh_port = 22;
  const auto* host = hosts_ ? hosts_->host_at(address) : nullptr;
  if (host == nullptr) return nullptr;
  const auto& [name, provider] = *host;
  auto& server = world_->server(provider);
  if (port != ssh_port || !server.spec().serves_ssh) return tcp_endpoint_of(provider);
  // SSH does not say which host it is for, so each name needs a listener of its own.
  const auto found = std::ranges::find(endpoints_, std::optional(name), &Endpoint::ssh_host);
  if (found != endpoints_.end()) return &*found;
  endpoints_.push_back({server, Listener::on_loopback(), std::nullopt, name});
  return &endpoints_.back();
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

bool Bridge::has_ssh_connections() const {
  return std::ranges::any_of(connections_, &Connection::has_ssh);
}

void Bridge::record(Recording::Event::Kind kind, std::size_t connection, std::uint64_t value,
                    std::string_view text) {
  if (recording_ != nullptr)
    recording_->add({kind, world_->now(), connection, value, std::string(text)});
}

Admission Bridge::admit(Server& server) {
  const auto admission = admit_to(server);
  admissions_ += admission == Admission::admitted ? 1 : 0;
  record(Recording::Event::attempted, 0, static_cast<std::uint64_t>(admission), server.name());
  return admission;
}

std::shared_ptr<Link> Bridge::attach(Server& server, LinkEnd& client, std::uint16_t port) {
  record(Recording::Event::accepted, world_->ledger().connects.size(), port, server.name());
  auto link = server.accept(client);
  if (auto* opener = dynamic_cast<PortOpener*>(&server.provider())) opener->use(*this);
  return link;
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
  for (auto& [server, listener, opened_as, ssh_host] : endpoints_) {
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

bool Bridge::release(bool by_content) {
  std::vector<std::pair<std::string, Connection*>> waiting;
  for (auto& connection : connections_) {
    if (!connection.held().empty()) waiting.emplace_back("", &connection);
  }
  if (by_content && waiting.size() > 1) {
    for (auto& [key, connection] : waiting)
      key = sort_key_of(connection->held(), world_->ledger().ids);
    std::ranges::stable_sort(waiting, {}, [](const auto& entry) {
      return std::tie(entry.first, entry.second->order());
    });
  }
  for (std::size_t turn = 0; turn < waiting.size(); ++turn) waiting[turn].second->release(turn);
  return !waiting.empty();
}

bool Bridge::holds_input() const {
  return std::ranges::any_of(connections_,
                             [](const Connection& one) { return !one.held().empty(); });
}

void Bridge::name_opener(const Birth& thread) {
  for (auto& connection : connections_) {
    if (connection.order().opener.empty()) connection.order().opener = thread;
  }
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
