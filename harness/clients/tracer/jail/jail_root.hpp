// Builds a jail's file system: memory, with folders of this machine showing through overlays.
// All of this is the agent's work, and throws std::system_error.
#pragma once

#include <set>

#include "harness/clients/system/descriptor.hpp"
#include "harness/provider/jail.hpp"

namespace misfire::tracer {

// Read-only in the jail, and so safe for misfire to write to from outside.
inline constexpr const char* misfire_folder_in_jail = "/dev/.misfire";

class JailRoot {
 public:
  explicit JailRoot(const JailSpec& spec);

  // Where pid 1 must mount its /proc before `enter`. Nobody else can.
  const Descriptor& place_for_proc() const { return place_for_proc_; }
  // Makes it the root, and lets go of the machine's.
  void enter();

  // A path to `misfire_folder_in_jail`, for the thread that has these descriptors.
  std::string own_folder() const;
  bool is_full() const;
  // Of the shares that are the user's own.
  const std::set<dev_t>& users_devices() const { return users_devices_; }

 private:
  // Links on the way cannot lead out of the root.
  Descriptor make_folder(const std::string& path) const;
  void bind_file(const std::string& source, const std::string& path) const;
  void lay_over(const std::string& source, const Descriptor& target);
  void share(const std::string& source, const std::string& path, bool is_the_users = false);
  void add_devices();

  std::vector<std::string> mount_points_;  // The machine's.
  Descriptor memory_;
  Descriptor root_;
  Descriptor place_for_proc_;
  std::set<dev_t> users_devices_;
  int overlays_ = 0;
};

}  // namespace misfire::tracer
