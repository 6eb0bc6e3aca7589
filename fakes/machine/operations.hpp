// What a client can ask of a VM. A verb means the same whichever protocol carries it.
#pragma once

#include <string_view>
#include <vector>

#include "harness/history/operation.hpp"

namespace misfire::vm {

inline constexpr std::string_view provider_name = "vm";

namespace operation {

inline constexpr Operation exec{"vm.exec", "Run a command and stream its output",
                                trait::starts_command | trait::runs_programs | trait::exit_code |
                                    trait::inner_service | trait::output | trait::input |
                                    trait::lookup,
                                "docker"};
inline constexpr Operation attach{"vm.attach", "Follow a running command",
                                  trait::exit_code | trait::output | trait::input | trait::handle};
inline constexpr Operation processes{"vm.processes", "List running commands (Sprites, E2B)",
                                     trait::handle};
inline constexpr Operation signal{"vm.signal", "Signal a running command (Sprites, E2B)",
                                  trait::handle};
inline constexpr Operation input{"vm.input",
                                 "Write or close a command's standard input (E2B, Modal)",
                                 trait::input | trait::handle};
inline constexpr Operation wait{"vm.wait", "Ask how a command or a sandbox ended (Modal)",
                                trait::exit_code | trait::handle};
inline constexpr Operation prepare{
    "vm.prepare", "Get a token, environment, app, image, secret or router (Modal)"};
inline constexpr Operation control{"vm.control", "Open a socket for many commands (Sprites)"};
inline constexpr Operation read_file{"vm.read_file", "Read a file (E2B, SFTP)", trait::reads_data};
inline constexpr Operation write_file{"vm.write_file", "Write files (E2B, SFTP)", trait::input};
inline constexpr Operation stat_file{"vm.stat_file",
                                     "Describe a file, or learn if it exists (E2B, SFTP)"};
inline constexpr Operation list_files{"vm.list_files", "List a folder (E2B, SFTP)"};
inline constexpr Operation make_folder{"vm.make_folder", "Make a folder (E2B, SFTP)"};
inline constexpr Operation move_file{"vm.move_file", "Rename a file or a folder (E2B, SFTP)"};
inline constexpr Operation remove_file{"vm.remove_file", "Remove a file or a folder (E2B, SFTP)"};
inline constexpr Operation change_file{"vm.change_file",
                                       "Set a file's attributes, or make a link (SFTP)"};
inline constexpr Operation sftp{"vm.sftp", "Open an SFTP session, and keep it (SSH)"};
inline constexpr Operation watch_folder{"vm.watch_folder", "Start to watch a folder (E2B)"};
inline constexpr Operation changes{"vm.changes", "Poll a watcher (E2B)", trait::handle};
inline constexpr Operation unwatch{"vm.unwatch", "Remove a watcher (E2B)", trait::handle};
inline constexpr Operation contexts{"vm.contexts",
                                    "Create, list, restart or remove a code context (E2B)"};
inline constexpr Operation health{"vm.health", "Is the sandbox up? (Sprites, E2B)", trait::lookup};
inline constexpr Operation create{"vm.create", "Create a sandbox, sprite, ConfigMap or Secret",
                                  trait::rate_limited};
inline constexpr Operation get{"vm.get", "Look up a sandbox or an object",
                               trait::rate_limited | trait::lookup};
inline constexpr Operation list{"vm.list", "List sandboxes or objects", trait::rate_limited};
inline constexpr Operation set_timeout{"vm.set_timeout", "Say when a sandbox expires (E2B)",
                                       trait::rate_limited};
inline constexpr Operation remove{"vm.remove", "Kill a sandbox, or delete objects",
                                  trait::rate_limited | trait::removes};
inline constexpr Operation run{
    "vm.run", "Create a pod, Job or sandbox, and so start it (Kubernetes, Modal)",
    trait::rate_limited | trait::starts_command | trait::runs_programs | trait::race};
inline constexpr Operation logs{"vm.logs", "Read or follow a pod's log (Kubernetes)",
                                trait::reads_data};
inline constexpr Operation watch{"vm.watch", "Follow changes to objects (Kubernetes)",
                                 trait::handle};
inline constexpr Operation patch{
    "vm.patch", "Change an object's labels or data (Kubernetes, Modal)", trait::rate_limited};
inline constexpr Operation discover{"vm.discover", "API discovery (Kubernetes)",
                                    trait::self_description};
inline constexpr Operation spdy{"vm.spdy", "An exec over SPDY, which is not modelled (Kubernetes)"};

inline std::vector<const Operation*> all() {
  return {&exec,        &attach,       &processes,   &signal,     &input,       &control,
          &read_file,   &write_file,   &stat_file,   &list_files, &make_folder, &move_file,
          &remove_file, &watch_folder, &changes,     &unwatch,    &health,      &create,
          &get,         &list,         &set_timeout, &remove,     &discover,    &spdy,
          &run,         &logs,         &watch,       &patch,      &contexts,    &wait,
          &prepare,     &sftp,         &change_file};
}

}  // namespace operation
}  // namespace misfire::vm
