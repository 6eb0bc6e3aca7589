// The built-ins for variables, arguments and options.
#include <fmt/format.h>

#include "fakes/guest/shell/builtins.hpp"
#include "fakes/guest/shell/options.hpp"
#include "harness/base/strings.hpp"

namespace misfire::guest::shell {
namespace {

std::string array_text(const Variable& variable) {
  std::string text;
  for (const auto& [position, element] : variable.elements) {
    auto key = variable.has('A') ? element.key : std::to_string(position);
    if (quoted_if_needed(key) != key) key = double_quoted(key);
    text += fmt::format("[{}]={} ", key, double_quoted(element.value));
  }
  if (!text.empty() && !variable.has('A')) text.pop_back();
  return "(" + text + ")";
}

std::string declaration(const Call& call, const std::string& name, const Variable& variable) {
  std::string letters;
  for (const char letter : std::string_view("aAinrxlu")) {
    if (variable.has(letter)) letters += letter;
  }
  auto text = fmt::format("declare -{} {}", letters.empty() ? "-" : letters, name);
  if (call.shell.on("posix") && among(call.words[0], {"export", "readonly"})) {
    text = call.words[0] + " " + name;
  }
  if (variable.is_array() && variable.assigned) return text + "=" + array_text(variable) + "\n";
  return text + (variable.value() ? "=" + double_quoted(*variable.value()) : "") + "\n";
}

int print_declarations(Call& call, std::string_view attributes) {
  int status = 0;
  for (const auto& name : call.operands()) {
    const auto* variable = call.shell.variables.find(name);
    if (variable == nullptr) variable = look_up(call.shell, name);
    if (variable == nullptr) status = call.fail(name + ": not found");
    if (variable != nullptr) call.output += declaration(call, name, *variable);
  }
  if (!call.operands().empty()) return status;
  if (call.words[0] == "local" || attributes.size() > 1) call.not_modelled("with no names");
  for (const auto& [name, variable] : call.shell.variables.in_sight()) {
    if (attributes.empty() || variable->has(attributes[0])) {
      call.output += declaration(call, name, *variable);
    }
  }
  return 0;
}

// Bash would lay a body out afresh. The source means the same when it is read back.
int declare_functions(Call& call, bool exports) {
  auto& functions = call.shell.functions;
  auto names = call.operands();
  const bool all = names.empty();
  for (const auto& [name, function] : functions) {
    if (all && (function.exported || !exports)) names.push_back(name);
  }
  int status = 0;
  for (const auto& name : names) {
    const auto found = functions.find(name);
    if (found == functions.end()) {
      status = call.words[0] == "export" ? call.fail(name + ": not a function") : 1;
    } else if (exports && !all) {
      found->second.exported = !call.has('n');
    } else if (call.has('F')) {
      const auto* lead = !all ? "" : found->second.exported ? "declare -fx " : "declare -f ";
      call.output += lead + name + "\n";
    } else {
      call.output += fmt::format("{} () \n{}\n", name, found->second.definition->words[0].source);
    }
  }
  return status;
}

int declare_one(Call& call, std::size_t index, std::string_view attributes,
                Variables::Where where) {
  auto& shell = call.shell;
  const auto& word = call.words[index];
  const auto equals = word.find('=');
  const bool appends = equals != word.npos && equals > 0 && word[equals - 1] == '+';
  auto reference = parse_reference(word.substr(0, equals - (appends ? 1 : 0)));
  if (word == "-") call.not_modelled("-");
  if (!reference) return call.bad_name(word);
  auto& name = reference->name;
  if (shell.variables.innermost_scope().variables.contains(name)) {
    call.not_modelled("of a variable that is assigned in front of it");
  }
  const bool refers = among('n', attributes);
  if (!refers && where != Variables::Where::function) name = resolve(shell, name);
  const auto* seen = shell.variables.find(name);
  if (seen && seen->has('r') && (equals != word.npos || where == Variables::Where::function)) {
    if (where == Variables::Where::nearest) throw ShellError{name + ": readonly variable"};
    return call.fail(name + ": readonly variable");
  }
  auto& variable = shell.variables.change(name, where);
  if (shell.variables.find(name) != &variable || among('r', call.removed) ||
      (among('A', attributes) && !variable.has('A') && variable.assigned) ||
      (among('a', attributes) && variable.has('A'))) {
    call.not_modelled("changing what kind of variable " + name + " is");
  }
  for (const char letter : attributes) {
    if (letter == 'l' || letter == 'u') variable.mark(letter == 'l' ? 'u' : 'l', false);
    if (letter != 'r') variable.mark(letter);
  }
  for (const char letter : call.removed) variable.mark(letter, false);
  if (const auto array = call.arrays.find(index); array != call.arrays.end()) {
    assign_array(shell, name, array->second, appends);
  } else if (equals != word.npos) {
    auto value = word.substr(equals + 1);
    if (variable.is_array() && value.starts_with('(')) call.not_modelled("with a quoted array");
    if (refers) variable.hold({value});
    if (!refers) assign(shell, *reference, std::move(value), appends);
  }
  if (among('r', attributes)) shell.variables.change(name).mark('r');
  return 0;
}

void print_variables(Call& call) {
  for (const auto& [name, variable] : call.shell.variables.in_sight()) {
    if (variable->is_array()) {
      call.output += name + "=" + array_text(*variable) + "\n";
    } else if (const auto* value = variable->value()) {
      const auto text = is_printable(*value) ? quoted_if_needed(*value) : double_quoted(*value);
      call.output += name + "=" + (value->empty() ? "" : text) + "\n";
    }
  }
}

}  // namespace

int declare(Call& call) {
  using Where = Variables::Where;
  const auto& command = call.words[0];
  const bool marks = command == "export" || command == "readonly";
  call.read_options(command == "export" ? "fnp" : marks ? "aAp" : "+aAfFgilnprux");
  if (command == "local" && !call.shell.variables.in_function()) {
    return call.fail("can only be used in a function");
  }
  std::string attributes = command == "export" ? "x" : marks ? "r" : "";
  for (const char letter : std::string_view(marks ? "aA" : "aAilnrux")) {
    if (call.has(letter)) attributes += letter;
  }
  if (call.has('f') || call.has('F')) return declare_functions(call, among('x', attributes));
  if (command == "export" && call.has('n')) call.removed = std::exchange(attributes, "");
  if ((call.has('p') && !marks) || call.next == call.words.size()) {
    return print_declarations(call, attributes);
  }
  const auto where = marks ? Where::nearest : call.has('g') ? Where::global : Where::function;
  int status = 0;
  for (auto index = call.next; index < call.words.size(); ++index) {
    status |= declare_one(call, index, attributes, where);
  }
  return status;
}

int unset(Call& call) {
  auto& shell = call.shell;
  call.read_options("fvn");
  int status = 0;
  for (const auto& word : call.operands()) {
    const auto reference = call.has('f') ? std::nullopt : parse_reference(word);
    const auto name = !reference ? "" : call.has('n') ? word : resolve(shell, reference->name);
    const auto* variable = shell.variables.find(name);
    if (variable == nullptr) {
      if (among(name, {"RANDOM", "SECONDS", "LINENO"})) call.not_modelled(name);
      if (!call.has('v')) shell.functions.erase(word);
      if (call.has('v') && !reference) status = call.bad_name(word);
    } else if (variable->has('r')) {
      status = call.fail(name + ": cannot unset: readonly variable");
    } else if (!reference->subscript) {
      shell.variables.unset(name);
    } else if (among(*reference->subscript, {"@", "*"}) || contains(word, "$") ||
               !variable->is_array()) {
      call.not_modelled("of " + word);
    } else {
      const auto position = position_in(shell, name, *reference->subscript);
      if (position < 0) status = call.fail("[" + *reference->subscript + "]: bad array subscript");
      shell.variables.change(name).erase(position);
    }
  }
  return status;
}

int set(Call& call) {
  auto& shell = call.shell;
  const auto& words = call.words;
  if (words.size() == 1) print_variables(call);
  bool replaces = false;
  while (call.next < words.size() && among(words[call.next][0], "-+")) {
    const auto& word = words[call.next++];
    replaces = word == "--";
    if (word == "-") shell.options.turn_off("xtrace");
    if (word == "-" || word == "--") break;
    for (const char letter : word.substr(1)) {
      if (letter == 'o' && call.next == words.size()) {
        call.output += list_options(shell, word[0] == '+');
        continue;
      }
      const auto name = letter == 'o' ? words[call.next++] : std::string(1, letter);
      const auto* option = find_set_option(name);
      if (option == nullptr && letter == 'o') return call.fail(name + ": invalid option name", 2);
      if (option == nullptr) call.not_modelled("with the option -" + name);
      switch_option(shell, *option, word[0] == '-');
    }
  }
  if (replaces || call.next < words.size()) shell.positional = call.operands();
  return 0;
}

int shopt(Call& call) {
  call.read_options("suqpo");
  if (call.operands().empty()) call.not_modelled("with no names");
  int status = 0;
  for (const auto& name : call.operands()) {
    const auto* option = call.has('o') ? find_set_option(name) : find_shopt_option(name);
    if (option == nullptr) call.not_modelled(name);
    if (call.has('s') || call.has('u')) {
      switch_option(call.shell, *option, call.has('s'));
      continue;
    }
    const bool on = call.shell.on(name);
    if (!on) status = 1;
    if (call.has('q')) continue;
    call.output += !call.has('p')  ? fmt::format("{:15}\t{}\n", name, on ? "on" : "off")
                   : call.has('o') ? fmt::format("set {}o {}\n", on ? '-' : '+', name)
                                   : fmt::format("shopt -{} {}\n", on ? 's' : 'u', name);
  }
  return status;
}

int shift(Call& call) {
  auto& positional = call.shell.positional;
  if (call.words.size() > 2) call.not_modelled("with more than one argument");
  const auto count = call.words.size() > 1 ? parse_integer(trim(call.words[1])) : 1;
  if (!count) return call.fail(call.words[1] + ": numeric argument required");
  if (*count < 0) return call.fail(call.words[1] + ": shift count out of range");
  if (*count > std::ssize(positional)) return 1;
  charge(call.shell, positional.size(), 8);
  positional.erase(positional.begin(), positional.begin() + *count);
  return 0;
}

int getopts(Call& call) {
  auto& shell = call.shell;
  if (call.words.size() < 3 || !is_name(call.words[2])) call.not_modelled("without a variable");
  const auto& known = call.words[1];
  call.next = 3;
  const auto arguments = call.words.size() > 3 ? call.operands() : shell.positional;
  auto index = std::clamp<std::size_t>(parse_integer(text_of(shell, "OPTIND")).value_or(1), 1,
                                       arguments.size() + 1);
  const std::string word = index <= arguments.size() ? arguments[index - 1] : "";
  auto offset = shell.option_offset < word.size() ? shell.option_offset : 0;
  const bool ended = word.size() < 2 || word[0] != '-' || word == "--";
  std::string letter = ended ? "?" : word.substr(++offset, 1);
  const auto place = letter == ":" ? known.npos : known.find(letter);
  const bool takes_value = !ended && place != known.npos && known[place + 1] == ':';
  const auto rest = ended ? "" : word.substr(offset + 1);
  if (word == "--" || (!ended && (takes_value || rest.empty()))) {
    ++index;
    offset = 0;
  }
  shell.variables.unset("OPTARG");
  if (takes_value && (!rest.empty() || index <= arguments.size())) {
    assign(shell, {"OPTARG"}, rest.empty() ? arguments[index++ - 1] : rest);
  } else if (!ended && (takes_value || place == known.npos)) {
    if (known.starts_with(':')) {
      assign(shell, {"OPTARG"}, letter);
    } else if (text_of(shell, "OPTERR") != "0") {
      call.print_error(fmt::format("{}: {} -- {}\n", shell.name,
                                   takes_value ? "option requires an argument" : "illegal option",
                                   letter));
    }
    letter = takes_value && known.starts_with(':') ? ":" : "?";
  }
  assign(shell, {call.words[2]}, letter);
  assign(shell, {"OPTIND"}, std::to_string(index));
  shell.option_offset = offset;
  return ended ? 1 : 0;
}

int let(Call& call) {
  if (call.words.size() == 1) return call.fail("expression expected");
  std::int64_t value = 0;
  try {
    for (const auto& word : call.operands()) value = evaluate(call.shell, word);
  } catch (const ShellError& error) {
    if (ends_shell(call.shell, error)) throw;
    return call.fail(error.message);
  }
  return value == 0 ? 1 : 0;
}

}  // namespace misfire::guest::shell
