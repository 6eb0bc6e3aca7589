#include "fakes/guest/visit.hpp"

#include "fakes/guest/kernel/kernel.hpp"

namespace misfire {
namespace {

// Passes on all the input that is there. False once it has ended.
bool pass_input(guest::Process& process, Process& inner) {
  const auto input = process.descriptor(0);
  while (input) {
    const auto bytes = input->read(guest::file_size_limit, std::nullopt);
    if (bytes.error() == EAGAIN) {
      input->wait_list().add(process.state());
      return true;
    }
    if (bytes->empty()) break;
    process.count_bytes(bytes->size());
    inner.write_stdin(*bytes);
  }
  inner.close_stdin();
  return false;
}

}  // namespace

std::function<void()> waker_of(guest::Process& process) {
  return [weak = process.state().weak_from_this()] {
    if (const auto state = weak.lock()) state->kernel.wake(*state);
  };
}

void mark_as_changing(guest::Process& process) {
  process.state().line->is_final = false;
}

guest::Task<int> attend(guest::Process& process, ProcessPtr inner, bool passes_input) {
  const auto wake = waker_of(process);
  inner->watch({[wake](Channel, std::string_view) { wake(); }, wake});
  for (auto passed = inner->output().size();;) {
    for (; passed < inner->output().size(); ++passed) {
      const auto piece = inner->output()[passed];
      co_await process.write(process.descriptor(static_cast<int>(piece.channel)), piece.bytes);
    }
    if (!inner->running()) co_return inner->exit_code();
    if (const auto signal = process.take_signal()) {
      inner->signal(static_cast<Signal>(*signal), Cause::client);
      continue;
    }
    passes_input = passes_input && pass_input(process, *inner);
    co_await process.state().kernel.pause(process.state());
  }
}

}  // namespace misfire
