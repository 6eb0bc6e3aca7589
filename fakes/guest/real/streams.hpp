// Joins the descriptors of a guest's processes to those of its jail's.
#pragma once

#include <list>

#include "fakes/guest/kernel/kernel.hpp"
#include "harness/provider/jail.hpp"

namespace misfire::guest {

class RealStreams {
 public:
  // `wake` asks for the jail to be run.
  explicit RealStreams(std::function<void()> wake) : wake_(std::move(wake)) {}

  // Gives the command streams that lead where the process's first three descriptors do.
  void connect(const ProcessState& process, JailCommand& command);
  // The other way round, for a program that is played in the place of a real one.
  File as_file(JailStreamPtr stream);
  static bool has_unsent_output(const File& file);

  // Before the jail runs. `driver` is woken by more input. Returns whether there is news for it.
  bool feed(ProcessState& driver);
  // After it has run.
  void drain();
  void clear() { pumps_.clear(); }

 private:
  struct Pump {
    JailStreamPtr stream;
    File input{};
    File output{};
    std::shared_ptr<Terminal> terminal{};
  };

  static bool feed(Pump& pump, ProcessState& driver);

  std::function<void()> wake_;
  std::list<Pump> pumps_;
  std::vector<std::weak_ptr<OpenFile>> lent_;
};

}  // namespace misfire::guest
