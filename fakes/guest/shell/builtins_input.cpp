// The built-ins that read input.
#include <fmt/format.h>

#include <charconv>

#include "fakes/guest/shell/builtins.hpp"
#include "fakes/guest/shell/expansion.hpp"
#include "fakes/guest/shell/traps.hpp"
#include "harness/base/strings.hpp"

namespace misfire::guest::shell {
namespace {

struct InputLine {
  std::string text;
  std::vector<bool> escaped;  // For each character of the text.
  int status = 0;
};

std::int64_t count_option(Call& call, char letter, std::int64_t otherwise) {
  const auto count = call.has(letter) ? parse_integer(call.options[letter]) : otherwise;
  if (count < 0) call.not_modelled(fmt::format("-{} {}", letter, call.options[letter]));
  return *count;
}

Deadline read_deadline(Call& call) {
  if (!call.has('t')) return std::nullopt;
  const auto& text = call.options['t'];
  double seconds = 0;
  const auto* end = std::from_chars(text.data(), text.data() + text.size(), seconds).ptr;
  if (*end != 0 || !(seconds > 0 && seconds < 1e9)) call.not_modelled("-t " + text);
  return call.shell.process->now() +
         std::chrono::round<Duration>(std::chrono::duration<double>(seconds));
}

Task<InputLine> read_input_line(Call& call, File file) {
  auto& shell = call.shell;
  const char delimiter = call.has('d') ? call.options['d'][0] : '\n';
  const bool counts = call.has('n') || call.has('N');
  const std::size_t most = count_option(call, call.has('N') ? 'N' : 'n', INT64_MAX);
  const auto deadline = read_deadline(call);
  InputLine line;
  for (bool escaping = false; line.text.size() < most;) {
    auto reading = counts ? shell.process->read(file, 1, deadline)
                          : shell.process->read_line(file, delimiter, deadline);
    const auto more = co_await reading;
    if (more.error() == EINTR) {
      co_await run_traps(shell);
      if (shell.running()) continue;
      line.status = shell.status;
    } else if (more->empty()) {
      line.status = more.error() == ETIMEDOUT ? 128 + SIGALRM : 1;
      if (!more && more.error() != ETIMEDOUT) {
        throw ShellError{fmt::format("read: read error: 0: {}", error_text(more.error())),
                         Exits::never};
      }
    }
    if (line.status != 0) break;
    charge(shell, more->size(), 16);
    if (counts) require_bytes(shell, *more);
    for (const char c : *more) {
      const bool escaped = std::exchange(escaping, !escaping && c == '\\' && !call.has('r'));
      if (!escaped && c == delimiter && !call.has('N')) co_return line;
      if (escaping || c == '\0' || (escaped && c == '\n')) continue;
      line.text += c;
      line.escaped.push_back(escaped);
    }
    limit_string(shell, line.text.size());
    take_in_hand(shell, more->size());
  }
  co_return line;
}

// The last of `most` fields takes the rest of the line.
Words split_input(Shell& shell, const InputLine& line, std::string_view separators,
                  std::size_t most) {
  const auto& text = line.text;
  const auto separates = [&](std::size_t at) {
    return at < text.size() && !line.escaped[at] && among(text[at], separators);
  };
  const auto is_space = [&](std::size_t at) { return separates(at) && among(text[at], " \t\n"); };
  shell.process->count_work(text.size() * (separators.size() / 32));
  Words fields;
  std::size_t at = 0;
  while (is_space(at)) ++at;
  while (at < text.size()) {
    const auto begin = at;
    while (at < text.size() && !separates(at)) ++at;
    auto end = at;
    while (is_space(at)) ++at;
    if (separates(at)) ++at;
    while (is_space(at)) ++at;
    if (fields.size() + 1 == most && at < text.size()) {
      end = at = text.size();
      while (is_space(end - 1)) --end;
    }
    fields.push_back(text.substr(begin, end - begin));
    limit_words(shell, fields.size());
  }
  return fields;
}

}  // namespace

Task<int> read(Call& call) {
  auto& shell = call.shell;
  call.read_options("ra:d:n:N:p:t:u:se");
  const auto names = call.has('a') ? Words{call.options['a']} : call.operands();
  for (const auto& name : names) {
    if (!parse_reference(name)) co_return call.bad_name(name);
  }
  const File file = shell.process->descriptor(count_option(call, 'u', 0));
  if (!file && call.has('u')) {
    co_return call.fail(call.options['u'] + ": invalid file descriptor: Bad file descriptor");
  }
  if (file && shell.process->is_terminal(file)) {
    if (call.has('s') || call.has('n') || call.has('N') || call.has('d')) {
      call.not_modelled("changing the modes of a terminal");
    }
    co_await shell.process->print_error(call.options['p']);
  }
  auto line = co_await read_input_line(call, file);
  const auto separators = call.has('N') ? "" : field_separators(shell);
  auto fields = split_input(shell, line, separators, call.has('a') ? 0 : names.size());
  if (call.has('a')) {
    std::vector<Initial> values;
    for (auto& field : fields) values.push_back({std::nullopt, std::move(field)});
    assign_array(shell, names[0], values);
    co_return line.status;
  }
  fields.resize(names.size());
  if (names.empty()) assign(shell, Reference{"REPLY"}, std::move(line.text));
  for (std::size_t i = 0; i < names.size(); ++i) {
    assign(shell, *parse_reference(names[i]), std::move(fields[i]));
  }
  co_return line.status;
}

Task<int> mapfile(Call& call) {
  auto& shell = call.shell;
  call.read_options("td:n:s:u:");
  const auto name = call.operands().empty() ? "MAPFILE" : call.words[call.next];
  if (!is_name(name)) co_return call.bad_name(name);
  const File file = shell.process->descriptor(count_option(call, 'u', 0));
  const char delimiter = call.has('d') ? call.options['d'][0] : '\n';
  const std::size_t most = count_option(call, 'n', 0);
  std::vector<Initial> values;
  for (auto skipped = count_option(call, 's', 0); most == 0 || values.size() < most;) {
    auto line = co_await shell.process->read_line(file, delimiter);
    if (line.error() == EINTR) {
      co_await collect_signals(shell);
      continue;
    }
    if (line->empty() || values.size() > most_words) break;
    take_in_hand(shell, line->size() + sizeof(Initial));
    if (call.has('t') && line->back() == delimiter) line->pop_back();
    if (skipped-- <= 0) values.push_back({std::nullopt, line->substr(0, line->find('\0'))});
  }
  assign_array(shell, name, values);
  co_return 0;
}

}  // namespace misfire::guest::shell
