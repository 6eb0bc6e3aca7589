// Assignments, and calls of functions, built-ins and programs.
#include <fmt/format.h>

#include "fakes/guest/shell/builtins.hpp"
#include "fakes/guest/shell/children.hpp"
#include "fakes/guest/shell/expansion.hpp"
#include "fakes/guest/shell/interpreter.hpp"
#include "fakes/guest/shell/redirections.hpp"
#include "fakes/guest/shell/traps.hpp"
#include "harness/base/strings.hpp"

namespace misfire::guest::shell {
namespace {

class InScope {
 public:
  InScope(Shell& shell, Scope scope) : shell_(shell) {
    shell.variables.enter_scope(std::move(scope));
  }
  InScope(const InScope&) = delete;
  ~InScope() { shell_.variables.leave_scope(); }

 private:
  Shell& shell_;
};

std::string words_as_written(const std::vector<Word>& words) {
  std::string text;
  for (const auto& word : words) text += (text.empty() ? "" : " ") + word.source;
  return text;
}

// An argument of `export` and its like that has the form of an assignment is not split.
Task<> expand_declaration(Call& call, const Assignment& assignment) {
  auto word = assignment.name;
  if (assignment.subscript) {
    const auto subscript = co_await expand_text(call.shell, *assignment.subscript);
    word += "[" + subscript + "]";
  }
  word += assignment.appends ? "+=" : "=";
  if (assignment.elements) {
    auto values = co_await expand_elements(call.shell, *assignment.elements);
    call.arrays[call.words.size()] = std::move(values);
  } else {
    word += co_await expand_text(call.shell, assignment.value, Place::assignment);
  }
  call.words.push_back(std::move(word));
}

Task<> perform_assignment(Shell& shell, const Word& word, bool temporary) {
  const auto& assignment = *word.assignment;
  if ((temporary && (assignment.elements || assignment.subscript)) ||
      (assignment.elements && assignment.subscript)) {
    shell.process->not_modelled("the assignment " + word.source);
  }
  if (assignment.elements) {
    if (shell.on("xtrace")) co_await trace(shell, word.source);
    auto values = co_await expand_elements(shell, *assignment.elements);
    assign_array(shell, assignment.name, values, assignment.appends);
    co_return;
  }
  auto value = co_await expand_text(shell, assignment.value, Place::assignment);
  Reference reference{assignment.name};
  if (assignment.subscript)
    reference.subscript = co_await expand_text(shell, *assignment.subscript);
  if (shell.on("xtrace")) {
    const auto text = word.source.substr(0, word.source.find('=') + 1) +
                      (value.empty() ? "" : quoted_if_needed(value));
    co_await trace(shell, text);
  }
  if (!temporary) {
    assign(shell, reference, std::move(value), assignment.appends);
  } else if (const auto* old = shell.variables.find(assignment.name); old && old->has('r')) {
    const ShellError error{assignment.name + ": readonly variable"};
    if (ends_shell(shell, error)) throw ShellError(error);
    co_await report_error(shell, error.message);
  } else {
    if (assignment.appends) value = text_of(shell, assignment.name) + value;
    auto& variable = shell.variables.change(assignment.name, Variables::Where::innermost);
    variable.mark('x');
    variable.hold({std::move(value)});
  }
}

Task<> call_function(Shell& shell, Function function, Words words, Tail tail) {
  const InScope scope(shell, Scope{.function = true});
  shell.frames.push_back({words[0], function.source, shell.line});
  words.erase(words.begin());
  const Override<Words> positional(shell.positional, std::move(words));
  const Override<int> loops(shell.loops, 0);
  decltype(shell.traps)::node_type trap;
  if (!shell.on("errtrace")) trap = shell.traps.extract(error_trap);
  co_await execute(shell, *function.definition->children[0]);
  if (shell.flow == Flow::leave_function) shell.flow = Flow::normal;
  if (tail == Tail::whole && shell.running()) co_await finish(shell);
  shell.traps.insert(std::move(trap));
  shell.frames.pop_back();
}

// In the process that is to be the program.
Task<> redirect_and_become(Shell& shell, Tree node, Words words, Scope assigned) {
  Redirections redirections(shell);
  std::optional<ShellError> failure;
  try {
    const bool redirected = co_await redirections.apply(node->redirections);
    redirections.keep();
    shell.status = 1;
    const InScope scope(shell, std::move(assigned));
    if (redirected) shell.status = co_await become(shell, std::move(words));
  } catch (const ShellError& error) {
    failure = error;
  }
  if (failure) co_await recover(shell, *failure);
}

Task<> run_program(Shell& shell, const Node& node, Words words, Scope assigned, Tail tail) {
  Tree tree = node.shared_from_this();
  if (tail == Tail::of_string && !node.redirections.empty()) tail = Tail::no;
  if (tail != Tail::no && !has_traps(shell)) {
    co_await redirect_and_become(shell, std::move(tree), std::move(words), std::move(assigned));
    co_return;
  }
  const int pid =
      fork_shell(shell, [tree, words = std::move(words), assigned](Shell& child) mutable {
        return redirect_and_become(child, tree, std::move(words), assigned);
      }).pid();
  shell.status = co_await wait_in_foreground(shell, pid, words_as_written(node.words));
}

// Takes `command` and `builtin` off the front. Gives whether a function may still answer.
bool unwrap(Call& call) {
  auto& words = call.words;
  bool plain = true;
  while (words.size() > 1 && call.arrays.empty() && !call.shell.functions.contains(words[0])) {
    const std::size_t skipped = among(words[1], {"-p", "--"}) && words.size() > 2 ? 2 : 1;
    if (words[0] == "command" ? words[skipped].starts_with('-')
                              : words[0] != "builtin" || !is_builtin(words[skipped])) {
      break;
    }
    words.erase(words.begin(), words.begin() + skipped);
    plain = false;
  }
  return plain;
}

bool is_special_builtin(std::string_view name) {
  return among(name, {":", ".", "break", "continue", "eval", "exec", "exit", "export", "readonly",
                      "return", "set", "shift", "source", "trap", "unset"});
}

// A command's redirections do not see the variables that are `assigned` in front of it.
Task<> run_words(Call& call, const Node& node, Scope assigned, Redirections& redirections,
                 Tail tail) {
  auto& shell = call.shell;
  const bool plain = unwrap(call);
  const auto name = call.words[0];
  const bool function = plain && shell.functions.contains(name);
  // A rule is for the command that these two run.
  const bool wraps = name == "exec" || name == "eval";
  if (!function && (!is_builtin(name) || (!wraps && shell.process->has_rule(call.words)))) {
    co_await run_program(shell, node, std::move(call.words), std::move(assigned), tail);
    co_return;
  }
  bool redirected = true;
  if (!node.redirections.empty()) redirected = co_await redirections.apply(node.redirections);
  if (tail == Tail::whole || (redirected && !function && name == "exec")) redirections.keep();
  const InScope scope(shell, std::move(assigned));
  if (!redirected) {
    shell.status = 1;
    if (plain && shell.on("posix") && !shell.interactive && is_special_builtin(name)) {
      shell.flow = Flow::exit;
    }
  } else if (function) {
    const Override<int> calls(shell.redirected_calls,
                              shell.redirected_calls + (node.redirections.empty() ? 0 : 1));
    co_await call_function(shell, shell.functions[name], std::move(call.words), tail);
  } else {
    shell.status = co_await run_builtin(call);
  }
}

Task<> expand_and_run(Shell& shell, const Node& node, Redirections& redirections, Tail tail) {
  Call call{shell};
  shell.substitution_status.reset();
  Fields fields;
  fields.reserve(node.words.size());
  for (const auto& word : node.words) {
    if (word.assignment) {
      expand_paths(shell, fields, call.words);
      co_await expand_declaration(call, *word.assignment);
    } else if (!add_if_plain(shell, word, fields)) {
      co_await expand_fields(shell, word, fields);
    }
  }
  expand_paths(shell, fields, call.words);
  if (call.words.empty()) {
    for (const auto& word : node.assignments) co_await perform_assignment(shell, word, false);
    const bool redirected = co_await redirections.apply(node.redirections);
    shell.status = redirected ? shell.substitution_status.value_or(0) : 1;
    std::string().swap(shell.last_argument);
    co_return;
  }
  Scope assigned;
  if (!node.assignments.empty()) {
    const InScope scope(shell, assigned);
    for (const auto& word : node.assignments) co_await perform_assignment(shell, word, true);
    assigned = shell.variables.innermost_scope();
  }
  if (shell.on("xtrace")) {
    std::string text;
    for (const auto& word : call.words) text += (text.empty() ? "" : " ") + quoted_if_needed(word);
    co_await trace(shell, text);
  }
  auto last_argument = call.words.back();
  co_await run_words(call, node, std::move(assigned), redirections, tail);
  shell.last_argument.swap(last_argument);
}

}  // namespace

Task<> execute_simple(Shell& shell, const Node& node, Tail tail) {
  Redirections redirections(shell);
  std::optional<ShellError> failure;
  try {
    co_await expand_and_run(shell, node, redirections, tail);
  } catch (const ShellError& error) {
    failure = error;
  }
  if (failure) co_await recover(shell, *failure);
}

Task<int> become(Shell& shell, Words words) {
  auto& environment = shell.process->environment() = shell.variables.exported();
  environment.insert(shell.unnamed_environment.begin(), shell.unnamed_environment.end());
  for (const auto& [name, function] : shell.functions) {
    if (function.exported) {
      environment["BASH_FUNC_" + name + "%%"] = "() " + function.definition->words[0].source;
    }
  }
  const auto name = words[0];
  const Errno error = co_await shell.process->exec(std::move(words));
  const bool searched = error == ENOENT && !contains(name, "/");
  const auto message =
      fmt::format("{}: {}", name, searched ? "command not found" : error_text(error));
  co_await report_error(shell, message);
  co_return error == ENOENT ? 127 : 126;
}

Task<> trace(Shell& shell, std::string text) {
  auto prompt = text_of(shell, "PS4");
  if (prompt.find_first_of("$`") != std::string::npos) {
    const Override<int> status(shell.status, shell.status);
    shell.options.turn_off("xtrace");
    prompt = co_await expand_document(shell, prompt);
    shell.options.turn_on({"xtrace"});
  }
  if (!prompt.empty()) prompt.insert(0, shell.trace_level - 1, prompt[0]);
  text = prompt + text + "\n";
  co_await shell.process->print_error(text);
}

}  // namespace misfire::guest::shell
