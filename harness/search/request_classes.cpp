#include "harness/search/request_classes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <map>

#include "harness/base/strings.hpp"
#include "harness/history/frames.hpp"
#include "harness/judge/evidence.hpp"
#include "harness/judge/sources.hpp"

namespace misfire {
namespace {

// Equal requests may come from several lines, so more of them stand for the rest.
constexpr std::size_t at_each_end_without_stacks = 4;
constexpr std::size_t most_between = 100;

// By call, what it does and what it gets, as far as a client's code is likely to branch on that.
std::vector<std::string> kinds_of_work(const Ledger& run) {
  std::map<std::string_view, std::set<char>> commands;
  for (const auto& program : run.programs) {
    if (program.side_effects) commands[run[program.execution].command].insert('e');
  }
  for (const auto& change : run.file_changes) {
    if (change.execution) commands[run[*change.execution].command].insert('w');
  }
  for (const auto& execution : run.executions) {
    if (execution.end && execution.end->exit_code != 0) commands[execution.command].insert('f');
  }
  std::vector<std::set<char>> marks;
  marks.reserve(run.calls.size());
  for (const auto& call : run.calls) {
    // A container's command is also the subject of the requests that only make or remove it.
    const bool meets_it =
        (call.traits & (trait::starts_command | trait::output | trait::exit_code)) != 0;
    marks.push_back(meets_it ? commands[call.work()] : std::set<char>{});
  }
  for (const auto& reading : run.readings) {
    if (holds_data(reading) && !reading.text.empty()) marks[reading.call].insert('r');
    if (!reading.is_final) marks[reading.call].insert('g');
  }
  std::vector<std::string> kinds;
  kinds.reserve(marks.size());
  for (const auto& call : run.calls) {
    const auto& own = marks[kinds.size()];
    kinds.push_back(fmt::format("{} {} {} {} {}", call.operation->name, call.traits, call.status,
                                call.shape.frames.size() > 1, std::string(own.begin(), own.end())));
  }
  return kinds;
}

// A library's lines count too, since its retries are as much on trial as the user's.
std::string code_of(const Stack& stack) {
  auto code = program_of(stack);
  for (const auto& frame : stack.frames) code += '\n' + line_of(frame);
  return code;
}

std::string class_across_tests(const std::string& kind_of_work, const Stack& stack) {
  return kind_of_work + ' ' + code_of({frames_below_the_test(stack), stack.command_line});
}

// By call, a name for each lookup that a child program makes on the way to its real work, such as
// a CLI's ping. It handles those in the same way whichever line started it.
std::vector<std::string> preliminaries_in(const Ledger& run,
                                          const std::vector<const Stack*>& stacks) {
  constexpr Traits of_work = trait::starts_command | trait::output | trait::exit_code |
                             trait::exit_state | trait::reads_data | trait::input;
  std::vector<std::string> names(stacks.size());
  std::set<std::size_t> asks_later;  // By program.
  std::set<std::size_t> works_later;
  for (auto i = stacks.size(); i-- > 0;) {
    if (stacks[i] == nullptr || stacks[i]->command_line.empty()) continue;
    const auto& call = run.calls[i];
    const bool only_looks =
        call.request_line.starts_with("GET ") || call.request_line.starts_with("HEAD ");
    const auto program = stacks[i]->program;
    if (!only_looks || (call.traits & of_work) != 0) {
      works_later.insert(program);
    } else if ((call.traits & trait::self_description) != 0 && asks_later.contains(program)) {
      names[i] = stacks[i]->command_line.front();
    } else if (works_later.contains(program)) {
      names[i] = program_of(*stacks[i]) + ' ' + call.target;
    }
    asks_later.insert(program);
  }
  return names;
}

std::vector<std::size_t> evenly_spread(const std::vector<std::size_t>& all, std::size_t most) {
  std::vector<std::size_t> some(std::min(all.size(), most));
  for (std::size_t i = 0; i < some.size(); ++i) some[i] = all[i * all.size() / some.size()];
  return some;
}

std::string without_digits(std::string text) {
  std::erase_if(text, [](char letter) { return letter >= '0' && letter <= '9'; });
  return text;
}

// Those that differ from the earlier ones by more than a number come first.
std::vector<std::size_t> sample_of(const std::vector<std::size_t>& calls, const Ledger& run) {
  std::set<std::string> seen;
  std::vector<std::size_t> unlike;
  std::vector<std::size_t> alike;
  for (const auto call : calls) {
    const bool is_new = seen.insert(without_digits(run.calls[call].subject())).second;
    (is_new ? unlike : alike).push_back(call);
  }
  auto sample = evenly_spread(unlike, most_between);
  std::ranges::copy(evenly_spread(alike, most_between - sample.size()), std::back_inserter(sample));
  return sample;
}

bool any_matches(const std::vector<std::string>& globs, const std::string& text) {
  return std::ranges::any_of(globs, [&](const auto& glob) { return glob_matches(glob, text); });
}

bool any_matches(const std::vector<std::string>& globs, const Stack& stack) {
  return std::ranges::any_of(users_frames(stack), [&](const StackFrame& frame) {
    return any_matches(globs, frame.file) || any_matches(globs, frame.function) ||
           any_matches(globs, frame.file.substr(frame.file.rfind('/') + 1));
  });
}

}  // namespace

bool is_named_by(const std::vector<std::string>& globs, const Call& call, const Stack* stack) {
  return any_matches(globs, std::string(call.operation->name)) ||
         (!call.subject().empty() && any_matches(globs, call.subject())) ||
         (stack != nullptr && any_matches(globs, *stack));
}

std::vector<StackFrame> frames_below_the_test(const Stack& stack) {
  const auto& frames = stack.frames;
  const auto test = std::find_if(frames.rbegin(), frames.rend(), [](const StackFrame& frame) {
    return frame.is_users && frame.function != "main" && frame.function != "TestMain";
  });
  if (test == frames.rend()) return frames;
  auto below = std::find_if(test, frames.rend(), [&](const StackFrame& frame) {
    return frame.is_users && frame.file != test->file;
  });
  // A closure that the runner calls is named after its test.
  if (below == frames.rend()) {
    below = std::find_if(test, frames.rend(), [&](const StackFrame& frame) {
      return frame.is_users && frame.function != test->function &&
             !test->function.starts_with(frame.function + "::");
    });
  }
  return {frames.begin(), below == frames.rend() ? test.base() : below.base()};
}

std::vector<std::string> classes_across_tests(const Ledger& with_stacks) {
  auto classes = kinds_of_work(with_stacks);
  for (std::size_t i = 0; i < classes.size(); ++i) {
    const auto& stack = with_stacks.calls[i].stack;
    classes[i] = stack ? class_across_tests(classes[i], *stack) : "";
  }
  return classes;
}

RequestClasses::RequestClasses(const Reference& reference, const Ledger* with_stacks,
                               std::vector<std::string> only, std::set<std::string> left_to_others)
    : reference_(reference),
      with_stacks_(with_stacks),
      only_(std::move(only)),
      left_to_others_(std::move(left_to_others)) {
  if (with_stacks == nullptr || only_.empty()) return;
  for (const auto& call : with_stacks->calls) {
    if (call.stack && any_matches(only_, *call.stack)) chosen_by_code_.insert(request_of(call));
  }
}

std::string RequestClasses::request_of(const Call& call) const {
  return fmt::format("{} {}@{}", call.operation->name,
                     reference_.name_of(Reference::commands, call.command),
                     reference_.name_of(call.operation->name, call.target));
}

bool RequestClasses::is_chosen(const Call& call, const Stack* stack) const {
  return only_.empty() || is_named_by(only_, call, stack) ||
         (stack == nullptr && chosen_by_code_.contains(request_of(call)));
}

// Concurrent requests may come in another order, so they are paired by what they ask for. Once a
// further fault has fired, the client may ask for the same from other code.
std::vector<const Stack*> RequestClasses::stacks_of(const Ledger& run) const {
  std::vector<const Stack*> stacks(run.calls.size());
  if (with_stacks_ == nullptr || with_stacks_->plan.size() != run.plan.size()) return stacks;
  std::map<std::string, std::deque<const Stack*>> known;
  for (const auto& call : with_stacks_->calls) known[request_of(call)].push_back(call.stack.get());
  for (std::size_t i = 0; i < stacks.size(); ++i) {
    auto& left = known[request_of(run.calls[i])];
    if (left.empty()) continue;
    stacks[i] = left.front();
    left.pop_front();
  }
  return stacks;
}

std::vector<Standing> RequestClasses::standings_in(const Ledger& run, Grouping grouping,
                                                   std::uint64_t after,
                                                   std::set<std::string>& left_out) const {
  const auto stacks = stacks_of(run);
  const auto kinds = kinds_of_work(run);
  const auto preliminaries = preliminaries_in(run, stacks);
  std::set<std::string> preliminaries_seen;
  std::size_t stood_for = 0;
  std::map<std::pair<bool, std::string>, std::vector<std::size_t>> classes;
  for (std::size_t i = 0; i < run.calls.size(); ++i) {
    const auto& call = run.calls[i];
    if (call.asked.order <= after || call.damaged) continue;
    if (stacks[i] != nullptr && !left_to_others_.empty() &&
        left_to_others_.contains(class_across_tests(kinds[i], *stacks[i])))
      continue;
    if (!is_chosen(call, stacks[i])) {
      left_out.insert("the requests that --only does not match");
    } else if (grouping == Grouping::by_code && !preliminaries[i].empty() &&
               !preliminaries_seen.insert(kinds[i] + ' ' + without_digits(preliminaries[i]))
                    .second) {
      ++stood_for;
    } else if (grouping == Grouping::by_code && stacks[i] != nullptr) {
      classes[{true, kinds[i] + ' ' + code_of(*stacks[i])}].push_back(i);
    } else {
      const auto subject = concat({call.command, "@", call.target});
      classes[{false, grouping == Grouping::by_code ? kinds[i] + ' ' + without_digits(subject)
                                                    : concat({call.operation->name, " ", subject})}]
          .push_back(i);
    }
  }
  std::vector<Standing> standings(run.calls.size(), Standing::passed_over);
  for (const auto& [key, calls] : classes) {
    const bool has_stacks = key.first;
    const std::size_t at_each_end = grouping == Grouping::none ? calls.size()
                                    : has_stacks               ? 1
                                                               : at_each_end_without_stacks;
    std::vector<std::size_t> between;
    for (std::size_t i = 0; i < calls.size(); ++i) {
      if (i >= at_each_end && i + at_each_end < calls.size()) {
        between.push_back(calls[i]);
      } else {
        standings[calls[i]] = i == 0 || !has_stacks ? Standing::first : Standing::last;
      }
    }
    stood_for += between.size();
    if (grouping != Grouping::by_code) continue;
    for (const auto call : sample_of(between, run)) standings[call] = Standing::between;
  }
  if (stood_for > 0) {
    left_out.insert(fmt::format("most faults on {} between others like {} (--exhaustive)",
                                counted(stood_for, "request"), stood_for == 1 ? "it" : "them"));
  }
  return standings;
}

}  // namespace misfire
