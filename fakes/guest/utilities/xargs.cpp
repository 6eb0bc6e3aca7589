// xargs.
#include <fmt/ranges.h>

#include "fakes/guest/utilities/children.hpp"
#include "fakes/guest/utilities/input.hpp"

namespace misfire::guest::utilities {
namespace {

constexpr std::size_t longest_command_line = std::size_t{128} << 10;

class Xargs {
 public:
  explicit Xargs(Call& call)
      : call_(call),
        most_items_(count("n", 0)),
        most_lines_(count("L", 0)),
        most_running_(count("P", 1)),
        placeholder_(call.value(call.last_of({"I", "i"}))) {
    if (call.operands.empty()) call.operands = {"echo"};
    if (placeholder_ == "") placeholder_ = "{}";
    if (placeholder_) most_items_ = 1;
    if (call.has("0")) delimiter_ = '\0';
    if (const auto given = call.value("d")) delimiter_ = unescape(*given)[0];
  }

  Task<> run() {
    Input input(call_, call_.value("a").value_or("-"), {"Cannot open input file {0}"});
    if (!input.is_open()) co_return;
    std::string line;
    std::size_t lines = 0;
    while (unmatched_ == '\0') {
      const bool more = co_await input.line(line, delimiter_.value_or('\n'));
      if (!more) break;
      const auto items = items_in(line);
      for (const auto& item : items) {
        if (size_ + item.size() > longest_command_line && !batch_.empty()) co_await launch();
        batch_.push_back(item);
        size_ += item.size() + 1;
        if (batch_.size() == most_items_) co_await launch();
      }
      if (!items.empty() && most_lines_ > 0 && ++lines % most_lines_ == 0) co_await launch();
    }
    const bool once_anyway = !launched_ && !call_.has("r") && !placeholder_ && unmatched_ == '\0';
    if (!batch_.empty() || once_anyway) co_await launch();
    while (running_ > 0) co_await reap();
    if (unmatched_ == '\0') co_return;
    call_.fail(
        "unmatched {} quote; by default quotes are special to xargs unless you use the -0 option",
        unmatched_ == '"' ? "double" : "single");
  }

 private:
  std::size_t count(std::string_view option, std::size_t otherwise) {
    const auto given = call_.value(option);
    if (!given) return otherwise;
    const auto number = parse_integer(*given);
    if (!number || *number < (option == "P" ? 0 : 1)) {
      call_.misused(fmt::format("invalid number \"{}\" for -{} option", *given, option));
    }
    return *number;
  }

  Words items_in(const std::string& line) {
    if (delimiter_) return {line};
    Words items;
    bool in_item = false;
    for (std::size_t at = 0; at < line.size(); ++at) {
      const char c = line[at];
      if (is_blank(c) && !(placeholder_ && in_item)) {
        in_item = false;
        continue;
      }
      if (!std::exchange(in_item, true)) {
        call_.hold(2 * sizeof(std::string) * items.size());
        items.emplace_back();
      }
      if (c == '\'' || c == '"') {
        const auto end = line.find(c, at + 1);
        if (end == std::string::npos) {
          unmatched_ = c;
          items.pop_back();
          break;
        }
        items.back() += line.substr(at + 1, end - at - 1);
        at = end;
      } else {
        if (c == '\\' && ++at == line.size()) call_.not_modelled("escaped newline");
        items.back() += line[at];
      }
    }
    return items;
  }

  Task<> launch() {
    auto command = call_.operands;
    if (placeholder_) {
      for (std::size_t at = 1, size = 0; at < command.size(); ++at) {
        call_.check_size(std::ranges::count(command[at], placeholder_->front()) * batch_[0].size());
        command[at] = replace_all(command[at], *placeholder_, batch_[0]);
        call_.check_size(size += command[at].size());
      }
    } else {
      command.insert(command.end(), batch_.begin(), batch_.end());
    }
    batch_.clear();
    size_ = 0;
    if (call_.has("t")) call_.print_error(fmt::format("{}\n", fmt::join(command, " ")));
    co_await call_.flush();
    auto& child = start_child(call_, std::move(command), "{1}");
    if (!call_.has("a")) child.set_descriptor(0, *child.open("/dev/null", OpenMode::read));
    launched_ = true;
    if (++running_ == most_running_) co_await reap();
  }

  Task<> reap() {
    const auto exit = co_await call_.process.wait(-1);
    --running_;
    const auto& program = call_.operands[0];
    if (exit->signal != 0) {
      call_.warn("{}: terminated by signal {}", program, exit->signal);
      call_.stop(125);
    }
    if (exit->code == 255) {
      call_.warn("{}: exited with status 255; aborting", program);
      call_.stop(124);
    }
    if (exit->code >= 126 && !call_.process.find_command(program)) call_.stop(exit->code);
    if (exit->code != 0) call_.status = 123;
  }

  Call& call_;
  std::size_t most_items_;  // For these three, zero is no limit.
  std::size_t most_lines_;
  std::size_t most_running_;
  std::optional<std::string> placeholder_;
  std::optional<char> delimiter_;
  Words batch_;
  std::size_t size_ = 0;
  std::size_t running_ = 0;
  bool launched_ = false;
  char unmatched_ = '\0';
};

Task<> run_xargs(Call& call) {
  call.parse(
      "0|null d|delimiter= n|max-args= L= P|max-procs= I= i|replace=? r|no-run-if-empty t|verbose "
      "a|arg-file=",
      OptionOrder::before_operands);
  Xargs xargs(call);
  co_await xargs.run();
}

}  // namespace

Models xargs_models() {
  return {{"xargs", run_xargs}};
}

}  // namespace misfire::guest::utilities
