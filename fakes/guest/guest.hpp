// The inside of any container, sandbox or VM: its files, and what its commands do.
//
// A command is answered by the first of a scenario rule, a built-in (cat, echo, sleep, true, false,
// exit) and the default. There is no shell grammar, and no command changes a file.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "fakes/guest/command.hpp"
#include "fakes/guest/process.hpp"

namespace misfire {

struct FileContent {
  std::string bytes;
  bool settled = true;  // False while the scenario is still adding to it.
};

class Guest {
 public:
  using Builtin = std::function<std::optional<Script>(const Words&)>;

  // `own_files` lie over the scenario's, which every guest has a copy of.
  Guest(WorldView& world, const GuestSpec& spec, std::string_view provider, std::string name,
        const FileSpecs& own_files = {});

  // Offers commands to `builtin` before the common built-ins.
  void add_builtin(Builtin builtin) { builtin_ = std::move(builtin); }
  Script script_for(const Command& command) const;
  GuestId id() const { return id_; }

  // Paths may be relative to "/", and may have "." and "..".
  std::optional<FileContent> read(std::string_view path) const;
  void write(std::string_view path, std::string bytes);
  // A directory exists if it was made, or if something is in it. So do "/" and "/tmp".
  bool is_directory(std::string_view path) const;
  void make_directory(std::string_view path);
  // The paths of what is directly in a directory, in order.
  std::set<std::string> list(std::string_view directory) const;
  // Removes a file, or a directory and all that is in it.
  void remove(std::string_view path);

 private:
  std::optional<Script> common_builtin(const Words& words) const;
  Script cat(const Words& paths) const;

  WorldView& world_;
  const GuestSpec& spec_;
  GuestId id_;
  FileSpecs files_;
  std::set<std::string> directories_{"/tmp"};
  Builtin builtin_;
};

std::string absolute_path(std::string_view path);

}  // namespace misfire
