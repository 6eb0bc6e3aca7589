// A runner that loads an adapter of ours, written in its own language. The adapter reads its job
// from the JSON file in MISFIRE_JOB. With no `tests` there, it claims each test that it would run
// as a call, whose answer has the other fields of `Test`.
#pragma once

#include <atomic>

#include "harness/clients/system/scratch.hpp"
#include "scenarios/suite/runners/command_line.hpp"
#include "scenarios/suite/runners/test_runner.hpp"

namespace misfire::suite {

class ScriptedRunner : public TestRunner {
 public:
  // `files` are the adapter's, by their paths in `folder()`.
  ScriptedRunner(Program runner, RunOnce run, const Fields& files);

  Listing list() const override;
  Program program_for(const Job& job, Program settings) const override;

 protected:
  const Words& command() const { return runner_.argv; }
  const std::string& folder() const { return folder_->path(); }

 private:
  // Sets the command, and any variables that lead to the adapter.
  virtual void load_adapter(const Job& job, Program& program) const = 0;

  Program runner_;
  RunOnce run_;
  std::shared_ptr<const Scratch> folder_ = std::make_shared<Scratch>();
  mutable std::atomic<std::size_t> jobs_ = 0;
};

}  // namespace misfire::suite
