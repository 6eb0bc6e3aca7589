#include "harness/faults/effect.hpp"

namespace misfire::kinds {
namespace {

using Type = Parameter::Type;

class Rechunk final : public Effect {
 public:
  using Effect::Effect;

  bool admit() override {
    fire();
    pipeline().set_wire_pieces(size_setting(fault(), "size").value(),
                               setting<bool>(fault(), "merge"));
    return true;
  }

  CommandSink filter(const CommandPath& path, CommandSink next) override {
    if (!path.splits_characters) return next;
    return [size = size_setting(fault(), "size").value(),
            next = std::move(next)](const CommandEvent& event) {
      if (event.kind != CommandEvent::Kind::output) return next(event);
      for (std::size_t at = 0; at < event.bytes->size(); at += size)
        next({event.kind, event.bytes->substr(at, size), event.channel});
    };
  }
};

std::vector<Variant> rechunk_variants(const Target& target) {
  const auto& call = target.call;
  // Each piece costs a wait for the client to go idle, so a long reply gets longer pieces.
  constexpr std::size_t most_pieces = 100;
  Variant split;
  if (const auto size = call.shape.size() / most_pieces; size > 3) {
    split.with["size"] = static_cast<std::int64_t>(size);
  }
  if (!call.shape.streamed) return {split};
  return {split, {{{"merge", true}, {"size", 65536}}, Fairness::rare}};
}

}  // namespace

FaultKind rechunk() {
  return {.name = "rechunk",
          .took_effect = TookEffect::yes,
          .fault_class = FaultClass::partial,
          .client_sees = "The same data in other pieces, each delivered on its own",
          .parameters = {{"size", Type::number, 3, "the bytes in a piece", {}, 1},
                         {"merge", Type::flag, false, "first join what is sent at one moment"}},
          .effect = make_effect<Rechunk>,
          .variants = rechunk_variants,
          .harmless = true};
}

}  // namespace misfire::kinds
