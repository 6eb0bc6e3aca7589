#include <arpa/inet.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <netinet/in.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include <algorithm>
#include <sstream>

#include "harness/base/strings.hpp"
#include "harness/clients/tracer/snapshot/open_files.hpp"

namespace misfire::tracer {
namespace {

// The old descriptors stay open until new ones are put in their place. So the number that each call
// returns is known beforehand, and one batch can do it all.
class Reopening {
 public:
  Reopening(const OpenFiles& saved, const RunContext& context, const std::string& folder)
      : saved_(saved), bridge_(context.bridge), view_(context.view), folder_(folder) {}

  void run(const Tracee& copy, StopQueue& stops) {
    for (const auto& file : saved_.files) {
      // A pair is made when its second end comes up.
      if (!file.other_end || &saved_.files[*file.other_end] < &file) reopen(file);
    }
    for (const auto& mapped : saved_.mapped) map_again(mapped);
    for (const auto& connection : saved_.connections) reconnect(connection);
    for (const auto& file : saved_.files) {
      now_for(file);
      if (file.kind == OpenFile::Kind::poller) fill_poller(file);
    }
    // Last, because closing any descriptor of a file drops the process's locks on it.
    for (const auto& file : saved_.files) {
      now_for(file);
      if (file.kind == OpenFile::Kind::file) lock_again(file);
    }
    batch_.run(copy, stops);
    for (const auto& connection : saved_.connections) {
      const auto* socket = holder_of(connection);
      send_unread(bridge_.reconnect(connection), socket == nullptr ? "" : socket->bytes);
    }
    for (const auto* socket : dead_) hang_up_on(*socket);
  }

 private:
  int first() const { return saved_.lowest_free[0]; }
  int second() const { return saved_.lowest_free[1]; }

  void now_for(const OpenFile& file) { batch_.now_for("the client's " + file.name); }

  void reopen(const OpenFile& file) {
    now_for(file);
    switch (file.kind) {
      case OpenFile::Kind::shared:
        batch_.may(SYS_fcntl, file.number(), F_SETFL, file.flags);
        return;
      case OpenFile::Kind::pipe:
        batch_.must(SYS_pipe2, batch_.place(Word{}), O_NONBLOCK);
        return install_pair(file, (file.flags & O_ACCMODE) == O_RDONLY);
      case OpenFile::Kind::socket:
        return reopen_socket(file);
      case OpenFile::Kind::file:
        open_named(file);
        break;
      case OpenFile::Kind::deleted_file:
        reopen_deleted(file);
        break;
      case OpenFile::Kind::counter:
        reopen_counter(file);
        break;
      case OpenFile::Kind::timer:
        batch_.must(SYS_open, batch_.place_text(file.path), O_RDWR);
        write(first(), file.bytes);
        break;
      case OpenFile::Kind::poller:
        batch_.must(SYS_epoll_create1, 0);
    }
    install(file, first());
  }

  void install(const OpenFile& file, int made) {
    batch_.may(SYS_fcntl, made, F_SETFL, file.flags);
    for (const auto& [level, name, value] : file.options)
      batch_.must(SYS_setsockopt, made, level, name, batch_.place_bytes(value), value.size());
    for (const auto& [number, closes_on_exec] : file.numbers)
      batch_.must(SYS_dup3, made, number, closes_on_exec ? O_CLOEXEC : 0);
    batch_.must(SYS_close, made);
  }

  void install_pair(const OpenFile& file, bool is_first) {
    const int own = is_first ? first() : second();
    const int other = is_first ? second() : first();
    write(other, file.bytes);
    if (file.other_end) {
      write(own, saved_.files[*file.other_end].bytes);
      install(saved_.files[*file.other_end], other);
    } else {
      batch_.must(SYS_close, other);
    }
    install(file, own);
  }

  void write(int number, std::string_view bytes) {
    if (!bytes.empty()) batch_.must(SYS_write, number, batch_.place_bytes(bytes), bytes.size());
  }

  void open_at_position(const OpenFile& file, Word path) {
    batch_.must(SYS_open, path, file.flags & ~O_TMPFILE);
    const auto position = parse_integer(proc_field(file.details, "pos")).value_or(0);
    if (position != 0) batch_.must(SYS_lseek, first(), position, SEEK_SET);
  }

