// One start of a child program, with its own folder, addresses and keeper.
#pragma once

#include <optional>

#include "harness/clients/files/mounted_view.hpp"
#include "harness/clients/process/claims.hpp"
#include "harness/clients/process/program.hpp"
#include "harness/clients/process/view_setup.hpp"
#include "harness/clients/run/run_context.hpp"
#include "harness/clients/service/service_instance.hpp"
#include "harness/clients/system/scratch.hpp"

namespace misfire {

// Whether the client's runtime is asked to cut its own shutdown short.
enum class Teardown { whole, quick };

class ClientInstance {
 public:
  ClientInstance(const Program& program, World& world, const Budget& budget,
                 Teardown teardown = Teardown::whole, bool records_children = false);

  // Closes the ledger, unless the segment ends in a snapshot. After that, it runs copies only.
  // Throws RunAgain.
  void run(World& world, const Budget& budget, RunSegment& segment);

  files::View& view() { return view_; }
  Bridge& bridge() { return bridge_; }
  Child& child() { return child_; }

 private:
  const std::string& folder() const { return scratch_.path(); }
  Launch launch(World& world, bool records_children) const;
  Launch launch_of_service(World& world) const;
  void clear_up_upstreams(World& world);
  void run_on_its_clock(const RunContext& context);
  void start_again(const RunContext& first, Child& second);
  void collect_results(World& world, const Child& child, const ClaimSources& sources);

  const Program& program_;
  std::filesystem::path directory_;
  const bool is_traced_ = is_traced(program_);
  Turn turn_;
  Scratch scratch_;
  files::View view_;
  files::MountedView mounted_view_{view_};
  Descriptor backstop_;
  Bridge bridge_;
  ClaimSources sources_;
  Launch usual_launch_;
  Launch launch_;
  Particulars particulars_{sources_.aliases, usual_launch_.environment, launch_.environment};
  Child child_{launch_};
  std::optional<ServiceInstance> service_;
};

}  // namespace misfire
