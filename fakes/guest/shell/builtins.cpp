// The table of built-ins, and those that steer what runs.
#include "fakes/guest/shell/builtins.hpp"

#include <fmt/format.h>

#include <variant>

#include "fakes/guest/shell/children.hpp"
#include "fakes/guest/shell/interpreter.hpp"
#include "fakes/guest/shell/traps.hpp"
#include "fakes/guest/utilities/builtins.hpp"
#include "harness/base/strings.hpp"

namespace misfire::guest::shell {
namespace {

int nothing(Call&) {
  return 0;
}
int refuse_builtin(Call& call) {
  call.shell.process->not_modelled("the built-in " + call.words[0]);
}

int leave_loop(Call& call) {
  auto& shell = call.shell;
  if (shell.loops == 0) return call.fail("only meaningful in a `for', `while', or `until' loop", 0);
  const auto count = call.words.size() > 1 ? parse_integer(call.words[1]) : 1;
  if (count < 1 || call.words.size() > 2) call.not_modelled("with this count");
  shell.loops_to_leave = std::min<std::int64_t>(*count, shell.loops);
  shell.flow = call.words[0] == "break" ? Flow::break_loop : Flow::continue_loop;
  return 0;
}

int leaving_status(Call& call, int otherwise) {
  if (call.words.size() > 2) call.not_modelled("with more than one argument");
  const auto code = call.words.size() == 1 ? otherwise : parse_integer(trim(call.words[1]));
  return code ? static_cast<int>(*code & 255)
              : call.fail(call.words[1] + ": numeric argument required", 2);
}

int leave_function(Call& call) {
  auto& shell = call.shell;
  if (shell.frames.empty() || shell.frames.back().called_at == 0) {
    return call.fail("can only `return' from a function or sourced script", 2);
  }
  shell.flow = Flow::leave_function;
  return leaving_status(call, shell.status);
}

Task<int> leave_shell(Call& call) {
  auto& shell = call.shell;
  if (call.words[0] == "logout" && !shell.on("login_shell")) {
    co_return call.fail("not login shell: use `exit'");
  }
  if (shell.interactive) call.print_error(shell.on("login_shell") ? "logout\n" : "exit\n");
  shell.status = leaving_status(call, shell.status_before_trap.value_or(shell.status));
  co_await begin_exit(shell, true);
  co_return shell.status;
}

Task<int> eval(Call& call) {
  auto& shell = call.shell;
  call.read_options("");
  std::string text;
  for (const auto& word : call.operands()) text += (text.empty() ? "" : " ") + word;
  const Override<int> level(shell.trace_level, shell.trace_level + 1);
  co_await execute_text(shell, std::move(text), "eval", shell.line);
  co_return shell.status;
}

Task<int> source(Call& call) {
  auto& shell = call.shell;
  call.read_options("");
  auto arguments = call.operands();
  if (arguments.empty()) co_return call.fail("filename argument required", 2);
  const auto path = arguments[0];
  auto file = shell.process->open(path, OpenMode::read);
  Result<std::string> text = Failure{file.error()};
  if (file) text = co_await shell.process->read_all(*file);
  if (text.error() == EISDIR) co_return call.fail(path + ": is a directory");
  if (!text) {
    if (shell.on("posix") && !shell.interactive) shell.flow = Flow::exit;
    throw ShellError{fmt::format("{}: {}", path, error_text(text.error())), Exits::never};
  }
  arguments.erase(arguments.begin());
  std::optional<Override<Words>> positional;
  if (!arguments.empty()) positional.emplace(shell.positional, std::move(arguments));
  co_await execute_file(shell, path, std::move(*text));
  co_return shell.status;
}

Task<int> exec(Call& call) {
  call.read_options("");
  if (call.next == call.words.size()) co_return 0;
  if (!call.shell.interactive) call.shell.flow = Flow::exit;
  co_return co_await become(call.shell, call.operands());
}

// `type`, `command -v` and `command -V`.
int describe(Call& call) {
  auto& shell = call.shell;
  const bool is_type = call.words[0] == "type";
  call.read_options(is_type ? "tpP" : "vVp");
  int missing = 0;
  for (const auto& name : call.operands()) {
    std::string kind = is_reserved_word(name)           ? "keyword"
                       : shell.functions.contains(name) ? "function"
                       : is_builtin(name)               ? "builtin"
                                                        : "file";
    if (call.has('P')) kind = "file";
    if (kind == "file") shell.process->environment()["PATH"] = text_of(shell, "PATH");
    const auto found = kind == "file" ? shell.process->find_command(name) : name;
    if (!found) {
      ++missing;
      if (call.has('V') || call.options.empty()) call.fail(name + ": not found");
    } else if (call.has('t')) {
      call.output += kind + "\n";
    } else if (call.has('v') || (is_type && !call.options.empty())) {
      if (call.has('v') || kind == "file") call.output += *found + "\n";
    } else if (kind == "function") {
      // Bash would lay the body out afresh.
      call.output += fmt::format("{0} is a function\n{0} () \n{1}\n", name,
                                 shell.functions[name].definition->words[0].source);
    } else {
      call.output += fmt::format("{} is {}\n", name, kind == "file" ? *found : "a shell " + kind);
    }
  }
  return missing > 0 && (is_type || missing == std::ssize(call.operands())) ? 1 : 0;
}

int hash(Call& call) {
  call.read_options("r");
  if (call.words.size() == 1) call.not_modelled("with no arguments");
  int status = 0;
  for (const auto& name : call.operands()) {
    if (!is_builtin(name) && !call.shell.functions.contains(name) &&
        !call.shell.process->find_command(name)) {
      status = call.fail(name + ": not found");
    }
  }
  return status;
}

// In a script, bash takes an alias and never uses it.
int alias(Call& call) {
  const auto& shell = call.shell;
  const auto defines = [](const auto& word) { return contains(word, "="); };
  if (shell.on("expand_aliases") || shell.on("posix") || call.words.size() == 1 ||
      !std::all_of(call.words.begin() + 1, call.words.end(), defines)) {
    refuse_builtin(call);
  }
  return 0;
}

// The guest keeps neither aliases nor history, so a builtin that only clears them does nothing.
int forget(Call& call) {
  if (call.words.size() != 2 || call.words[1] != (call.words[0] == "history" ? "-c" : "-a")) {
    refuse_builtin(call);
  }
  return 0;
}

// What is left when the name that follows is not a built-in's.
int builtin(Call& call) {
  return call.words.size() == 1 ? 0 : call.fail(call.words[1] + ": not a shell builtin");
}

Task<int> shared_utility(Call& call) {
  auto& shell = call.shell;
  Words words;
  words.reserve(call.words.size());
  for (auto& word : call.words) {
    if (!word.starts_with('%') || call.words[0] != "kill") {
      words.push_back(word);
    } else if (const auto* job = find_job(shell, word)) {
      for (const int pid : job->pids) words.push_back(std::to_string(pid));
    } else {
      co_return call.fail(word + ": no such job");
    }
  }
  if (words[0] == "pwd") shell.process->environment()["PWD"] = shell.folder;
  CallingShell caller;
  caller.prefix = message_prefix(shell);
  caller.assign = [&shell](const std::string& name, std::string value) {
    const auto reference = parse_reference(name);
    if (!reference)
      throw ShellError{"printf: `" + name + "': not a valid identifier", Exits::never};
    charge(shell, value.size());
    assign(shell, *reference, std::move(value));
  };
  caller.is_set = [&shell](const std::string& name) { return is_set(shell, name); };
  caller.echo_escapes = shell.on("xpg_echo");
  co_return co_await run_builtin_utility(*shell.process, std::move(words), std::move(caller));
}

using AtOnce = int (*)(Call&);
using Waiting = Task<int> (*)(Call&);

const std::map<std::string_view, std::variant<AtOnce, Waiting>>& builtin_table() {
  static const std::map<std::string_view, std::variant<AtOnce, Waiting>> table{
      {":", nothing},
      {".", source},
      {"alias", alias},
      {"break", leave_loop},
      {"builtin", builtin},
      {"cd", cd},
      {"command", describe},
      {"continue", leave_loop},
      {"declare", declare},
      {"dirs", pushd},
      {"disown", disown},
      {"eval", eval},
      {"exec", exec},
      {"exit", leave_shell},
      {"export", declare},
      {"getopts", getopts},
      {"hash", hash},
      {"history", forget},
      {"jobs", jobs},
      {"let", let},
      {"local", declare},
      {"logout", leave_shell},
      {"mapfile", mapfile},
      {"popd", pushd},
      {"pushd", pushd},
      {"read", read},
      {"readarray", mapfile},
      {"readonly", declare},
      {"return", leave_function},
      {"set", set},
      {"shift", shift},
      {"shopt", shopt},
      {"source", source},
      {"trap", trap},
      {"type", describe},
      {"typeset", declare},
      {"ulimit", ulimit},
      {"umask", umask},
      {"unalias", forget},
      {"unset", unset},
      {"wait", wait},
      {"bind", nothing},
      {"complete", nothing},
      {"bg", refuse_builtin},
      {"caller", refuse_builtin},
      {"compgen", refuse_builtin},
      {"compopt", refuse_builtin},
      {"enable", refuse_builtin},
      {"fc", refuse_builtin},
      {"fg", refuse_builtin},
      {"help", refuse_builtin},
      {"suspend", refuse_builtin},
      {"times", refuse_builtin}};
  return table;
}

}  // namespace

void Call::read_options(std::string_view known) {
  while (next < words.size() && words[next].size() > 1 &&
         (words[next][0] == '-' || (words[next][0] == '+' && known.starts_with('+')))) {
    const std::string_view word = words[next++];
    if (word == "--") return;
    for (std::size_t at = 1; at < word.size(); ++at) {
      const auto place = among(word[at], ":+") ? known.npos : known.find(word[at]);
      if (place == known.npos) not_modelled(fmt::format("with the option {}{}", word[0], word[at]));
      if (word[0] == '+') {
        removed += word[at];
      } else if (!known.substr(place + 1).starts_with(':')) {
        options[word[at]];
      } else {
        if (at + 1 == word.size() && next == words.size()) not_modelled("with a value missing");
        options[word[at]] = at + 1 < word.size() ? word.substr(at + 1) : words[next++];
        break;
      }
    }
  }
}

void Call::print_error(std::string text) {
  pieces.emplace_back(1, std::exchange(output, {}));
  pieces.emplace_back(2, std::move(text));
}

int Call::fail(std::string_view message, int status) {
  print_error(fmt::format("{}{}: {}\n", message_prefix(shell), words[0], message));
  return status;
}

int Call::bad_name(std::string_view name) {
  return fail(fmt::format("`{}': not a valid identifier", name));
}

void Call::not_modelled(std::string_view what) const {
  shell.process->not_modelled(fmt::format("the built-in {} {}", words[0], what));
}

bool is_builtin(std::string_view name) {
  return builtin_table().contains(name) || is_builtin_utility(name);
}

Task<int> run_builtin(Call& call) {
  const auto found = builtin_table().find(call.words[0]);
  int status = 1;
  try {
    if (found == builtin_table().end()) {
      status = co_await shared_utility(call);
    } else if (const auto* at_once = std::get_if<AtOnce>(&found->second)) {
      status = (*at_once)(call);
    } else {
      status = co_await std::get<Waiting>(found->second)(call);
    }
  } catch (const ShellError& error) {
    if (ends_shell(call.shell, error)) throw;
    call.print_error(message_prefix(call.shell) + error.message + "\n");
  }
  if (!call.output.empty()) call.pieces.emplace_back(1, std::move(call.output));
  for (const auto& piece : call.pieces) {
    if (piece.second.empty()) continue;
    auto& process = *call.shell.process;
    const Errno error = co_await process.write(process.descriptor(piece.first), piece.second);
    if (error == 0 || piece.first == 2) continue;
    const auto message = fmt::format("{}: write error: {}", call.words[0], error_text(error));
    co_await report_error(call.shell, message);
    co_return 1;
  }
  co_return status;
}

}  // namespace misfire::guest::shell
