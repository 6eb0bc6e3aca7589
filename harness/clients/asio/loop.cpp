#include "harness/clients/asio/loop.hpp"

#include <boost/asio/error.hpp>
#include <boost/asio/use_awaitable.hpp>

namespace misfire {

namespace asio = boost::asio;
using boost::system::error_code;

namespace {

// The context's executor, but holding it is not work. Every coroutine holds its executor, so only
// with this one does the context's work consist of real operations alone.
struct UncountedExecutor {
  asio::io_context* context;
  bool never_blocks = false;

  asio::execution_context& query(asio::execution::context_t /*property*/) const noexcept {
    return *context;
  }
  UncountedExecutor require(asio::execution::blocking_t::never_t /*property*/) const {
    return {context, true};
  }
  UncountedExecutor require(asio::execution::blocking_t::possibly_t /*property*/) const {
    return {context, false};
  }

  template <class Function>
  void execute(Function function) const {
    if (!never_blocks) return context->get_executor().execute(std::move(function));
    asio::require(context->get_executor(), asio::execution::blocking.never)
        .execute(std::move(function));
  }

  bool operator==(const UncountedExecutor&) const noexcept = default;
};

}  // namespace

namespace detail {

Loop::Loop(Scheduler& scheduler, Network& network, std::uint64_t seed)
    : scheduler_(scheduler),
      network_(network),
      random_(seed, "client"),
      io_(std::in_place, BOOST_ASIO_CONCURRENCY_HINT_UNSAFE),
      executor_(UncountedExecutor{&*io_}) {
  // Keeps the context from stopping whenever the client waits on the simulation.
  io_->get_executor().on_work_started();
}

Loop::~Loop() {
  // Dropping a handler unwinds its coroutine, whose streams and timers call `resume` as they go.
  closing_ = true;
  parked_.clear();
  io_.reset();
}

bool Loop::step() {
  bool ran = false;
  try {
    ran = io_->poll_one() > 0;
  } catch (...) {
    if (!own_error_) throw HandlerThrew();
  }
  if (own_error_) std::rethrow_exception(own_error_);
  if (ran) return true;
  if (!scheduler_.next_due()) return false;
  scheduler_.run_next();
  return true;
}

bool Loop::has_real_work() {
  io_->get_executor().on_work_finished();
  return !io_->stopped();
}

void Loop::complete(std::unique_ptr<Pending> pending, error_code error, std::size_t bytes) {
  asio::post(*io_,
             [pending = std::move(pending), error, bytes] { pending->complete(error, bytes); });
}

Loop::Parked Loop::park(std::unique_ptr<Pending> pending) {
  return parked_.insert(parked_.end(), std::move(pending));
}

void Loop::resume(Parked parked, error_code error, std::size_t bytes) {
  if (closing_) return;
  auto pending = std::move(*parked);
  parked_.erase(parked);
  pending->slot().clear();
  complete(std::move(pending), error, bytes);
}

class StreamState final : public LinkEnd {
 public:
  explicit StreamState(Loop& loop) : loop_(loop) {}
  StreamState(const StreamState&) = delete;
  StreamState& operator=(const StreamState&) = delete;
  ~StreamState() override { close(); }

  Loop& loop() { return loop_; }
  bool is_open() const { return link_ != nullptr; }

  error_code connect(std::string_view provider) {
    close();
    loop_.call_fakes([&] { link_ = loop_.network().connect(provider, *this); });
    return link_ ? error_code{} : asio::error::connection_refused;
  }

  void read(asio::mutable_buffer buffer, std::unique_ptr<Pending> pending) {
    if (!link_) return loop_.complete(std::move(pending), asio::error::bad_descriptor, 0);
    if (reader_) return loop_.complete(std::move(pending), asio::error::already_started, 0);
    if (buffer.size() == 0) return loop_.complete(std::move(pending), {}, 0);
    if (auto slot = pending->slot(); slot.is_connected()) {
      slot.assign([this](asio::cancellation_type) { cancel(); });
    }
    buffer_ = buffer;
    reader_ = loop_.park(std::move(pending));
    serve_reader();
  }

  error_code write(std::string_view bytes) {
    if (!link_) return asio::error::bad_descriptor;
    if (send_closed_) return asio::error::broken_pipe;
    loop_.call_fakes([&] { link_->client_sends(bytes); });
    return {};
  }

  void shutdown_send() {
    if (link_ && !std::exchange(send_closed_, true))
      loop_.call_fakes([&] { link_->client_closes(Close::half); });
  }

  void cancel() { finish_read(asio::error::operation_aborted, 0); }

  void close() {
    cancel();
    if (const auto link = std::exchange(link_, nullptr))
      loop_.call_fakes([&] { link->client_closes(Close::fin); });
    inbox_.clear();
    consumed_ = 0;
    end_ = {};
    send_closed_ = false;
  }

  void receive(std::string_view bytes) override {
    inbox_ += bytes;
    serve_reader();
  }

  void peer_closed(Close how) override {
    end_ = how == Close::reset ? error_code(asio::error::connection_reset) : asio::error::eof;
    send_closed_ = send_closed_ || how == Close::reset;
    serve_reader();
  }

 private:
  void serve_reader() {
    if (!reader_) return;
    if (inbox_.empty()) {
      if (end_) finish_read(end_, 0);
      return;
    }
    const auto copied = asio::buffer_copy(buffer_, asio::buffer(inbox_) + consumed_);
    consumed_ += copied;
    if (consumed_ == inbox_.size()) {
      inbox_.clear();
      consumed_ = 0;
    }
    finish_read({}, copied);
  }

