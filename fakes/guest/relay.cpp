#include "fakes/guest/relay.hpp"

#include "harness/faults/plan.hpp"
#include "harness/world/world.hpp"

namespace misfire {
namespace {

std::string joined(const std::vector<Output>& output) {
  std::string all;
  for (const auto& piece : output) all += piece.bytes;
  return all;
}

// Of the output that is still to come.
std::size_t bytes_before_tail(const Fault& fault, const Process& process) {
  auto rest = joined(process.script().output);
  rest.erase(0, joined(process.output()).size());
  if (const auto lost = size_setting(fault, "bytes"))
    return rest.size() - std::min(rest.size(), *lost);
  return rest.size() < 2 ? 0 : rest.rfind('\n', rest.size() - 2) + 1;
}

// How much of `offered` gets in, after `taken` bytes that did.
std::size_t input_let_in(Exchange& exchange, std::size_t offered) {
  const auto taken = exchange.call().input_size;
  exchange.call().input_size += offered;
  const auto* fault = exchange.struck_by("short_write");
  if (fault == nullptr) return offered;
  const auto limit = size_setting(*fault, "keep_bytes").value_or(taken == 0 ? offered / 2 : 0);
  if (taken + offered <= limit) return offered;
  exchange.conveyed(*fault);
  return limit - std::min(limit, taken);
}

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
    if (loss_ != nullptr && bytes_left_ == 0) lose();
    tail_loss_ = loss_ == nullptr ? exchange_->struck_by("lose_tail") : nullptr;
    if (tail_loss_ != nullptr) bytes_left_ = bytes_before_tail(*tail_loss_, process);
  }

  void output(Channel channel, std::string_view bytes) {
    if (lost_) return;
    if (tail_loss_ != nullptr && bytes.size() > bytes_left_) exchange_->conveyed(*tail_loss_);
    bytes = bytes.substr(0, bytes_left_);
    bytes_left_ -= bytes.size();
    while (!bytes.empty()) {
      const auto piece = bytes.substr(0, piece_size_);
      relay_.output(channel, piece);
      bytes.remove_prefix(piece.size());
    }
    if (loss_ != nullptr && bytes_left_ == 0) lose();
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
  const Fault* tail_loss_ = nullptr;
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
  return Process::start(exchange->world(), provider, as_struck(*exchange, std::move(script)));
}

Script as_struck(Exchange& exchange, Script script) {
  const auto* fault = exchange.struck_by("overrun");
  if (fault == nullptr || !script.takes) return script;
  exchange.conveyed(*fault, /*spoils=*/false);
  const auto by = setting<Duration>(*fault, "by");
  for (auto& piece : script.output) {
    if (piece.at == *script.takes) piece.at += by;
  }
  *script.takes += by;
  script.ignores_term = script.ignores_term || setting<bool>(*fault, "ignores_term");
  return script;
}

std::string stored_part(Exchange& exchange, std::string content) {
  content.resize(input_let_in(exchange, content.size()));
  return content;
}

std::function<void(std::string_view)> stdin_writer(const ExchangePtr& exchange,
                                                   const ProcessPtr& process) {
  const auto place = "the input of " + process->script().command;
  return [=](std::string_view bytes) {
    if (!process->running() || bytes.empty()) return;
    const auto let_in = bytes.substr(0, input_let_in(*exchange, bytes.size()));
    auto& stored = exchange->world().ledger().writes[place];
    if (exchange->call().input_size == bytes.size()) stored.clear();
    stored += let_in;
    process->write_stdin(let_in);
    if (let_in.size() < bytes.size()) process->close_stdin();
  };
}

std::size_t kept_bytes(const Fault& fault, const Script& script) {
  if (!setting<bool>(fault, "ran")) return 0;
  if (const auto given = size_setting(fault, "keep_bytes")) return *given;
  // Whole lines are the worst case: nothing in them looks wrong.
  const auto all = joined(script.output);
  auto line_end = all.rfind('\n', all.size() / 2);
  if (line_end == std::string::npos) line_end = all.find('\n');
  return line_end != std::string::npos && line_end + 1 < all.size() ? line_end + 1 : all.size() / 2;
}

void observe_output(Exchange& exchange, const Process& process) {
  exchange.observe("output of " + process.script().command, process.text(Channel::out),
                   !process.running() && process.script().settled);
}

}  // namespace misfire
