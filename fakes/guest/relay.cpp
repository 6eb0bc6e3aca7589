#include "fakes/guest/relay.hpp"

#include "harness/faults/plan.hpp"

namespace misfire {
namespace {

class Relayer {
 public:
  Relayer(ExchangePtr exchange, Process& process, Relay relay)
      : exchange_(std::move(exchange)), process_(process), relay_(std::move(relay)) {
    if (const auto* rechunk = exchange_->struck_by("rechunk");
        rechunk && relay_.splits_characters) {
      piece_size_ = size_setting(*rechunk, "size").value();
    }
    loss_ = relay_.lost ? exchange_->struck_by("exit_minus_one") : nullptr;
    if (loss_ != nullptr)
      bytes_left_ = relay_.loses_all_output ? 0 : kept_bytes(*loss_, process.script());
    if (bytes_left_ == 0) lose();
  }

  void output(Channel channel, std::string_view bytes) {
    if (lost_) return;
    bytes = bytes.substr(0, bytes_left_);
    bytes_left_ -= bytes.size();
    while (!bytes.empty()) {
      const auto piece = bytes.substr(0, piece_size_);
      relay_.output(channel, piece);
      bytes.remove_prefix(piece.size());
    }
    if (bytes_left_ == 0) lose();
  }

  void exit() {
    if (loss_ != nullptr) return lose();
    observe_output(*exchange_, process_);
    relay_.exit(process_.exit_code());
  }

 private:
  void lose() {
    if (std::exchange(lost_, true)) return;
    exchange_->conveyed(*loss_);
    observe_output(*exchange_, process_);
    relay_.lost();
  }

  ExchangePtr exchange_;
  Process& process_;  // It owns this relayer.
  Relay relay_;
  std::size_t piece_size_ = SIZE_MAX;
  std::size_t bytes_left_ = SIZE_MAX;
  const Fault* loss_ = nullptr;
  bool lost_ = false;
};

}  // namespace

void relay(const ExchangePtr& exchange, const ProcessPtr& process, Relay relay) {
  const auto relayer = std::make_shared<Relayer>(exchange, *process, std::move(relay));
  if (!process->running()) return relayer->exit();
  process->watch(
      {[relayer](Channel channel, std::string_view bytes) { relayer->output(channel, bytes); },
       [relayer] { relayer->exit(); }});
}

ProcessPtr start_for(const ExchangePtr& exchange, std::string_view provider, Script script) {
  const auto* loss = exchange->struck_by("exit_minus_one");
  if (loss != nullptr && !setting<bool>(*loss, "ran")) {
    return Process::start(exchange->world(), {}, {.command = script.command, .killed = true});
  }
  return Process::start(exchange->world(), provider, std::move(script));
}

std::size_t kept_bytes(const Fault& fault, const Script& script) {
  if (!setting<bool>(fault, "ran")) return 0;
  if (const auto given = size_setting(fault, "keep_bytes")) return *given;
  // Whole lines are the worst case: nothing in them looks wrong.
  std::string all;
  for (const auto& piece : script.output) all += piece.bytes;
  auto line_end = all.rfind('\n', all.size() / 2);
  if (line_end == std::string::npos) line_end = all.find('\n');
  return line_end != std::string::npos && line_end + 1 < all.size() ? line_end + 1 : all.size() / 2;
}

void observe_output(Exchange& exchange, const Process& process) {
  exchange.observe("output of " + process.script().command, process.text(Channel::out),
                   !process.running() && process.script().settled);
}

}  // namespace misfire
