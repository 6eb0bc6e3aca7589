// Lists, conditions and loops.
#include "fakes/guest/shell/interpreter.hpp"

#include <fmt/format.h>

#include "fakes/guest/shell/children.hpp"
#include "fakes/guest/shell/expansion.hpp"
#include "fakes/guest/shell/pattern.hpp"
#include "fakes/guest/shell/redirections.hpp"
#include "fakes/guest/shell/traps.hpp"
#include "harness/base/strings.hpp"

namespace misfire::guest::shell {
namespace {

using Kind = Node::Kind;

// Gives whether it succeeded.
Task<bool> execute_condition(Shell& shell, const Node& node) {
  const Override<int> condition(shell.conditions, shell.conditions + 1);
  co_await execute(shell, node);
  co_return shell.status == 0;
}

Tail for_last(Tail tail) {
  return tail == Tail::whole ? Tail::no : tail;
}

Task<> execute_list(Shell& shell, const Node& node, Tail tail) {
  if (node.children.empty()) shell.status = 0;
  for (const auto& child : node.children) {
    const Tail its_tail = child == node.children.back() ? for_last(tail) : Tail::no;
    co_await execute(shell, *child, its_tail);
  }
}

Task<> execute_and_or(Shell& shell, const Node& node, Tail tail) {
  for (std::size_t i = 0; i < node.children.size(); ++i) {
    if (i > 0 && (node.text[i - 1] == '&') != (shell.status == 0)) continue;
    if (i + 1 < node.children.size()) {
      co_await execute_condition(shell, *node.children[i]);
    } else {
      co_await execute(shell, *node.children[i], for_last(tail));
    }
  }
}

Task<> execute_negation(Shell& shell, const Node& node) {
  // Without `set -e`, a failure further in still sets off the ERR trap.
  const Override<int> condition(shell.conditions, shell.conditions + (shell.on("errexit") ? 1 : 0));
  co_await execute(shell, *node.children[0]);
  if (shell.running() || shell.flow == Flow::break_loop || shell.flow == Flow::continue_loop) {
    shell.status = shell.status == 0 ? 1 : 0;
  }
  if (const auto kind = node.children[0]->kind;
      kind == Kind::arithmetic || kind == Kind::conditional) {
    shell.pipe_status.assign(1, shell.status);
  }
}

// Only waiting takes time in a guest.
Task<> execute_timed(Shell& shell, const Node& node) {
  const auto began = shell.process->now();
  co_await execute(shell, *node.children[0]);
  const auto milliseconds = (shell.process->now() - began) / std::chrono::milliseconds(1);
  const auto decimal = [](auto time) { return fmt::format("{}.{:03}", time / 1000, time % 1000); };
  auto text = text_of(shell, "TIMEFORMAT", "\nreal\t%3lR\nuser\t0m%Us\nsys\t0m%Ss");
  if (node.text == "-p") text = "real %2R\nuser 0.00\nsys 0.00";
  const auto seconds = decimal(milliseconds);
  text = replace_all(text, "%3lR",
                     fmt::format("{}m{}s", milliseconds / 60'000, decimal(milliseconds % 60'000)));
  text = replace_all(text, "%2R", seconds.substr(0, seconds.size() - 1));
  text = replace_all(replace_all(replace_all(text, "%R", seconds), "%U", "0.000"), "%S", "0.000");
  if (contains(text, "%")) shell.process->not_modelled("this TIMEFORMAT");
  if (!text.empty()) text += '\n';
  co_await shell.process->print_error(text);
}

Task<> execute_if(Shell& shell, const Node& node) {
  std::size_t next = 0;
  for (; next + 1 < node.children.size(); next += 2) {
    const bool holds = co_await execute_condition(shell, *node.children[next]);
    if (holds || !shell.running()) {
      ++next;
      break;
    }
  }
  if (next < node.children.size()) {
    co_await execute(shell, *node.children[next]);
  } else {
    shell.status = 0;
  }
}

// Whether a loop goes on, after a part of it has run. It takes a break or continue that is its own.
bool goes_on(Shell& shell) {
  const bool breaks = shell.flow == Flow::break_loop;
  if ((!breaks && shell.flow != Flow::continue_loop) || --shell.loops_to_leave > 0) {
    return shell.running();
  }
  shell.flow = Flow::normal;
  return !breaks;
}

Task<> execute_while(Shell& shell, const Node& node) {
  const Override<int> loop(shell.loops, shell.loops + 1);
  for (int last = 0;; last = shell.status) {
    const bool holds = co_await execute_condition(shell, *node.children[0]);
    if (holds != (node.kind == Kind::while_loop) && shell.running()) {
      shell.status = last;
      break;
    }
    co_await execute(shell, *node.children[1]);
    if (!goes_on(shell)) break;
  }
}

Task<> execute_for(Shell& shell, const Node& node) {
  if (!is_name(node.text)) {
    shell.status = 1;
    co_await report_error(shell, "`" + node.text + "': not a valid identifier");
    co_return;
  }
  Fields fields;
  std::string heading = "for " + node.text + " in";
  for (const auto& word : node.words) {
    co_await expand_fields(shell, word, fields);
    heading += " " + word.source;
  }
  Words values;
  expand_paths(shell, fields, values);
  if (values.empty()) shell.status = 0;
  const Override<int> loop(shell.loops, shell.loops + 1);
  for (auto& value : values) {
    if (shell.on("xtrace")) co_await trace(shell, heading);
    if (const auto* variable = shell.variables.find(node.text);
        variable && (variable->has('r') || variable->has('n'))) {
      shell.process->not_modelled("a loop over a read-only variable or a name reference");
    }
    assign(shell, Reference{node.text}, std::move(value));
    co_await execute(shell, *node.children[0]);
    if (!goes_on(shell)) break;
  }
}

// The status of (( )), or 2 after an error.
Task<int> calculate(Shell& shell, const Word& word, bool if_empty) {
  const CommandMemory memory(shell);
  const auto text = co_await expand_text(shell, word);
  if (shell.on("xtrace")) co_await trace(shell, "(( " + text + " ))");
  std::string problem;
  try {
    co_return (trim(text).empty() ? if_empty : evaluate(shell, text) != 0) ? 0 : 1;
  } catch (const ShellError& error) {
    if (ends_shell(shell, error)) throw;
    problem = error.message;
  }
  co_await report_error(shell, "((: " + problem);
  co_return 2;
}

Task<> execute_counted(Shell& shell, const Node& node) {
  const Override<int> loop(shell.loops, shell.loops + 1);
  int outcome = co_await calculate(shell, node.words[0], true);
  int last = 0;
  while (outcome != 2) {
    outcome = co_await calculate(shell, node.words[1], true);
    if (outcome != 0) break;
    co_await execute(shell, *node.children[0]);
    if (!goes_on(shell)) co_return;
    last = shell.status;
    outcome = co_await calculate(shell, node.words[2], true);
  }
  shell.status = outcome == 2 ? 1 : last;
}

Task<> execute_case(Shell& shell, const Node& node) {
  if (shell.on("xtrace")) co_await trace(shell, "case " + node.words[0].source + " in");
  const auto subject = co_await expand_text(shell, node.words[0]);
  bool chosen = false;
  int status = 0;
  for (const auto& item : node.children) {
    for (std::size_t i = 0; i < item->words.size() && !chosen; ++i) {
      const auto pattern = co_await expand_pattern(shell, item->words[i]);
      chosen = Pattern(shell, pattern, shell.on("nocasematch")).matches(subject);
    }
    if (!chosen) continue;
    co_await execute(shell, *item->children[0]);
    status = shell.status;
    if (item->text == ";;" || !shell.running()) break;
    chosen = item->text == ";&";
  }
  shell.status = status;
}

Task<> execute_leaf(Shell& shell, const Node& node) {
  if (node.kind == Kind::arithmetic) {
    const int outcome = co_await calculate(shell, node.words[0], false);
    shell.status = std::min(outcome, 1);
  } else if (node.kind == Kind::conditional) {
    shell.status = co_await evaluate_test(shell, *node.children[0]);
  } else if (node.text.find_first_of("$'\"\\") != std::string::npos) {
    shell.status = 1;
    co_await report_error(shell, "`" + node.text + "': not a valid identifier");
  } else {
    auto& function = shell.functions[node.text];
    function.definition = node.shared_from_this();
    function.syntax = shell.syntax;
    function.source = shell.input == 'c' ? "environment" : "main";
    if (!shell.frames.empty()) function.source = shell.frames.back().source;
    shell.status = 0;
  }
}

Task<> dispatch(Shell& shell, const Node& node, Tail tail) {
  switch (node.kind) {
    case Kind::pipeline:
      return execute_pipeline(shell, node);
    case Kind::negation:
      return execute_negation(shell, node);
    case Kind::timed:
      return execute_timed(shell, node);
    case Kind::and_or:
      return execute_and_or(shell, node, tail);
    case Kind::list:
      return execute_list(shell, node, tail);
    case Kind::background:
      return start_job(shell, node);
    case Kind::subshell:
      shell.fatal_status = 1;
      return execute(shell, *node.children[0], Tail::of_subshell);
    case Kind::group:
      return execute(shell, *node.children[0]);
    case Kind::if_clause:
      return execute_if(shell, node);
    case Kind::while_loop:
    case Kind::until_loop:
      return execute_while(shell, node);
    case Kind::for_loop:
      return execute_for(shell, node);
    case Kind::counted_loop:
      return execute_counted(shell, node);
    case Kind::case_clause:
      return execute_case(shell, node);
    default:
      return execute_leaf(shell, node);
  }
}

// Gives whether its redirections could be made.
Task<bool> execute_compound(Shell& shell, const Node& node, Tail tail) {
  Redirections redirections(shell);
  std::optional<ShellError> failure;
  try {
    bool redirected = true;
    if (!node.redirections.empty()) redirected = co_await redirections.apply(node.redirections);
    if (!redirected) {
      // Bash then loses the !.
      if (node.negated) shell.process->not_modelled("! before a redirection that fails");
      shell.status = 1;
      co_return false;
    }
    // With nothing saved, `x=$({ job; } >log &)` does not wait for the job.
    if (tail == Tail::whole) redirections.keep();
    co_await dispatch(shell, node, tail);
  } catch (const ShellError& error) {
    failure = error;
  }
  if (failure) co_await recover(shell, *failure);
  co_return true;
}

}  // namespace

