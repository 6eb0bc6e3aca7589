// How a shell starts: its command line, its first variables and its start-up files.
#include "fakes/guest/shell/shell.hpp"

#include <fmt/format.h>

#include "fakes/guest/shell/interpreter.hpp"
#include "fakes/guest/shell/options.hpp"
#include "fakes/guest/shell/session.hpp"
#include "fakes/guest/shell/traps.hpp"
#include "harness/base/strings.hpp"

namespace misfire::guest::shell {
namespace {

struct Invocation {
  Words operands;
  bool is_bash = false;
  bool reads_profile = true;
  bool reads_rc = true;
  std::string problem;
};

void read_letters(Shell& shell, Invocation& invocation, const Words& words, std::size_t& next) {
  const auto& word = words[next++];
  for (const char letter : word.substr(1)) {
    const bool named = among(letter, "oO") && next < words.size();
    const auto name = named ? words[next++] : std::string(1, letter);
    if (letter == 'c' || letter == 's') {
      if (shell.input != 'c') shell.input = letter;
    } else if (letter == 'i') {
      shell.interactive = true;
    } else if (letter == 'l') {
      shell.options.turn_on({"login_shell"});
    } else if (const auto* option = (letter == 'O' ? find_shopt_option : find_set_option)(name)) {
      switch_option(shell, *option, word[0] == '-');
    } else if (letter == 'o' && named) {
      invocation.problem = fmt::format("line 0: {}: {}: invalid option name", shell.name, name);
    } else {
      shell.process->not_modelled("the shell's option -" + name);
    }
  }
}

Invocation read_command_line(Shell& shell) {
  auto& process = *shell.process;
  const auto& words = process.arguments();
  Invocation invocation;
  shell.last_argument = shell.name = words[0];
  invocation.is_bash = words[0].ends_with("bash");
  shell.options.turn_on({"braceexpand", "hashall", "interactive-comments"});
  if (!invocation.is_bash) shell.options.turn_on({"posix"});
  if (words[0].ends_with("dash")) shell.options.turn_on({"xpg_echo"});
  std::size_t next = 1;
  while (next < words.size() && among(words[next][0], "-+")) {
    const auto& word = words[next];
    if (word != "-" && !word.starts_with("--")) {
      read_letters(shell, invocation, words, next);
      continue;
    }
    ++next;
    if (word == "-" || word == "--") break;
    if (!among(word, {"--login", "--posix", "--noprofile", "--norc", "--noediting"})) {
      process.not_modelled("the shell's option " + word);
    }
    if (word == "--login") shell.options.turn_on({"login_shell"});
    if (word == "--posix") shell.options.turn_on({"posix"});
    invocation.reads_profile &= word != "--noprofile";
    invocation.reads_rc &= word != "--norc";
  }
  invocation.operands.assign(words.begin() + next, words.end());
  if (invocation.operands.empty()) {
    if (shell.input == 'c') invocation.problem = "-c: option requires an argument";
    shell.input = 's';
  }
  const auto is_terminal = [&](int number) {
    return process.descriptor(number) && process.is_terminal(process.descriptor(number));
  };
  shell.interactive |= shell.input == 's' && is_terminal(0) && is_terminal(2);
  return invocation;
}

void import_function(Shell& shell, const std::string& name, const std::string& body) {
  try {
    const auto text = name + " " + body;
    if (const Tree tree = Parser(text).next_line(); tree && tree->kind == Node::Kind::function) {
      shell.functions[name] = {tree, "environment", true};
    }
  } catch (const ParseError& error) {
    shell.process->not_modelled("an exported function with " + error.message);
  }
}

// What a shell's first variables are made from, as it was when the shell started.
struct Beginnings {
  Environment environment;
  std::string folder;
  std::string host_name;
  int parent_pid = 0;
  int uid = 0;
  bool is_bash = false;
  const char* prompt = nullptr;  // Only an interactive shell has one.
};

std::string_view inherited(const Environment& environment, const std::string& name) {
  const auto found = environment.find(name);
  return found == environment.end() ? std::string_view() : found->second;
}

Scope first_variables(const Beginnings& from) {
  Scope scope;
  const auto named = [&](const std::string& name) -> Variable& {
    auto& variable = scope.variables[name];
    if (!variable) variable = std::make_shared<Variable>();
    return *variable;
  };
  const auto define = [&](const std::string& name, std::string value, std::string_view attributes) {
    auto& variable = named(name);
    variable.assigned = true;
    variable.put(0, {"", std::move(value)});
    for (const char attribute : attributes) variable.mark(attribute);
  };
  const auto suggest = [&](const std::string& name, std::string_view value) {
    if (!scope.variables.contains(name)) define(name, std::string(value), "");
  };
  for (const auto& [name, value] : from.environment) {
    if (is_name(name) && name != "_") define(name, value, "x");
  }
  define("PWD", from.folder, "x");
  named("OLDPWD").mark('x');
  const auto level = parse_integer(inherited(from.environment, "SHLVL")).value_or(0);
  define("SHLVL", std::to_string(level % 999 + 1), "x");
  define("IFS", " \t\n", "");
  define("OPTIND", "1", "i");
  define("PS4", "+ ", "");
  define("PPID", std::to_string(from.parent_pid), "ir");
  for (const char* name : {"UID", "EUID"}) define(name, std::to_string(from.uid), "ir");
  suggest("PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin");
  suggest("HOSTNAME", from.host_name);
  if (from.is_bash) {
    for (const char* name : {"BASH", "SHELL"}) suggest(name, "/bin/bash");
    suggest("BASH_VERSION", "5.2.15(1)-release");
    suggest("OSTYPE", "linux-gnu");
    suggest("HOSTTYPE", "x86_64");
    suggest("TERM", "dumb");
  }
  if (from.prompt != nullptr) {
    suggest("PS1", from.prompt);
    suggest("PS2", "> ");
  }
  return scope;
}

void set_first_state(Shell& shell, const Invocation& invocation) {
  auto& process = *shell.process;
  for (const auto& [name, value] : process.environment()) {
    if (name.starts_with("BASH_FUNC_") && name.ends_with("%%")) {
      import_function(shell, name.substr(10, name.size() - 12), value);
    } else if (!is_name(name)) {
      shell.unnamed_environment[name] = value;
    }
  }
  shell.folder = inherited(process.environment(), "PWD");
  if (shell.folder != process.folder() &&
      (!shell.folder.starts_with('/') ||
       *process.files().real_path(shell.folder) != process.folder())) {
    shell.folder = process.folder();
  }
  Beginnings from{process.environment(), shell.folder,       process.host_name(),
                  process.parent_pid(),  process.user().uid, invocation.is_bash};
  if (shell.interactive) {
    from.prompt = !invocation.is_bash   ? "\\$ "
                  : invocation.reads_rc ? "\\u@\\h:\\w\\$ "
                                        : "\\s-\\v\\$ ";
  }
  shell.variables.start_with(process.memory(),
                             [from = std::move(from)] { return first_variables(from); });
  if (!shell.interactive) return;
  shell.options.turn_on({"monitor", "expand_aliases"});
  if (invocation.is_bash) shell.options.turn_on({"history", "histexpand"});
  watch_signals(shell);
}

// Only those that a client has put there: the image's own are unknown.
Task<> read_start_up_files(Shell& shell, const Invocation& invocation) {
  std::vector<Words> choices;
  if (shell.on("login_shell") && invocation.reads_profile) {
    const auto home = text_of(shell, "HOME");
    choices.push_back({"/etc/profile"});
    choices.push_back(
        {home + (invocation.is_bash ? "/.bash_profile" : "/.profile"), home + "/.profile"});
  } else if (shell.interactive && invocation.is_bash && invocation.reads_rc) {
    choices.push_back({text_of(shell, "HOME") + "/.bashrc"});
  }
  if (invocation.is_bash && !shell.interactive && is_set(shell, "BASH_ENV")) {
    choices.push_back({text_of(shell, "BASH_ENV")});
  }
  for (const auto& paths : choices) {
    for (const auto& path : paths) {
      if (!shell.process->files().probe(path)) continue;
      auto text = *shell.process->files().read(path);
      shell.line = 1;
      co_await execute_file(shell, path, std::move(text));
      break;
    }
  }
}

Task<> execute_script(Shell& shell, std::string path, std::string program) {
  auto& process = *shell.process;
  Result<std::string> text = Failure{};
  if (const auto file = process.open(path, OpenMode::read)) {
    text = co_await process.read_all(*file);
  } else {
    text = Failure{file.error()};
  }
  if (text) {
    shell.frames.push_back({"main", path, 0});
    co_await execute_text(shell, std::move(*text), "", 1);
    co_return;
  }
  // A rule may know a script of the image.
  auto words = shell.positional;
  words.insert(words.begin(), path);
  if (text.error() == ENOENT && process.has_rule(words)) co_await become(shell, words);
  const auto message = fmt::format("{}: {}: {}\n", program, path, error_text(text.error()));
  co_await process.print_error(message);
  shell.status = text.error() == ENOENT ? 127 : 126;
}

}  // namespace
}  // namespace misfire::guest::shell

namespace misfire::guest {

Task<int> run_shell(Process& process) {
  shell::Shell state;
  state.process = &process;
  state.held = state.in_hand = Holding(process.memory());
  state.pid = process.pid();
  state.started = process.now();
  const auto invocation = shell::read_command_line(state);
  if (!invocation.problem.empty()) {
    const auto message = state.name + ": " + invocation.problem + "\n";
    co_await process.print_error(message);
    co_return 2;
  }
  shell::set_first_state(state, invocation);
  auto operand = invocation.operands.begin();
  const auto end = invocation.operands.end();
  if (state.input == 'c') ++operand;
  if (state.input != 's' && operand != end) state.name = *operand++;
  state.positional.assign(operand, end);
  co_await shell::read_start_up_files(state, invocation);
  if (state.input == 'c') {
    state.fatal_status = 127;
    co_await execute_text(state, invocation.operands[0], "-c", 1, shell::Tail::of_string);
  } else if (state.input == 's') {
    co_await execute_input(state);
  } else {
    co_await shell::execute_script(state, state.name, process.arguments()[0]);
  }
  co_return co_await finish(state);
}

}  // namespace misfire::guest
