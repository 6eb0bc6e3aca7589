// A command line in a guest, as the service that started it sees it: its input, its output and the
// end of its first process.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "fakes/guest/guest.hpp"

namespace misfire {

namespace guest {
struct FirstProcess;
struct Line;
class Terminal;
}  // namespace guest
class Outlet;

// Any other signal's number is a value too.
enum class Signal { term = SIGTERM, kill = SIGKILL };
enum class Reach { process, group };

struct ProcessOrigin {
  // Otherwise the process is part of the scenery, and stays out of the history.
  bool recorded = false;
  std::optional<ExecutionId> restart_of{};
  std::optional<Slowdown> slowdown{};
  std::optional<ForcedExit> fails_with{};
  // What its events pass through before anyone sees them. If it is lost there, SIGKILL ends it.
  std::function<CommandSink(CommandSink)> filter{};
  // A process in another guest, such as `docker exec`, whose command line this is a part of.
  guest::Process* caller = nullptr;
};

class Process : public std::enable_shared_from_this<Process> {
 public:
  struct Watcher {
    std::function<void(Channel, std::string_view)> on_output{};
    std::function<void()> on_exit{};
    // Before the others, once it has begun to run. At once if it has.
    std::function<void()> on_start{};
  };

  // Even a command that takes no time acts only in the next step, so there is time to watch it.
  static std::shared_ptr<Process> start(const Guest& guest, const ProcessOrigin& origin,
                                        LaunchSpec launch);

  Process(WorldView& world, std::string command);

  const std::string& command() const { return command_; }
  int pid() const { return pid_; }
  bool running() const { return !ended_; }
  Duration started() const { return started_; }
  std::optional<Duration> ended() const { return ended_; }
  // When it will end by itself, if that is known.
  std::optional<Duration> due_to_end() const;
  // 128 plus the signal, if one ended it.
  int exit_code() const { return exit_code_; }
  std::optional<Signal> ended_by() const { return ended_by_; }
  // On a terminal, this is all that it showed, as standard output.
  const std::vector<Output>& output() const { return output_; }
  std::string text(Channel channel) const;
  // Whether the command has ended, and would print no more if it ran at a later time.
  bool is_final() const;

  std::optional<ExecutionId> execution() const { return execution_; }
  // What the program that is printing has yet to print, if that is known.
  std::optional<std::string> upcoming_output() const;

  // For what is still to come.
  void watch(Watcher watcher);
  // Whether any process still has its standard output or error. A terminal does not count.
  bool has_open_output() const;
  // For one that has ended with its output open: what is still printed, and when that is over.
  void watch_after_exit(std::function<void(Channel, std::string_view)> on_output,
                        std::function<void()> on_close);
  // Its client has gone. A terminal hangs up. Otherwise its input ends, and a write raises SIGPIPE.
  void hang_up(Cause cause);
  void signal(Signal signal, Cause cause, Reach reach = Reach::process);
  // Whether it could go on for a while after that signal, and then end by itself.
  bool may_handle(Signal signal) const;
  void write_stdin(std::string_view bytes);
  void close_stdin();
  // Only a real guest's programs can tell.
  void resize_terminal(int rows, int columns);
  // A program that is not modelled may well read its input, so it does not end meanwhile.
  void set_input_delayed(bool delayed);
  // Tells the ledger that a reply carries the exit code.
  void report_exit();

 private:
  void connect_streams(guest::FirstProcess& first, const LaunchSpec& launch);
  void begin();
  void note_closed_outlet();
  void emit(Channel channel, std::string_view bytes);
  void take(const CommandEvent& event);
  void print(Channel channel, std::string_view bytes);
  void first_process_ended(const guest::Exit& exit, Cause cause);
  void signal_group(int group, int signal, Cause cause);

  WorldView& world_;
  std::string command_;
  int pid_ = 1;
  std::optional<ExecutionId> execution_;
  std::weak_ptr<guest::Kernel> kernel_;
  std::weak_ptr<guest::ProcessState> first_;
  std::shared_ptr<guest::Line> line_;
  guest::File input_;
  std::array<std::weak_ptr<Outlet>, 2> outlets_;  // Standard output, and standard error.
  std::shared_ptr<guest::Terminal> terminal_;
  CommandSink filter_;

  Duration started_;
  bool is_part_of_another_ = false;  // An outer command passes this one's output on.
  bool begun_ = false;
  bool lost_ = false;
  std::optional<Duration> ended_;
  int exit_code_ = 0;
  std::optional<Signal> ended_by_;
  std::vector<Output> output_;
  std::vector<Watcher> watchers_;
  Watcher after_exit_;
};

using ProcessPtr = std::shared_ptr<Process>;

}  // namespace misfire
