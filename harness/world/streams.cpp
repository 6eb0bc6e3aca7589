#include "harness/world/streams.hpp"

#include <utility>

#include "harness/world/reply.hpp"
#include "harness/world/session.hpp"
#include "harness/world/world.hpp"

namespace misfire {

void Streams::receive(std::string_view bytes) {
  protocol_.receive(bytes);
  transmit();
}

std::optional<Http2Connection::Arrival> Streams::next_request() {
  return open_ ? protocol_.next_request() : std::nullopt;
}

void Streams::end_input() {
  input_ended_ = true;
  transmit();
}

void Streams::adopt(StreamId stream, std::shared_ptr<Reply> exchange) {
  exchanges_.emplace(stream, std::move(exchange));
  watch_idleness();
}

std::vector<std::shared_ptr<Reply>> Streams::exchanges() const {
  std::vector<std::shared_ptr<Reply>> all;
  all.reserve(exchanges_.size());
  for (const auto& [stream, exchange] : exchanges_) all.push_back(exchange);
  return all;
}

void Streams::answer(StreamId stream, Response response, bool head_only) {
  auto body = std::exchange(response.body, {});
  protocol_.write(stream, {std::move(response), head_only ? "" : std::move(body), /*ends=*/true});
  transmit();
}

void Streams::abort(std::string_view reason) {
  protocol_.abort(reason);
  transmit();
  session_.close(Close::fin);
}

void Streams::release() {
  open_ = false;
  if (idle_timer_) session_.server().world().scheduler().cancel(*idle_timer_);
  const auto all = std::exchange(exchanges_, {});
  for (const auto& [stream, exchange] : all) exchange->detach();
}

void Streams::transmit() {
  if (!open_) return;
  const auto keep = session_.shared_from_this();
  for (auto& piece : protocol_.take_output()) session_.send(std::move(piece));
  for (const auto stream : protocol_.take_closed_streams()) {
    const auto closed = exchanges_.extract(stream);
    if (!closed) continue;
    closed.mapped()->note_close();
    closed.mapped()->detach();
  }
  if (protocol_.is_over() || (input_ended_ && exchanges_.empty())) session_.close(Close::fin);
  if (open_) watch_idleness();
}

void Streams::sever(Close how) {
  for (const auto& [stream, exchange] : exchanges_) exchange->lose_connection();
  session_.close(how);
}

void Streams::watch_idleness() {
  auto& scheduler = session_.server().world().scheduler();
  const auto limit = session_.server().provider().idle_limit();
  if (!limit || exchanges_.empty() == idle_timer_.has_value()) return;
  if (idle_timer_) return scheduler.cancel(*std::exchange(idle_timer_, std::nullopt));
  idle_timer_ = scheduler.after(*limit, [this] {
    protocol_.go_away();
    transmit();
  });
}

}  // namespace misfire
