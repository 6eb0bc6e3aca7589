#include "fakes/guest/kernel/open_file.hpp"

#include <algorithm>

#include "fakes/guest/kernel/kernel.hpp"

namespace misfire::guest {
namespace {

constexpr std::size_t pipe_capacity = 65536;
constexpr std::size_t atomic_write_size = 4096;
constexpr std::size_t unread_input_capacity = std::size_t{16} << 20;

struct PipeBuffer {
  std::string_view unread() const { return std::string_view(bytes).substr(position); }

  std::size_t capacity = pipe_capacity;
  bool from_client = false;
  std::string bytes{};
  std::size_t position = 0;
  bool has_reader = true;
  bool has_writer = true;
  WaitList waiting{};
  Holding held{};
};

class PipeEnd : public OpenFile {
 public:
  PipeEnd(std::shared_ptr<PipeBuffer> buffer, bool PipeBuffer::*is_open)
      : buffer_(std::move(buffer)), is_open_(is_open) {}
  ~PipeEnd() override {
    (*buffer_).*is_open_ = false;
    buffer_->waiting.wake_all();
  }
  WaitList& wait_list() override { return buffer_->waiting; }

 protected:
  PipeBuffer& buffer() { return *buffer_; }

 private:
  std::shared_ptr<PipeBuffer> buffer_;
  bool PipeBuffer::*is_open_;
};

class PipeReader : public PipeEnd {
 public:
  using PipeEnd::PipeEnd;

  Result<std::string> read(std::size_t most, std::optional<char> delimiter) override {
    auto& pipe = buffer();
    if (pipe.unread().empty() && pipe.has_writer) return Failure{EAGAIN};
    std::string part(first_part(pipe.unread(), most, delimiter));
    pipe.position += part.size();
    if (pipe.position > pipe.bytes.size() / 2) pipe.bytes.erase(0, std::exchange(pipe.position, 0));
    pipe.waiting.wake_all();
    return part;
  }

  void put_back(const std::string& bytes) override {
    buffer().bytes.insert(buffer().position, bytes);
  }

  bool make_room() override {
    auto& pipe = buffer();
    if (pipe.from_client || !pipe.has_writer) return false;
    pipe.capacity = unread_input_capacity;
    pipe.waiting.wake_all();
    return true;
  }

  std::optional<std::string_view> rest() override {
    if (buffer().from_client || buffer().has_writer) return std::nullopt;
    return buffer().unread();
  }
};

class PipeWriter : public PipeEnd {
 public:
  using PipeEnd::PipeEnd;

  bool has_lost_reader() override { return !buffer().has_reader; }

  Result<std::size_t> write(std::string_view bytes, const Caller& /*caller*/) override {
    auto& pipe = buffer();
    if (!pipe.has_reader) return Failure{EPIPE};
    const auto room = pipe.capacity - std::min(pipe.capacity, pipe.unread().size());
    if (room < std::min(bytes.size(), atomic_write_size)) return Failure{EAGAIN};
    bytes = bytes.substr(0, room);
    pipe.bytes += bytes;
    pipe.held.set(pipe.bytes.capacity());
    pipe.waiting.wake_all();
    return bytes.size();
  }
};

class SinkFile : public OpenFile {
 public:
  explicit SinkFile(std::function<void(std::string_view)> sink) : sink_(std::move(sink)) {}

  Result<std::size_t> write(std::string_view bytes, const Caller& /*caller*/) override {
    sink_(bytes);
    return bytes.size();
  }

 private:
  std::function<void(std::string_view)> sink_;
};

class EmptyDevice : public OpenFile {
 public:
  Result<std::string> read(std::size_t /*most*/, std::optional<char> /*delimiter*/) override {
    return std::string();
  }
  Result<std::size_t> write(std::string_view bytes, const Caller& /*caller*/) override {
    return bytes.size();
  }
  FileStatus status() override { return {.type = FileType::device, .mode = 0666}; }
};

Pipe ends_of(PipeBuffer settings) {
  const auto buffer = std::make_shared<PipeBuffer>(std::move(settings));
  return {std::make_shared<PipeReader>(buffer, &PipeBuffer::has_reader),
          std::make_shared<PipeWriter>(buffer, &PipeBuffer::has_writer)};
}

}  // namespace

void WaitList::add(ProcessState& process) {
  std::erase_if(waiting_, [&](const auto& entry) {
    return entry.expired() || entry.lock().get() == &process;
  });
  waiting_.push_back(process.weak_from_this());
}

void WaitList::wake_all() {
  for (const auto& entry : std::exchange(waiting_, {})) {
    if (const auto process = entry.lock()) process->kernel.wake(*process);
  }
}

std::string_view first_part(std::string_view bytes, std::size_t most,
                            std::optional<char> delimiter) {
  bytes = bytes.substr(0, most);
  const auto end = delimiter ? bytes.find(*delimiter) : std::string_view::npos;
  return end == std::string_view::npos ? bytes : bytes.substr(0, end + 1);
}

Pipe make_pipe(MemoryAccount& memory) {
  return ends_of({.held = Holding(memory)});
}

Pipe make_input_pipe(MemoryAccount& memory) {
  return ends_of({.capacity = SIZE_MAX, .from_client = true, .held = Holding(memory)});
}

File make_sink(std::function<void(std::string_view)> sink) {
  return std::make_shared<SinkFile>(std::move(sink));
}

File make_empty_device() {
  return std::make_shared<EmptyDevice>();
}

}  // namespace misfire::guest
