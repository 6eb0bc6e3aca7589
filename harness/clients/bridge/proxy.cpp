#include "harness/clients/bridge/proxy.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/base/input_error.hpp"
#include "harness/clients/bridge/dial.hpp"
#include "harness/clients/bridge/forwarding.hpp"

namespace misfire {

Served::Served(const std::shared_ptr<Forwarding>& forwarding, std::size_t number)
    : forwarding_(forwarding), request_line_(forwarding->request_line()), number_(number) {}

bool Served::is_being_answered() const {
  const auto forwarding = forwarding_.lock();
  return forwarding && forwarding->open();
}

void Proxy::move_to(WorldView& world) {
  forwardings_.clear();
  latest_ = {};
  world_ = &world;
  world.outside().servers = this;
}

void Proxy::redirect(const std::string& provider, std::string address, bool is_upstream) {
  destinations_[provider] = {std::move(address), is_upstream};
}

void Proxy::forward(std::string_view provider, const ExchangePtr& exchange, ReplyWatcher watcher) {
  start(provider, exchange->request(), exchange, std::move(watcher));
}

void Proxy::ask(std::string_view provider, const Request& request, ReplyWatcher watcher) {
  if (!watcher.on_head) watcher.on_head = [](const Response&) {};
  start(provider, request, nullptr, std::move(watcher));
}

void Proxy::start(std::string_view provider, const Request& request, const ExchangePtr& exchange,
                  ReplyWatcher watcher) {
  const auto& [address, is_upstream] = destinations_[std::string(provider)];
  Descriptor socket;
  try {
    if (!address.empty()) socket = dial(address);
  } catch (const InputError& error) {
    if (is_upstream)
      world_->record().mark_inconclusive("real_server_failed",
                                         fmt::format("cannot reach {}: {}", address, error.what()));
  }
  if (!socket) return exchange ? exchange->drop(Cause::fault) : watcher.on_end({0}, false);
  const auto forwarding = forwardings_.emplace_back(std::make_shared<Forwarding>(
      *world_, gathering_, std::move(socket), request, std::move(watcher)));
  latest_ = Served(forwarding, latest_.number() + 1);
  forwarding->start(serialize_request(request, is_upstream ? host_in(address) : ""), exchange);
}

bool Proxy::is_waiting() const {
  return std::ranges::any_of(forwardings_, &Forwarding::open);
}

void Proxy::add_descriptors(std::vector<pollfd>& descriptors) const {
  for (const auto& forwarding : forwardings_) descriptors.push_back(forwarding->descriptor());
}

bool Proxy::pump() {
  bool moved = false;
  for (const auto& forwarding : forwardings_) moved = forwarding->pump() || moved;
  deliveries();
  forwardings_.remove_if([](const auto& forwarding) { return !forwarding->open(); });
  return moved;
}

std::size_t Proxy::deliveries() {
  for (const auto& forwarding : forwardings_) deliveries_ += forwarding->take_deliveries();
  return deliveries_;
}

void Proxy::acknowledge() const {
  for (const auto& forwarding : forwardings_) forwarding->acknowledge();
}

bool Proxy::drain() {
  using namespace std::chrono_literals;
  for (const auto& forwarding : forwardings_) forwarding->leave_the_world();
  const auto deadline = std::chrono::steady_clock::now() + 30s;
  while (is_waiting() && std::chrono::steady_clock::now() < deadline) {
    std::vector<pollfd> descriptors;
    add_descriptors(descriptors);
    poll(descriptors.data(), descriptors.size(), 100);
    pump();
  }
  const bool all_came = !is_waiting();
  forwardings_.clear();
  return all_came;
}

}  // namespace misfire
