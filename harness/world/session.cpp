#include "harness/world/session.hpp"

#include <fmt/format.h>

#include "harness/world/reply.hpp"
#include "harness/world/world.hpp"

namespace misfire {

Session::Session(Server& server, std::shared_ptr<Link> link, std::size_t connection)
    : server_(server), link_(std::move(link)), connection_(connection) {
  link_->attach_server(this);
}

Session::~Session() {
  if (link_) link_->attach_server(nullptr);
  release_exchange();
}

void Session::note_traffic(std::size_t bytes) {
  last_traffic_ = server_.world().now();
  server_.world().note_traffic();
  server_.world().record().count_data(bytes);
}

void Session::send(std::string bytes) {
  note_traffic(bytes.size());
  link_->server_sends(std::move(bytes));
}

bool Session::begin_tls() {
  secure_ = true;
  return !stalls_handshake_;
}

void Session::receive(std::string_view bytes) {
  note_traffic(bytes.size());
  if (!exchange_) server_.world().scheduler().cancel(timer_);
  input_ += bytes;
  read_input();
}

void Session::read_input() {
  const auto keep = shared_from_this();
  try {
    if (server_.world().record().has_too_much_data()) {
      throw HttpError(
          413, fmt::format("requests, replies and output are over the limit of {} MiB in one run",
                           run_data_limit >> 20));
    }
    if (link_ && !exchange_) {
      if (auto request = parser_.parse(input_)) {
        dispatch(std::move(*request));
      } else if (input_ended_) {
        close(Close::fin);
      } else if (parser_.take_continue()) {
        send("HTTP/1.1 100 Continue\r\n\r\n");
      }
    }
    if (const auto exchange = exchange_) exchange->take_input(input_);
  } catch (const HttpError& error) {
    server_.world().record().mark_inconclusive(
        fmt::format("{} could not read the client: {}", server_.name(), error.what()));
    turn_away(error.status(), error.what());
  } catch (const NotModelled& error) {
    turn_away(501, server_.not_modelled(error));
  }
}

void Session::dispatch(Request request) {
  if (const auto* page = server_.page_at(request.path))
    return answer_and_close(*page, request.method == "HEAD");
  Route route;
  try {
    route = server_.provider().route(request);
  } catch (const NotModelled& error) {
    return turn_away(501, server_.not_modelled(error), request.method == "HEAD");
  }
  Reply::begin(*this, std::move(request), std::move(route));
}

void Session::turn_away(int status, std::string_view message, bool head_only) {
  answer_and_close(server_.provider().error(status, message), head_only);
}

void Session::answer_and_close(Response response, bool head_only) {
  if (link_ && !exchange_) {
    response.headers.emplace_back("Connection", "close");
    send(serialize_head(response, Framing::sized, response.body.size()) +
         (head_only ? "" : response.body));
  }
  close(Close::fin);
}

void Session::reply_ended(Next next) {
  constexpr Duration wait_for_peer = std::chrono::seconds(5);
  auto& scheduler = server_.world().scheduler();
  if (next == Next::close || (next == Next::peer_closes && input_ended_)) return close(Close::fin);
  if (next == Next::peer_closes) {
    timer_ = scheduler.after(wait_for_peer, [this] { close(Close::fin); });
    return;
  }
  release_exchange();
  if (!input_.empty() || input_ended_) {
    scheduler.soon([self = shared_from_this()] { self->read_input(); });
  } else if (const auto limit = server_.provider().idle_limit()) {
    timer_ = scheduler.after(*limit, [this] { close(Close::fin); });
  }
}

void Session::peer_closed(Close how) {
  const auto keep = shared_from_this();
  input_ended_ = true;
  // A half-close is no disconnect: some clients do it as soon as their input ends.
  if (const auto exchange = exchange_) exchange->end_input();
  if (how != Close::half || (exchange_ ? exchange_->delivered() : input_.empty()))
    close(Close::fin);
}

void Session::close(Close how) {
  if (!link_) return;
  const auto keep = shared_from_this();
  server_.world().scheduler().cancel(timer_);
  std::exchange(link_, nullptr)->server_closes(how);
  if (exchange_) exchange_->note_close();
  release_exchange();
  server_.forget(connection_);
}

void Session::release_exchange() {
  if (const auto exchange = std::exchange(exchange_, nullptr)) exchange->detach();
}

}  // namespace misfire
