// What the example clients are built on: HTTP and Sprites exec over misfire's streams, with Beast.
#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "misfire/io.hpp"

namespace misfire::clients {

template <class T>
using Task = boost::asio::awaitable<T>;

Task<void> pause(Environment& environment, Duration delay);

class TransportError : public std::runtime_error {
 public:
  enum class Kind { not_sent, broken, timed_out };

  TransportError(Kind kind, const std::string& message) : runtime_error(message), kind_(kind) {}
  Kind kind() const { return kind_; }

 private:
  Kind kind_;
};

// Closes a stream that is still in use after `limit`. `Duration::max()` is no limit.
class Deadline {
 public:
  Deadline(Environment& environment, Stream& stream, Duration limit);
  // What to throw for `error` on the stream.
  TransportError explain(const boost::system::error_code& error) const;

 private:
  Timer timer_;
  bool passed_ = false;
};

Task<void> connect(Stream& stream, std::string provider);

struct HttpRequest {
  std::string method;
  std::string target;
  std::string body{};
  Duration timeout = std::chrono::seconds(30);
};

struct HttpReply {
  int status = 0;
  std::string body;
  Duration retry_after{};

  bool transient_error() const { return status == 429 || status >= 500; }
  std::string describe() const { return "HTTP " + std::to_string(status) + ": " + body; }
};

// How long a Retry-After header asks for. These clients have no calendar, so a date gets a minute.
Duration wait_asked_by(std::string_view retry_after);

// A pool of one keep-alive connection.
class HttpConnection {
 public:
  HttpConnection(Environment& environment, std::string provider)
      : environment_(environment), provider_(std::move(provider)), stream_(environment) {}

  // Throws TransportError. A reply that breaks off is one.
  Task<HttpReply> send(const HttpRequest& request);
  void close() { stream_.close(); }

 private:
  Environment& environment_;
  std::string provider_;
  Stream stream_;
};

struct ExecResult {
  int exit = -1;  // As it stays if the socket closes with no exit frame.
  std::string out;
  std::string err;
};

// Throws TransportError if the connection breaks or meets a transient error, after any Retry-After.
Task<ExecResult> sprites_exec(Environment& environment, const std::vector<std::string>& argv);

}  // namespace misfire::clients
