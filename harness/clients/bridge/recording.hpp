// All that passed between a client and its world in one run. A client can tell two worlds apart
// only by that, so for as long as another world agrees with the recording, the client would do the
// same in it.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "harness/sim/link.hpp"

namespace misfire {

enum class Admission { admitted, refused, no_socket_file };

// Names a pause of the client's. A runtime's own wake-ups vary from run to run, so they do not
// count.
struct PausePoint {
  std::size_t requests = 0;
  std::size_t connects_or_forks =
      0;  // Connections and processes that it has begun since the last request.

  auto operator<=>(const PausePoint&) const = default;
};

class Recording {
 public:
  struct Event {
    enum Kind {
      // What the client did.
      accepted,  // `text` is the provider, and `value` the port if a service opened it.
      sent,      // `value` is its turn among what was sent at the same time.
      left,      // `value` is a `Close`.
      woke,      // By its own timer.
      // What it heard.
      attempted,  // `text` is the provider, and `value` an `Admission`.
      secured,    // It began TLS or SSH, and `value` says whether that was answered.
      received,   // `value` is a hash of the bytes.
      closed,     // `value` is a `Close`, as far as the client could tell.
      signalled,  // `text` is empty if there was no process to signal.
      port_opened,
      port_closed,
      // While the client was busy, a fake took one step that the client could not see.
      stepped,
      // Only in a child's recording.
      printed,  // `connection` is the descriptor.
      exited,
    };
    Kind kind = woke;
    Duration at{};
    std::size_t connection = 0;  // Index into `Ledger::connects`.
    std::uint64_t value = 0;
    std::string text{};

    bool is_on_a_connection() const {
      return kind == accepted || kind == sent || kind == left || kind == secured ||
             kind == received || kind == closed || kind == signalled;
    }
    bool operator==(const Event&) const = default;
  };

  struct Pause {
    PausePoint point;
    std::size_t position = 0;  // How many events came before it.
    bool has_connected = false;
    std::string why_not_copied;  // Why the client cannot be copied there, if that is known already.
  };

  const std::vector<Event>& events() const { return events_; }
  const std::vector<Pause>& pauses() const { return pauses_; }
  std::size_t bytes() const { return bytes_; }
  // Of a pause that comes now.
  PausePoint point_at(std::size_t requests, bool connects_or_forks) const {
    return {requests, (requests == last_.requests ? last_.connects_or_forks : 0) +
                          (connects_or_forks ? 1 : 0)};
  }
  // Why it does not hold the whole run. Empty if it does.
  const std::string& gap() const { return gap_; }

  void add(Event event) {
    constexpr std::size_t most_bytes = std::size_t{16} << 20;
    if (!gap_.empty()) return;
    has_connected_ = has_connected_ || event.kind == Event::attempted;
    bytes_ += sizeof event + event.text.size();
    events_.push_back(std::move(event));
    if (bytes_ > most_bytes) stop("the client sends more than can be replayed");
  }

  // Only the first pause of each moment is kept.
  void add_pause(PausePoint point, std::string why_not_copied) {
    if (std::exchange(last_, point) != point && gap_.empty())
      pauses_.push_back({point, events_.size(), has_connected_, std::move(why_not_copied)});
  }

  // A recording does not hold the client's files, so a world that mounts any cannot follow such a
  // one.
  void note_changed_files() { has_changed_files_ = true; }
  bool has_changed_files() const { return has_changed_files_; }

  // Returns how many programs with that key were started before.
  std::size_t count_start_of(std::uint64_t key) { return starts_[key]++; }

  void forget_pauses() { pauses_ = {}; }

  // From here on, the client depends on more than a recording can hold.
  void stop(std::string_view why) {
    if (gap_.empty()) gap_ = why;
  }

 private:
  std::vector<Event> events_;
  std::vector<Pause> pauses_;
  std::map<std::uint64_t, std::size_t> starts_;
  std::size_t bytes_ = 0;
  PausePoint last_;
  bool has_connected_ = false;
  bool has_changed_files_ = false;
  std::string gap_;
};

}  // namespace misfire