  // The client may have taken away the permission by which it opened a private file.
  void open_named(const OpenFile& file) {
    const auto real = view_.reopen(file.path, file.flags);
    const auto path = batch_.place_text(real);
    struct stat status {};
    const bool is_locked_out = view_.store().holds(real) && stat(real.c_str(), &status) == 0 &&
                               (status.st_mode & 0600) != 0600;
    if (is_locked_out) batch_.must(SYS_chmod, path, 0600);
    open_at_position(file, path);
    if (is_locked_out) batch_.must(SYS_chmod, path, status.st_mode & ALLPERMS);
  }

  void map_again(const MappedFile& mapped) {
    batch_.now_for("the client's mapping of " + steady_name(mapped.path, view_));
    open_named({.flags = O_RDWR, .path = mapped.path});
    batch_.must(SYS_mmap, mapped.start, mapped.size, mapped.protection, MAP_SHARED | MAP_FIXED,
                first(), mapped.offset);
    batch_.must(SYS_close, first());
  }

  // From lines such as "lock: 1: POSIX ADVISORY READ 4711 08:01:1234 128 EOF".
  void lock_again(const OpenFile& file) {
    for (const auto line : split(file.details, '\n')) {
      if (!line.starts_with("lock:")) continue;
      std::istringstream fields{std::string(line)};
      std::string unused;
      std::string kind;
      std::string access;
      off_t start = 0;
      std::string last;
      fields >> unused >> unused >> kind >> unused >> access >> unused >> unused >> start >> last;
      if (kind == "FLOCK") {
        batch_.must(SYS_flock, file.number(), LOCK_NB | (access == "READ" ? LOCK_SH : LOCK_EX));
        continue;
      }
      const struct flock range {
        static_cast<short>(access == "READ" ? F_RDLCK : F_WRLCK), SEEK_SET, start,
            last == "EOF" ? 0 : std::stoll(last) - start + 1, 0
      };
      batch_.must(SYS_fcntl, file.number(), kind == "POSIX" ? F_SETLK : F_OFD_SETLK,
                  batch_.place(range));
    }
  }

  void reopen_deleted(const OpenFile& file) {
    const auto path = batch_.place_text(folder_ + "/deleted");
    batch_.must(SYS_open, path, O_WRONLY | O_CREAT | O_EXCL, 0600);
    write(first(), file.bytes);
    batch_.must(SYS_close, first());
    open_at_position(file, path);
    batch_.must(SYS_unlink, path);
  }

  void reopen_counter(const OpenFile& file) {
    const bool semaphore = proc_field(file.details, "eventfd-semaphore") == "1";
    batch_.must(SYS_eventfd2, 0, semaphore ? EFD_SEMAPHORE : 0);
    const Word count =
        std::stoull(std::string(proc_field(file.details, "eventfd-count")), nullptr, 16);
    batch_.must(SYS_write, first(), batch_.place(count), sizeof count);
  }

  // Adding a descriptor that is ready makes an event. Those that the client has had are taken away.
  void fill_poller(const OpenFile& poller) {
    std::size_t spent = 0;
    for (const auto& watch : poller.watches) {
      if (!watch.is_spent) continue;
      add_to(poller, watch);
      ++spent;
    }
    if (spent > 0) {
      const auto events = batch_.place_bytes(std::string(spent * sizeof(epoll_event), '\0'));
      batch_.must(SYS_epoll_wait, poller.number(), events, spent, 0);
    }
    for (const auto& watch : poller.watches) {
      if (!watch.is_spent) add_to(poller, watch);
    }
  }

