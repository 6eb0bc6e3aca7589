// The inside of any container, sandbox or VM: its files and its processes.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "fakes/guest/kernel/process.hpp"
#include "fakes/guest/rules/command.hpp"
#include "fakes/guest/rules/script.hpp"
#include "harness/provider/world_view.hpp"

namespace misfire {

namespace guest {
class Kernel;
}

// A command as a client asks for it.
struct LaunchSpec {
  Words argv{};
  std::string folder{};              // Empty for "/".
  guest::Environment environment{};  // Besides PATH, HOME and HOSTNAME.
  std::string user{};                // Empty for root.
  bool tty = false;
  bool has_input = false;
  bool is_init = false;            // The process is pid 1 of a container.
  std::optional<Script> script{};  // If set, this is played whatever `argv` says.

  // As rules and the history know it.
  std::string text() const { return script ? script->command : parse_command(argv).text; }
  // Each is NAME=VALUE, or a name alone to take the variable away.
  void add_variables(const Words& variables);
};

struct GuestSetup {
  std::string_view provider;
  std::string name{};
  std::string host_name = name;
  std::string image{};
  const FileSpecs* own_files = nullptr;  // Laid over the scenario's files. Must outlive the guest.
  std::string owner{};                   // Who owns the scenario's files. Empty for root.
  bool is_foreign = false;               // Its image is for another processor.
};

class Guest {
 public:
  Guest(WorldView& world, const GuestSpec& spec, GuestSetup setup);

  GuestId id() const;
  guest::Kernel& kernel() const { return *kernel_; }

  // As root sees them from "/", or as `caller` does, which must outlive the result.
  guest::Files files() const;
  guest::Files files(const guest::Caller& caller) const;
  // Makes a folder of the image, if it is missing. That is not a change.
  void assume_folder(std::string_view path, std::string_view owner) const;
  // The same for a user's line in /etc/passwd, and home folder.
  void assume_account(const guest::User& user) const;

  // A program that only this guest has. It comes before the utilities.
  void add_program(std::string name, guest::Program program) const;
  // What a scenario's rule says that the image's own command does.
  std::optional<Script> image_script() const;
  // Why `exec` would fail.
  guest::Errno why_it_cannot_start(const LaunchSpec& launch) const;
  // True only if that is plain before it starts.
  bool never_ends(const LaunchSpec& launch) const;
  void kill_all(Cause cause) const;

 private:
  std::shared_ptr<guest::Kernel> kernel_;
};

std::string absolute_path(std::string_view path);

}  // namespace misfire
