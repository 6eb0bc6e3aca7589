#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <sstream>

#include "harness/base/strings.hpp"
#include "harness/clients/tracer/snapshot/open_files.hpp"

namespace misfire::tracer {
namespace {

using Kind = OpenFile::Kind;
using State = OpenFile::State;

constexpr std::size_t most_unread = 16384;
constexpr off_t largest_deleted_file = off_t{1} << 20;
// A label with this bit came from the socket with the index in its other bits.
constexpr Word from_own_socket = Word{1} << 63;
constexpr auto socket_options = std::to_array<std::pair<int, int>>(
    {{SOL_SOCKET, SO_KEEPALIVE}, {SOL_SOCKET, SO_LINGER}, {IPPROTO_TCP, TCP_NODELAY}});

[[noreturn]] void refuse_open(std::string_view what, std::string_view name) {
  throw SnapshotError(
      fmt::format("the client has {} open{}{}", what, name.empty() ? "" : ": ", name));
}

// For when it is not known which of them is the cause.
template <class Test>
std::string names_of(const std::vector<OpenFile>& files, Test is_suspect) {
  std::vector<std::string_view> names;
  for (const auto& file : files) {
    if (is_suspect(file)) names.push_back(file.name);
  }
  return fmt::format("{}", fmt::join(names, " or "));
}

std::string name_of_descriptor(const OpenFile& file, const std::string& link,
                               const files::View& view) {
  auto what = steady_name(file.path, view);
  std::array<char, 32> protocol{};
  if (what == "socket" &&
      getxattr(link.c_str(), "system.sockprotoname", protocol.data(), protocol.size() - 1) > 0)
    what = fmt::format("{} socket", protocol.data());
  return fmt::format("descriptor {} ({})", file.number(), what);
}

std::string read_waiting(const OpenFile& file, const std::string& link) {
  const auto pipe = opened(open(link.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC), "reading a pipe");
  std::string bytes(most_unread, '\0');
  bytes.resize(std::max<ssize_t>(0, read(pipe.get(), bytes.data(), bytes.size())));
  if (bytes.size() == most_unread) refuse_open("a pipe with much unread data", file.name);
  return bytes;
}

Kind kind_of_file(const OpenFile& file, const struct stat& status, const RunContext& context) {
  constexpr unsigned memory_devices = 1;  // /dev/null, /dev/urandom and their like.
  // Each copy has its own private files, and so can take the same locks on them.
  if (contains(file.details, "\nlock:") &&
      (!context.view.store().holds(file.path) || status.st_nlink == 0 ||
       contains(file.details, "LEASE")))
    refuse_open("a locked file", file.name);
  if (S_ISCHR(status.st_mode) && major(status.st_rdev) == memory_devices) return Kind::shared;
  if (file.path.starts_with("pipe:"))
    return context.child.prints_to(file.inode) ? Kind::shared : Kind::pipe;
  if (file.path == "anon_inode:[eventfd]") return Kind::counter;
  if (file.path == "anon_inode:[eventpoll]") return Kind::poller;
  if (S_ISSOCK(status.st_mode)) return Kind::socket;
  if (!file.path.starts_with('/') || file.path.starts_with("/proc/"))
    refuse_open("a special file", file.name);
  if (S_ISREG(status.st_mode) && status.st_nlink == 0 && status.st_size <= largest_deleted_file)
    return Kind::deleted_file;
  const bool at_start = proc_field(file.details, "pos") == "0";
  if (status.st_nlink > 0 && (S_ISREG(status.st_mode) || (S_ISDIR(status.st_mode) && at_start)))
    return Kind::file;
  if (S_ISREG(status.st_mode)) refuse_open("a large deleted file", file.name);
  if (S_ISDIR(status.st_mode)) refuse_open("a folder that is deleted or partly listed", file.name);
  refuse_open(S_ISFIFO(status.st_mode) ? "a named pipe" : "a special file", file.name);
}

std::vector<OpenFile> list_descriptors(const Tracee& process, const RunContext& context,
                                       const Timers& timers) {
  std::vector<OpenFile> files;
  for (const auto& link : std::filesystem::directory_iterator(process.proc("fd"))) {
    const std::string number = link.path().filename();
    struct stat status {};
    if (stat(link.path().c_str(), &status) != 0) throw BadAddress{};
    OpenFile file{.inode = status.st_ino,
                  .path = std::filesystem::read_symlink(link),
                  .details = '\n' + read_proc(process.proc("fdinfo/" + number))};
    const int flags = std::stoi(std::string(proc_field(file.details, "flags")), nullptr, 8);
    file.numbers.push_back({std::stoi(number), (flags & O_CLOEXEC) != 0});
    file.flags = flags & ~O_CLOEXEC;
    file.name = name_of_descriptor(file, link.path(), context.view);
    file.kind = timers.is_timerfd(status) ? Kind::timer : kind_of_file(file, status, context);
    files.push_back(std::move(file));
  }
  return files;
}

// kcmp would tell, but container runtimes forbid it. So a flag is changed through one descriptor,
// and looked for through the other.
bool share_a_file(const OpenFile& one, const OpenFile& other, const Tracee& process,
                  StopQueue& stops) {
  if (one.inode != other.inode || one.path != other.path || one.flags != other.flags) return false;
  Batch batch;
  batch.may(SYS_fcntl, one.number(), F_SETFL, one.flags ^ O_NONBLOCK);
  const auto seen = batch.must(SYS_fcntl, other.number(), F_GETFL);
  batch.may(SYS_fcntl, one.number(), F_SETFL, one.flags);
  batch.run(process, stops);
  return ((batch.result(seen) ^ one.flags) & O_NONBLOCK) != 0;
}

std::vector<OpenFile> without_duplicates(std::vector<OpenFile> all, const Tracee& process,
                                         StopQueue& stops) {
  std::vector<OpenFile> files;
  for (auto& file : all) {
    const auto same = std::ranges::find_if(
        files, [&](const OpenFile& known) { return share_a_file(known, file, process, stops); });
    if (same == files.end()) {
      files.push_back(std::move(file));
    } else {
      same->numbers.push_back(file.numbers.front());
    }
  }
  return files;
}

// An epoll set watches an open file, and its number may have been closed or reused since.
const OpenFile* watched_file(int number, Word inode, const std::vector<OpenFile>& files) {
  std::vector<const OpenFile*> alike;
  for (const auto& file : files) {
    const auto shown = parse_integer(proc_field(file.details, "ino"));  // Since Linux 5.14.
    if (shown && static_cast<Word>(*shown) != inode) continue;
    if (file.find(number) != nullptr) return &file;
    if (shown) alike.push_back(&file);
  }
  return alike.size() == 1 ? alike.front() : nullptr;
}

// The data of the events that wait in an epoll set, in their order. /proc does not show them.
std::vector<Word> take_events(const OpenFile& poller, std::size_t most, const Tracee& process,
                              StopQueue& stops) {
  Batch batch;
  const auto events = batch.place_bytes(std::string(most * sizeof(epoll_event), '\0'));
  const auto count = batch.must(SYS_epoll_wait, poller.number(), events, most, 0);
  batch.run(process, stops);
  std::vector<Word> data(batch.result(count));
  for (std::size_t i = 0; i < data.size(); ++i)
    data[i] = batch.value_at<epoll_event>(events + i * sizeof(epoll_event)).data.u64;
  return data;
}

// A new socket or pipe may have room where the old one had none, and that event must not be lost.
bool is_as_ready_in_a_copy(const OpenFile& file) {
  return file.kind == Kind::timer || file.kind == Kind::counter ||
         (file.kind == Kind::pipe && (file.flags & O_ACCMODE) == O_RDONLY);
}

// From lines such as "tfd: 5 events: 80000019 data: 5 pos:0 ino:2a1 sdev:f".
void inspect_poller(OpenFile& poller, const std::vector<OpenFile>& files, const Tracee& process,
                    StopQueue& stops) {
  for (const auto line : split(poller.details, '\n')) {
    if (!line.starts_with("tfd:")) continue;
    std::istringstream fields{replace_all(line, ":", " ")};
    std::string unused;
    Word inode = 0;
    auto& watch = poller.watches.emplace_back();
    fields >> unused >> watch.number >> unused >> std::hex >> watch.events >> unused >>
        watch.data >> unused >> unused >> unused >> inode;
    const auto* file = watched_file(watch.number, inode, files);
    if (file == nullptr) refuse_open("an epoll set that watches a closed descriptor", poller.name);
    watch.number_now = file->find(watch.number) != nullptr ? watch.number : file->number();
    watch.is_spent = (watch.events & EPOLLET) != 0 && is_as_ready_in_a_copy(*file);
  }
  if (poller.watches.empty()) return;
  const auto waiting = take_events(poller, poller.watches.size(), process, stops);
  const auto turn_of = [&](const OpenFile::Watch& watch) {
    const auto event = std::ranges::find(waiting, watch.data);
    return event == waiting.end() ? -1 : event - waiting.begin();
  };
  std::ranges::stable_sort(poller.watches, {}, turn_of);
  for (auto& watch : poller.watches) watch.is_spent = watch.is_spent && turn_of(watch) < 0;
}

void read_pipes_and_deleted_files(std::vector<OpenFile>& files, const Tracee& process) {
  std::map<std::string, std::size_t> first_seen;
  for (std::size_t index = 0; index < files.size(); ++index) {
    auto& file = files[index];
    if (file.kind != Kind::pipe && file.kind != Kind::timer && file.kind != Kind::deleted_file)
      continue;
    const auto link = process.proc(fmt::format("fd/{}", file.number()));
    const auto mode = file.flags & O_ACCMODE;
    if (file.kind == Kind::deleted_file) file.bytes = read_proc(link);
    if (file.kind == Kind::timer || (file.kind == Kind::pipe && mode == O_RDONLY))
      file.bytes = read_waiting(file, link);
    const auto [first, is_first] = first_seen.emplace(file.path, index);
    if (is_first) continue;
    auto& other = files[first->second];
    if (file.kind != Kind::pipe || other.other_end || mode == (other.flags & O_ACCMODE))
      refuse_open("a pipe or a deleted file twice", other.name + " and " + file.name);
    file.other_end = first->second;
    other.other_end = index;
  }
}

// Any that is still connected passes for `paired`, until `find_peers` knows better.
void inspect_socket(OpenFile& socket, const Tracee& process, StopQueue& stops) {
  Batch batch;
  const auto query = [&](long call, auto... arguments) {
    const auto value = batch.place(sockaddr_storage{});
    const auto size = batch.place(socklen_t{sizeof(sockaddr_storage)});
    return std::tuple(batch.may(call, socket.number(), arguments..., value, size), value, size);
  };
  const auto type = std::get<1>(query(SYS_getsockopt, SOL_SOCKET, SO_TYPE));
  const auto [named, name, name_size] = query(SYS_getsockname);
  const auto has_peer = std::get<0>(query(SYS_getpeername));
  std::vector<std::tuple<Batch::Call, Word, Word>> options;
  options.reserve(socket_options.size());
  for (const auto& [level, option] : socket_options)
    options.push_back(query(SYS_getsockopt, level, option));
  const auto unread = batch.place_bytes(std::string(most_unread, '\0'));
  const auto read = batch.may(SYS_recvfrom, socket.number(), unread, most_unread, MSG_DONTWAIT);
  const auto end = batch.may(SYS_recvfrom, socket.number(), batch.place(Word{}), 1, MSG_DONTWAIT);
  batch.run(process, stops);

  socket.family = batch.value_at<sa_family_t>(name);
  const bool local = socket.family == AF_UNIX;
  if (batch.value_at<int>(type) != SOCK_STREAM ||
      (!local && socket.family != AF_INET && socket.family != AF_INET6))
    refuse_open("a socket that is neither TCP nor a Unix stream", socket.name);
  for (std::size_t i = 0; i < options.size(); ++i) {
    const auto& [call, value, size] = options[i];
    if (batch.result(call) != 0) continue;
    socket.options.push_back({socket_options.at(i).first, socket_options.at(i).second,
                              std::string(batch.bytes_at(value, batch.value_at<socklen_t>(size)))});
  }
  socket.bytes = batch.bytes_at(unread, std::max(0L, batch.result(read)));
  if (batch.result(end) > 0) refuse_open("a socket with much unread data", socket.name);
  if (batch.result(read) == -ECONNRESET || batch.result(end) == -ECONNRESET) {
    socket.state = State::reset;
  } else if (batch.result(end) == 0) {
    socket.state = State::closed;
  } else if (batch.result(has_peer) == 0) {
    socket.state = State::paired;
  } else if (!socket.bound_to.host.empty()) {
    socket.state = State::listening;
  } else if (local ? batch.value_at<socklen_t>(name_size) > sizeof(sa_family_t)
                   : batch.value_at<sockaddr_in>(name).sin_port != 0) {
    refuse_open("a port or a socket of its own", socket.name);
  }
}

// Sends a label through each connection, and sees where it comes out.
void find_peers(OpenFiles& saved, const Tracee& process, Bridge& bridge, StopQueue& stops) {
  auto connections = bridge.label_connections();
  auto& files = saved.files;
  if (!connections) {
    refuse_open("a connection with a long unread reply", names_of(files, [](const OpenFile& file) {
                  return file.kind == Kind::socket && !file.bytes.empty();
                }));
  }
  saved.connections = std::move(*connections);
  Batch batch;
  std::map<std::size_t, std::pair<Batch::Call, Word>> labels;
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (files[i].state != State::paired) continue;
    labels[i].second = batch.place(from_own_socket | i);
    batch.may(SYS_sendto, files[i].number(), labels[i].second, sizeof(Word),
              MSG_DONTWAIT | MSG_NOSIGNAL);
  }
  for (auto& [i, label] : labels)
    label.first =
        batch.may(SYS_recvfrom, files[i].number(), label.second, sizeof(Word), MSG_DONTWAIT);
  batch.run(process, stops);
  std::set<std::size_t> held;
  for (const auto& [i, label] : labels) {
    if (batch.result(label.first) != sizeof(Word))
      refuse_open("a connection to something unknown", files[i].name);
    const auto sender = batch.value_at<Word>(label.second);
    if ((sender & from_own_socket) != 0) {
      files[i].other_end = sender & ~from_own_socket;
    } else {
      files[i].state = State::to_a_fake;
      held.insert(files[i].connection = sender);
    }
  }
  const auto is_half_shut = [&](const OpenFile& file) {
    return file.other_end && !files.at(*file.other_end).other_end;
  };
  const auto is_lost = [&](const Bridge::Saved& one) {
    return !one.input_ended && !held.contains(one.id);
  };
  if (std::ranges::any_of(files, is_half_shut) || std::ranges::any_of(saved.connections, is_lost)) {
    refuse_open("a socket that is half shut", names_of(files, [&](const OpenFile& file) {
                  return is_half_shut(file) || file.state == State::closed;
                }));
  }
}

std::array<int, 2> lowest_free_among(const std::vector<OpenFile>& descriptors) {
  std::array<int, 2> free{};
  int number = 0;
  for (auto& slot : free) {
    while (std::ranges::count(descriptors, number, &OpenFile::number) > 0) ++number;
    slot = number++;
  }
  return free;
}

}  // namespace

