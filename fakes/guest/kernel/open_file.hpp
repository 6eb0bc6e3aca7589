// What a descriptor refers to. Nothing here waits: a call that would gives EAGAIN.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "fakes/guest/kernel/process.hpp"

namespace misfire::guest {

// Processes that want to look again when something happens.
class WaitList {
 public:
  void add(ProcessState& process);
  void wake_all();

 private:
  std::vector<std::weak_ptr<ProcessState>> waiting_;
};

class OpenFile {
 public:
  OpenFile() = default;
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;
  virtual ~OpenFile() = default;

  // Empty at the end. It stops after a `delimiter`.
  virtual Result<std::string> read(std::size_t /*most*/, std::optional<char> /*delimiter*/) {
    return Failure{EBADF};
  }
  // Takes back the start of a line whose end did not come in time.
  virtual void put_back(const std::string& /*bytes*/) {}
  // How much it took.
  virtual Result<std::size_t> write(std::string_view /*bytes*/, const Caller& /*caller*/) {
    return Failure{EBADF};
  }
  virtual Errno seek(std::size_t /*position*/) { return ESPIPE; }
  virtual Errno lock(Lock /*kind*/) { return 0; }
  virtual FileStatus status() { return {.type = FileType::pipe, .mode = 0600}; }

  virtual bool has_lost_reader() { return false; }
  virtual bool leaves_the_guest() const { return false; }
  virtual bool is_terminal() const { return false; }
  // Who is told when a call that gave EAGAIN is worth making again.
  virtual WaitList& wait_list() { return wait_list_; }

  // For a program that is not modelled, and so may or may not read. Returns whether a writer in
  // the guest may now have more to give.
  virtual bool make_room() { return false; }
  // All that is still to be read, if that is known and comes from within the guest.
  virtual std::optional<std::string_view> rest() { return std::nullopt; }

 private:
  WaitList wait_list_;
};

// The start of `bytes` that one read gives.
std::string_view first_part(std::string_view bytes, std::size_t most,
                            std::optional<char> delimiter);

Pipe make_pipe(MemoryAccount& memory);
// For a client's input. Its writer never has to wait.
Pipe make_input_pipe(MemoryAccount& memory);
// Each write goes to `sink` at once.
File make_sink(std::function<void(std::string_view)> sink);
// As /dev/null.
File make_empty_device();

}  // namespace misfire::guest
