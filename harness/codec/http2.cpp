#include "harness/codec/http2.hpp"

#include <fmt/format.h>
#include <nghttp2/nghttp2.h>

#include <algorithm>
#include <deque>
#include <map>
#include <set>
#include <utility>

#include "harness/base/assert.hpp"
#include "harness/base/strings.hpp"
#include "harness/codec/http.hpp"
#include "harness/history/recorder.hpp"

namespace misfire {
namespace {

// So large that most uploads never wait for the server.
constexpr std::int32_t receive_window = 16 << 20;

struct Http2Stream {
  Request request;
  std::string target;
  std::size_t head_size = 0;
  bool arrived = false;

  std::string unsent;
  std::size_t sent = 0;  // Bytes of `unsent` that have gone. It is cleared when all have.
  bool ends = false;
  Fields trailers;
  std::size_t piece_size = 0;
};

// The result points into `fields`.
std::vector<nghttp2_nv> name_value_pairs(Fields& fields) {
  std::vector<nghttp2_nv> pairs;
  for (auto& [name, value] : fields) {
    pairs.push_back({reinterpret_cast<std::uint8_t*>(name.data()),
                     reinterpret_cast<std::uint8_t*>(value.data()), name.size(), value.size(),
                     NGHTTP2_NV_FLAG_NONE});
  }
  return pairs;
}

Fields fields_of(const Response& head) {
  Fields fields{{":status", std::to_string(head.status)}};
  for (const auto& [spelling, value] : head.headers) {
    auto name = lowercase(spelling);
    const bool forbidden = name == "connection" || name == "keep-alive" || name == "upgrade" ||
                           name == "transfer-encoding" || name == "proxy-connection";
    if (!forbidden) fields.emplace_back(std::move(name), value);
  }
  return fields;
}

// As the same request would have had it over HTTP/1.1.
void add_field(Http2Stream& stream, std::string_view name, std::string_view value) {
  auto& headers = stream.request.headers;
  if (name == ":method") stream.request.method = value;
  if (name == ":path") stream.target = value;
  if (name == ":authority") name = "host";
  if (name.starts_with(':')) return;
  if (name == "host" || name == "cookie") {
    const auto earlier = std::ranges::find(headers, name, &Fields::value_type::first);
    if (earlier != headers.end() && name == "cookie") earlier->second.append("; ").append(value);
    if (earlier != headers.end()) return;
  }
  headers.emplace_back(name, value);
}

std::string_view as_text(const std::uint8_t* bytes, std::size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

}  // namespace

struct Http2Connection::State {
  std::map<StreamId, Http2Stream> streams;
  std::deque<StreamId> arrivals;
  std::set<StreamId> two_latest_taken;  // GOAWAY names the latest, unless it refuses that one.
  std::vector<StreamId> closed;
  std::optional<HttpError> failure;
  bool frame_goes_alone = false;
  std::unique_ptr<nghttp2_session, void (*)(nghttp2_session*)> session{nullptr,
                                                                       nghttp2_session_del};

  static State& of(void* state) { return *static_cast<State*>(state); }

  Http2Stream* find(StreamId id) {
    const auto found = streams.find(id);
    return found == streams.end() ? nullptr : &found->second;
  }

  // nghttp2 is told of no error, so that it can still send a GOAWAY.
  int fail(const HttpError& error) {
    if (!failure) failure = error;
    return 0;
  }

  int fail(std::string_view why) { return fail({400, fmt::format("bad HTTP/2: {}", why)}); }

  static int on_begin_headers(nghttp2_session*, const nghttp2_frame* frame, void* state) {
    of(state).streams.try_emplace(frame->hd.stream_id);
    return 0;
  }

  static int on_header(nghttp2_session*, const nghttp2_frame* frame, const std::uint8_t* name,
                       std::size_t name_size, const std::uint8_t* value, std::size_t value_size,
                       std::uint8_t, void* state) {
    constexpr std::size_t overhead = 32;  // As RFC 9113 counts.
    auto* stream = of(state).find(frame->hd.stream_id);
    if (stream == nullptr || of(state).failure || frame->headers.cat != NGHTTP2_HCAT_REQUEST)
      return 0;
    stream->head_size += name_size + value_size + overhead;
    if (stream->head_size > request_head_limit) return of(state).fail(head_too_large());
    add_field(*stream, as_text(name, name_size), as_text(value, value_size));
    return 0;
  }