  // A file whose number has been closed is lent that number again, so that the set is as it was.
  void add_to(const OpenFile& poller, const OpenFile::Watch& watch) {
    const auto add = [&](int set) {
      batch_.must(SYS_epoll_ctl, set, EPOLL_CTL_ADD, watch.number,
                  batch_.place(epoll_event{watch.events, {.u64 = watch.data}}));
    };
    if (watch.number == watch.number_now) return add(poller.number());
    const OpenFile::Number* user = nullptr;
    for (const auto& file : saved_.files) {
      if (user == nullptr) user = file.find(watch.number);
    }
    if (user != nullptr) batch_.must(SYS_dup3, watch.number, first(), 0);
    batch_.must(SYS_dup3, watch.number_now, watch.number, 0);
    add(poller.number() == watch.number ? first() : poller.number());
    if (user != nullptr)
      batch_.must(SYS_dup3, first(), watch.number, user->closes_on_exec ? O_CLOEXEC : 0);
    batch_.must(SYS_close, user != nullptr ? first() : watch.number);
  }

  void reopen_socket(const OpenFile& socket) {
    if (socket.state == OpenFile::State::to_a_fake) return;
    const bool unconnected = socket.state == OpenFile::State::unconnected;
    if (socket.family == AF_UNIX && !unconnected) {
      batch_.must(SYS_socketpair, AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, batch_.place(Word{}));
      // Closing a Unix socket with unread data resets its peer.
      if (socket.state == OpenFile::State::reset) write(first(), "x");
      return install_pair(socket, true);
    }
    batch_.must(SYS_socket, socket.family, SOCK_STREAM, 0);
    if (socket.state == OpenFile::State::listening) {
      const auto address = socket_address(socket.family, socket.bound_to);
      batch_.must(SYS_bind, first(), batch_.place_bytes(address), address.size());
      batch_.must(SYS_listen, first(), SOMAXCONN);
    } else if (!unconnected) {
      if (!dead_end_) dead_end_ = Listener::on_loopback();
      connect_to(*dead_end_, socket.family);
      dead_.push_back(&socket);
    }
    install(socket, first());
  }

  const OpenFile* holder_of(const Bridge::Saved& connection) const {
    const auto found = std::ranges::find_if(saved_.files, [&](const OpenFile& file) {
      return file.state == OpenFile::State::to_a_fake && file.connection == connection.id;
    });
    return found == saved_.files.end() ? nullptr : &*found;
  }

  // One that the client has closed is made too, since the fake has yet to notice.
  void reconnect(const Bridge::Saved& connection) {
    const auto& listener = bridge_.listener_for(connection);
    const auto* socket = holder_of(connection);
    socket == nullptr ? batch_.now_for("a connection of the client") : now_for(*socket);
    const int usual = listener.path().empty() ? AF_INET : AF_UNIX;
    const int family = socket == nullptr ? usual : socket->family;
    batch_.must(SYS_socket, family, SOCK_STREAM, 0);
    connect_to(listener, family);
    if (connection.input_ended) batch_.must(SYS_shutdown, first(), SHUT_WR);
    install(socket == nullptr ? OpenFile{} : *socket, first());
  }

  void connect_to(const Listener& listener, int family) {
    if (family != AF_UNIX) {
      const auto address = socket_address(family, {"127.0.0.1", listener.port()});
      batch_.must(SYS_connect, first(), batch_.place_bytes(address), address.size());
      return;
    }
    sockaddr_un address{AF_UNIX, {}};
    listener.path().copy(address.sun_path, sizeof address.sun_path - 1);
    batch_.must(SYS_connect, first(), batch_.place(address), sizeof address);
  }

  static void send_unread(int socket, std::string_view bytes) {
    if (socket < 0 || (!bytes.empty() &&
                       send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL) != std::ssize(bytes)))
      throw SnapshotError("a copy of the client could not be connected");
  }

  void hang_up_on(const OpenFile& socket) {
    const auto peer = dead_end_->accept_expected();
    send_unread(peer.get(), socket.bytes);
    hang_up(peer, socket.state == OpenFile::State::reset);
  }

  const OpenFiles& saved_;
  Bridge& bridge_;
  files::View& view_;
  const std::string& folder_;
  Batch batch_;
  std::optional<Listener> dead_end_;  // For TCP sockets whose peer is gone.
  std::vector<const OpenFile*> dead_;
};

}  // namespace

void reopen_files(const OpenFiles& saved, const Tracee& copy, const RunContext& context,
                  const std::string& folder, StopQueue& stops) {
  Reopening(saved, context, folder).run(copy, stops);
}

}  // namespace misfire::tracer
