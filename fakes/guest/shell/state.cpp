// Reading and assigning variables, with their attributes and those that bash works out itself.
#include "fakes/guest/shell/state.hpp"

#include <fmt/format.h>

#include "harness/base/strings.hpp"

namespace misfire::guest::shell {
namespace {

// The generator is bash's, so that RANDOM=42 gives the numbers that people have seen.
int next_random(Shell& shell) {
  constexpr std::uint64_t modulus = 0x7fffffff;
  if (!shell.random_state) shell.random_state = shell.process->random() % modulus;
  auto& state = *shell.random_state;
  for (const int before = shell.last_random; shell.last_random == before;) {
    state = (state % modulus == 0 ? 123459876 : state) * 16807 % modulus;
    shell.last_random = static_cast<int>((state >> 16 ^ state) & 0x7fff);
  }
  return shell.last_random;
}

std::string command_source(Shell& shell) {
  const Node* node = shell.command.get();
  if (node == nullptr || node->kind != Node::Kind::simple || !node->redirections.empty()) {
    shell.process->not_modelled("BASH_COMMAND for a compound or redirected command");
  }
  std::string text;
  for (const auto* words : {&node->assignments, &node->words}) {
    for (const auto& word : *words) text += (text.empty() ? "" : " ") + word.source;
  }
  return text;
}

std::optional<std::string> computed_value(Shell& shell, std::string_view name) {
  auto& process = *shell.process;
  if (name == "_") return shell.last_argument;
  if (name == "RANDOM") return std::to_string(next_random(shell));
  if (name == "SRANDOM") return process.issue(std::to_string(process.random() >> 32));
  if (name == "LINENO") return std::to_string(shell.line);
  if (name == "BASHPID") return std::to_string(process.pid());
  if (name == "BASH_SUBSHELL") return std::to_string(shell.subshells);
  if (name == "BASH_COMMAND") return command_source(shell);
  if (name == "SECONDS") {
    return std::to_string((process.now() - shell.started) / std::chrono::seconds(1));
  }
  if (name == "EPOCHSECONDS" || name == "EPOCHREALTIME") {
    const auto micro = process.now() / std::chrono::microseconds(1);
    const auto fraction = name == "EPOCHSECONDS" ? "" : fmt::format(".{:06}", micro % 1'000'000);
    return process.issue(std::to_string(micro / 1'000'000) + fraction);
  }
  if (among(name, {"SHELLOPTS", "BASHOPTS", "DIRSTACK", "GROUPS", "BASH_ARGV", "BASH_ARGC",
                   "BASH_ARGV0", "BASH_EXECUTION_STRING", "HISTCMD"})) {
    process.not_modelled(fmt::format("the shell's variable {}", name));
  }
  return std::nullopt;
}

Words computed_array(const Shell& shell, std::string_view name) {
  if (name == "BASH_VERSINFO") return {"5", "2", "15", "1", "release", "x86_64-pc-linux-gnu"};
  Words values;
  if (name == "PIPESTATUS") {
    for (const int status : shell.pipe_status) values.push_back(std::to_string(status));
  }
  for (auto frame = shell.frames.rbegin(); frame != shell.frames.rend(); ++frame) {
    if (name == "FUNCNAME" && shell.variables.in_function()) values.push_back(frame->function);
    if (name == "BASH_SOURCE") values.push_back(frame->source);
    if (name == "BASH_LINENO") values.push_back(std::to_string(frame->called_at));
  }
  return values;
}

Variable& writable(Shell& shell, const std::string& name) {
  if (among(name,
            {"GLOBIGNORE", "BASH_XTRACEFD", "POSIXLY_CORRECT", "TMOUT", "FUNCNEST", "LINENO"})) {
    shell.process->not_modelled("the shell's variable " + name);
  }
  const auto* shared = shell.variables.find(name);
  auto& variable = shell.variables.change(name);
  // A subshell has just copied it.
  if (shared != &variable) shell.process->count_work(variable.held.bytes());
  if (variable.has('r')) throw ShellError{name + ": readonly variable"};
  if (shell.on("allexport")) variable.mark('x');
  variable.assigned = true;
  return variable;
}

void store(Shell& shell, const std::string& name, std::int64_t position, Element element,
           bool appends) {
  if (const auto& variable = writable(shell, name); variable.has('i')) {
    const std::string before = appends && variable.at(position) ? *variable.at(position) : "";
    try {
      const auto sum = static_cast<std::uint64_t>(evaluate(shell, before));
      element.value =
          std::to_string(static_cast<std::int64_t>(sum + evaluate(shell, element.value)));
    } catch (const ShellError& error) {
      shell.process->not_modelled("a failed assignment to an integer: " + error.message);
    }
    appends = false;
  }
  auto& variable = shell.variables.change(name);
  if (variable.has('l')) element.value = lowercase(element.value);
  if (variable.has('u')) element.value = uppercase(std::move(element.value));
  if (variable.elements.size() >= most_words) {
    shell.process->over_limit(fmt::format("an array of {} elements", most_words));
  }
  if (const auto* old = appends ? variable.at(position) : nullptr)
    limit_string(shell, old->size() + element.value.size());
  if (variable.has('A')) shell.process->count_work(variable.elements.size() / 256);
  variable.put(position, std::move(element), appends);
}

}  // namespace

bool Options::has(std::string_view name) const {
  for (const auto each : names_) {
    if (each == name) return true;
  }
  return false;
}

void Options::turn_on(std::initializer_list<std::string_view> names) {
  constexpr std::size_t typical_count = 8;
  names_.reserve(typical_count);
  for (const auto name : names) {
    if (!has(name)) names_.push_back(name);
  }
}

std::optional<Reference> parse_reference(std::string_view text) {
  const auto name = text.substr(0, text.find('['));
  if (!is_name(name)) return std::nullopt;
  if (name == text) return Reference{std::string(name)};
  if (!text.ends_with(']')) return std::nullopt;
  return Reference{std::string(name),
                   std::string(text.substr(name.size() + 1, text.size() - name.size() - 2))};
}

std::string resolve(const Shell& shell, std::string name) {
  for (int hops = 0; hops < 8; ++hops) {
    const auto* variable = shell.variables.find(name);
    if (variable == nullptr || !variable->has('n')) return name;
    if (variable->value() == nullptr || !is_name(*variable->value())) break;
    name = *variable->value();
  }
  shell.process->not_modelled("a name reference that does not lead to a whole variable");
}

const Variable* look_up(Shell& shell, const std::string& name) {
  if (const auto* variable = shell.variables.find(name)) {
    return variable->has('n') ? shell.variables.find(resolve(shell, name)) : variable;
  }
  const auto value = computed_value(shell, name);
  shell.computed.mark('a', !value);
  shell.computed.hold(value ? Words{*value} : computed_array(shell, name));
  return shell.computed.elements.empty() ? nullptr : &shell.computed;
}

// Negative if it is before the start.
std::int64_t position_in(Shell& shell, const std::string& name, const std::string& subscript) {
  const auto* variable = look_up(shell, name);
  if (variable != nullptr && variable->has('A')) return variable->position_of(subscript);
  const auto index = evaluate(shell, subscript);
  variable = look_up(shell, name);
  if (index >= 0 || variable == nullptr || variable->elements.empty()) return index;
  return variable->elements.rbegin()->first + index + 1;
}

std::optional<std::string> value_of(Shell& shell, const Reference& reference) {
  const auto& [name, subscript] = reference;
  const auto position = subscript ? position_in(shell, name, *subscript) : 0;
  if (position < 0) shell.process->not_modelled("a subscript before the start of an array");
  const auto* variable = look_up(shell, name);
  if (variable == nullptr) return std::nullopt;
  const auto* value = subscript ? variable->at(position) : variable->value();
  if (value == nullptr) return std::nullopt;
  charge(shell, value->size());
  return *value;
}

std::string text_of(Shell& shell, const std::string& name, std::string_view otherwise) {
  const auto* variable = look_up(shell, name);
  if (variable == nullptr || variable->value() == nullptr) return std::string(otherwise);
  shell.process->count_work(variable->value()->size());
  return *variable->value();
}

bool is_set(Shell& shell, const std::string& reference) {
  if (is_number(reference)) {
    return parse_integer(reference).value_or(INT64_MAX) <= std::ssize(shell.positional);
  }
  const auto parsed = parse_reference(reference);
  if (!parsed) return false;
  if (parsed->subscript != "@") return value_of(shell, *parsed).has_value();
  const auto* variable = look_up(shell, parsed->name);
  return variable != nullptr && !variable->elements.empty();
}

void assign(Shell& shell, const Reference& reference, std::string value, bool appends) {
  const auto name = resolve(shell, reference.name);
  if (name == "_") return;
  if (name == "OPTIND") shell.option_offset = 0;
  if (name == "SECONDS" || name == "RANDOM") {
    const auto number = static_cast<std::uint32_t>(parse_integer(value).value_or(0));
    if (name == "SECONDS") shell.started = shell.process->now() - std::chrono::seconds(number);
    if (name == "RANDOM") shell.random_state = number;
    shell.last_random = 0;
    return;
  }
  const bool keyed = writable(shell, name).has('A');
  const auto subscript = reference.subscript.value_or("0");
  const auto position = keyed || reference.subscript ? position_in(shell, name, subscript) : 0;
  if (position < 0 || subscript.empty()) {
    throw ShellError{fmt::format("{}[{}]: bad array subscript", name, subscript)};
  }
  if (reference.subscript && !keyed) shell.variables.change(name).mark('a');
  store(shell, name, position, {keyed ? subscript : "", std::move(value)}, appends);
}

void assign_array(Shell& shell, const std::string& name, const std::vector<Initial>& values,
                  bool appends) {
  const auto target = resolve(shell, name);
  auto& variable = writable(shell, target);
  const bool keyed = variable.has('A');
  variable.mark('a', !keyed);
  if (!appends) variable.clear();
  std::int64_t last = variable.elements.empty() ? -1 : variable.elements.rbegin()->first;
  for (const auto& [subscript, value, appended] : values) {
    if (!subscript && (keyed || last == INT64_MAX)) {
      shell.process->not_modelled("an array's value that needs a subscript and has none");
    }
    last = subscript ? position_in(shell, target, *subscript) : last + 1;
    if (last < 0) shell.process->not_modelled("a subscript before the start of an array");
    store(shell, target, last, {keyed ? *subscript : "", value}, appended);
  }
}

std::string message_prefix(const Shell& shell, std::string_view origin) {
  if (shell.interactive) return shell.name.substr(shell.name.rfind('/') + 1) + ": ";
  return concat({shell.frames.empty() ? shell.name : shell.frames.back().source, ": ", origin,
                 origin.empty() ? "line " : ": line ", std::to_string(shell.line), ": "});
}

Task<> report_error(Shell& shell, std::string message) {
  message = message_prefix(shell) + message + "\n";
  co_await shell.process->print_error(message);
}

void limit_string(Shell& shell, std::size_t bytes) {
  if (bytes > file_size_limit) {
    shell.process->over_limit(fmt::format("a string of more than {} MiB", file_size_limit >> 20));
  }
}

void charge(Shell& shell, std::size_t bytes, std::size_t weight) {
  limit_string(shell, bytes);
  if (const auto steps = bytes * weight / bytes_per_step) shell.process->step(steps);
}

void take_in_hand(Shell& shell, std::size_t bytes) {
  shell.in_hand.add(bytes);
  shell.uncounted += bytes;
  shell.process->step(0);
}

void count_memory(Shell& shell) {
  auto size = size_of(shell.positional) + size_of(shell.folder_stack) +
              size_of(shell.unnamed_environment) + shell.variables.size_of_names() +
              shell.name.size() + shell.last_argument.size() + shell.computed.held.bytes();
  for (const auto& [name, function] : shell.functions)
    size += sizeof function + name.size() + function.source.size();
  for (const auto& trap : shell.traps) size += trap.second.size();
  for (const auto& job : shell.jobs) size += sizeof job + job.text.size();
  for (const auto& frame : shell.frames) size += sizeof frame + frame.function.size();
  shell.held.set(size);
  shell.uncounted = 0;
}

CommandMemory::~CommandMemory() {
  // Counting takes time, so it waits until the count can be far out.
  constexpr std::size_t slack = 65536;
  shell_.in_hand.set(before_);
  if (shell_.uncounted > slack + shell_.held.bytes() / 8) count_memory(shell_);
}

void require_bytes(Shell& shell, std::string_view text) {
  if (std::none_of(text.begin(), text.end(), [](char c) { return (c & 0x80) != 0; })) return;
  for (const char* name : {"LC_ALL", "LC_CTYPE", "LANG"}) {
    const auto locale = lowercase(text_of(shell, name));
    if (contains(locale, "utf")) shell.process->not_modelled("counting characters in UTF-8");
    if (!locale.empty()) return;
  }
}

}  // namespace misfire::guest::shell
