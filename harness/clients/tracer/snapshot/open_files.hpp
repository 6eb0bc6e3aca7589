// What a client's descriptors lead to. A fork shares all of that, so each copy opens its own.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "harness/clients/run/run_context.hpp"
#include "harness/clients/tracer/network/service_port.hpp"
#include "harness/clients/tracer/snapshot/batch.hpp"
#include "harness/clients/tracer/time/timers.hpp"

namespace misfire::tracer {

// One open file, with all the descriptors that share it.
struct OpenFile {
  enum class Kind {
    shared,  // misfire's own pipes, and devices with no state.
    file,
    deleted_file,
    pipe,
    counter,  // An eventfd.
    timer,    // The named pipe that stands in for a timerfd.
    poller,   // An epoll set.
    socket,
  };
  // Of a socket. With `closed` and `reset`, that is what its peer has done.
  enum class State { unconnected, to_a_fake, paired, closed, reset, listening };
  struct Number {
    int value = 0;
    bool closes_on_exec = false;
  };
  struct Option {
    int level = 0;
    int name = 0;
    std::string value;
  };

  // One descriptor in an epoll set.
  struct Watch {
    int number = 0;      // As it was added.
    int number_now = 0;  // Another, if that one has been closed and only a duplicate is left.
    std::uint32_t events = 0;
    Word data = 0;
    bool is_spent = false;  // It is edge-triggered, and the client has had its last event.
  };

  Kind kind = Kind::shared;
  std::vector<Number> numbers{};
  int flags = 0;
  ino_t inode = 0;
  std::string path{};
  std::string name{};     // For messages, as in "descriptor 3 (UDP socket)".
  std::string details{};  // Its text in /proc/PID/fdinfo.
  std::string bytes{};    // Those that wait to be read, or a deleted file's content.
  std::optional<std::size_t> other_end{};
  std::vector<Watch> watches{};  // Those with an event waiting come last, in their order.

  int family = 0;
  State state = State::unconnected;
  std::size_t connection = 0;
  std::vector<Option> options{};
  Address bound_to{};

  int number() const { return numbers.front().value; }
  const Number* find(int wanted) const {
    const auto found = std::ranges::find(numbers, wanted, &Number::value);
    return found == numbers.end() ? nullptr : &*found;
  }
};

// Memory that a client shares with one of its private files, as SQLite does in WAL mode.
struct MappedFile {
  std::string path;
  Word start = 0;
  Word size = 0;
  Word offset = 0;
  int protection = 0;
};

struct OpenFiles {
  std::vector<OpenFile> files;
  std::vector<Bridge::Saved> connections;
  std::array<int, 2> lowest_free{};
  std::vector<MappedFile> mapped{};
};

// A name from /proc as the client knows it, without the parts that differ from run to run.
std::string steady_name(std::string_view name, const files::View& view);

// The process must be halted. It is of no use afterwards: its sockets and pipes have been read.
OpenFiles inspect_open_files(const Tracee& process, const RunContext& context, const Timers& timers,
                             const ServicePort::Listeners& listeners, StopQueue& stops);
void reopen_files(const OpenFiles& saved, const Tracee& copy, const RunContext& context,
                  const std::string& folder, StopQueue& stops);

}  // namespace misfire::tracer
