// Makes a traced program's calls on files act on the run's private view. A call that only reads
// what the run has not changed goes to the kernel as it is. Any other is answered here, or is
// pointed at the private copy.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <span>

#include "harness/clients/files/view.hpp"
#include "harness/clients/process/own_code.hpp"
#include "harness/clients/tracer/thread/pid_map.hpp"
#include "harness/clients/tracer/thread/tree_watcher.hpp"
#include "harness/clients/tracer/thread/vdso.hpp"

namespace misfire::tracer {

enum class FileUse { looks, lists, changes };

// What the calls of one process tree share.
struct FileContext {
  files::View& view;
  files::Party party;
  Workspace& workspace;
  const PidMap& pid_map;
  TreeWatcher* watcher = nullptr;
  OwnCode* own_code = nullptr;  // Set if the tree's stacks are recorded.
  bool has_made_a_terminal = false;
  // By its place in the store, the path that each Unix socket was bound to.
  std::map<std::string, std::string> socket_names{};
  // Git's index holds each file's real time, so a process that reads one is shown real times.
  std::set<pid_t> readers_of_an_index{};
  // Told of each call's file, if it is set.
  std::function<void(pid_t process, const files::Entry&, FileUse)> on_use{};
};

class FileCall;

// One system call, and where its arguments are.
struct FileCallKind {
  enum Form {
    path,        // As in chmod(path, mode).
    at,          // As in fchmodat(folder, path, mode).
    descriptor,  // As in fchmod(descriptor, mode).
    other,
  };
  long number;
  void (*handle)(FileCall&);
  Form form = path;
  files::Follow follow = files::Follow::yes;
  int flags = -1;  // The argument with AT_SYMLINK_NOFOLLOW and AT_EMPTY_PATH.
  int first = 0;   // The first argument of `form`.
};

std::span<const FileCallKind> file_call_kinds();
// Whether it changes nothing, and the kernel's answer is right until the run has changed a file.
bool only_looks(const FileCallKind& kind);

// A thread at the entry of such a call.
class FileCall {
 public:
  using Finish = std::function<void(Syscall& exit)>;

  // Deals with the call, if it is one on files. If the result is set, the call's exit must be seen:
  // to call it, and to put the arguments back.
  static std::optional<Finish> enter(Syscall& call, pid_t process, FileContext& context);

  // Where the call's path or descriptor leads.
  files::Place place() { return place(follows()); }
  files::Place place(files::Follow follow);
  // For a rename or a link.
  files::Place second_place();
  files::Place resolve(int folder, const std::string& path, files::Follow follow);
  // The text of the call's path. Empty if it has none.
  const std::string& read_given();
  // The same, or the real path behind its descriptor. Set by `place`.
  const std::string& given() const { return given_; }
  bool is_on_descriptor() const { return is_on_descriptor_; }
  // The argument that comes so far after the path or the descriptor, from 0.
  Word after(int distance) const { return call.argument(path_index() + 1 + distance); }
  // `mode` less the caller's umask.
  mode_t mode_for_new_file(Word mode) const;

  void answer_error(int error) { call.answer(-error); }
  // Has the kernel make the call on what `place` leads to, or fail as it would there.
  void pass_on(const files::Place& place);
  // The same, for a call that may create the entry.
  void point_at(const files::Place& place, bool is_second = false);
  void replace_argument(int index, Word value);
  Word put(std::string_view bytes) { return context.workspace.place(call.tracee(), bytes); }
  Word put_text(const std::string& text) { return put({text.c_str(), text.size() + 1}); }
  void at_exit(Finish finish) { finish_ = std::move(finish); }
  void report_write(const std::string& path, std::optional<std::uint64_t> kept = {}) const;

  Syscall& call;
  FileContext& context;
  files::View& view;
  const files::Caller caller;

 private:
  FileCall(Syscall& call, pid_t process, FileContext& context, const FileCallKind& kind);

  int path_index() const { return kind_.first + (kind_.form == FileCallKind::at ? 1 : 0); }
  int flags() const { return kind_.flags < 0 ? 0 : call.int_argument(kind_.flags); }
  files::Follow follows() const;
  FileUse use() const;
  files::Entry behind(int descriptor, std::string& real);

  const FileCallKind& kind_;
  std::string given_;
  bool has_read_given_ = false;
  bool is_on_descriptor_ = false;
  std::optional<Finish> finish_;
};

// reading.cpp
void on_look(FileCall& request);
void on_status(FileCall& request);
void on_read_link(FileCall& request);
void on_get_folder(FileCall& request);
void on_list(FileCall& request);
void on_watch(FileCall& request);
// opening.cpp
void on_open(FileCall& request);
void on_truncate(FileCall& request);
void on_lock(FileCall& request);
void on_sync(FileCall& request);
void on_exec(FileCall& request);
// changing.cpp
void on_make_folder(FileCall& request);
void on_make_node(FileCall& request);
void on_make_link(FileCall& request);
void on_hard_link(FileCall& request);
void on_remove(FileCall& request);
void on_rename(FileCall& request);
void on_change_mode(FileCall& request);
void on_change_owner(FileCall& request);
void on_set_attribute(FileCall& request);
void on_remove_attribute(FileCall& request);
void on_set_times(FileCall& request);
void on_set_flags(FileCall& request);
void on_mount(FileCall& request);
// socket_files.cpp
void on_bind(FileCall& request);
void on_send(FileCall& request);
void on_socket_name(FileCall& request);

}  // namespace misfire::tracer
