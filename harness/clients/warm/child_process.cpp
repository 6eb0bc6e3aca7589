#include "harness/clients/warm/child_process.hpp"

#include "harness/clients/run/client_instance.hpp"
#include "harness/clients/warm/warm_program.hpp"

namespace misfire {
namespace {

class ChildProcess final : public ClientUnderTest {
 public:
  explicit ChildProcess(Program program) : program_(std::move(program)) {
    if (!program_.all_runs) program_.all_runs = std::make_shared<AllRuns>();
    for (auto& path : program_.shared_paths) path = real_path_of(path);
  }

  bool on_real_clock() const override { return program_.clock == Clock::real; }
  bool tells_stacks() const override { return is_traced(program_); }

  void run(World& world, const Budget& budget) const override {
    RunSegment whole_run;
    try {
      ClientInstance(program_, world, budget).run(world, budget, whole_run);
    } catch (const CannotTrace&) {
      if (!on_real_clock() || program_.shared_paths.empty()) throw;
      program_.all_runs->cannot_trace = true;
      throw RunAgain{};
    }
  }

  std::unique_ptr<WarmStarts> warm_starts(const WarmStarts::Setup& setup) const override {
    return on_real_clock() ? nullptr : warm_program(program_, setup);
  }

 private:
  Program program_;
};

}  // namespace

std::shared_ptr<const ClientUnderTest> child_process(Program program) {
  return std::make_shared<ChildProcess>(std::move(program));
}

}  // namespace misfire
