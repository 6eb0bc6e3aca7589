#include "fakes/modal/command.hpp"

#include <fmt/format.h>

#include <utility>

#include "fakes/modal/grpc.hpp"

namespace misfire::vm::modal {

using EventKind = CommandEvent::Kind;

Command::Command(ProcessPtr process, Wiring wiring, Exchange* start, bool loses_all_output)
    : process_(std::move(process)), wiring_(wiring) {
  CommandSink sink = [this](const CommandEvent& event) { take(event); };
  if (start != nullptr)
    sink = start->filter({.can_be_lost = true, .loses_all_output = loses_all_output}, sink);
  process_->watch(
      {[sink](Channel channel, std::string_view bytes) {
         sink({EventKind::output, bytes, channel});
       },
       [this, sink] { sink({.kind = EventKind::exit, .exit_code = process_->exit_code()}); },
       [this, sink] {
         sink({EventKind::started, process_->upcoming_output()});
       }});
}

void Command::take(CommandEvent event) {
  if (event.kind == EventKind::started || exit_code_) return;
  if (event.kind == EventKind::output) {
    const auto channel = event.channel == Channel::out ? wiring_.out : wiring_.err;
    if (!channel || event.bytes->empty()) return;
    event.channel = *channel;
    output_.push_back({*channel, std::string(*event.bytes)});
  } else {
    lost_ = event.kind == EventKind::lost;
    exit_code_ = lost_ ? -1 : event.exit_code;
    event = {.kind = EventKind::exit, .exit_code = *exit_code_};
  }
  for (const auto& [exchange, sink] : exit_code_ ? std::exchange(listeners_, {}) : listeners_) {
    if (exchange->connected()) sink(event);
  }
}

std::string Command::text(Channel channel) const {
  std::string all;
  for (const auto& piece : output_) {
    if (piece.channel == channel) all += piece.bytes;
  }
  return all;
}

void Command::listen(const ExchangePtr& exchange, CommandSink sink) {
  if (exit_code_) return sink({.kind = EventKind::exit, .exit_code = *exit_code_});
  std::erase_if(listeners_, [](const auto& listener) { return !listener.first->connected(); });
  listeners_.emplace_back(exchange, std::move(sink));
}

void Command::follow(const ExchangePtr& exchange, Channel channel, std::uint64_t offset,
                     CommandSink sink) {
  auto from_offset = [channel, offset, sink = std::move(sink)](CommandEvent event) mutable {
    if (event.kind != EventKind::output) return sink(event);
    if (event.channel != channel) return;
    const auto skipped = std::min<std::uint64_t>(offset, event.bytes->size());
    offset -= skipped;
    event.bytes->remove_prefix(skipped);
    if (!event.bytes->empty()) sink(event);
  };
  for (const auto& piece : output_) from_offset({EventKind::output, piece.bytes, piece.channel});
  // Listeners are copied, and the offset must not be.
  listen(exchange, [shared = std::make_shared<CommandSink>(std::move(from_offset))](
                       const CommandEvent& event) { (*shared)(event); });
}

void Command::await_exit(const ExchangePtr& exchange, const std::function<void()>& action) {
  listen(exchange, [action](const CommandEvent& event) {
    if (event.kind == EventKind::exit) action();
  });
}

void Command::write_input(Exchange& exchange, std::uint64_t offset, std::string_view bytes,
                          bool ends) {
  if (offset > input_size_) {
    throw grpc::Error(grpc::Code::failed_precondition,
                      fmt::format("offset {} is past the {} bytes written", offset, input_size_));
  }
  bytes.remove_prefix(std::min<std::uint64_t>(bytes.size(), input_size_ - offset));
  if (!bytes.empty()) {
    if (input_closed_) throw grpc::Error(grpc::Code::failed_precondition, "stdin is closed");
    // Only the start of the input survives a short write, however many requests carry the rest.
    const auto admitted = exchange.admit_input(bytes.size());
    const auto let_in = bytes.substr(0, input_lost_ ? 0 : admitted);
    input_lost_ = let_in.size() < bytes.size();
    exchange.world().record().took_input(
        {Input::Kind::standard_input, process_->command(), std::string(let_in), input_size_ > 0});
    input_size_ += bytes.size();
    process_->write_stdin(let_in);
  }
  if (ends && !std::exchange(input_closed_, true)) process_->close_stdin();
}

}  // namespace misfire::vm::modal
