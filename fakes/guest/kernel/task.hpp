// A lazy coroutine: it starts when it is awaited, and destroying it destroys its frame.
//
// GCC 12 miscompiles braced temporaries (`co_await f({a, b})`) and `co_await` in the arms of `?:`,
// `&&` and `||`. Name such a value first. A lambda that is a coroutine must outlive its task.
#pragma once

#include <coroutine>
#include <exception>
#include <optional>
#include <utility>

namespace misfire::guest {

template <typename T>
struct TaskValue {
  std::optional<T> value;
  void return_value(T result) { value.emplace(std::move(result)); }
  T take() { return std::move(*value); }
};

template <>
struct TaskValue<void> {
  void return_void() {}
  void take() {}
};

template <typename T = void>
class [[nodiscard]] Task {
 public:
  struct promise_type;
  using Handle = std::coroutine_handle<promise_type>;

  struct ResumeCaller : std::suspend_always {
    void await_suspend(Handle finished) noexcept {
      if (const auto caller = finished.promise().caller) caller.resume();
    }
  };

  struct promise_type : TaskValue<T> {
    std::coroutine_handle<> caller;  // Set only once this task has had to wait.
    std::exception_ptr exception;

    Task get_return_object() { return Task(Handle::from_promise(*this)); }
    std::suspend_always initial_suspend() noexcept { return {}; }
    ResumeCaller final_suspend() noexcept { return {}; }
    void unhandled_exception() { exception = std::current_exception(); }
  };

  Task() = default;
  Task(Task&& other) noexcept : handle_(std::exchange(other.handle_, {})) {}
  Task& operator=(Task&& other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Task() {
    if (handle_) handle_.destroy();
  }

  // Symmetric transfer is a tail call only when optimised, so a long loop would fill the stack.
  // The task runs here instead, and its caller suspends only if it had to wait.
  bool await_ready() {
    handle_.resume();
    return handle_.done();
  }
  void await_suspend(std::coroutine_handle<> caller) { handle_.promise().caller = caller; }
  T await_resume() {
    if (handle_.promise().exception) std::rethrow_exception(handle_.promise().exception);
    return handle_.promise().take();
  }

  // For whoever runs the outermost task.
  Handle handle() const { return handle_; }

 private:
  explicit Task(Handle handle) : handle_(handle) {}

  Handle handle_;
};

}  // namespace misfire::guest
