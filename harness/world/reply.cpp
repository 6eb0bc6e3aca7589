#include "harness/world/reply.hpp"

#include <utility>

#include "harness/base/assert.hpp"
#include "harness/base/strings.hpp"
#include "harness/faults/effect.hpp"
#include "harness/history/credentials.hpp"
#include "harness/sim/random.hpp"
#include "harness/world/session.hpp"
#include "harness/world/world.hpp"

namespace misfire {
namespace {

constexpr std::size_t longest_body_kept = 4096;
// In a list that doubles, with the id or the time that a fake may make up for it.
constexpr std::size_t memory_for_a_frame = 96;

std::optional<std::size_t> broken_predecessor(const Ledger& ledger, std::size_t index) {
  const auto& call = ledger.calls[index];
  if (ledger.firings.empty() || (call.traits & trait::starts_command) != 0) return std::nullopt;
  while (index-- > 0) {
    const auto& earlier = ledger.calls[index];
    if (earlier.operation != call.operation || earlier.target != call.target) continue;
    return earlier.shape.streamed && earlier.damaged ? std::optional(index) : std::nullopt;
  }
  return std::nullopt;
}

void note_credentials(const Request& request, Recorder& record) {
  for (const auto& [name, value] : request.headers) {
    if (names_a_credential(name)) record.saw_secret(concat({name, "=", value}));
  }
}

void note_headers(const Response& response, Call& call) {
  for (const auto& [name, value] : response.headers) {
    if (name == "Content-Type") call.shape.json = contains(value, "json");
    if (response.status < 400 || lowercase(name) != "retry-after") continue;
    const auto seconds = parse_integer(value).value_or(-1);
    if (seconds >= 0 && seconds <= INT32_MAX) call.retry_after = std::chrono::seconds(seconds);
  }
}

}  // namespace

void Reply::begin(Session& session, StreamId stream, Request request, Route route, Reply* outer) {
  MISFIRE_ASSERT(route.operation != nullptr && route.serve);
  auto& world = session.server().world();
  Call& call = world.ledger().calls.emplace_back();
  call.asked = world.record().stamp();
  call.operation = route.operation;
  call.traits = (route.operation->traits | trait::of_the_way) & ~route.lacks;
  call.over_ssh = request.over_ssh;
  if (call.over_ssh) call.traits &= ~trait::http;
  call.request_line = request.method + ' ' + request.path;
  call.query = request.query_as_sent;
  call.request_body = request.body.substr(0, longest_body_kept);
  call.command = std::move(route.command);
  call.target = std::move(route.target);
  call.credentials = stable_hash(request.header("authorization"));
  call.connection = session.connection();
  call.secure = session.secure();
  note_credentials(request, world.record());
  call.reused = session.count_request() > 1;
  call.stream = call.over_ssh ? 0 : stream;

  const auto reply = std::make_shared<Reply>(session, stream, std::move(request), outer);
  if (outer == nullptr) {
    session.adopt(stream, reply);
  } else {
    outer->adopt(reply);
  }
  reply->serve_ = std::move(route.serve);
  reply->pipeline_.start(world.injector().effects_for(reply->pipeline_),
                         [self = reply.get()] { self->serve(); });
}

Reply::Reply(Session& session, StreamId stream, Request request, Reply* outer)
    : session_(&session),
      server_(session.server()),
      request_(std::move(request)),
      outer_(outer == nullptr ? nullptr : outer->shared_from_this()),
      http1_(session, request_),
      http2_(stream == 0 || request_.over_ssh
                 ? nullptr
                 : std::make_unique<Http2Codec>(session.streams(), stream)),
      channel_(request_.over_ssh && outer == nullptr
                   ? std::make_unique<ChannelCodec>(session.channels(), stream)
                   : nullptr),
      codec_(own_codec()),
      pipeline_({*this, server_, outer == nullptr ? codec_ : outer->codec_,
                 server_.world().ledger(), server_.world().ledger().calls.size() - 1,
                 outer == nullptr ? nullptr : &outer->pipeline_}) {}

Codec& Reply::own_codec() {
  if (channel_) return *channel_;
  return http2_ ? static_cast<Codec&>(*http2_) : http1_;
}

void Reply::adopt(std::shared_ptr<Reply> inner) {
  for (auto& earlier : std::exchange(nested_, {})) {
    if (channel_ && !earlier->delivered()) {
      nested_.push_back(std::move(earlier));
    } else {
      earlier->detach();
    }
  }
  nested_.push_back(std::move(inner));
}

WorldView& Reply::world() {
  return server_.world();
}

void Reply::serve() {
  try {
    std::exchange(serve_, nullptr)(shared_from_this());
    if (channel_ && connected()) session_->channels().pass_input(channel_->channel());
  } catch (const HttpError& error) {
    fail(error.status(), error.what());
  } catch (const NotModelled& error) {
    fail(501, server_.not_modelled(error));
  }
}

void Reply::fail(int status, std::string_view message) {
  if (opened_) return drop(Cause::fault);
  reply(server_.provider().error(status, message), Framing::sized);
}

void Reply::reply(Response response, Framing framing) {
  if (std::exchange(opened_, true)) return;
  const auto held = shared_from_this();
  finished_ = true;
  if (!has_room()) return;
  const bool head_only = request_.method == "HEAD";
  auto& shape = pipeline_.call().shape;
  shape.framing = head_only ? Framing::sized : codec_.framing_for(framing);
  shape.ended = world().now();
  note_headers(response, pipeline_.call());
  if (!response.body.empty() && !head_only)
    shape.frames.push_back({response.body.size(), world().now()});
  pipeline_.pass_reply(0, std::move(response), shape.framing);
}

void Reply::open(Response head, Framing framing) {
  if (std::exchange(opened_, true)) return;
  upgraded_ = framing != Framing::sized && framing != Framing::chunked;
  auto& call = pipeline_.call();
  call.shape.framing = codec_.framing_for(framing);
  call.shape.streamed = true;
  call.shape.opened = world().now();
  call.resumes = broken_predecessor(pipeline_.ledger(), pipeline_.call_index());
  pipeline_.head() = {std::move(head), call.shape.framing};
  emit({Piece::Kind::head});
}

void Reply::send(std::string frame, bool text) {
  MISFIRE_ASSERT(opened_);
  if (!finished_ && !frame.empty()) emit({Piece::Kind::data, std::move(frame), text});
}

void Reply::finish(std::string final_record, bool text) {
  if (std::exchange(finished_, true)) return;
  const auto held = shared_from_this();
  pipeline_.call().shape.ended = world().now();
  pipeline_.call().shape.has_final_record = !final_record.empty();
  if (!final_record.empty()) emit({Piece::Kind::final_record, std::move(final_record), text});
  emit({Piece::Kind::end});
}

void Reply::linger(Duration time) {
  http1_.hold_close();
  world().scheduler().after(time, [this, held = shared_from_this()] { http1_.release_close(); });
}

void Reply::emit(Piece piece) {
  const auto held = shared_from_this();
  if (!has_room()) return;
  if (!piece.bytes.empty()) {
    pipeline_.call().shape.frames.push_back({piece.bytes.size(), world().now()});
    world().memory().keep(memory_for_a_frame);
  }
  pipeline_.pass(0, std::move(piece));
}

// Past a limit, it breaks the reply off.
bool Reply::has_room() {
  // HTTP/2 counts nothing until flow control lets it go.
  if (!world().is_full() && call().body_size <= run_data_limit) return true;
  finished_ = true;
  world().record().mark_inconclusive(
      "over_limit", concat({server_.name(), " could not answer: ", world().limit_passed()}));
  // Later, because the fake may be in the middle of something that the end would change.
  world().scheduler().soon([this, held = shared_from_this()] { drop(Cause::client); });
  return false;
}

void Reply::set_error_frame(std::function<std::string(std::string_view)> encode) {
  pipeline_.set_error_frame(std::move(encode));
}

void Reply::drop(Cause cause) {
  if (!connected()) return;
  const auto held = shared_from_this();
  if (http2_) {
    // The other requests on the connection may be for something else.
    if (cause == Cause::fault) pipeline_.call().damaged = true;
    return http2_->reset(StreamError::internal_error);
  }
  if (cause == Cause::fault) return pipeline_.drop(Close::fin);
  outer_ ? outer_->drop(cause) : codec_.drop(Close::fin);
}

void Reply::reset() {
  if (http2_ || !connected()) return drop(Cause::fault);
  const auto held = shared_from_this();
  pipeline_.drop(Close::reset);
}

// A stream that is still open has more to send, even if only flow control holds it back.
void Reply::lose_connection() {
  if (connected() && (http2_ || (request_.over_ssh && !delivered())))
    pipeline_.call().damaged = true;
}

void Reply::observe(Source source, std::string text, bool is_final) {
  auto& readings = pipeline_.ledger().readings;
  // A stream may report an output as it ends, and again in its final record.
  if (source.kind == Source::Kind::output) {
    const auto last = std::find_if(readings.rbegin(), readings.rend(), [&](const Reading& one) {
      return one.call != pipeline_.call_index() || one.source.kind == source.kind;
    });
    if (last != readings.rend() && last->call == pipeline_.call_index() && last->source == source &&
        last->is_final == is_final && last->text == text)
      return;
  }
  world().memory().keep(sizeof(Reading) + text.size());
  if (!has_room()) return;
  readings.push_back({pipeline_.call_index(), std::move(source), std::move(text), is_final});
}

void Reply::on_gone(std::function<void()> handler) {
  if (!connected()) return handler();
  on_gone_ = std::move(handler);
}

void Reply::on_input(InputHandler handler) {
  if (upgraded_ && connected()) on_input_ = std::move(handler);
}

void Reply::on_input_end(std::function<void()> handler) {
  if (connected()) on_input_end_ = std::move(handler);
}

bool Reply::await_upgrade(std::function<void()> over) {
  if (!connected() || call().answered) return false;
  pipeline_.on_answer = std::move(over);
  return true;
}

void Reply::take_input(std::string& input) {
  if (!upgraded_ || input.empty()) return;
  codec_.read(input, call().shape.framing, damaged(), [this](std::string_view bytes, bool text) {
    // A copy, because a handler may end the exchange, and with it the original.
    if (const auto handler = on_input_) handler(bytes, text);
  });
}

void Reply::end_input() {
  if (const auto handler = std::exchange(on_input_end_, nullptr)) handler();
}

void Reply::nest(Request request, Route route) {
  if (connected()) begin(*session_, 0, std::move(request), std::move(route), this);
}

void Reply::note_close() {
  if (!delivered()) pipeline_.call().closed = world().now();
}

void Reply::detach() {
  session_ = nullptr;
  http1_.detach();
  if (http2_) http2_->detach();
  if (channel_) channel_->detach();
  gone_since_ = std::min(gone_since_, world().now());
  // Handlers usually hold the exchange itself.
  on_input_ = nullptr;
  on_input_end_ = nullptr;
  if (const auto over = std::exchange(pipeline_.on_answer, nullptr)) over();
  if (const auto handler = std::exchange(on_gone_, nullptr)) handler();
  for (const auto& inner : std::exchange(nested_, {})) inner->detach();
}

CommandStart Reply::start_command(bool endless) {
  CommandStart start;
  for (const auto& effect : pipeline_.effects()) effect->start_command(start, endless);
  return start;
}

CommandSink Reply::filter(const CommandPath& path, CommandSink sink) {
  const auto& effects = pipeline_.effects();
  if (effects.empty()) return sink;
  for (auto effect = effects.rbegin(); effect != effects.rend(); ++effect)
    sink = (*effect)->filter(path, std::move(sink));
  return [held = shared_from_this(), sink = std::move(sink)](const CommandEvent& event) {
    sink(event);
  };
}

ExitStatus Reply::report(ExitStatus truth) {
  for (const auto& effect : pipeline_.effects()) truth = effect->report(truth);
  return truth;
}

std::size_t Reply::admit_input(std::size_t offered) {
  const auto taken = pipeline_.call().input_size;
  pipeline_.call().input_size += offered;
  for (const auto& effect : pipeline_.effects()) offered = effect->admit_input(taken, offered);
  return offered;
}

void Reply::restart_service(const Restart& restart) {
  server_.restart(restart);
}

}  // namespace misfire
