// Faults that strike in the middle of a reply.
#include <algorithm>

#include "harness/faults/break_point.hpp"
#include "harness/faults/kinds.hpp"

namespace misfire::kinds {
namespace {

using Type = Parameter::Type;

class Cut final : public BreakPoint {
 public:
  using BreakPoint::BreakPoint;

 private:
  void break_off() override { hang_up(); }
};

class EndEarly final : public BreakPoint {
 public:
  using BreakPoint::BreakPoint;

 private:
  bool tears_frames() const override { return false; }
  // A proxy that re-encodes the body drops its length.
  void prepare_head() override { exchange().set_framing(Framing::chunked); }

  void break_off() override {
    if (!exchange().call().answered) forward({Piece::Kind::head});
    forward({Piece::Kind::end});
  }
};

class Stall final : public BreakPoint {
 public:
  using BreakPoint::BreakPoint;

  void served() override {
    if (fault().with.empty()) damage();
  }

  void pass(Piece piece) override {
    if (!fault().with.empty()) BreakPoint::pass(std::move(piece));
  }

 private:
  void break_off() override {}
};

class Rechunk final : public Effect {
 public:
  using Effect::Effect;

  bool admit() override {
    fire();
    exchange().set_wire_pieces(size_setting(fault(), "size").value(),
                               setting<bool>(fault(), "merge"));
    return true;
  }
};

std::vector<Parameter> with_close(std::vector<Parameter> parameters) {
  parameters.push_back(close_parameter());
  return parameters;
}

std::vector<Variant> cut_variants(const Call& call) {
  auto variants = break_points(call.shape, call.shape.framing != Framing::until_close);
  if (!variants.empty()) {
    auto by_reset = variants.front();
    by_reset.with["close"] = "reset";
    by_reset.persistently_too = false;
    variants.push_back(std::move(by_reset));
  }
  return variants;
}

std::vector<Variant> end_early_variants(const Call& call) {
  // Where closing is how a reply ends, this is the same as a cut.
  if (call.shape.framing == Framing::until_close) return {};
  auto variants = break_points(call.shape, false);
  if (!call.shape.streamed && !variants.empty()) {
    variants = {{{}, call.shape.json ? Fairness::harsh : Fairness::hidden}};
  }
  return variants;
}

std::vector<Variant> stall_variants(const Call& call) {
  std::vector<Variant> variants{{.persistently_too = true}};
  if (call.shape.frames.size() > 1) {
    variants.push_back({{{"after_frames", 1}}});
  } else if (call.shape.size() > 0) {
    variants.push_back({{{"after_bytes", static_cast<std::int64_t>(call.shape.size() / 2)}}});
  }
  return variants;
}

std::vector<Variant> rechunk_variants(const Call& call) {
  // Each piece costs a wait for the client to go idle, so a long reply gets longer pieces.
  constexpr std::size_t most_pieces = 100;
  Variant split;
  if (const auto size = call.shape.size() / most_pieces; size > 3) {
    split.with["size"] = static_cast<std::int64_t>(size);
  }
  if (!call.shape.streamed) return {split};
  return {split, {{{"merge", true}, {"size", 65536}}, Fairness::harsh}};
}

}  // namespace

FaultKind cut() {
  return {.name = "cut",
          .took_effect = "yes",
          .client_sees = "The reply breaks off",
          .parameters = with_close(BreakPoint::parameters()),
          .effect = make_effect<Cut>,
          .variants = cut_variants};
}

FaultKind end_early() {
  return {.name = "end_early",
          .took_effect = "yes",
          .client_sees = "A stream ends politely with no final record",
          .parameters = BreakPoint::parameters(),
          .effect = make_effect<EndEarly>,
          .variants = end_early_variants};
}

FaultKind stall() {
  return {.name = "stall",
          .took_effect = "yes",
          .client_sees = "Silence without end",
          .parameters = {{"after_bytes", Type::number, std::nullopt,
                          "how much of the body arrives; with neither, no reply starts"},
                         {"after_frames", Type::number, std::nullopt, "how many frames arrive"}},
          .effect = make_effect<Stall>,
          .variants = stall_variants,
          .endless = true};
}

FaultKind rechunk() {
  return {.name = "rechunk",
          .took_effect = "yes",
          .client_sees = "The same data in other pieces, each delivered on its own",
          .parameters = {{"size", Type::number, 3, "the bytes in a piece", {}, 1},
                         {"merge", Type::flag, false, "first join what is sent at one moment"}},
          .effect = make_effect<Rechunk>,
          .variants = rechunk_variants,
          .harmless = true};
}

}  // namespace misfire::kinds