  static int on_data(nghttp2_session*, std::uint8_t, StreamId id, const std::uint8_t* bytes,
                     std::size_t size, void* state) {
    auto* stream = of(state).find(id);
    if (stream == nullptr) return 0;
    stream->request.body += as_text(bytes, size);
    return stream->request.body.size() > request_body_limit ? of(state).fail(body_too_large()) : 0;
  }

  static int on_frame(nghttp2_session* session, const nghttp2_frame* frame, void* state) {
    const auto& [length, id, type, flags, reserved] = frame->hd;
    auto* stream = of(state).find(id);
    if (stream == nullptr || (type != NGHTTP2_HEADERS && type != NGHTTP2_DATA)) return 0;
    // A tunnel's request never ends.
    if ((flags & NGHTTP2_FLAG_END_STREAM) != 0 || stream->request.method == "CONNECT") {
      if (!std::exchange(stream->arrived, true)) of(state).arrivals.push_back(id);
    } else if (type == NGHTTP2_HEADERS &&
               lowercase(stream->request.header("expect")) == "100-continue") {
      auto fields = fields_of({100});
      const auto pairs = name_value_pairs(fields);
      nghttp2_submit_headers(session, 0, id, nullptr, pairs.data(), pairs.size(), nullptr);
    }
    return 0;
  }

  static int on_invalid_frame(nghttp2_session*, const nghttp2_frame* frame, int error,
                              void* state) {
    auto& self = of(state);
    if (frame->hd.type != NGHTTP2_HEADERS || self.streams.size() < open_stream_limit)
      return self.fail(nghttp2_strerror(error));
    return self.fail({400, fmt::format("it went over the limit of {} open streams on a connection",
                                       open_stream_limit)});
  }

  static int on_close(nghttp2_session*, StreamId id, std::uint32_t, void* state) {
    if (of(state).streams.erase(id) > 0) of(state).closed.push_back(id);
    return 0;
  }

  // nghttp2 tells of some violations only by the GOAWAY that it answers them with.
  static int on_sent(nghttp2_session*, const nghttp2_frame* frame, void* state) {
    if (frame->hd.type != NGHTTP2_GOAWAY || frame->goaway.error_code == NGHTTP2_NO_ERROR) return 0;
    const auto why = as_text(frame->goaway.opaque_data, frame->goaway.opaque_data_len);
    of(state).fail(why.empty() ? nghttp2_http2_strerror(frame->goaway.error_code) : why);
    return 0;
  }

  static ssize_t next_data(nghttp2_session* session, StreamId id, std::uint8_t* into,
                           std::size_t room, std::uint32_t* flags, nghttp2_data_source*,
                           void* state) {
    auto* stream = of(state).find(id);
    if (stream == nullptr || (stream->unsent.empty() && !stream->ends)) return NGHTTP2_ERR_DEFERRED;
    if (stream->piece_size > 0) room = std::min(room, stream->piece_size);
    of(state).frame_goes_alone = stream->piece_size > 0;
    const auto count = stream->unsent.copy(reinterpret_cast<char*>(into), room, stream->sent);
    stream->sent += count;
    if (stream->sent < stream->unsent.size()) return static_cast<ssize_t>(count);
    stream->unsent.clear();
    stream->sent = 0;
    if (stream->ends) *flags |= NGHTTP2_DATA_FLAG_EOF;
    if (stream->ends && !stream->trailers.empty()) {
      *flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
      const auto pairs = name_value_pairs(stream->trailers);
      nghttp2_submit_trailer(session, id, pairs.data(), pairs.size());
    }
    return static_cast<ssize_t>(count);
  }
};

Http2Connection::Http2Connection() : state_(std::make_unique<State>()) {
  nghttp2_session_callbacks* callbacks = nullptr;
  nghttp2_option* options = nullptr;
  if (nghttp2_session_callbacks_new(&callbacks) != 0 || nghttp2_option_new(&options) != 0)
    throw std::bad_alloc();
  nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, State::on_begin_headers);
  nghttp2_session_callbacks_set_on_header_callback(callbacks, State::on_header);
  nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, State::on_data);
  nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, State::on_frame);
  nghttp2_session_callbacks_set_on_invalid_frame_recv_callback(callbacks, State::on_invalid_frame);
  nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, State::on_close);
  nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, State::on_sent);
  // This limit is measured by the wall clock, which must not reach a trace.
  nghttp2_option_set_stream_reset_rate_limit(options, UINT32_MAX, 0);
  nghttp2_option_set_max_send_header_block_length(options, run_data_limit);
  nghttp2_session* session = nullptr;
  const int error = nghttp2_session_server_new2(&session, callbacks, state_.get(), options);
  nghttp2_session_callbacks_del(callbacks);
  nghttp2_option_del(options);
  if (error != 0) throw std::bad_alloc();
  state_->session.reset(session);

  const nghttp2_settings_entry settings[] = {
      {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, open_stream_limit},
      {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, receive_window}};
  nghttp2_submit_settings(session, 0, settings, std::size(settings));
  nghttp2_session_set_local_window_size(session, 0, 0, receive_window);
}

