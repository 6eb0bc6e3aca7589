// Calls that get at a file's content: opening, truncating, locking and running it.
#include <fcntl.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>

#include <array>

#include "harness/base/strings.hpp"
#include "harness/clients/system/descriptor.hpp"
#include "harness/clients/tracer/file_calls/bash_for_dash.hpp"
#include "harness/clients/tracer/file_calls/file_calls.hpp"

namespace misfire::tracer {
namespace {

using files::Follow;

bool opens_to_write(int flags) {
  return (flags & O_ACCMODE) != O_RDONLY || (flags & O_TRUNC) != 0;
}

void open_instead(FileCall& request, const std::string& real, int flags) {
  const auto path = request.put_text(real);
  request.call.set_number(SYS_openat);
  request.replace_argument(0, static_cast<Word>(AT_FDCWD));
  request.replace_argument(1, path);
  request.replace_argument(2, static_cast<Word>(flags));
  request.replace_argument(3, 0600);
}

std::optional<std::uint64_t> size_to_append_to(const files::Entry& entry, int flags) {
  if ((flags & O_APPEND) == 0) return std::nullopt;
  struct stat status {};
  if ((flags & O_TRUNC) == 0) lstat(entry.real.c_str(), &status);
  return status.st_size;
}

// `mode` is set for a file that has just been made.
void open_for_writing(FileCall& request, const files::Entry& entry, int flags,
                      std::optional<mode_t> mode = {}) {
  open_instead(request, entry.real, flags);
  request.view.begin_open(entry, flags, request.caller.party);
  request.report_write(entry.path, size_to_append_to(entry, flags));
  request.at_exit([&view = request.view, party = request.caller.party, entry, mode](Syscall& exit) {
    view.end_open(entry);
    if (!mode) return;
    if (exit.result() < 0) view.remove(view.resolve(entry.path, Follow::never), false, party);
    // The one who makes a file may write to it, whatever its mode.
    if ((*mode & 0600) != 0600) chmod(entry.real.c_str(), *mode);
  });
}

void open_new(FileCall& request, const files::Place& place, int flags, Word wanted_mode) {
  auto& view = request.view;
  if (const int error = view.may_create(place)) return request.answer_error(error);
  const auto mode = request.mode_for_new_file(wanted_mode);
  const auto entry =
      view.add(place, view.store().make(S_IFREG | mode | 0600), S_IFREG, request.caller.party);
  open_for_writing(request, entry, flags & ~(O_EXCL | O_TRUNC | O_TMPFILE), mode);
}

// Of the kernel's own files, only a process's are its to change.
void check_write_to_the_machine(const files::Entry& entry) {
  const bool is_of_a_process = entry.path.starts_with("/proc/") && std::isdigit(entry.path[6]) != 0;
  if (entry.path.empty() || is_of_a_process || files::may_access(entry.real, W_OK) != 0) return;
  throw files::CannotKeepPrivate("a write to " + printable(entry.path));
}

// For what has no private copy: a shared file, one of the kernel's, a device or a pipe.
void open_as_it_is(FileCall& request, const files::Place& place, int flags) {
  auto& view = request.view;
  const auto& entry = place.entry;
  const bool is_shared = view.is_shared(entry.path);
  if (entry.type == S_IFCHR && entry.path.ends_with("/ptmx"))
    request.context.has_made_a_terminal = true;
  if (is_shared &&
      (entry.exists() ? entry.is_regular() && opens_to_write(flags) : flags & O_CREAT)) {
    const auto kept = size_to_append_to(entry, flags);
    view.note_shared_change(entry.path, kept.value_or(0));
    request.report_write(entry.path, kept);
  } else if (!is_shared && opens_to_write(flags)) {
    if (entry.is_regular() || entry.type == S_IFBLK) check_write_to_the_machine(entry);
    if (entry.type == S_IFIFO && !entry.path.empty()) {
      request.at_exit([&view, entry](Syscall& exit) {
        if (exit.result() == -EACCES) view.note_refused_pipe(entry);
      });
    }
  }
  request.point_at(place);
}

void open_existing(FileCall& request, files::Place& place, int flags) {
  auto& entry = place.entry;
  if (entry.is_folder() && (opens_to_write(flags) || (flags & O_CREAT) != 0))
    return request.answer_error(EISDIR);
  if ((flags & O_DIRECTORY) != 0 && !entry.is_folder()) return request.answer_error(ENOTDIR);
  if (const int error = request.view.prepare_open(entry, flags, request.caller.party))
    return request.answer_error(error);
  if (opens_to_write(flags)) return open_for_writing(request, entry, flags);
  if (entry.path.ends_with("/index") && contains(entry.path, "/.git/"))
    request.context.readers_of_an_index.insert(request.caller.process);
  if (place.differs || entry.is_elsewhere() || (flags & O_CREAT) != 0)
    open_instead(request, entry.real, flags & ~O_CREAT);
}

// The interpreter that a script's first line names, and its argument if there is one.
std::vector<std::string> interpreter_of(const files::Entry& script) {
  std::array<char, 255> start{};
  const auto file = opened(open(script.real.c_str(), O_RDONLY | O_CLOEXEC), "reading a script");
  const auto size = read(file.get(), start.data(), start.size());
  const std::string_view text(start.data(), std::max<ssize_t>(0, size));
  if (!text.starts_with("#!")) return {};
  const auto line = text.substr(2, text.find('\n') - 2);
  const auto begin = line.find_first_not_of(" \t");
  if (begin == std::string_view::npos) return {};
  const auto end = std::min(line.find_first_of(" \t", begin), line.size());
  std::vector<std::string> words{std::string(line.substr(begin, end - begin))};
  if (!trim(line.substr(end)).empty()) words.emplace_back(trim(line.substr(end)));
  return words;
}

// Puts `words` in place of the first of the call's arguments.
void replace_program_name(FileCall& request, const std::vector<std::string>& words) {
  const auto& tracee = request.call.tracee();
  std::vector<Word> pointers;
  pointers.reserve(words.size());
  for (const auto& word : words) pointers.push_back(request.put_text(word));
  auto next = request.after(0);
  while (next != 0 && tracee.read<Word>(next) != 0)
    pointers.push_back(tracee.read<Word>(next += sizeof next));
  pointers.push_back(0);
  request.replace_argument(
      request.call.number() == SYS_execve ? 1 : 2,
      request.put({reinterpret_cast<const char*>(pointers.data()), pointers.size() * sizeof next}));
}

int may_run(const files::Place& place) {
  if (const int error = place.lookup_error()) return error;
  if (place.entry.type == S_IFLNK) return ELOOP;
  if (!place.entry.is_regular()) return EACCES;
  if (struct statvfs mount{}; place.entry.record != files::unchanged &&
                              statvfs(place.entry.real.c_str(), &mount) == 0 &&
                              (mount.f_flag & ST_NOEXEC) != 0) {
    throw files::CannotKeepPrivate(concat({"the program ", printable(place.entry.path),
                                           ", because the temporary folder is mounted noexec"}));
  }
  return files::may_access(place.entry.real, X_OK);
}

}  // namespace

void on_open(FileCall& request) {
  const bool is_creat = request.call.number() == SYS_creat;
  int flags = is_creat ? O_WRONLY | O_CREAT | O_TRUNC : static_cast<int>(request.after(0));
  const auto mode = request.after(is_creat ? 0 : 1);
  if ((flags & O_PATH) != 0) flags &= O_PATH | O_NOFOLLOW;
  const bool creates = (flags & O_CREAT) != 0;
  const bool must_be_new = creates && (flags & O_EXCL) != 0;
  if (creates && (flags & O_DIRECTORY) != 0) return request.answer_error(EINVAL);
  auto place = request.place(must_be_new                 ? Follow::never
                             : (flags & O_NOFOLLOW) != 0 ? Follow::no
                                                         : Follow::yes);
  auto& view = request.view;
  auto& entry = place.entry;
  if (!creates && !opens_to_write(flags)) {
    if (const auto bytecode = view.bytecode_for(entry))
      return open_instead(request, *bytecode, flags);
    if (place.lookup_error() != 0 || (flags & O_PATH) != 0) return request.pass_on(place);
  }
  if (place.error != 0) return request.answer_error(place.error);
  if (creates && place.wants_folder && place.has_own_name()) return request.answer_error(EISDIR);
  if (view.is_exempt(entry)) return open_as_it_is(request, place, flags);
  if (creates && !entry.exists()) return open_new(request, place, flags, mode);
  if (const int error = must_be_new ? EEXIST : place.lookup_error())
    return request.answer_error(error);
  if ((flags & O_TMPFILE) == O_TMPFILE && entry.is_folder() && opens_to_write(flags))
    return open_new(request, {0, entry, "", {files::join(entry.path, "#")}}, flags, mode);
  if (!entry.is_regular() && !entry.is_folder()) return open_as_it_is(request, place, flags);
  open_existing(request, place, flags);
}

void on_truncate(FileCall& request) {
  auto place = request.place();
  auto& entry = place.entry;
  auto& view = request.view;
  const auto size = static_cast<off_t>(request.after(0));
  if (const int error = size < 0 ? EINVAL : place.lookup_error())
    return request.answer_error(error);
  if (!entry.is_regular()) return request.answer_error(entry.is_folder() ? EISDIR : EINVAL);
  if (view.is_exempt(entry)) return open_as_it_is(request, place, O_WRONLY);
  const int flags = size == 0 ? O_WRONLY | O_TRUNC : O_WRONLY;
  if (const int error = view.prepare_open(entry, flags, request.caller.party))
    return request.answer_error(error);
  view.begin_open(entry, flags, request.caller.party);
  request.report_write(entry.path);
  request.answer_error(truncate(entry.real.c_str(), size) == 0 ? 0 : errno);
  view.end_open(entry);
}

void on_lock(FileCall& request) {
  const auto place = request.place();
  if (place.error == 0 && !request.view.prepare_lock(place.entry, request.given()))
    request.call.answer(0);
}

// What will be thrown away need not reach the disk.
void on_sync(FileCall& request) {
  const auto entry = request.place().entry;
  if ((entry.is_regular() || entry.is_folder()) && !request.view.is_exempt(entry))
    request.call.answer(0);
}

// The kernel would look for a script's interpreter among the machine's files, and would pass it
// the path of the script's private copy. So the first line is read here.
void on_exec(FileCall& request) {
  constexpr int most_interpreters = 4;
  auto place = request.place();
  const bool with_stacks = request.context.own_code != nullptr;
  if (request.is_on_descriptor() || !(place.differs || request.view.has_changes() || with_stacks))
    return;
  bool differs = place.differs;
  std::vector<std::string> words{request.given()};
  for (int depth = 0;; ++depth) {
    if (const int error = depth > most_interpreters ? ELOOP : may_run(place))
      return differs ? request.answer_error(error) : void();
    const auto interpreter = interpreter_of(place.entry);
    if (interpreter.empty()) break;
    words.insert(words.begin(), interpreter.begin(), interpreter.end());
    place = request.resolve(AT_FDCWD, words.front(), Follow::yes);
    differs = differs || place.differs;
  }
  const auto bash = with_stacks ? bash_for_dash(request, place.entry, words) : std::nullopt;
  if (!differs && !bash) return;
  if (bash) words.front() = std::exchange(place, *bash).entry.path;
  if (words.size() > 1 || bash) replace_program_name(request, words);
  place.differs = true;
  request.point_at(place);
}

}  // namespace misfire::tracer
