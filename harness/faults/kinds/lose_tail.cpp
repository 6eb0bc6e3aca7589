#include <algorithm>
#include <deque>

#include "harness/faults/effect.hpp"

namespace misfire::kinds {
namespace {

using Type = Parameter::Type;

// Holds back whatever output would be lost if the command ended now.
class LoseTail final : public Effect {
 public:
  using Effect::Effect;

  CommandSink filter(const CommandPath& path, CommandSink next) override {
    if (!path.leads_to_reply) return next;
    return [this, next = std::move(next)](const CommandEvent& event) {
      if (event.kind != CommandEvent::Kind::output) {
        if (!held_.empty()) damage();
        held_.clear();
        return next(event);
      }
      held_.emplace_back(event.channel, *event.bytes);
      for (auto count = bytes_before_tail(); count > 0;) {
        auto& [channel, bytes] = held_.front();
        const auto released = bytes.substr(0, count);
        next({CommandEvent::Kind::output, released, channel});
        count -= released.size();
        if (bytes.erase(0, released.size()).empty()) held_.pop_front();
      }
    };
  }

 private:
  std::size_t bytes_before_tail() const {
    std::string all;
    for (const auto& [channel, bytes] : held_) all += bytes;
    if (const auto lost = size_setting(fault(), "bytes"))
      return all.size() - std::min(all.size(), *lost);
    return all.size() < 2 ? 0 : all.rfind('\n', all.size() - 2) + 1;
  }

  std::deque<std::pair<Channel, std::string>> held_;
};

}  // namespace

FaultKind lose_tail() {
  return {.name = "lose_tail",
          .took_effect = TookEffect::yes,
          .fault_class = FaultClass::partial,
          .client_sees = "The true exit code, but not the end of the output",
          .parameters = {{"bytes",
                          Type::number,
                          std::nullopt,
                          "how much is lost; without it, the last line",
                          {},
                          1}},
          .needs = trait::transport | trait::output,
          .effect = make_effect<LoseTail>,
          .variants =
              [](const Target& target) {
                const auto& call = target.call;
                const auto& shape = call.shape;
                if (!shape.streamed || shape.frames.size() <= (shape.has_final_record ? 1U : 0U))
                  return std::vector<Variant>{};
                return std::vector<Variant>{{{}, Fairness::hidden}};
              },
          .hides = always_hidden};
}

}  // namespace misfire::kinds
