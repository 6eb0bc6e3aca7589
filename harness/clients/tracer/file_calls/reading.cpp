// Calls that look at files, and change nothing.
#include <dirent.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/syscall.h>

#include <cstring>

#include "harness/base/strings.hpp"
#include "harness/clients/tracer/file_calls/file_calls.hpp"

namespace misfire::tracer {
namespace {

// Loaders and libraries ask for the status of each such file that they open, but only for its size.
bool is_code_or_settings(const files::Entry& entry, const struct statx& status) {
  const auto name = std::string_view(entry.path).substr(entry.path.rfind('/'));
  return !entry.is_regular() || (status.stx_mode & S_IXUSR) != 0 || contains(name, ".so") ||
         name.ends_with(".pyc") || name.ends_with(".sh") || name == "/pyvenv.cfg" ||
         contains(entry.path, "/etc/") || contains(entry.path, "/lib/");
}

std::string as_directory_entry(const files::Listed& listed) {
  constexpr std::size_t head = offsetof(dirent64, d_name);
  dirent64 entry{listed.inode, listed.next, 0, listed.type, {}};
  entry.d_reclen = (head + listed.name.size() + 8) / 8 * 8;
  auto bytes = std::string(reinterpret_cast<const char*>(&entry), head) + listed.name;
  bytes.resize(entry.d_reclen);
  return bytes;
}

}  // namespace

void on_look(FileCall& request) {
  request.pass_on(request.place());
}

void on_status(FileCall& request) {
  auto& view = request.view;
  // Most of a Python program's calls end here. A bundle of authorities may have a stand-in.
  if (view.is_untouched() || !view.setup().sees_every_call) {
    const auto& path = request.read_given();
    if (view.keeps_real_times(path) && !contains(path, "/../") && !path.ends_with(".pem")) return;
  }
  const auto place = request.place();
  const auto& entry = place.entry;
  const bool real_times = request.context.readers_of_an_index.contains(request.caller.process);
  const bool is_as_it_is =
      entry.record == files::unchanged &&
      (real_times || view.keeps_real_times(entry.real) || view.is_exempt(entry));
  struct statx status {};
  if (place.lookup_error() != 0 || is_as_it_is || view.status(entry, status) != 0)
    return request.pass_on(place);
  if (request.is_on_descriptor() && !is_code_or_settings(entry, status)) view.need_every_call();
  if (request.call.number() == SYS_statx) {
    request.call.tracee().write(request.after(2), status);
  } else {
    request.call.tracee().write(request.after(0), files::in_older_form(status));
  }
  request.call.answer(0);
}

void on_read_link(FileCall& request) {
  const auto place = request.place();
  const int room = static_cast<int>(request.after(1));
  // Only /proc/self needs to know who asks, and the kernel does.
  if (place.lookup_error() != 0 || place.entry.type != S_IFLNK || room <= 0 ||
      place.folder.path == "/proc")
    return request.pass_on(place);
  const auto text = request.view.read_link(place.entry).substr(0, room);
  if (text.empty()) return request.pass_on(place);
  request.call.tracee().write_bytes(request.after(0), text.data(), text.size());
  request.call.answer(std::ssize(text));
}

void on_get_folder(FileCall& request) {
  if (request.view.is_untouched()) return;
  const auto place = request.resolve(AT_FDCWD, ".", files::Follow::yes);
  const auto& folder = place.folder;
  if (request.view.is_removed(folder)) return request.answer_error(ENOENT);
  if (!folder.is_elsewhere()) return;
  const auto size = folder.path.size() + 1;
  if (size > request.call.argument(1)) return request.answer_error(ERANGE);
  request.call.tracee().write_bytes(request.call.argument(0), folder.path.c_str(), size);
  request.call.answer(static_cast<long>(size));
}

// The descriptor's own position says how far the listing has got, so that rewinding it and sharing
// it work as usual. The call is turned into the lseek that moves it on.
void on_list(FileCall& request) {
  if (request.view.is_untouched()) return;
  const auto folder = request.place().entry;
  auto& call = request.call;
  if (!folder.is_folder() || !request.view.lists_differently(folder)) return;
  if (call.number() != SYS_getdents64)
    throw files::CannotKeepPrivate("a folder that is listed with the old getdents call");
  if (request.view.is_removed(folder)) return request.answer_error(ENOENT);
  const auto details =
      '\n' + read_proc(call.tracee().proc(fmt::format("fdinfo/{}", call.int_argument(0))));
  auto position = parse_integer(proc_field(details, "pos")).value_or(0);
  const auto room = static_cast<unsigned>(call.argument(2));
  constexpr std::size_t smallest_entry = 24;
  std::string bytes;
  for (const auto& listed : request.view.list(folder, position, room / smallest_entry + 1)) {
    const auto entry = as_directory_entry(listed);
    if (bytes.empty() && entry.size() > room) return request.answer_error(EINVAL);
    if (bytes.size() + entry.size() > room) break;
    bytes += entry;
    position = listed.next;
  }
  if (bytes.empty()) return call.answer(0);
  call.tracee().write_bytes(call.argument(1), bytes.data(), bytes.size());
  call.set_number(SYS_lseek);
  request.replace_argument(1, position);
  request.replace_argument(2, SEEK_SET);
  request.at_exit([size = std::ssize(bytes)](Syscall& exit) {
    if (exit.result() >= 0) exit.set_result(size);
  });
}

// A watch on a file stays with what was there, as a descriptor does.
void on_watch(FileCall& request) {
  auto place = request.place();
  if (place.lookup_error() == 0 && !request.view.is_exempt(place.entry)) {
    if (place.entry.is_folder()) request.view.note_watch(place.entry);
    if (place.entry.is_regular())
      request.view.prepare_open(place.entry, O_RDONLY, request.caller.party);
    place.differs = place.differs || place.entry.is_elsewhere();
  }
  request.pass_on(place);
}

}  // namespace misfire::tracer
