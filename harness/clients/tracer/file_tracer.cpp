// The supervisor on the real clock, where it only keeps the client's files private.
#include <fmt/format.h>
#include <sys/syscall.h>

#include "harness/clients/tracer/tree/filter.hpp"
#include "harness/clients/tracer/tree/process_tree.hpp"
#include "harness/clients/tracer/tree/supervisor.hpp"

namespace misfire {
namespace {

class SupervisedFiles final : public FileTracer {
 public:
  explicit SupervisedFiles(const RunContext& context)
      : client_(supervisor_.add_tree<tracer::ProcessTree>(context, nullptr, "")) {
    client_.trace(context.child.pid());
  }

  pollfd descriptor() const override { return supervisor_.descriptor(); }

  bool handle_stops() override {
    try {
      return supervisor_.handle_stops();
    } catch (const tracer::Unmodelled& what) {
      throw files::CannotKeepPrivate(fmt::format("the files of {}", what.what()));
    }
  }

  void finish() override { client_.finish(); }

 private:
  tracer::Supervisor supervisor_;
  tracer::ProcessTree& client_;
};

}  // namespace

std::vector<sock_filter> filter_for(Clock clock, bool at_every_file_call, Recorded recorded) {
  static constexpr std::array<long, 1> for_stacks{SYS_execve};
  using Calls = std::span<const long>;
  return tracer::make_filter(clock, at_every_file_call,
                             recorded == Recorded::stacks     ? Calls(for_stacks)
                             : recorded == Recorded::children ? tracer::calls_to_record_children()
                                                              : Calls());
}

std::unique_ptr<FileTracer> trace_files(const RunContext& context) {
  return std::make_unique<SupervisedFiles>(context);
}

}  // namespace misfire
