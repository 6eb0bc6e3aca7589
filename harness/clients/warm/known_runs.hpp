// The runs made so far, by their recordings. A world that keeps to one of them to its end would get
// the same from the client again, so that plan needs no client.
#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "harness/clients/bridge/replayer.hpp"
#include "harness/clients/client_under_test.hpp"

namespace misfire {

// Safe to use from many threads.
class KnownRuns {
 public:
  // Each run hangs below the one from whose recording it diverges.
  struct Run {
    Recording recording;
    std::optional<Ledger> ending;  // Only the client's part. Nothing if the run cannot be reused.
    std::map<Divergence, std::unique_ptr<Run>> others;
  };

  struct Lookup {
    std::optional<Ledger> ledger;  // If the run is known.
    std::size_t shared = 0;  // How many events of the fault-free recording the world keeps to.
    Run* nearest = nullptr;
    Divergence divergence{};
  };

  KnownRuns(Recording fault_free, const Ledger& ledger);

  Lookup find(const MakeWorld& make_world);
  // The run that was made because `missed` found none.
  void add(const Lookup& missed, Recording recording, const Ledger& ledger);

 private:
  Run fault_free_;
  std::mutex mutex_;
  std::size_t bytes_ = 0;
};

}  // namespace misfire
