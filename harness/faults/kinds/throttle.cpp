#include "harness/base/time.hpp"
#include "harness/faults/effect.hpp"

namespace misfire::kinds {
namespace {

using namespace std::chrono_literals;
using Type = Parameter::Type;

class Throttle final : public Effect {
 public:
  using Effect::Effect;

  bool admit() override {
    const auto wait = std::chrono::ceil<std::chrono::seconds>(window_end() - world().now());
    const auto status = static_cast<int>(setting<std::int64_t>(fault(), "status"));
    auto response = pipeline().server().provider().error(status, reason_phrase(status));
    // A date has whole seconds, so it is rounded up.
    const auto date = http_date(std::chrono::ceil<std::chrono::seconds>(world().now() + wait));
    response.headers.emplace_back(
        "Retry-After", setting<bool>(fault(), "as_date") ? date : std::to_string(wait.count()));
    call().retry_after = wait;
    answer(std::move(response));
    return false;
  }
};

}  // namespace

FaultKind throttle() {
  return {.name = "throttle",
          .took_effect = TookEffect::no,
          .fault_class = FaultClass::error,
          .client_sees = "429 with Retry-After",
          .parameters =
              {{"for", Type::duration, 1s, "how long the operation is throttled"},
               {"status", Type::number, 429, "503 for a service that is overloaded", {}, 400, 599},
               {"as_date", Type::flag, false, "Retry-After is a date, not a number of seconds"}},
          .needs = trait::transport | trait::http,
          .effect = make_effect<Throttle>,
          .variants =
              [](const Target& target) {
                const auto& call = target.call;
                if ((call.traits & trait::rate_limited) == 0) {
                  return std::vector<Variant>{{{}, Fairness::rare}};
                }
                return std::vector<Variant>{{.persistently_too = true},
                                            {{{"for", 30s}}, Fairness::rare},
                                            {{{"as_date", true}, {"status", 503}}, Fairness::rare}};
              },
          .windowed = true};
}

}  // namespace misfire::kinds
