// A client's process tree, from start to certain end.
//
// A small keeper process stands between misfire and the client. It adopts whatever the client
// orphans, and when its socket to misfire closes, however misfire ended, it kills the whole tree.
#pragma once

#include <linux/filter.h>
#include <poll.h>
#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "harness/base/input_error.hpp"
#include "harness/clients/system/descriptor.hpp"

namespace misfire {

struct Launch {
  std::vector<std::string> argv;
  std::vector<std::string> environment;
  std::string directory;
  std::string scratch;                // The keeper removes this folder if misfire is killed.
  std::vector<sock_filter> filter{};  // For seccomp.
  int backstop = -1;                  // Landlock's rules, if there are any.
  bool is_a_service = false;          // All that it prints is then error output.
};

// This machine does not let misfire trace a program.
struct CannotTrace : InputError {
  CannotTrace(std::string_view call, int error);
};

// Memory that misfire has in each traced process, for the paths that its calls are pointed at and
// for the calls that copy it. Only what is used costs anything.
inline constexpr std::uintptr_t workspace_address = 0x70002000;
inline constexpr std::size_t workspace_size = std::size_t{4} << 20;

inline constexpr std::size_t output_limit = std::size_t{64} << 20;

class Child {
 public:
  // The client waits, before it runs the program, until `release`.
  explicit Child(const Launch& launch);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  pid_t pid() const { return pid_; }
  void release();
  // From now on this stands for a copy of the client, which has printed that much. The keeper does
  // not tell of a copy's end, so its tracer must.
  void stand_for_copy(std::string output, std::string error_output);
  void note_end_of_copy(std::optional<int> status, bool tree_ended);
  // Whether that is one of the pipes to which the client prints.
  bool prints_to(ino_t inode) const;

  void add_descriptors(std::vector<pollfd>& descriptors) const;
  // Takes in output and news of the client's end, without blocking. Returns whether there was any.
  // Throws InputError if the program could not be run.
  bool pump();

  // As `waitpid` gives it.
  std::optional<int> status() const { return status_; }
  // Whether all that the client started has ended too.
  bool tree_ended() const { return tree_ended_; }
  // Whether, at this instant, a thread in the tree is doing anything but sleep.
  bool tree_is_awake() const;
  const std::string& output() const { return output_; }
  // Only its end is kept.
  const std::string& error_output() const { return error_output_; }

 private:
  bool read_message(int flags);

  std::string_view role_;
  std::string program_;
  std::string directory_;
  pid_t keeper_ = -1;
  pid_t pid_ = -1;
  Descriptor lifeline_;
  Descriptor gate_;
  Descriptor out_;
  Descriptor err_;
  std::optional<int> status_;
  bool tree_ended_ = false;
  bool is_copy_ = false;
  std::string output_;
  std::string error_output_;
};

}  // namespace misfire
