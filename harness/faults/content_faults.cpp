// Faults that leave a reply well framed, and change what is in it.
#include <algorithm>

#include "harness/faults/break_point.hpp"
#include "harness/faults/kinds.hpp"

namespace misfire::kinds {
namespace {

using Type = Parameter::Type;
using Kind = Piece::Kind;

class InbandError final : public BreakPoint {
 public:
  using BreakPoint::BreakPoint;

  void pass(Piece piece) override {
    if (!exchange().call().shape.carries_errors) return forward(std::move(piece));
    BreakPoint::pass(std::move(piece));
  }

 private:
  void break_off() override {
    forward({Kind::final_record, exchange().error_frame(setting<std::string>(fault(), "message"))});
    forward({Kind::end});
  }
};

class Garble final : public Effect {
 public:
  using Effect::Effect;

  // NUL bytes, because no text format accepts them.
  void pass(Piece piece) override {
    auto& bytes = piece.bytes;
    const auto offset = size_setting(fault(), "after_bytes").value_or(seen_ + bytes.size() / 2);
    if (!fired() && offset < seen_ + bytes.size()) {
      damage();
      std::fill(bytes.begin() + static_cast<long>(offset - seen_), bytes.end(), '\0');
    }
    seen_ += bytes.size();
    forward(std::move(piece));
  }

 private:
  std::size_t seen_ = 0;
};

class Misresume final : public Effect {
 public:
  using Effect::Effect;

  void pass(Piece piece) override {
    const auto resumed = exchange().call().resumes;
    if (resumed && piece.kind == Kind::data && to_skip_ > 0) {
      --to_skip_;
      return damage();
    }
    const bool was_head = piece.kind == Kind::head;
    forward(std::move(piece));
    if (!resumed || !was_head || to_skip_ > 0) return;
    for (auto& frame : last_frames(world().ledger().calls[*resumed])) {
      damage();
      forward({Kind::data, std::move(frame)});
    }
  }

 private:
  // Of those that reached the client whole.
  std::vector<std::string> last_frames(const Call& broken) const {
    std::vector<std::string> frames;
    std::size_t at = 0;
    for (const auto& frame : broken.shape.frames) {
      if (at + frame.size <= broken.body.size())
        frames.push_back(broken.body.substr(at, frame.size));
      at += frame.size;
    }
    const auto count = std::min(frames.size(), size_setting(fault(), "overlap").value());
    return {frames.end() - static_cast<long>(count), frames.end()};
  }

  std::size_t to_skip_ = size_setting(fault(), "gap").value();
};

std::vector<Variant> inband_error_variants(const Call& call) {
  if (!call.shape.carries_errors) return {};
  // Elsewhere few clients even know of the frame.
  const bool usual = call.shape.has_final_record || (call.traits & trait::progress) != 0;
  return {{{}, usual ? Fairness::fair : Fairness::harsh, usual}};
}

}  // namespace

FaultKind inband_error() {
  return {.name = "inband_error",
          .took_effect = "in part",
          .client_sees = "A successful stream that ends with an error inside it",
          .parameters = {{"after_frames", Type::number, std::nullopt,
                          "how many frames come first; without it, one"},
                         {"message", Type::text, "unexpected EOF", "the error's text"}},
          .effect = make_effect<InbandError>,
          .variants = inband_error_variants};
}

FaultKind garble() {
  return {
      .name = "garble",
      .took_effect = "yes",
      .client_sees = "A whole reply that does not parse",
      .parameters = {{"after_bytes", Type::number, std::nullopt,
                      "where one frame turns to NUL bytes; without it, halfway through the first"}},
      .effect = make_effect<Garble>,
      .variants = [](const Call& call) {
        if (call.shape.size() == 0) return std::vector<Variant>{};
        return std::vector<Variant>{
            {{}, call.shape.json ? Fairness::harsh : Fairness::hidden, true}};
      }};
}

FaultKind misresume() {
  return {.name = "misresume",
          .took_effect = "yes",
          .client_sees = "A stream opened again after a break repeats or skips frames",
          .parameters = {{"overlap", Type::number, 1, "how many frames come again", {}, 1},
                         {"gap", Type::number, 0, "how many are skipped instead"}},
          .effect = make_effect<Misresume>,
          .variants = [](const Call& call) {
            if (!call.resumes) return std::vector<Variant>{};
            return std::vector<Variant>{{{}, Fairness::hidden}, {{{"gap", 1}}, Fairness::hidden}};
          }};
}

}  // namespace misfire::kinds
