#include "harness/faults/effect.hpp"

namespace misfire::kinds {
namespace {

using Type = Parameter::Type;

// A 404 or a 409 can clear: what is missing may appear, and a conflict may end.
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
    auto response = pipeline().server().provider().error(status, reason_phrase(status));
    if (auto body = optional_setting<std::string>(fault(), "body")) {
      const char* type = body->starts_with('{')   ? "application/json"
                         : body->starts_with('<') ? "text/html"
                                                  : "text/plain";
      response = {status, {{"Content-Type", type}}, std::move(*body)};
    }
    call().permanent_error = is_permanent(status);
    answer(std::move(response));
  }
};

}  // namespace

FaultKind error() {
  return {.name = "error",
          .took_effect = TookEffect::if_after_effect,
          .fault_class = FaultClass::error,
          .client_sees = "An error status",
          .parameters = {{"status", Type::number, 502, "the HTTP status", {}, 400, 599},
                         {"body", Type::text, std::nullopt,
                          "the body; without it, an error in the provider's own format"},
                         {"after_effect", Type::flag, false, "the request took effect first"}},
          .effect = make_effect<Error>,
          .variants = [](const Target&) {
            return std::vector<Variant>{{{{"after_effect", true}}},
                                        {.persistently_too = true},
                                        {{{"status", 500}, {"after_effect", true}}},
                                        {{{"status", 503}}},
                                        {{{"status", 403}}, Fairness::rare}};
          }};
}

}  // namespace misfire::kinds
