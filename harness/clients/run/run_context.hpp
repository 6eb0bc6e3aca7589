// The two ways to run a child program against a world.
#pragma once

#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "harness/clients/bridge/bridge.hpp"
#include "harness/clients/children/known_children.hpp"
#include "harness/clients/client_under_test.hpp"
#include "harness/clients/files/view.hpp"
#include "harness/clients/process/all_runs.hpp"
#include "harness/clients/process/child.hpp"
#include "harness/clients/process/own_code.hpp"

namespace misfire {

// What a client leaves running, such as `tee` or a clean-up in the background, gets at most this
// long after the client's own end.
inline constexpr Duration background_grace = std::chrono::seconds(30);

class ServiceInstance;
struct RunSegment;

struct RunContext {
  World& world;
  const Budget& budget;
  Bridge& bridge;
  Child& child;
  files::View& view;
  Turn& turn;
  const Cores& cores;
  const Particulars& particulars;
  RunSegment& segment;
  Duration start{};
  ServiceInstance* service = nullptr;
  OwnCode* own_code = nullptr;  // Set if the run records stacks.

  // Ends the run and returns true if the client has gone over a budget or flooded its output.
  // Throws RunAgain.
  bool stop_if_spent() const;
  void stop_for(const files::CannotKeepPrivate& what) const;
  // For a client that has just ended. That was in time, so the grace stays within the budget.
  Duration end_of_grace() const;
  // Whether a fake has something to do by `moment` that a process of the client could notice.
  bool fake_is_due_by(Duration moment) const;
  // What the client sent just before it ended still counts.
  void take_last_requests() const;
};

// The client is in a state that a copy would not have. The text says which.
struct SnapshotError : std::runtime_error {
  using runtime_error::runtime_error;
};

namespace tracer {
class Snapshot;
}

// Which part of a run on the simulated clock to make. By default, all of it.
struct RunSegment {
  Recording recording{};  // Up to where it starts. The run adds to it.
  const tracer::Snapshot* from = nullptr;
  std::optional<PausePoint> stop_at{};
  ChildHandling children{};
  bool has_started_programs = false;
  bool is_second_start = false;  // Of the client, in a world that its first has been in.
  std::shared_ptr<const tracer::Snapshot> snapshot{};  // Taken where it stopped.
  std::vector<std::string> files_in_use{};             // By that snapshot.
};

// Each of these releases the child, and returns when the run is over. If the child then has no
// status, misfire ended the run, and has said why in the ledger.
void run_on_real_clock(const RunContext& context, bool traced);
void run_on_simulated_clock(const RunContext& context, const std::string& scratch,
                            const std::vector<std::string>& allowed);

// What else a run needs to stop for.
enum class Recorded { nothing_more, stacks, children };
std::vector<sock_filter> filter_for(Clock clock, bool at_every_file_call,
                                    Recorded recorded = Recorded::nothing_more);

// Keeps the files of a client on the real clock private. Its end kills the client's tree.
class FileTracer {
 public:
  virtual ~FileTracer() = default;
  // Readable when a thread may have stopped.
  virtual pollfd descriptor() const = 0;
  // Returns whether any had. Throws CannotKeepPrivate.
  virtual bool handle_stops() = 0;
  virtual void finish() = 0;
};
std::unique_ptr<FileTracer> trace_files(const RunContext& context);

}  // namespace misfire
