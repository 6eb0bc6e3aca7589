// What a C++ client under test uses in place of sockets and timers. Both follow Asio's rules for
// completion tokens, executors and cancellation. Nothing here is thread-safe or outlives its run.
#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/append.hpp>
#include <boost/asio/associated_cancellation_slot.hpp>
#include <boost/asio/associated_executor.hpp>
#include <boost/asio/async_result.hpp>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/buffer.hpp>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/system_executor.hpp>
#include <boost/beast/core/role.hpp>
#include <boost/system/error_code.hpp>

#include "misfire/fault.hpp"

namespace misfire {

namespace detail {

class Loop;
class StreamState;
class TimerState;

// An operation in flight, with its handler's type erased.
class Pending {
 public:
  virtual ~Pending() = default;
  virtual boost::asio::cancellation_slot slot() const = 0;
  // Calls the handler, through its own executor if it has one.
  virtual void complete(boost::system::error_code error, std::size_t bytes) = 0;
};

template <bool CountsBytes, class Handler>
class PendingHandler final : public Pending {
 public:
  explicit PendingHandler(Handler handler) : handler_(std::move(handler)) {}

  boost::asio::cancellation_slot slot() const override {
    return boost::asio::get_associated_cancellation_slot(handler_);
  }

  void complete(boost::system::error_code error, [[maybe_unused]] std::size_t bytes) override {
    if constexpr (CountsBytes) {
      call(error, bytes);
    } else {
      call(error);
    }
  }

 private:
  template <class... Results>
  void call(Results... results) {
    namespace asio = boost::asio;
    // The system executor would turn the handler's exception into std::terminate.
    if constexpr (std::is_same_v<asio::associated_executor_t<Handler>, asio::system_executor>) {
      std::move(handler_)(results...);
    } else {
      asio::dispatch(asio::append(std::move(handler_), results...));
    }
  }

  Handler handler_;
};

template <bool CountsBytes, class Handler>
std::unique_ptr<Pending> pend(Handler handler) {
  return std::make_unique<PendingHandler<CountsBytes, Handler>>(std::move(handler));
}

using Done = void(boost::system::error_code);
using Transferred = void(boost::system::error_code, std::size_t);

}  // namespace detail

/// All that a client can see of its run: an executor, the clock and seeded randomness.
class Environment {
 public:
  explicit Environment(detail::Loop& loop) : loop_(&loop) {}

  boost::asio::any_io_executor get_executor() const;
  Duration now() const;
  /// The same sequence in every run with the same seed. Use it for jitter and fresh names.
  std::uint64_t random();

  /// Claims a result for one call of several. Any such claim replaces the client's own result.
  void report_ok(std::string call, std::string answer);
  void report_error(std::string call, std::string error);

 private:
  friend class Stream;
  friend class Timer;
  detail::Loop* loop_;
};

/// A connection to a fake. Models Asio's AsyncReadStream and AsyncWriteStream.
class Stream {
 public:
  using executor_type = boost::asio::any_io_executor;

  explicit Stream(Environment& environment);
  Stream(Stream&& other) noexcept;
  Stream& operator=(Stream&& other) noexcept;
  ~Stream();

  executor_type get_executor() const;
  bool is_open() const;
  void shutdown_send();
  /// Ends a pending read with `operation_aborted`, as `close` does too.
  void cancel();
  void close();

  /// `provider` is "docker", "sandbox", "vm" or "http".
  template <class Token>
  auto async_connect(std::string provider, Token&& token) {
    return boost::asio::async_initiate<Token, detail::Done>(
        [this](auto handler, const std::string& name) {
          this->connect(name, detail::pend<false>(std::move(handler)));
        },
        token, std::move(provider));
  }

  template <class Buffers, class Token>
  auto async_read_some(const Buffers& buffers, Token&& token) {
    return boost::asio::async_initiate<Token, detail::Transferred>(
        [this](auto handler, const Buffers& sequence) {
          boost::asio::mutable_buffer first;
          auto next = boost::asio::buffer_sequence_begin(sequence);
          while (first.size() == 0 && next != boost::asio::buffer_sequence_end(sequence)) {
            first = *next++;
          }
          this->read(first, detail::pend<true>(std::move(handler)));
        },
        token, buffers);
  }

  template <class Buffers, class Token>
  auto async_write_some(const Buffers& buffers, Token&& token) {
    return boost::asio::async_initiate<Token, detail::Transferred>(
        [this](auto handler, const Buffers& sequence) {
          // In one pass: stepping through Beast's nested buffers costs more than the copy.
          std::string bytes;
          const auto end = boost::asio::buffer_sequence_end(sequence);
          for (auto next = boost::asio::buffer_sequence_begin(sequence); next != end; ++next) {
            const boost::asio::const_buffer buffer(*next);
            bytes.append(static_cast<const char*>(buffer.data()), buffer.size());
          }
          this->write(bytes, detail::pend<true>(std::move(handler)));
        },
        token, buffers);
  }

 private:
  void connect(std::string_view provider, std::unique_ptr<detail::Pending> pending);
  void read(boost::asio::mutable_buffer buffer, std::unique_ptr<detail::Pending> pending);
  void write(std::string_view bytes, std::unique_ptr<detail::Pending> pending);

  std::unique_ptr<detail::StreamState> state_;
};

/// Beast finds these two by argument-dependent lookup, so `websocket::stream<Stream>` works.
inline void beast_close_socket(Stream& stream) {
  stream.close();
}

template <class Handler>
void async_teardown(boost::beast::role_type /*role*/, Stream& stream, Handler&& handler) {
  stream.close();
  boost::asio::post(stream.get_executor(), boost::asio::append(std::forward<Handler>(handler),
                                                               boost::system::error_code{}));
}

/// `asio::steady_timer` on the simulated clock.
class Timer {
 public:
  using executor_type = boost::asio::any_io_executor;

  explicit Timer(Environment& environment, Duration expires_after = {});
  Timer(Timer&& other) noexcept;
  Timer& operator=(Timer&& other) noexcept;
  ~Timer();

  executor_type get_executor() const;
  Duration expiry() const;
  /// These three end pending waits with `operation_aborted` and return how many there were.
  std::size_t expires_at(Duration moment);
  std::size_t expires_after(Duration delay);
  std::size_t cancel();

  template <class Token>
  auto async_wait(Token&& token) {
    return boost::asio::async_initiate<Token, detail::Done>(
        [this](auto handler) { this->wait(detail::pend<false>(std::move(handler))); }, token);
  }

 private:
  void wait(std::unique_ptr<detail::Pending> pending);

  std::unique_ptr<detail::TimerState> state_;
};

/// The code under test. Returning claims success, with the answer; throwing fails loudly.
/// It is called once for every run, so it should keep no state between calls.
using Client = std::function<boost::asio::awaitable<std::string>(Environment&)>;

/// Ends a client written with callbacks: a null pointer and the answer, or the error.
using Finish = std::function<void(std::exception_ptr error, std::string answer)>;
Client from_callbacks(std::function<void(Environment&, Finish)> start);

}  // namespace misfire
