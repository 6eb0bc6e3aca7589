#include "fakes/guest/shell/session.hpp"

#include <fmt/format.h>

#include "fakes/guest/shell/children.hpp"
#include "fakes/guest/shell/expansion.hpp"
#include "fakes/guest/shell/interpreter.hpp"
#include "fakes/guest/shell/traps.hpp"
#include "harness/base/strings.hpp"

namespace misfire::guest::shell {
namespace {

std::string prompt_escape(Shell& shell, char letter) {
  const auto& process = *shell.process;
  const auto home = text_of(shell, "HOME");
  const auto& folder = shell.folder;
  const bool at_home = home.size() > 1 && (folder + "/").starts_with(home + "/");
  if (letter == '[' || letter == ']') return "";
  if (letter == '$') return process.user().uid == 0 ? "#" : "\\$";
  if (letter == 'u') return process.user().name;
  if (letter == 'H') return process.host_name();
  if (letter == 'h') return process.host_name().substr(0, process.host_name().find('.'));
  if (letter == 's') return shell.name.substr(shell.name.rfind('/') + 1);
  if (letter == 'v') return "5.2";
  if (letter == 'w' || (letter == 'W' && (folder == home || folder == "/"))) {
    return at_home ? "~" + folder.substr(home.size()) : folder;
  }
  if (letter == 'W') return folder.substr(folder.rfind('/') + 1);
  if (among(letter, "aenr")) return *decode_escapes(std::string{'\\', letter});
  if (among(letter, "dDtT@AjlV!#")) {
    shell.process->not_modelled(fmt::format("\\{} in a prompt", letter));
  }
  return {'\\', letter};
}

Task<> show_prompt(Shell& shell, bool first) {
  const Override<int> status(shell.status, shell.status);
  std::string text;
  if (first) {
    co_await poll_jobs(shell);
    for (auto& job : shell.jobs) {
      if (job.number != 0 && job.ended()) text += describe_job(shell, job);
      if (job.ended()) job.number = 0;
    }
    const int before = shell.status;
    co_await execute_text(shell, text_of(shell, "PROMPT_COMMAND"), "PROMPT_COMMAND", 1);
    shell.status = before;
  }
  const auto form = text_of(shell, first ? "PS1" : "PS2");
  std::string prompt;
  for (std::size_t at = 0; at < form.size(); ++at) {
    if (form[at] != '\\' || at + 1 == form.size()) {
      prompt += form[at];
    } else if (is_digit(form[at + 1])) {
      prompt += *decode_escapes(form.substr(std::exchange(at, at + 3), 4));
    } else {
      prompt += prompt_escape(shell, form[++at]);
    }
  }
  try {
    prompt = co_await expand_document(shell, prompt);
  } catch (const ShellError& error) {
    text += message_prefix(shell) + error.message + "\n";
  }
  text += prompt;
  co_await shell.process->print_error(text);
}

// Typed lines are rewritten by history expansion, which is not modelled.
bool recalls_history(std::string_view line) {
  char quote = 0;
  for (std::size_t at = 0; at + 1 < line.size(); ++at) {
    const char c = line[at];
    if (quote != 0 ? c == quote : among(c, "'\"")) quote = quote != 0 ? '\0' : c;
    if (quote == '\'') continue;
    if (c == '\\') ++at;
    if (c == '!' && !among(line[at + 1], " \t\r\n=(\"") &&
        (at == 0 || !among(line[at - 1], "$[{"))) {
      return true;
    }
  }
  return false;
}

// Reads until the text is a whole command, or is wrong. Gives false at the end of the input.
Task<bool> read_command(Shell& shell, std::string& text) {
  Holding held(shell.process->memory());
  for (std::string awaited;;) {
    if (shell.interactive) co_await show_prompt(shell, text.empty());
    auto line = co_await shell.process->read_line(shell.process->descriptor(0));
    while (line.error() == EINTR) {
      co_await run_traps(shell);
      if (!shell.running()) co_return true;
      line = co_await shell.process->read_line(shell.process->descriptor(0));
    }
    std::erase(*line, '\0');
    if (shell.on("histexpand") && shell.on("history") && awaited.empty() &&
        recalls_history(*line)) {
      shell.process->not_modelled("history expansion with !");
    }
    text += *line;
    if (!line->ends_with('\n')) co_return false;
    limit_string(shell, text.size());
    held.set(text.size());
    if (!contains(*line, awaited)) continue;
    charge(shell, text.size());
    try {
      Parser(text, 1, true).next_line();
      co_return true;
    } catch (const ParseError& error) {
      if (error.kind != ParseError::Kind::incomplete) co_return true;
      awaited = error.detail;
    }
  }
}

}  // namespace

Task<> execute_input(Shell& shell) {
  int line = 1;
  for (bool more = true; more && shell.running();) {
    std::string text;
    more = co_await read_command(shell, text);
    Tree commands;
    std::optional<ParseError> failure;
    try {
      if (shell.running()) commands = Parser(text, line).next_line();
    } catch (const ParseError& error) {
      failure = error;
    }
    line += std::count(text.begin(), text.end(), '\n');
    if (commands) co_await execute(shell, *commands);
    if (failure) co_await report(shell, *failure, "");
    if (failure && !shell.interactive) co_return;
    if (shell.flow == Flow::drop_line) shell.flow = Flow::normal;
  }
  if (shell.interactive && shell.running()) {
    const std::string farewell = shell.on("login_shell") ? "logout\n" : "exit\n";
    co_await shell.process->print_error(farewell);
  }
}

}  // namespace misfire::guest::shell
