#include "harness/world/session.hpp"

#include <fmt/format.h>

#include "harness/codec/other_protocols.hpp"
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

void Session::note_traffic(std::string_view bytes) {
  last_traffic_ = server_.world().now();
  // A client that only keeps its connection alive makes no progress.
  const bool only_keeps_alive = channels_ ? bytes == SshEvent{SshEvent::Kind::keep_alive}.encoded()
                                          : streams_ && is_http2_ping(bytes);
  if (!only_keeps_alive) server_.world().note_traffic();
  server_.world().record().count_data(bytes.size());
}

void Session::send(std::string bytes) {
  // A piece on its way takes far more memory than a short line does. So a flood of them arrives
  // joined, as it would from a socket's buffer.
  constexpr std::size_t most_sent_singly = 65536;
  constexpr std::size_t joined_size = 65536;
  auto& world = server_.world();
  note_traffic(bytes);
  if (++world.sent_in_a_row() <= most_sent_singly && joined_.empty())
    return link_->server_sends(std::move(bytes));
  if (joined_.empty()) world.scheduler().soon([self = shared_from_this()] { self->send_joined(); });
  joined_ += bytes;
  if (joined_.size() >= joined_size) send_joined();
}

void Session::send_joined() {
  if (!joined_.empty()) link_->server_sends(std::exchange(joined_, {}));
}

bool Session::begin_tls() {
  secure_ = true;
  return !stalls_handshake_;
}

void Session::receive(std::string_view bytes) {
  note_traffic(bytes);
  server_.world().sent_in_a_row() = 0;
  if (!exchange_) server_.world().scheduler().cancel(timer_);
  input_ += bytes;
  read_input();
}

void Session::read_input() {
  const auto keep = shared_from_this();
  try {
    if (auto& world = server_.world(); world.record().has_too_much_data() || world.is_full())
      throw HttpError(413, world.limit_passed());
    if (!knows_protocol()) return;
    if (channels_) return channels_->receive(input_);
    if (!streams_) return read_request();
    streams_->receive(std::exchange(input_, {}));
    while (auto arrival = streams_->next_request())
      dispatch(arrival->stream, std::move(arrival->request));
  } catch (const HttpError& error) {
    server_.world().record().mark_inconclusive(
        "unreadable_request",
        fmt::format("{} could not read the client: {}", server_.name(), error.what()));
    turn_away(error.status(), error.what());
  } catch (const NotModelled& error) {
    turn_away(501, server_.not_modelled(error));
  }
}

// False while the first bytes may yet be the preface.
bool Session::knows_protocol() {
  if (knows_protocol_) return true;
  if (input_.size() < http2_preface.size() && http2_preface.starts_with(input_)) return false;
  knows_protocol_ = true;
  if (input_.starts_with(http2_preface)) {
    streams_ = std::make_unique<Streams>(*this);
  } else if (input_.starts_with(ssh_preface) && server_.spec().serves_ssh) {
    input_.erase(0, ssh_preface.size());
    channels_ = std::make_unique<Channels>(*this);
  } else if (const auto error_message = error_about_protocol(input_)) {
    throw HttpError(400, *error_message);
  }
  return true;
}

void Session::read_request() {
  if (link_ && !exchange_) {
    if (auto request = parser_.parse(input_)) {
      dispatch(0, std::move(*request));
    } else if (input_ended_) {
      close(Close::fin);
    } else if (parser_.take_continue()) {
      send("HTTP/1.1 100 Continue\r\n\r\n");
    }
  }
  if (const auto exchange = exchange_) exchange->take_input(input_);
}

void Session::dispatch(StreamId stream, Request request) {
  const auto answer = [&](Response response) {
    const bool head_only = request.method == "HEAD";
    streams_ ? streams_->answer(stream, std::move(response), head_only)
             : answer_and_close(std::move(response), head_only);
  };
  if (const auto* page = server_.page_at(request.path)) return answer(*page);
  Route route;
  try {
    route = server_.provider().route(request);
  } catch (const NotModelled& error) {
    const bool is_grpc = request.header("content-type").starts_with("application/grpc");
    const NotModelled named(fmt::format("{}{}", error.what(), is_grpc ? " over gRPC" : ""));
    return answer(server_.provider().error(501, server_.not_modelled(named)));
  }
  Reply::begin(*this, stream, std::move(request), std::move(route));
}

void Session::adopt(StreamId stream, std::shared_ptr<Reply> exchange) {
  if (channels_) return channels_->adopt(stream, std::move(exchange));
  if (streams_) return streams_->adopt(stream, std::move(exchange));
  exchange_ = std::move(exchange);
}

std::vector<std::shared_ptr<Reply>> Session::exchanges() const {
  if (channels_) return channels_->exchanges();
  if (streams_) return streams_->exchanges();
  return std::vector(exchange_ ? 1 : 0, exchange_);
}

void Session::turn_away(int status, std::string_view message) {
  if (channels_) return close(Close::fin);
  if (streams_) return streams_->abort(message);
  answer_and_close(server_.provider().error(status, message), /*head_only=*/false);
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
  if (channels_) return close(Close::fin);
  if (streams_) return how == Close::half ? streams_->end_input() : close(Close::fin);
  // A half-close is no disconnect: some clients do it as soon as their input ends.
  if (const auto exchange = exchange_) exchange->end_input();
  if (how != Close::half ||
      (exchange_ ? exchange_->delivered() : input_.empty() || !knows_protocol_))
    close(Close::fin);
}

void Session::close(Close how) {
  if (!link_) return;
  const auto keep = shared_from_this();
  server_.world().scheduler().cancel(timer_);
  send_joined();
  std::exchange(link_, nullptr)->server_closes(how);
  for (const auto& exchange : exchanges()) exchange->note_close();
  release_exchange();
  server_.forget(connection_);
}

void Session::break_off() {
  const auto keep = shared_from_this();
  if (channels_) return channels_->sever(Close::fin);
  if (streams_) return streams_->sever(Close::fin);
  if (const auto exchange = exchange_) exchange->drop(Cause::fault);
  close(Close::fin);
}

void Session::release_exchange() {
  if (channels_) channels_->release();
  if (streams_) streams_->release();
  if (const auto exchange = std::exchange(exchange_, nullptr)) exchange->detach();
}

}  // namespace misfire