std::string steady_name(std::string_view name, const files::View& view) {
  const std::string_view deleted = name.ends_with(" (deleted)") ? " (deleted)" : "";
  name.remove_suffix(deleted.size());
  // As in "socket:[4711]", but not "anon_inode:[signalfd]".
  if (!name.starts_with('/') && !name.starts_with("anon_inode:"))
    return printable(name.substr(0, name.find(":[")));
  const auto path =
      replace_all(view.path_of(std::string(name)), view.setup().folder, "$MISFIRE_FOLDER");
  std::vector<std::string_view> parts;
  for (const auto part : split(path, '/')) {
    // A file that never had a name is shown as "#" and its inode.
    const bool is_inode =
        !deleted.empty() && part.starts_with('#') && parse_integer(part.substr(1));
    const bool is_id = path.starts_with("/proc/") && parse_integer(part);
    parts.push_back(is_inode ? "#" : is_id ? "PID" : part);
  }
  return printable(fmt::format("{}{}", fmt::join(parts, "/"), deleted));
}

OpenFiles inspect_open_files(const Tracee& process, const RunContext& context, const Timers& timers,
                             const ServicePort::Listeners& listeners, StopQueue& stops) {
  auto descriptors = list_descriptors(process, context, timers);
  OpenFiles saved{{}, {}, lowest_free_among(descriptors)};
  saved.files = without_duplicates(std::move(descriptors), process, stops);
  // First, because reading a descriptor takes its event away.
  for (auto& file : saved.files) {
    if (file.kind == Kind::poller) inspect_poller(file, saved.files, process, stops);
  }
  read_pipes_and_deleted_files(saved.files, process);
  for (auto& file : saved.files) {
    if (file.kind != Kind::socket) continue;
    if (listeners.contains(file.inode)) file.bound_to = listeners.at(file.inode);
    inspect_socket(file, process, stops);
  }
  find_peers(saved, process, context.bridge, stops);
  return saved;
}

}  // namespace misfire::tracer
