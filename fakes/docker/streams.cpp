#include "fakes/docker/streams.hpp"

#include "fakes/docker/api_version.hpp"
#include "fakes/guest/relay.hpp"
#include "harness/base/big_endian.hpp"
#include "harness/base/strings.hpp"
#include "harness/provider/world_view.hpp"

namespace misfire::docker {

std::string frame(int stream, std::string_view payload) {
  return (to_big_endian(static_cast<std::uint64_t>(stream) << 24, 4) +
          to_big_endian(payload.size(), 4))
      .append(payload);
}

std::string StreamOptions::pack(Channel channel, std::string_view bytes) const {
  if (!framed || bytes.empty()) return std::string(bytes);
  return frame(static_cast<int>(terminal ? Channel::out : channel), bytes);
}

const char* stream_type(const Request& request, bool framed) {
  return framed && ApiVersion::of(request).at_least(42)
             ? "application/vnd.docker.multiplexed-stream"
             : "application/vnd.docker.raw-stream";
}

void hijack(Exchange& exchange, bool framed) {
  const bool upgrades = !exchange.request().header("upgrade").empty();
  Response response{200, {{"Content-Type", stream_type(exchange.request(), framed && upgrades)}}};
  if (upgrades) {
    response.status = 101;
    response.reason = "UPGRADED";
    response.headers.insert(response.headers.end(),
                            {{"Connection", "Upgrade"}, {"Upgrade", "tcp"}});
  }
  exchange.open(std::move(response), Framing::until_close);
}

std::optional<std::string> read_detach_keys(std::string_view list) {
  constexpr std::string_view by_control_code = "@abcdefghijklmnopqrstuvwxyz[\\]^_";
  if (list.ends_with(',')) return std::nullopt;
  std::string bytes;
  for (const auto key : split(list.empty() ? "ctrl-p,ctrl-q" : list, ',')) {
    if (key.size() == 1 || key == "DEL") {
      bytes += key == "DEL" ? '\x7f' : key[0];
    } else if (key.size() == 6 && key.starts_with("ctrl-") &&
               contains(by_control_code, key.substr(5))) {
      bytes += static_cast<char>(by_control_code.find(key.back()));
    } else {
      return std::nullopt;
    }
  }
  return bytes;
}

Attachment::Attachment(ExchangePtr exchange, StreamOptions options)
    : exchange_(std::move(exchange)), options_(std::move(options)) {}

std::shared_ptr<Attachment> Attachment::open(const ExchangePtr& exchange, StreamOptions options) {
  if (options.framed) exchange->declare_sized_frames();
  auto attachment = std::make_shared<Attachment>(exchange, std::move(options));
  if (attachment->options_.in) {
    exchange->on_input([attachment](std::string_view bytes, bool) { attachment->take(bytes); });
    exchange->on_input_end([attachment] { attachment->end_input(); });
  }
  return attachment;
}

void Attachment::join(const ProcessPtr& process) {
  const auto send = [exchange = exchange_, options = options_](Channel channel,
                                                               std::string_view bytes) {
    if (options.has(channel)) exchange->send(options.pack(channel, bytes));
  };
  relay(exchange_, process,
        {.output = send, .exit = [exchange = exchange_](int) { exchange->finish(); }});
  if (!options_.in) return;
  process_ = process;
  write_ = stdin_writer(exchange_, process);
  // In the next step, so that the daemon has finished starting the command before it can end.
  exchange_->world().scheduler().soon([self = shared_from_this()] {
    self->joined_ = true;
    self->take(std::exchange(self->early_input_, {}));
    if (self->input_ended_) self->end_input();
  });
}

void Attachment::take(std::string_view bytes) {
  if (!joined_) {
    early_input_ += bytes;
  } else if (options_.terminal) {
    take_keys(bytes);
  } else {
    write_(bytes);
  }
}

// The daemon holds keys back while they may turn out to detach. One that breaks the sequence does
// not begin it anew.
void Attachment::take_keys(std::string_view bytes) {
  const auto& keys = options_.detach_keys;
  const auto is_detached = [&] { return held_keys_ == keys.size(); };
  if (is_detached()) return;
  std::string passed;
  for (std::size_t i = 0; i < bytes.size() && !is_detached(); ++i) {
    if (bytes[i] == keys[held_keys_]) {
      ++held_keys_;
    } else {
      passed.append(keys, 0, std::exchange(held_keys_, 0)) += bytes[i];
    }
  }
  write_(passed);
  if (is_detached()) exchange_->finish();
}

void Attachment::end_input() {
  input_ended_ = true;
  if (!joined_) return;
  // Otherwise the daemon takes it for a detach, and the command runs on.
  if (options_.closes_stdin && !options_.terminal) return process_->close_stdin();
  exchange_->finish();
}

}  // namespace misfire::docker
