#include "harness/clients/tracer/jail/jail_streams.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>

#include <climits>
#include <cstdlib>

namespace misfire::tracer {
namespace {

bool is_ready_for(const Descriptor& descriptor, short event) {
  pollfd wanted{descriptor.get(), event, 0};
  return poll(&wanted, 1, 0) > 0;
}

void set_terminal_size(const Descriptor& terminal, std::pair<int, int> rows_and_columns) {
  const winsize size{static_cast<unsigned short>(rows_and_columns.first),
                     static_cast<unsigned short>(rows_and_columns.second), 0, 0};
  ioctl(terminal.get(), TIOCSWINSZ, &size);
}

}  // namespace

std::array<Descriptor, 3> JailStreams::connect(const JailCommand& command) {
  std::array<Descriptor, 3> theirs;
  if (command.on_terminal) {
    constexpr int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
    Descriptor master(checked(open("/dev/pts/ptmx", flags | O_NONBLOCK), "opening a terminal"));
    unlockpt(master.get());
    set_terminal_size(master, command.streams[0]->new_size.value_or(std::pair(24, 80)));
    theirs[0] = Descriptor(checked(ioctl(master.get(), TIOCGPTPEER, flags), "opening a terminal"));
    for (const int number : {1, 2}) theirs.at(number) = Descriptor(dup(theirs[0].get()));
    add(std::move(master), command.streams[0]);
    return theirs;
  }
  for (std::size_t number = 0; number < theirs.size(); ++number) {
    if (!command.streams[number]) {
      theirs[number] = Descriptor(checked(open("/dev/null", O_RDWR | O_CLOEXEC), "/dev/null"));
      continue;
    }
    // With O_DIRECT each write stays a piece of its own, as it would for a reader that kept up.
    std::array<int, 2> ends{};
    checked(pipe2(ends.data(), O_CLOEXEC | (number == 0 ? 0 : O_DIRECT)), "pipe");
    theirs[number] = Descriptor(ends[number == 0 ? 0 : 1]);
    add(Descriptor(ends[number == 0 ? 1 : 0]), command.streams[number]);
  }
  return theirs;
}

void JailStreams::add(Descriptor end, JailStreamPtr stream) {
  ends_.push_back({std::move(end), std::move(stream)});
}

// A borrowed descriptor blocks, so each write is no more than `poll` has promised room for.
bool JailStreams::send(const End& end) {
  auto& bytes = end.stream->to_send;
  std::size_t sent = 0;
  while (sent < bytes.size() && is_ready_for(end.descriptor, POLLOUT)) {
    const auto count = write(end.descriptor.get(), &bytes[sent],
                             std::min<std::size_t>(bytes.size() - sent, PIPE_BUF));
    if (count < 0 && errno == EAGAIN) break;
    // What nobody will read is dropped.
    sent = count < 0 ? bytes.size() : sent + count;
  }
  bytes.erase(0, sent);
  return sent > 0;
}

bool JailStreams::receive(const End& end) {
  // A pipe hands a large write over a page at a time.
  constexpr std::size_t largest_piece = std::size_t{32} << 10;
  auto& stream = *end.stream;
  std::array<char, PIPE_BUF> block;  // NOLINT: filled by the read
  const auto before = received_;
  while (stream.reads && !stream.has_ended && received_ - before < jail_output_limit &&
         is_ready_for(end.descriptor, POLLIN)) {
    const auto count = read(end.descriptor.get(), block.data(), block.size());
    if (count < 0 && errno == EAGAIN) break;
    stream.has_ended = count <= 0;
    if (count <= 0) break;
    auto& pieces = stream.received;
    if (pieces.empty() || pieces.back().size() % PIPE_BUF != 0 ||
        pieces.back().size() >= largest_piece)
      pieces.emplace_back();
    pieces.back().append(block.data(), count);
    received_ += count;
  }
  return received_ > before;
}

bool JailStreams::transfer() {
  bool moved = false;
  ends_.remove_if([&](const End& end) {
    auto& stream = *end.stream;
    if (stream.new_size) {
      set_terminal_size(end.descriptor, *std::exchange(stream.new_size, std::nullopt));
      moved = true;
    }
    moved = send(end) || moved;
    const bool closes = stream.closes && stream.to_send.empty();
    moved = closes || receive(end) || moved;
    return closes;
  });
  return moved;
}

}  // namespace misfire::tracer
