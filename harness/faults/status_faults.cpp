// Faults that answer with an error status.
#include "harness/faults/effect.hpp"
#include "harness/faults/kinds.hpp"

namespace misfire::kinds {
namespace {

using namespace std::chrono_literals;
using Type = Parameter::Type;

// 404 and 409 are not: things appear and conflicts pass.
bool is_permanent(int status) {
  return status >= 400 && status < 500 && status != 404 && status != 408 && status != 409 &&
         status != 423 && status != 425 && status != 429;
}

class Error final : public Effect {
 public:
  using Effect::Effect;

  bool admit() override {
    if (setting<bool>(fault(), "after_effect")) return true;
    send_error();
    return false;
  }

  void pass(Piece /*piece*/) override {
    if (!fired()) send_error();
  }

 private:
  void send_error() {
    const auto status = static_cast<int>(setting<std::int64_t>(fault(), "status"));
    auto response = exchange().server().provider().error(status, reason_phrase(status));
    if (auto body = optional_setting<std::string>(fault(), "body")) {
      const char* type = body->starts_with('{')   ? "application/json"
                         : body->starts_with('<') ? "text/html"
                                                  : "text/plain";
      response = {status, {{"Content-Type", type}}, std::move(*body)};
    }
    exchange().call().permanent_error = is_permanent(status);
    answer(std::move(response));
  }
};

class Throttle final : public Effect {
 public:
  using Effect::Effect;

  bool admit() override {
    const auto wait = std::chrono::ceil<std::chrono::seconds>(window_end() - world().now());
    auto response = exchange().server().provider().error(429, reason_phrase(429));
    response.headers.emplace_back("Retry-After", std::to_string(wait.count()));
    exchange().call().retry_after = wait;
    answer(std::move(response));
    return false;
  }
};

class Lag final : public Effect {
 public:
  using Effect::Effect;

  bool admit() override {
    const auto status = static_cast<int>(setting<std::int64_t>(fault(), "status"));
    answer(exchange().server().provider().error(status, reason_phrase(status)));
    return false;
  }
};

}  // namespace

FaultKind error() {
  return {.name = "error",
          .took_effect = "if after_effect",
          .client_sees = "An error status",
          .parameters = {{"status", Type::number, 502, "the HTTP status", {}, 400, 599},
                         {"body", Type::text, std::nullopt,
                          "the body; without it, an error in the provider's own format"},
                         {"after_effect", Type::flag, false, "the request took effect first"}},
          .effect = make_effect<Error>,
          .variants = [](const Call&) {
            return std::vector<Variant>{{{{"after_effect", true}}},
                                        {.persistently_too = true},
                                        {{{"status", 500}, {"after_effect", true}}},
                                        {{{"status", 503}}},
                                        {{{"status", 403}}, Fairness::harsh}};
          }};
}

FaultKind throttle() {
  return {.name = "throttle",
          .took_effect = "no",
          .client_sees = "429 with Retry-After",
          .parameters = {{"for", Type::duration, 1s, "how long the operation is throttled"}},
          .effect = make_effect<Throttle>,
          .variants =
              [](const Call& call) {
                if ((call.traits & trait::rate_limited) == 0) {
                  return std::vector<Variant>{{{}, Fairness::harsh}};
                }
                return std::vector<Variant>{{.persistently_too = true},
                                            {{{"for", 30s}}, Fairness::harsh}};
              },
          .windowed = true};
}

FaultKind lag() {
  return {
      .name = "lag",
      .took_effect = "no",
      .client_sees = "For a while, 404 for something that exists",
      .parameters =
          {{"for", Type::duration, 2s, "how long"},
           {"status", Type::number, 404, "502 for one that is not yet reachable", {}, 400, 599}},
      .effect = make_effect<Lag>,
      .variants =
          [](const Call& call) {
            if ((call.traits & trait::lookup) == 0) return std::vector<Variant>{};
            return std::vector<Variant>{{{}, Fairness::harsh}};
          },
      .windowed = true};
}

}  // namespace misfire::kinds
