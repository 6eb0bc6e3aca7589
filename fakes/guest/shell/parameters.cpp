// $name and ${...}
#include <fmt/format.h>

#include "fakes/guest/shell/expansion.hpp"
#include "fakes/guest/shell/options.hpp"
#include "fakes/guest/shell/pattern.hpp"
#include "harness/base/strings.hpp"

namespace misfire::guest::shell {
namespace {

struct Values {
  Words items;   // None if it is unset.
  char all = 0;  // @ or *, if it is a list.
  bool edited = false;
};

Values one_value(std::optional<std::string> value) {
  Values values;
  if (value) values.items.push_back(std::move(*value));
  return values;
}

Values fetch(Shell& shell, const Reference& reference, bool keys = false) {
  const auto& name = reference.name;
  if (name == "@" || name == "*") {
    charge(shell, size_of(shell.positional));
    return {shell.positional, name[0]};
  }
  if (name == "#") return one_value(std::to_string(shell.positional.size()));
  if (name == "?") return one_value(std::to_string(shell.status));
  if (name == "$") return one_value(std::to_string(shell.pid));
  if (name == "-") return one_value(option_letters(shell));
  if (name == "!")
    return shell.last_job == 0 ? Values{} : one_value(std::to_string(shell.last_job));
  if (is_number(name)) {
    const auto index = parse_integer(name).value_or(INT64_MAX);
    if (index > std::ssize(shell.positional)) return {};
    const auto& value = index == 0 ? shell.name : shell.positional[index - 1];
    charge(shell, value.size());
    return one_value(value);
  }
  if (reference.subscript != "@" && reference.subscript != "*") {
    return one_value(value_of(shell, reference));
  }
  Values values{{}, reference.subscript->front()};
  if (const auto* variable = look_up(shell, name)) {
    shell.process->count_work(variable->held.bytes() / 4);
    const Holding copy(shell.process->memory(), variable->held.bytes());
    shell.process->step(0);
    for (const auto& [position, element] : variable->elements) {
      values.items.push_back(!keys                ? element.value
                             : variable->has('A') ? element.key
                                                  : std::to_string(position));
    }
  }
  return values;
}

std::string spelled(const Reference& reference) {
  if (reference.subscript) return reference.name + "[" + *reference.subscript + "]";
  return reference.name;
}

// ${!name}, ${!array[@]} and ${!prefix*}. The first changes what is referred to.
Values fetch_indirectly(Shell& shell, Reference& reference, const Parameter& parameter) {
  const auto& operation = parameter.operation;
  if (operation == "*" || (operation == "@" && parameter.operands[0].parts.empty())) {
    Values names{{}, operation[0]};
    for (const auto& [name, variable] : shell.variables.in_sight()) {
      if (name.starts_with(reference.name) && variable->assigned) names.items.push_back(name);
    }
    return names;
  }
  if (auto name = resolve(shell, reference.name); name != reference.name && !reference.subscript) {
    return one_value(std::move(name));
  }
  auto values = fetch(shell, reference, true);
  if (values.all != 0 && operation.empty() && reference.subscript) return values;
  if (values.all != 0) shell.process->not_modelled("an operation on ${!list[@]}");
  if (values.items.empty() && is_number(reference.name)) return values;
  if (values.items.empty()) throw ShellError{spelled(reference) + ": invalid indirect expansion"};
  const auto& target = values.items[0];
  const bool special = is_number(target) || (target.size() == 1 && among(target[0], "@*#?-$!"));
  const auto parsed = special ? Reference{target} : parse_reference(target);
  if (!parsed) throw ShellError{target + ": invalid variable name"};
  return fetch(shell, reference = *parsed);
}

void emit(Shell& shell, Values values, bool quoted, Pieces& pieces) {
  const auto kind = quoted ? Piece::Kind::quoted : Piece::Kind::expanded;
  const auto gap = !quoted             ? Piece::Kind::expanded_gap
                   : values.all == '*' ? Piece::Kind::quoted
                                       : Piece::Kind::quoted_gap;
  const auto joint = values.all == '*' ? field_separators(shell).substr(0, 1) : " ";
  const bool unsure =
      values.edited && values.all == '@' && !field_separators(shell).starts_with(' ');
  if (values.items.empty() && values.all != '@') values.items.emplace_back();
  std::size_t bytes = 0;
  for (auto& item : values.items) {
    if (&item != &values.items.front()) pieces.push_back({gap, joint, unsure});
    bytes += item.size() + sizeof(Piece);
    pieces.push_back({kind, std::move(item)});
  }
  charge(shell, bytes);
  take_in_hand(shell, bytes);
}

// ${name:-word} and the other three, with or without the colon.
Task<> expand_default(Shell& shell, const Parameter& parameter, const Reference& reference,
                      Values values, bool quoted, Pieces& pieces) {
  const char operation = parameter.operation.back();
  const bool colon = parameter.operation.size() == 2;
  const bool empty = values.items.size() == 1 && values.items[0].empty();
  const bool missing = values.items.empty() || (colon && empty);
  if (missing == (operation == '+')) {
    emit(shell, std::move(values), quoted, pieces);
  } else if (operation == '-' || operation == '+') {
    if (quoted) pieces.emplace_back();
    co_await expand_into(shell, parameter.operands[0], Place::operand, pieces);
  } else {
    auto text = co_await expand_text(shell, parameter.operands[0]);
    if (operation == '?') {
      if (parameter.operands[0].parts.empty()) {
        text = colon ? "parameter null or not set" : "parameter not set";
      }
      throw ShellError{spelled(reference) + ": " + text, Exits::always};
    }
    if (!is_name(reference.name)) {
      throw ShellError{"$" + reference.name + ": cannot assign in this way"};
    }
    assign(shell, reference, std::move(text));
    emit(shell, fetch(shell, reference), quoted, pieces);
  }
}

// ${name:offset:length}, of a string or of a list.
Task<> take_slice(Shell& shell, const Parameter& parameter, const Reference& reference,
                  Values& values) {
  auto& items = values.items;
  if (values.all != 0 && !reference.subscript) items.insert(items.begin(), shell.name);
  if (items.empty()) co_return;
  auto text = co_await expand_text(shell, parameter.operands[0]);
  auto offset = evaluate(shell, text);
  std::int64_t size = values.all != 0 ? std::ssize(items) : std::ssize(items[0]);
  const auto* array =
      values.all != 0 && reference.subscript ? look_up(shell, reference.name) : nullptr;
  if (array == nullptr) {
    if (offset < 0) offset += size;
  } else if (array->has('a') && std::ssize(array->elements) == size) {
    // The offset is a subscript, and the array may have gaps.
    const auto& elements = array->elements;
    if (offset < 0) offset = offset + elements.rbegin()->first + 1;
    if (offset >= 0) offset = std::distance(elements.begin(), elements.lower_bound(offset));
  } else {
    shell.process->not_modelled("a slice of anything but an indexed array");
  }
  if (offset < 0 || offset > size - (array != nullptr ? 1 : 0)) {
    items.clear();
    co_return;
  }
  auto length = size;
  if (parameter.operands.size() > 1) {
    text = co_await expand_text(shell, parameter.operands[1]);
    length = evaluate(shell, text);
  }
  if (length < 0 && values.all == 0) length += size - offset;
  if (length < 0) throw ShellError{text + ": substring expression < 0", Exits::never};
  length = std::min(length, size - offset);
  if (values.all != 0) {
    items = Words(items.begin() + offset, items.begin() + offset + length);
  } else {
    require_bytes(shell, items[0]);
    items[0] = items[0].substr(offset, length);
  }
}

// An unquoted & stands for what matched.
void add_replacement(std::string& out, const Pieces& replacement, std::string_view match) {
  for (const auto& [kind, text, unsure] : replacement) {
    if (kind == Piece::Kind::quoted || (!among('&', text) && !among('\\', text))) {
      out += text;
      continue;
    }
    for (std::size_t at = 0; at < text.size() && out.size() <= file_size_limit; ++at) {
      if (text[at] == '&') {
        out += match;
      } else {
        out += text[text[at] == '\\' && among(text[at + 1], "&\\") ? ++at : at];
      }
    }
  }
}

std::string replaced(Shell& shell, std::string_view text, std::string_view operation,
                     const Pattern& pattern, const Pieces& replacement) {
  if (operation == "/#" || operation == "/%") {
    const auto length = operation == "/#" ? pattern.prefix(text, true) : pattern.suffix(text, true);
    if (!length) return std::string(text);
    const auto at = operation == "/#" ? 0 : text.size() - *length;
    std::string out(text.substr(0, at));
    add_replacement(out, replacement, text.substr(at, *length));
    return out.append(text.substr(at + *length));
  }
  if (pattern.is_literal() && pattern.literal().empty()) return std::string(text);
  std::string out;
  if (text.empty() && pattern.matches("")) add_replacement(out, replacement, "");
  while (!text.empty()) {
    const auto length = pattern.prefix(text, true).value_or(0);
    if (length == 0) out += text[0];
    if (length > 0) add_replacement(out, replacement, text.substr(0, length));
    limit_string(shell, out.size());
    text.remove_prefix(std::max<std::size_t>(length, 1));
    if (length > 0 && operation == "/") break;
  }
  return out.append(text);
}

std::string transformed(Shell& shell, const std::string& text, const std::string& letter) {
  if (letter == "Q") return is_printable(text) ? single_quoted(text) : double_quoted(text);
  if (auto decoded = letter == "E" ? decode_escapes(text) : std::nullopt)
    return std::move(*decoded);
  require_bytes(shell, text);
  if (letter == "L") return lowercase(text);
  if (letter == "U") return uppercase(text);
  if (letter == "u") return text.empty() ? text : uppercase(text.substr(0, 1)) + text.substr(1);
  shell.process->not_modelled("${name@" + letter + "}");
}

// The operations that change each value on its own.
Task<> edit_values(Shell& shell, const Parameter& parameter, Words& items) {
  const auto& operation = parameter.operation;
  if (operation[0] == '~') shell.process->not_modelled("${name~}");
  const auto operand = co_await expand_pattern(shell, parameter.operands[0]);
  const Pattern pattern(shell, operand, operation[0] == '/' && shell.on("nocasematch"));
  Pieces replacement;
  if (operation[0] == '/') {
    co_await expand_into(shell, parameter.operands[1], Place::operand, replacement);
  }
  const bool doubled = operation.size() == 2;
  for (auto& item : items) {
    if (operation[0] == '#') {
      item.erase(0, pattern.prefix(item, doubled).value_or(0));
    } else if (operation[0] == '%') {
      item.resize(item.size() - pattern.suffix(item, doubled).value_or(0));
    } else if (operation[0] == '/') {
      charge(shell, item.size(), 64);
      item = replaced(shell, item, operation, pattern, replacement);
      charge(shell, item.size());
    } else if (operation == "@") {
      item = transformed(shell, item, operand);
    } else {
      const auto changed = transformed(shell, item, operation[0] == '^' ? "U" : "L");
      for (std::size_t at = 0; at < item.size() && (doubled || at == 0); ++at) {
        if (operand.empty() || pattern.matches(item.substr(at, 1))) item[at] = changed[at];
      }
    }
  }
}

}  // namespace

Task<> expand_parameter(Shell& shell, const Parameter& parameter, bool quoted, Pieces& pieces) {
  Reference reference{parameter.name};
  if (parameter.subscript) reference.subscript = co_await expand_text(shell, *parameter.subscript);
  if (parameter.length && (reference.subscript == "@" || reference.subscript == "*")) {
    // Without copying the values, since a loop asks at each turn.
    const auto* array = look_up(shell, reference.name);
    if (shell.on("nounset") && (array == nullptr || !array->is_array() || !array->assigned)) {
      throw ShellError{reference.name + ": unbound variable"};
    }
    emit(shell, one_value(std::to_string(array ? array->elements.size() : 0)), quoted, pieces);
    co_return;
  }
  auto values =
      parameter.indirect ? fetch_indirectly(shell, reference, parameter) : fetch(shell, reference);
  const auto& operation = parameter.operation;
  if (!operation.empty() && among(operation.back(), "-=?+")) {
    co_await expand_default(shell, parameter, reference, std::move(values), quoted, pieces);
    co_return;
  }
  if (values.items.empty() && values.all == 0 && shell.on("nounset") &&
      !(parameter.length && reference.subscript && look_up(shell, reference.name))) {
    const bool dollar = !is_name(reference.name) && operation.empty() && !parameter.length;
    throw ShellError{(dollar ? "$" : "") + spelled(reference) + ": unbound variable",
                     Exits::always};
  }
  if (parameter.length) {
    const auto text = values.items.empty() ? "" : values.items[0];
    if (values.all == 0) require_bytes(shell, text);
    values = one_value(std::to_string(values.all != 0 ? values.items.size() : text.size()));
  } else if (operation == ":") {
    co_await take_slice(shell, parameter, reference, values);
  } else if (!operation.empty() && !values.items.empty() &&
             !(parameter.indirect && values.all != 0 && among(operation, {"*", "@"}))) {
    co_await edit_values(shell, parameter, values.items);
  }
  values.edited = parameter.indirect || !operation.empty();
  emit(shell, std::move(values), quoted, pieces);
}

}  // namespace misfire::guest::shell