  void finish_read(error_code error, std::size_t bytes) {
    if (const auto reader = std::exchange(reader_, std::nullopt)) {
      loop_.resume(*reader, error, bytes);
    }
  }

  Loop& loop_;
  std::shared_ptr<Link> link_;
  std::string inbox_;
  std::size_t consumed_ = 0;
  error_code end_;
  bool send_closed_ = false;
  std::optional<Loop::Parked> reader_;
  asio::mutable_buffer buffer_;
};

class TimerState {
 public:
  explicit TimerState(Loop& loop) : loop_(loop) {}
  TimerState(const TimerState&) = delete;
  TimerState& operator=(const TimerState&) = delete;
  ~TimerState() { cancel(); }

  Loop& loop() { return loop_; }
  Duration expiry() const { return expiry_; }

  std::size_t expires_at(Duration moment) {
    expiry_ = moment;
    return cancel();
  }

  void wait(std::unique_ptr<Pending> pending) {
    auto slot = pending->slot();
    const auto wait = waits_.insert(waits_.end(), {loop_.park(std::move(pending)), {}});
    if (expiry_ != Duration::max()) {
      wait->ticket = loop_.scheduler().at(expiry_, [this, wait] { finish(wait, {}); });
    }
    if (slot.is_connected()) {
      slot.assign(
          [this, wait](asio::cancellation_type) { finish(wait, asio::error::operation_aborted); });
    }
  }

  std::size_t cancel() {
    const auto count = waits_.size();
    while (!waits_.empty()) finish(waits_.begin(), asio::error::operation_aborted);
    return count;
  }

 private:
  struct Wait {
    Loop::Parked parked;
    Scheduler::Ticket ticket;
  };

  void finish(std::list<Wait>::iterator wait, error_code error) {
    const Wait finished = *wait;
    waits_.erase(wait);
    loop_.scheduler().cancel(finished.ticket);
    loop_.resume(finished.parked, error);
  }

  Loop& loop_;
  Duration expiry_{};
  std::list<Wait> waits_;
};

}  // namespace detail

asio::any_io_executor Environment::get_executor() const {
  return loop_->executor();
}
Duration Environment::now() const {
  return loop_->scheduler().now();
}
std::uint64_t Environment::random() {
  return loop_->random().next();
}

void Environment::report_ok(std::string call, std::string answer) {
  loop_->claims().push_back({std::move(call), true, std::move(answer)});
}

void Environment::report_error(std::string call, std::string error) {
  loop_->claims().push_back({std::move(call), false, std::move(error)});
}

Stream::Stream(Environment& environment)
    : state_(std::make_unique<detail::StreamState>(*environment.loop_)) {}
Stream::Stream(Stream&&) noexcept = default;
Stream& Stream::operator=(Stream&&) noexcept = default;
Stream::~Stream() = default;

Stream::executor_type Stream::get_executor() const {
  return state_->loop().executor();
}
bool Stream::is_open() const {
  return state_ && state_->is_open();
}
void Stream::shutdown_send() {
  state_->shutdown_send();
}
void Stream::cancel() {
  state_->cancel();
}
void Stream::close() {
  state_->close();
}

void Stream::connect(std::string_view provider, std::unique_ptr<detail::Pending> pending) {
  state_->loop().complete(std::move(pending), state_->connect(provider), 0);
}

void Stream::read(asio::mutable_buffer buffer, std::unique_ptr<detail::Pending> pending) {
  state_->read(buffer, std::move(pending));
}

void Stream::write(std::string_view bytes, std::unique_ptr<detail::Pending> pending) {
  const auto error = state_->write(bytes);
  state_->loop().complete(std::move(pending), error, error ? 0 : bytes.size());
}

Timer::Timer(Environment& environment, Duration expires_after)
    : state_(std::make_unique<detail::TimerState>(*environment.loop_)) {
  this->expires_after(expires_after);
}
Timer::Timer(Timer&&) noexcept = default;
Timer& Timer::operator=(Timer&&) noexcept = default;
Timer::~Timer() = default;

Timer::executor_type Timer::get_executor() const {
  return state_->loop().executor();
}
Duration Timer::expiry() const {
  return state_->expiry();
}
std::size_t Timer::expires_at(Duration moment) {
  return state_->expires_at(moment);
}
std::size_t Timer::cancel() {
  return state_->cancel();
}
void Timer::wait(std::unique_ptr<detail::Pending> pending) {
  state_->wait(std::move(pending));
}

std::size_t Timer::expires_after(Duration delay) {
  const auto now = state_->loop().scheduler().now();
  return expires_at(now + std::min(delay, Duration::max() - now));
}

Client from_callbacks(std::function<void(Environment&, Finish)> start) {
  return [start = std::move(start)](Environment& environment) {
    return asio::async_initiate<decltype(asio::use_awaitable)&,
                                void(std::exception_ptr, std::string)>(
        [&start, &environment](auto handler) {
          // `Finish` must be copyable, and only its first call counts.
          auto once = std::make_shared<std::optional<decltype(handler)>>(std::move(handler));
          start(environment, [once, &environment](std::exception_ptr error, std::string answer) {
            if (!*once) return;
            asio::post(environment.get_executor(),
                       asio::append(std::move(**once), std::move(error), std::move(answer)));
            once->reset();
          });
        },
        asio::use_awaitable);
  };
}

}  // namespace misfire
