// What attach, logs and exec share: frames, a connection taken over, and a terminal.
// None of these streams carries an exit code or an end marker.
#pragma once

#include <optional>
#include <string>

#include "fakes/guest/process.hpp"
#include "harness/provider/exchange.hpp"

namespace misfire::docker {

struct StreamOptions {
  bool in = false;
  bool out = false;
  bool err = false;
  bool terminal = false;  // The command has one.
  bool framed = true;
  bool closes_stdin = true;   // The end of the client's input is the end of the command's.
  std::string detach_keys{};  // On a terminal, these bytes end the stream.

  bool has(Channel channel) const { return channel == Channel::out || terminal ? out : err; }
  // Puts bytes in a frame, if the stream has frames.
  std::string pack(Channel channel, std::string_view bytes) const;
};

// Stream 1 is stdout, 2 is stderr and 3 is the daemon's own errors.
std::string frame(int stream, std::string_view payload);

// The daemon takes over the connection, so the reply has none of its usual headers.
void hijack(Exchange& exchange, bool framed);
// Before API 1.42, it does not tell whether there are frames.
const char* stream_type(const Request& request, bool framed);

// Joins a connection that was taken over to a process. Input that comes first is kept for it.
class Attachment : public std::enable_shared_from_this<Attachment> {
 public:
  static std::shared_ptr<Attachment> open(const ExchangePtr& exchange, StreamOptions options);

  Attachment(ExchangePtr exchange, StreamOptions options);
  void join(const ProcessPtr& process);

 private:
  void take(std::string_view bytes);
  void take_keys(std::string_view bytes);
  void end_input();

  ExchangePtr exchange_;
  StreamOptions options_;
  ProcessPtr process_;
  std::function<void(std::string_view)> write_;
  std::string early_input_;
  bool joined_ = false;
  bool input_ended_ = false;
  std::size_t held_keys_ = 0;  // How many of the detach keys have come in a row.
};

// The bytes of a list such as "ctrl-p,ctrl-q", which is the default. Nothing if it is not valid.
std::optional<std::string> read_detach_keys(std::string_view list);

}  // namespace misfire::docker
