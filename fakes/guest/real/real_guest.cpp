#include "fakes/guest/real/real_guest.hpp"

#include <fmt/format.h>

#include "fakes/guest/real/programs.hpp"
#include "harness/provider/exchange.hpp"

namespace misfire::guest {
namespace {

// These keep a container up, and are not worth a jail until something else runs in it.
bool only_keeps_it_up(const Words& argv) {
  return argv == Words{"sleep", "infinity"} || argv == Words{"tail", "-f", "/dev/null"};
}

class RealGuest final : public RealSide {
 public:
  RealGuest(Kernel& kernel, const GuestSpec& spec, DescribeCommand describe)
      : kernel_(kernel),
        spec_(spec),
        streams_(wake_),
        processes_(kernel, streams_, std::move(describe), wake_) {}

  Task<int> run(Process& process) override {
    auto& state = process.state();
    if (state.is_init) close_jail();
    if (state.is_init && only_keeps_it_up(process.arguments()))
      co_return co_await kernel_.tree().find_program(process.arguments()[0])(process);
    try {
      if (!jail_) open_jail(state.is_init);
      processes_.start(state);
      wake_();
    } catch (const JailFailure& failure) {
      give_up(failure);
      co_return 126;
    }
    for (;;) co_await kernel_.pause(state);
  }

  void serve(int port, const ExchangePtr& exchange, ReplyWatcher watcher) override {
    if (!jail_) return exchange->reset();
    try {
      jail_->forward(port, exchange, std::move(watcher), wake_);
    } catch (const JailFailure& failure) {
      give_up(failure);
    }
  }

 private:
  void open_jail(bool starts_with_init) {
    auto& tree = kernel_.tree();
    if (tree.real_image()->is_foreign || tree.disk().is_foreign) {
      throw JailFailure("not_modelled",
                        fmt::format("a real guest cannot run {}, which is not an image for x86-64",
                                    printable(tree.disk().image)));
    }
    if (!driver_) driver_ = kernel_.start_unlisted([this](Process& self) { return drive(self); });
    auto spec = jail_spec_for(tree);
    spec.busy_limit = spec_.busy_limit.value_or(spec.busy_limit);
    spec.asked = kernel_.asked_limits();
    jail_ = spec_.make_jail(kernel_.world(), spec, processes_);
    mirror_.emplace(kernel_.world(), tree, *jail_, std::move(spec));
    processes_.use(*jail_, *mirror_);
    mirror_->push();
    make_played_programs_findable(kernel_, *jail_);
    init_ = kernel_.processes().contains(1) ? kernel_.processes().at(1) : nullptr;
    if (!starts_with_init) processes_.start_stand_in_for_init();
  }

  void close_jail() {
    processes_.end_all();
    streams_.clear();
    mirror_.reset();
    jail_.reset();
    due_.reset();
  }

  void give_up(const JailFailure& failure) {
    kernel_.world().record().mark_inconclusive(failure.code, failure.what());
    close_jail();
  }

  Task<int> drive(Process& self) {
    auto& tree = kernel_.tree();
    for (;;) {
      try {
        if (jail_) step(self.state());
      } catch (const JailFailure& failure) {
        give_up(failure);
      }
      if (jail_) tree.watchers().add(self.state());
      co_await kernel_.pause(self.state(), due_);
    }
  }

  void step(ProcessState& driver) {
    auto& tree = kernel_.tree();
    const bool has_input = streams_.feed(driver);
    const auto growth = std::exchange(next_growth_, tree.next_growth());
    const bool has_news = std::exchange(has_orders_, false) || has_input ||
                          tree.changes() != changes_ || growth != next_growth_;
    if (has_news || (due_ && *due_ <= tree.now())) {
      if (has_news) mirror_->push();
      const auto next = jail_->run();
      processes_.take_events();
      streams_.drain();
      changes_ = tree.changes();
      // They are limited in the jail.
      tree.take_steps();
      due_ = next ? Deadline(run_epoch + *next) : std::nullopt;
      if (next_growth_ && (!due_ || next_growth_ < due_)) due_ = next_growth_;
    }
    if (init_ && init_->exit) close_jail();
  }

  Kernel& kernel_;
  const GuestSpec& spec_;
  // `wake_` may be called when the guest is gone.
  std::shared_ptr<RealGuest*> self_ = std::make_shared<RealGuest*>(this);
  std::function<void()> wake_ = [weak = std::weak_ptr(self_)] {
    const auto self = weak.lock();
    if (!self) return;
    (*self)->has_orders_ = true;
    (*self)->kernel_.wake(*(*self)->driver_);
  };
  ProcessStatePtr driver_;  // It runs the jail.
  bool has_orders_ = false;
  RealStreams streams_;
  RealProcesses processes_;
  std::unique_ptr<Jail> jail_;
  std::optional<FileMirror> mirror_;
  ProcessStatePtr init_;  // The jail ends with it.
  Deadline due_;
  Deadline next_growth_;
  std::size_t changes_ = 0;
};

}  // namespace

std::unique_ptr<RealSide> make_real_side(Kernel& kernel, const GuestSpec& spec,
                                         DescribeCommand describe) {
  return std::make_unique<RealGuest>(kernel, spec, std::move(describe));
}

}  // namespace misfire::guest