Http2Connection::~Http2Connection() = default;

void Http2Connection::receive(std::string_view bytes) {
  const auto result = nghttp2_session_mem_recv(
      state_->session.get(), reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
  if (result < 0) state_->fail(nghttp2_strerror(static_cast<int>(result)));
  if (state_->failure) throw HttpError(*state_->failure);
}

std::optional<Http2Connection::Arrival> Http2Connection::next_request() {
  if (state_->failure) throw HttpError(*state_->failure);
  while (!state_->arrivals.empty()) {
    const auto id = state_->arrivals.front();
    state_->arrivals.pop_front();
    auto* stream = state_->find(id);
    if (stream == nullptr) continue;
    auto& taken = state_->two_latest_taken;
    taken.insert(id);
    if (taken.size() > 2) taken.erase(taken.begin());
    read_target(stream->target, stream->request);
    return Arrival{id, std::exchange(stream->request, {})};
  }
  return std::nullopt;
}

void Http2Connection::write(StreamId id, ReplyPart part) {
  auto* stream = state_->find(id);
  if (stream == nullptr) return;
  stream->unsent += part.data;
  stream->ends = part.ends;
  stream->trailers = std::move(part.trailers);
  stream->piece_size = part.piece_size;
  if (!part.head) {
    nghttp2_session_resume_data(state_->session.get(), id);
    return;
  }
  auto fields = fields_of(*part.head);
  const auto pairs = name_value_pairs(fields);
  const nghttp2_data_provider body{{}, State::next_data};
  const bool head_only = stream->ends && stream->unsent.empty() && stream->trailers.empty();
  nghttp2_submit_response(state_->session.get(), id, pairs.data(), pairs.size(),
                          head_only ? nullptr : &body);
}

void Http2Connection::reset(StreamId id, StreamError error) {
  if (state_->find(id) != nullptr)
    nghttp2_submit_rst_stream(state_->session.get(), 0, id, static_cast<std::uint32_t>(error));
}

void Http2Connection::go_away(std::optional<StreamId> refused) {
  StreamId last = 0;
  for (const auto id : state_->two_latest_taken) last = id == refused ? last : id;
  // GOAWAY can refuse only what comes after all that has been taken.
  if (refused && *refused < last) reset(*refused, StreamError::refused_stream);
  nghttp2_submit_goaway(state_->session.get(), 0, last, NGHTTP2_NO_ERROR, nullptr, 0);
}

void Http2Connection::abort(std::string_view reason) {
  reason = reason.substr(0, 1000);
  const auto& taken = state_->two_latest_taken;
  nghttp2_submit_goaway(state_->session.get(), 0, taken.empty() ? 0 : *taken.rbegin(),
                        NGHTTP2_PROTOCOL_ERROR,
                        reinterpret_cast<const std::uint8_t*>(reason.data()), reason.size());
}

std::vector<std::string> Http2Connection::take_output() {
  std::vector<std::string> pieces;
  for (bool starts_a_piece = true;;) {
    const std::uint8_t* bytes = nullptr;
    const auto size = nghttp2_session_mem_send(state_->session.get(), &bytes);
    MISFIRE_ASSERT(size >= 0);
    if (size == 0) return pieces;
    if (starts_a_piece) pieces.emplace_back();
    pieces.back() += as_text(bytes, static_cast<std::size_t>(size));
    starts_a_piece = std::exchange(state_->frame_goes_alone, false);
  }
}

std::vector<StreamId> Http2Connection::take_closed_streams() {
  return std::exchange(state_->closed, {});
}

bool Http2Connection::is_over() const {
  auto* session = state_->session.get();
  return !state_->failure && nghttp2_session_want_read(session) == 0 &&
         nghttp2_session_want_write(session) == 0;
}

}  // namespace misfire