Task<> execute(Shell& shell, const Node& node, Tail tail) {
  if (!shell.running() || shell.on("noexec")) co_return;
  shell.process->step();
  const CommandMemory memory(shell);
  std::optional<Override<std::shared_ptr<const Holding>>> syntax;
  if (node.size > 0)
    syntax.emplace(shell.syntax, std::make_shared<Holding>(shell.process->memory(), node.size));
  if (shell.depth >= deepest_commands) {
    shell.process->over_limit(fmt::format("commands nested {} deep", deepest_commands));
  }
  const Override<int> deeper(shell.depth, shell.depth + 1);
  const auto is = [&](auto... kinds) { return ((node.kind == kinds) || ...); };
  const bool single = is(Kind::simple, Kind::subshell, Kind::arithmetic, Kind::conditional);
  if ((single || is(Kind::pipeline)) && !shell.status_before_trap) {
    shell.command = node.shared_from_this();
  }
  shell.line = node.line;
  const auto substituted = shell.substituted_descriptors.size();
  const bool had_trap = shell.traps.contains(error_trap);
  bool redirected = true;
  if (is(Kind::simple)) {
    co_await execute_simple(shell, node, tail);
  } else if (is(Kind::subshell) && tail != Tail::whole) {
    co_await execute_subshell(shell, node);
  } else {
    redirected = co_await execute_compound(shell, node, tail);
  }
  if (shell.substituted_descriptors.size() > substituted) co_await poll_jobs(shell);
  for (auto& open = shell.substituted_descriptors; open.size() > substituted; open.pop_back()) {
    shell.process->set_descriptor(open.back(), nullptr);
  }
  if (single) shell.pipe_status.assign(1, shell.status);
  if (shell.interactive || !shell.traps.empty()) co_await run_traps(shell);
  if (shell.status != 0 && shell.running() && tail != Tail::whole && !node.negated &&
      (single || is(Kind::pipeline) || !redirected) && (had_trap || shell.on("errexit"))) {
    shell.line = node.line;
    co_await note_failure(shell);
  }
}

