// System calls that a stopped thread is made to run, many for one stop.
#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "harness/clients/tracer/thread/tracee.hpp"

namespace misfire::tracer {

// Waits for one traced thread at a time, and keeps the others' stops until they are asked for.
class StopQueue {
 public:
  // As `waitpid` gives it. Throws SnapshotError if any thread dies, and leaves that one to be
  // reaped.
  int next(const Tracee& tracee);

 private:
  std::map<pid_t, int> seen_;
};

class Batch {
 public:
  enum class Call : std::size_t {};
  using Arguments = std::array<Word, 6>;

  // If this one fails, `run` throws SnapshotError.
  template <class... Words>
  Call must(long number, Words... arguments) {
    return add(number, {static_cast<Word>(arguments)...}, true);
  }
  template <class... Words>
  Call may(long number, Words... arguments) {
    return add(number, {static_cast<Word>(arguments)...}, false);
  }

  // What the calls from here on are for, to be named if one fails.
  void now_for(std::string subject) { subjects_[rows_.size()] = std::move(subject); }

  // These return an address in the client, which is good until its next batch.
  Word place_bytes(std::string_view bytes);
  Word place_text(const std::string& text) { return place_bytes({text.c_str(), text.size() + 1}); }
  template <class T>
  Word place(const T& value) {
    return place_bytes({reinterpret_cast<const char*>(&value), sizeof value});
  }

  // The thread must have its signals blocked. It is left stopped, with its registers changed.
  void run(const Tracee& tracee, StopQueue& stops);

  long result(Call call) const { return rows_.at(static_cast<std::size_t>(call)).result; }
  // What the calls left at an address from `place`.
  std::string_view bytes_at(Word address, std::size_t size) const;
  template <class T>
  T value_at(Word address) const {
    T value{};
    bytes_at(address, sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }

 private:
  struct Row {
    long number = 0;
    Arguments arguments{};
    long result = 0;
  };

  Call add(long number, const Arguments& arguments, bool required);

  std::vector<Row> rows_;
  std::vector<std::size_t> required_;
  std::map<std::size_t, std::string> subjects_{{0, "the client"}};  // By their first rows.
  std::string data_;
};

// Lets go of a thread that has run a batch. It sleeps until it is traced again, or killed.
void park(const Tracee& tracee);

}  // namespace misfire::tracer
