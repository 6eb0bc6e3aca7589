#include "harness/world/server.hpp"

#include <fmt/format.h>

#include "harness/world/reply.hpp"
#include "harness/world/session.hpp"
#include "harness/world/world.hpp"

namespace misfire {

Server::Server(World& world, const ProviderSpec& spec) : world_(world), spec_(spec) {}
Server::~Server() = default;

Provider& Server::provider() {
  if (!provider_) provider_ = spec_.make(world_);
  return *provider_;
}

bool Server::refusing() const {
  return restarting_ || attempts_to_refuse_ != 0 || world_.now() < refusing_until_;
}

bool Server::admit() {
  world_.note_traffic();
  world_.injector().inject_at_connect(*this, attempts_++, false);
  const bool full = sessions_.size() >= open_connection_limit;
  if (full) {
    world_.record().mark_inconclusive(
        "over_limit", fmt::format("the client went over the limit of {} open connections to {}",
                                  open_connection_limit, name()));
  }
  if (!refusing() && !full) return true;
  if (attempts_to_refuse_ > 0) --attempts_to_refuse_;
  world_.ledger().connects.push_back({world_.record().stamp(), name(), true});
  return false;
}

void Server::anticipate_refusal() {
  world_.injector().inject_at_connect(*this, attempts_, true);
}

std::shared_ptr<Link> Server::accept(LinkEnd& client) {
  const auto connection = world_.ledger().connects.size();
  world_.ledger().connects.push_back({world_.record().stamp(), name(), false});
  auto link = std::make_shared<Link>(world_.scheduler(), client, world_.conditions().latency);
  sessions_.emplace(connection, std::make_shared<Session>(*this, link, connection));
  if (handshakes_to_stall_ != 0) sessions_.at(connection)->stall_handshake();
  if (handshakes_to_stall_ > 0) --handshakes_to_stall_;
  // The connection was let in just before the service went down.
  if (restarting_) sessions_.at(connection)->close(Close::reset);
  return link;
}

void Server::forget(std::size_t connection) {
  sessions_.erase(connection);
}

void Server::refuse(Duration duration, int attempts) {
  refusing_until_ = std::max(refusing_until_, world_.now() + duration);
  // Wakes a bridge to listen again.
  world_.scheduler().at(refusing_until_, [] {});
  if (attempts_to_refuse_ != always) attempts_to_refuse_ = attempts;
}

void Server::restart(const Restart& restart) {
  if (std::exchange(restarting_, true)) return close_all();
  graceful_ = restart.graceful;
  world_.record().note(name(), "went down");
  // A killed service says nothing more, whatever its end does to the work in progress.
  if (!restart.graceful) close_all();
  const auto grace = provider().stop(restart);
  if (grace == Duration::zero()) {
    close_all();
  } else {
    world_.scheduler().after(grace, [this] { close_all(); });
  }
  world_.scheduler().after(std::max(grace, restart.down), [this, restart] {
    provider().start(restart);
    restarting_ = false;
    world_.record().note(name(), "is back up");
  });
}

void Server::add_page(std::string path, Response page) {
  pages_.insert_or_assign(std::move(path), std::move(page));
}

const Response* Server::page_at(const std::string& path) const {
  const auto found = pages_.find(path);
  return found == pages_.end() ? nullptr : &found->second;
}

Duration Server::last_traffic_on(std::size_t connection) const {
  return sessions_.at(connection)->last_traffic();
}

bool Server::signal_caller(std::size_t connection, int signal) {
  return sessions_.at(connection)->signal_client(signal);
}

void Server::close_all() {
  while (!sessions_.empty()) sessions_.begin()->second->break_off();
}

std::string Server::not_modelled(const NotModelled& error) {
  auto message = fmt::format("misfire's fake {} does not model {}", name(), error.what());
  world_.record().note("client", fmt::format("not modelled: {}", error.what()));
  world_.record().mark_inconclusive("not_modelled", message);
  return message;
}

std::vector<std::string> Server::unanswered() {
  std::vector<std::string> requests;
  for (const auto& [connection, session] : sessions_) {
    if (session->is_in_stalled_handshake())
      requests.push_back(
          fmt::format("the {} handshake with {}", session->is_ssh() ? "SSH" : "TLS", name()));
    for (const auto& exchange : session->exchanges()) {
      if (exchange->delivered()) continue;
      const auto& call = exchange->call();
      requests.push_back(fmt::format("{} to {} ({})",
                                     call.answered ? "the rest of the reply" : "the reply",
                                     call.operation->name, call.request_line));
    }
  }
  return requests;
}

}  // namespace misfire
