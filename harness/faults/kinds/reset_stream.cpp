#include <algorithm>

#include "harness/faults/break_point.hpp"

namespace misfire::kinds {
namespace {

using Type = Parameter::Type;

constexpr std::pair<std::string_view, StreamError> stream_errors[] = {
    {"internal_error", StreamError::internal_error},
    {"refused_stream", StreamError::refused_stream},
    {"cancel", StreamError::cancel},
    {"protocol_error", StreamError::protocol_error},
    {"enhance_your_calm", StreamError::enhance_your_calm},
    {"no_error", StreamError::no_error}};

class ResetStream final : public BreakPoint {
 public:
  using BreakPoint::BreakPoint;

  bool admit() override {
    if (!call().multiplexed() || after_effect_) return true;
    damage();
    break_off();
    return false;
  }

  void pass(Piece piece) override {
    if (!call().multiplexed()) return forward(std::move(piece));
    if (fault().with.contains("after_bytes") || fault().with.contains("after_frames"))
      return BreakPoint::pass(std::move(piece));
    damage();
    break_off();
  }

 private:
  void break_off() override {
    const auto code = optional_setting<std::string>(fault(), "code")
                          .value_or(after_effect_ ? "internal_error" : "refused_stream");
    const auto is_named = [&](const auto& error) { return error.first == code; };
    pipeline().stream()->reset(std::ranges::find_if(stream_errors, is_named)->second);
  }

  bool after_effect_ = setting<bool>(fault(), "after_effect");
};

std::vector<Variant> reset_stream_variants(const Target& target) {
  const auto& shape = target.call.shape;
  if (!target.call.multiplexed()) return {};
  std::vector<Variant> variants{{.persistently_too = true}, {{{"after_effect", false}}}};
  if (shape.size() == 0) return variants;
  Parameters midway{{"after_bytes", static_cast<std::int64_t>(shape.size() / 2)}};
  if (shape.frames.size() > 1) midway = {{"after_frames", 1}};
  variants.push_back({midway});
  // Some libraries raise no error for this code.
  midway["code"] = "cancel";
  variants.push_back({midway});
  return variants;
}

}  // namespace

FaultKind reset_stream() {
  std::vector<std::string> codes;
  for (const auto& [name, error] : stream_errors) codes.emplace_back(name);
  return {.name = "reset_stream",
          .took_effect = TookEffect::if_after_effect,
          .fault_class = FaultClass::connection,
          .client_sees = "Its HTTP/2 stream is reset, and the connection lives on",
          .parameters = {{"after_effect", Type::flag, true, "the request took effect first"},
                         {"code", Type::choice, std::nullopt,
                          "without it, internal_error after the effect and refused_stream before",
                          std::move(codes)},
                         {"after_bytes", Type::number, std::nullopt,
                          "how much of the body arrives; with neither, no reply starts"},
                         {"after_frames", Type::number, std::nullopt, "how many frames arrive"}},
          .effect = make_effect<ResetStream>,
          .variants = reset_stream_variants,
          .on_recovery = true};
}

}  // namespace misfire::kinds
