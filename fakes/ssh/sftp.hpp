// The SFTP subsystem. Each request about a path is an operation of its own, nested in the
// channel's, and so is each file from its open to its close.
#pragma once

#include "fakes/machine/fleet.hpp"
#include "fakes/ssh/open_files.hpp"

namespace misfire::vm::ssh {

struct SftpSetting {
  Fleet& fleet;
  Machine& machine;
  UnsavedWrites& unsaved;
  guest::User user;
};

void serve_sftp(SftpSetting setting, const ExchangePtr& channel);

}  // namespace misfire::vm::ssh
