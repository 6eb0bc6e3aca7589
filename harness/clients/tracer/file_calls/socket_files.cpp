// Unix sockets that have a name in the view. The kernel knows each by its place in the store.
// An abstract name is in no folder, and the kernel gets one that is this run's alone.
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include <algorithm>

#include "harness/clients/tracer/file_calls/file_calls.hpp"
#include "harness/sim/random.hpp"

namespace misfire::tracer {
namespace {

constexpr std::size_t before_path = offsetof(sockaddr_un, sun_path);

// Empty unless the address is that of a Unix socket with a name. An abstract one starts with a
// zero.
std::string socket_path_at(const Tracee& tracee, Word address, std::size_t size) {
  if (address == 0 || size <= before_path || size > sizeof(sockaddr_un)) return "";
  std::string bytes(size, '\0');
  tracee.read_into(address, bytes.data(), size);
  if (!bytes.starts_with({"\1\0", before_path})) return "";
  return bytes[before_path] == '\0' ? bytes.substr(before_path) : bytes.c_str() + before_path;
}

bool is_abstract(const std::string& path) {
  return path.starts_with('\0');
}

std::string own_abstract_name(const std::string& name, const files::View& view) {
  return fmt::format("{}misfire-{:x}", '\0', stable_hash(name, stable_hash(view.setup().folder)));
}

std::string unix_address_of(const std::string& path) {
  static_assert(AF_UNIX == 1);
  return std::string("\1\0", before_path) + path + std::string(is_abstract(path) ? 0 : 1, '\0');
}

// Where the kernel must be pointed in its place. Empty if the call needs no change, or has been
// answered.
std::string real_socket_for(FileCall& request, const std::string& path) {
  if (is_abstract(path))
    return request.view.abstract_sockets().contains(path) ? own_abstract_name(path, request.view)
                                                          : "";
  const auto place = request.resolve(AT_FDCWD, path, files::Follow::yes);
  if (!place.differs) return "";
  if (const int error = place.lookup_error()) request.answer_error(error);
  return place.lookup_error() == 0 ? place.entry.real : "";
}

void replace_socket_path(FileCall& request, int index, const std::string& real) {
  const auto address = unix_address_of(real);
  request.replace_argument(index, request.put(address));
  request.replace_argument(index + 1, address.size());
}

}  // namespace

void on_bind(FileCall& request) {
  auto& view = request.view;
  const auto& call = request.call;
  const auto path = socket_path_at(call.tracee(), call.argument(1), call.int_argument(2));
  if (path.empty()) return;
  if (is_abstract(path)) {
    view.abstract_sockets().insert(path);
    const auto real = own_abstract_name(path, view);
    request.context.socket_names[real] = path;
    return replace_socket_path(request, 1, real);
  }
  const auto place = request.resolve(AT_FDCWD, path, files::Follow::never);
  if (place.error == 0 && view.is_exempt(place.entry)) {
    view.note_shared_change(place.entry.path);
    return place.differs ? replace_socket_path(request, 1, place.entry.real) : void();
  }
  if (const int error = view.may_create(place))
    return request.answer_error(error == EEXIST ? EADDRINUSE : error);
  const auto party = request.caller.party;
  const auto entry = view.add(place, view.store().new_name(), S_IFSOCK, party);
  request.context.socket_names[entry.real] = path;
  replace_socket_path(request, 1, entry.real);
  request.at_exit([&view, entry, party](Syscall& exit) {
    if (exit.result() < 0)
      view.remove(view.resolve(entry.path, files::Follow::never), false, party);
  });
}

void on_send(FileCall& request) {
  const auto& call = request.call;
  const bool has_header = call.number() == SYS_sendmsg;
  const int index = call.number() == SYS_sendto ? 4 : 1;
  auto header = has_header ? call.tracee().read<msghdr>(call.argument(1)) : msghdr{};
  if (!has_header) {
    header.msg_name = reinterpret_cast<void*>(call.argument(index));
    header.msg_namelen = call.argument(index + 1);
  }
  const auto path =
      socket_path_at(call.tracee(), reinterpret_cast<Word>(header.msg_name), header.msg_namelen);
  const auto real = path.empty() ? "" : real_socket_for(request, path);
  if (real.empty()) return;
  if (!has_header) return replace_socket_path(request, index, real);
  const auto address = unix_address_of(real);
  header.msg_name = reinterpret_cast<void*>(request.put(address));
  header.msg_namelen = address.size();
  request.replace_argument(1, request.put({reinterpret_cast<const char*>(&header), sizeof header}));
}

void on_socket_name(FileCall& request) {
  const auto& names = request.context.socket_names;
  if (names.empty()) return;
  const std::size_t room = request.call.tracee().read<socklen_t>(request.call.argument(2));
  request.at_exit([&names, room](Syscall& exit) {
    if (exit.result() != 0) return;
    const auto& tracee = exit.tracee();
    const auto size = std::min<std::size_t>(room, tracee.read<socklen_t>(exit.argument(2)));
    const auto known = names.find(socket_path_at(tracee, exit.argument(1), size));
    if (known == names.end()) return;
    const auto address = unix_address_of(known->second);
    tracee.write_bytes(exit.argument(1), address.data(), std::min(room, address.size()));
    tracee.write(exit.argument(2), static_cast<socklen_t>(address.size()));
  });
}

}  // namespace misfire::tracer