Task<> recover(Shell& shell, ShellError error) {
  co_await report_error(shell, error.message);
  const bool exits = (ends_shell(shell, error) || shell.on("posix")) && !shell.interactive;
  shell.status = exits && !shell.on("errexit") ? shell.fatal_status : 1;
  shell.flow = exits ? Flow::exit : Flow::drop_line;
}

Task<> report(Shell& shell, ParseError error, std::string origin) {
  if (error.kind == ParseError::Kind::not_modelled) shell.process->not_modelled(error.message);
  shell.line = error.line;
  const auto prefix = message_prefix(shell, origin);
  auto text = prefix + error.message + "\n";
  if (!error.detail.empty() && !shell.interactive) text += prefix + "`" + error.detail + "'\n";
  co_await shell.process->print_error(text);
  shell.status = 2;
}

Task<> execute_text(Shell& shell, std::string text, std::string origin, int first_line, Tail tail) {
  charge(shell, text.size(), 8);
  const Holding held(shell.process->memory(), text.size());
  const Override<int> line(shell.line, first_line);
  Parser parser(text, first_line);
  std::optional<ParseError> failure;
  try {
    if (parser.finished()) shell.status = 0;
    while (shell.running() && !parser.finished()) {
      const Tree commands = parser.next_line();
      for (const auto& warning : parser.take_warnings()) {
        shell.line = first_line + std::count(text.begin(), text.end() - 1, '\n');
        co_await report_error(shell, warning);
      }
      const Tail its_tail = parser.finished() ? tail : Tail::no;
      co_await execute(shell, *commands, its_tail);
      if (shell.flow == Flow::drop_line && shell.subshells == 0) shell.flow = Flow::normal;
    }
  } catch (const ParseError& error) {
    failure = error;
  }
  if (failure) co_await report(shell, *failure, origin);
}

Task<> execute_file(Shell& shell, std::string path, std::string text) {
  shell.frames.push_back({"source", std::move(path), shell.line});
  const Override<int> level(shell.trace_level, shell.trace_level + 1);
  co_await execute_text(shell, std::move(text), "", 1);
  if (shell.flow == Flow::leave_function) shell.flow = Flow::normal;
  shell.frames.pop_back();
}

}  // namespace misfire::guest::shell
