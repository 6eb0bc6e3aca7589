// Has another thread or process run a function, while the caller waits. Only one of the two ever
// runs, so they need no other lock.
#pragma once

#include <exception>
#include <functional>
#include <optional>
#include <utility>

#include "harness/clients/tracer/jail/bare_calls.hpp"
#include "harness/provider/jail.hpp"

namespace misfire::tracer {

class Errands {
 public:
  // For the other side. Returns after `stop`.
  void serve() {
    while (baton_.wait_while(resting) == working) {
      try {
        (*errand_)();
      } catch (...) {
        exception_ = std::current_exception();
      }
      baton_.pass(working, resting);
    }
  }
  void stop() { baton_.pass(resting, stopped); }
  const Baton& baton() const { return baton_; }

  // Returns what `errand` does, and throws what it throws.
  template <class Errand>
  auto run(const Errand& errand) {
    if constexpr (std::is_void_v<decltype(errand())>) {
      hand_over(std::cref(errand));
    } else {
      std::optional<decltype(errand())> result;
      hand_over([&] { result.emplace(errand()); });
      return std::move(*result);
    }
  }

 private:
  enum { resting = Baton::gone + 1, working, stopped };

  void hand_over(const std::function<void()>& errand) {
    errand_ = &errand;
    baton_.pass(resting, working);
    if (baton_.wait_while(working) != resting)
      throw JailFailure("processes_killed", "something killed the real guest from outside");
    if (exception_) std::rethrow_exception(std::exchange(exception_, nullptr));
  }

  Baton baton_{resting};
  const std::function<void()>* errand_ = nullptr;
  std::exception_ptr exception_;
};

}  // namespace misfire::tracer
