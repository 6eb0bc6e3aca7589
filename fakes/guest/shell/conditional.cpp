// [[ ]]
#include "fakes/guest/shell/expansion.hpp"
#include "fakes/guest/shell/interpreter.hpp"
#include "fakes/guest/shell/pattern.hpp"
#include "fakes/guest/utilities/builtins.hpp"
#include "fakes/guest/utilities/pattern.hpp"
#include "harness/base/strings.hpp"

namespace misfire::guest::shell {
namespace {

int match_regular_expression(Shell& shell, const std::string& text, const std::string& pattern) {
  require_bytes(shell, text);
  // Between brackets, the backslash that stands for quotes would be a member.
  if (among('\\', text) && pattern.find('\\', pattern.find('[')) != std::string::npos) {
    shell.process->not_modelled("=~ with a backslash in the text and after a bracket");
  }
  const int flags = REG_EXTENDED | (shell.on("nocasematch") ? REG_ICASE : 0);
  Words parts;
  try {
    const utilities::Pattern compiled(*shell.process, pattern, flags);
    const auto match = compiled.find(text);
    for (std::size_t number = 0; match && number <= compiled.groups(); ++number)
      charge(shell, parts.emplace_back(match->group(text, number)).size());
  } catch (const utilities::RegexError&) {
    return 2;
  }
  const int status = parts.empty() ? 1 : 0;
  auto& variable = shell.variables.change("BASH_REMATCH");
  variable.mark('a');
  variable.hold(std::move(parts));
  return status;
}

bool test_one(Shell& shell, const std::string& operation, const std::string& operand) {
  if (operation == "-v") return is_set(shell, operand);
  if (operation == "-o") return shell.on(operand);
  if (operation == "-n" || operation == "-z") return operand.empty() == (operation == "-z");
  const auto holds = test_unary(*shell.process, operation == "-a" ? "-e" : operation, operand);
  if (!holds) shell.process->not_modelled("[[ " + operation + " ]]");
  return *holds;
}

bool test_two(Shell& shell, const std::string& left, const std::string& operation,
              const std::string& right) {
  if (operation == "<") return left < right;
  if (operation == ">") return left > right;
  if (operation.ends_with('=')) {
    // Extended patterns are always on here.
    for (const auto* opening : {"?(", "*(", "+(", "@(", "!("}) {
      if (contains(right, opening))
        shell.process->not_modelled("an extended pattern such as @(a|b)");
    }
    return Pattern(shell, right, shell.on("nocasematch")).matches(left) == (operation != "!=");
  }
  if (const auto holds = test_files(*shell.process, left, operation, right)) return *holds;
  const auto first = evaluate(shell, left);
  const auto second = evaluate(shell, right);
  if (first == second) return among(operation, {"-eq", "-le", "-ge"});
  return operation == "-ne" || operation[1] == (first < second ? 'l' : 'g');
}

Task<int> evaluate_operation(Shell& shell, const Node& node, bool negated) {
  const auto& operation = node.text;
  const bool binary = node.words.size() == 2;
  const auto left = co_await expand_text(shell, node.words[0]);
  std::string right;
  if (binary) {
    const std::string_view special = operation == "=~"          ? "\\.[()*+?{|^$"
                                     : operation.ends_with('=') ? pattern_characters
                                                                : "";
    right = co_await expand_pattern(shell, node.words[1], special);
  }
  if (shell.on("xtrace")) {
    const auto shown = [](const std::string& text) { return text.empty() ? "''" : text; };
    auto text =
        binary ? shown(left) + " " + operation + " " + shown(right) : operation + " " + shown(left);
    text = (negated ? "[[ ! " : "[[ ") + text + " ]]";
    co_await trace(shell, text);
  }
  if (operation == "=~") co_return match_regular_expression(shell, left, right);
  std::string problem;
  try {
    co_return (binary ? test_two(shell, left, operation, right) : test_one(shell, operation, left))
        ? 0
        : 1;
  } catch (const ShellError& error) {
    if (ends_shell(shell, error)) throw;
    problem = "[[: " + error.message;
  }
  co_await report_error(shell, problem);
  co_return 1;
}

}  // namespace

Task<int> evaluate_test(Shell& shell, const Node& node, bool negated) {
  int status = 0;
  if (node.kind == Node::Kind::test_operation) {
    status = co_await evaluate_operation(shell, node, negated);
  }
  const bool negates = node.kind == Node::Kind::test_negation;
  for (const auto& child : node.children) {
    status = co_await evaluate_test(shell, *child, negates);
    if (negates) co_return status == 0 ? 1 : 0;
    if ((status == 0) == (node.kind == Node::Kind::test_any)) break;
  }
  co_return status;
}

}  // namespace misfire::guest::shell
