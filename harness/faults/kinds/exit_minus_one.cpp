#include "harness/faults/effect.hpp"

namespace misfire::kinds {
namespace {

using Type = Parameter::Type;

class ExitMinusOne final : public Effect {
 public:
  using Effect::Effect;

  void start_command(CommandStart& start, bool /*endless*/) override {
    start.runs = setting<bool>(fault(), "ran");
  }

  CommandSink filter(const CommandPath& path, CommandSink next) override {
    if (!path.can_be_lost) return next;
    bytes_left_ = path.loses_all_output || !setting<bool>(fault(), "ran")
                      ? 0
                      : size_setting(fault(), "keep_bytes");
    return [this, next = std::move(next)](CommandEvent event) {
      if (fired()) return;
      if (!bytes_left_ && event.bytes) bytes_left_ = first_half(*event.bytes);
      if (event.kind == CommandEvent::Kind::output) {
        event.bytes = event.bytes->substr(0, *bytes_left_);
        *bytes_left_ -= event.bytes->size();
      }
      if (event.kind != CommandEvent::Kind::exit) next(event);
      if (event.kind != CommandEvent::Kind::exit && bytes_left_ != 0U) return;
      damage();
      next({CommandEvent::Kind::lost});
    };
  }

  ExitStatus report(ExitStatus /*status*/) override {
    damage();
    return {-1, /*lost=*/true};
  }

  // Whole lines are the worst case: nothing in them looks wrong.
  static std::size_t first_half(std::string_view all) {
    auto line_end = all.rfind('\n', all.size() / 2);
    if (line_end == std::string::npos) line_end = all.find('\n');
    return line_end != std::string::npos && line_end + 1 < all.size() ? line_end + 1
                                                                      : all.size() / 2;
  }

 private:
  std::optional<std::size_t> bytes_left_;
};

std::vector<Variant> exit_minus_one_variants(const Target& target) {
  std::vector<Variant> variants{{.persistently_too = true}};
  if ((target.call.traits & trait::starts_command) == 0) return variants;
  variants.push_back({{{"keep_bytes", 0}}});
  // A client that starts a command in the background is told that it runs, and hears no more.
  if (target.execution == nullptr || target.execution->exit_reported)
    variants.push_back({{{"ran", false}}});
  return variants;
}

}  // namespace

FaultKind exit_minus_one() {
  return {.name = "exit_minus_one",
          .took_effect = TookEffect::if_ran,
          .fault_class = FaultClass::exit,
          .client_sees = "Exit -1, as that protocol reports it, with partial or no output",
          .parameters = {{"ran", Type::flag, true, "the command started"},
                         {"keep_bytes", Type::number, std::nullopt,
                          "how much output arrives; without it, the lines in its first half"}},
          .needs = trait::transport | trait::exit_code,
          .effect = make_effect<ExitMinusOne>,
          .variants = exit_minus_one_variants,
          .destructive = true,
          .on_recovery = true};
}

}  // namespace misfire::kinds
