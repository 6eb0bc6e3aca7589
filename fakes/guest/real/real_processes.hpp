// Turns what a jail's processes do into rows of the guest's process table, and into facts. It also
// has rules and faults act on them.
#pragma once

#include "fakes/guest/real/measured_program.hpp"
#include "fakes/guest/real/streams.hpp"
#include "harness/provider/real_servers.hpp"

namespace misfire::guest {

using DescribeCommand = std::function<RealCommand(const Words& argv)>;

class RealProcesses final : public JailWatcher {
 public:
  // `wake` asks for the jail to be run. It must be harmless once this is gone.
  RealProcesses(Kernel& kernel, RealStreams& streams, DescribeCommand describe,
                std::function<void()> wake);

  void use(Jail& jail, FileMirror& mirror);
  // Has the jail run the program that this process stands for.
  void start(ProcessState& first);
  // For a guest whose pid 1 is played, or that has none.
  void start_stand_in_for_init();
  // After each run of the jail.
  void take_events();
  // The jail is gone.
  void end_all();

  void on_birth(const Moment& moment, int parent, int child) override;
  ExecChoice before_exec(int pid, const Words& argv) override;
  void on_exec(const Moment& moment, int pid, Words argv, std::string folder) override;
  ExitChoice before_exit(const Moment& moment, int pid, int code) override;
  void on_end(const Moment& moment, int pid, int status) override;
  void on_change(const Moment& moment, int pid, const std::string& path, Change how) override;
  void on_more_written(const std::string& path) override;
  void on_connect(int pid, bool to_the_outside) override;

 private:
  struct Member {
    int pid = 0;
    std::shared_ptr<Line> line{};  // Null for the stand-in for pid 1.
    std::optional<ExecutionId> execution{};
    std::shared_ptr<MeasuredProgram> program{};  // The one that it is, or is a part of.
    bool leads_its_program = false;
    bool leads_its_line = false;
    Program to_play{};  // In its place, once its exec has made it the stand-in.
    bool ignores_term = false;
    ProcessStatePtr row{};
    std::optional<Cause> signalled_by{};
  };
  using MemberPtr = std::shared_ptr<Member>;
  struct Writer {
    std::optional<ExecutionId> execution;
    std::shared_ptr<MeasuredProgram> program;
    Change how = Change::other;
  };

  const MemberPtr& member(int pid);
  // Events are taken in the order of their moments, once the jail has come to rest.
  void later(const Moment& moment, std::function<void()> event);
  void tie(const MemberPtr& member, ProcessStatePtr row);
  void run_while_it_waits(const MemberPtr& member, Program program);
  void play(const MemberPtr& member);
  void end(Member& member, int code, int signal);
  void take_change(const std::string& path, const Writer& writer, bool goes_on);
  void update_rows();

  Kernel& kernel_;
  RealStreams& streams_;
  DescribeCommand describe_;
  std::function<void()> wake_;
  Jail* jail_ = nullptr;
  FileMirror* mirror_ = nullptr;
  std::string accounts_;
  std::map<int, MemberPtr> members_;
  std::vector<MemberPtr> starting_;
  std::vector<std::pair<Moment, std::function<void()>>> events_;
  std::map<std::string, Writer> writers_;  // By path, the last to open it.
  std::vector<std::string> more_written_;
  std::set<std::shared_ptr<MeasuredProgram>> active_;  // In this run of the jail.
};

}  // namespace misfire::guest
