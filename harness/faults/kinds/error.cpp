#include "harness/faults/effect.hpp"

namespace misfire::kinds {
namespace {

using Type = Parameter::Type;

// A 404 or a 409 can clear: what is missing may appear, and a conflict may end. A gateway that
// asks for a sign-in goes on asking.
bool is_permanent(int status) {
  return status < 500 && status != 404 && status != 408 && status != 409 && status != 423 &&
         status != 425 && status != 429;
}

constexpr const char* sign_in_path = "/gateway/sign-in";

Response gateway_page(int status) {
  return {status,
          {{"Content-Type", "text/html; charset=utf-8"}},
          "<!doctype html>\n<title>Sign in</title>\n<p>Your session has ended. Sign in to go "
          "on.</p>\n"};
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
    auto& server = pipeline().server();
    auto response = status < 400 ? gateway_page(status)
                                 : server.provider().error(status, reason_phrase(status));
    if (auto body = optional_setting<std::string>(fault(), "body")) {
      const char* type = body->starts_with('{')   ? "application/json"
                         : body->starts_with('<') ? "text/html"
                                                  : "text/plain";
      response = {status, {{"Content-Type", type}}, std::move(*body)};
    }
    if (status / 100 == 3) {
      response.headers.emplace_back("Location", sign_in_path);
      server.add_page(sign_in_path, gateway_page(200));
    }
    call().permanent_error = is_permanent(status);
    answer(std::move(response));
  }
};

}  // namespace

FaultKind error() {
  return {
      .name = "error",
      .took_effect = TookEffect::if_after_effect,
      .fault_class = FaultClass::error,
      .client_sees = "An error status, or a gateway's page or redirect",
      .parameters = {{"status",
                      Type::number,
                      502,
                      "the HTTP status; below 400, a gateway's sign-in page or a redirect to it",
                      {},
                      200,
                      599},
                     {"body", Type::text, std::nullopt,
                      "the body; without it, an error in the provider's own format"},
                     {"after_effect", Type::flag, false, "the request took effect first"}},
      .needs = trait::transport | trait::http,
      .effect = make_effect<Error>,
      .variants =
          [](const Target&) {
            return std::vector<Variant>{{{{"after_effect", true}}},
                                        {.persistently_too = true},
                                        {{{"status", 500}, {"after_effect", true}}},
                                        {{{"status", 503}}},
                                        {{{"status", 403}}, Fairness::rare},
                                        {{{"status", 200}}, Fairness::rare},
                                        {{{"status", 302}}, Fairness::rare}};
          },
      .on_recovery = true};
}

}  // namespace misfire::kinds
