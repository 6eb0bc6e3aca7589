#include "fakes/guest/shell/variables.hpp"

namespace misfire::guest::shell {

void Variable::mark(char attribute, bool on) {
  std::erase(attributes, attribute);
  if (on) attributes += attribute;
}

// Bash lists keys by their FNV-1 hash among 1,024 buckets, and the newest in a bucket first.
std::int64_t Variable::position_of(std::string_view key) const {
  std::uint32_t hash = 2166136261U;
  for (const char c : key) hash = hash * 16777619U ^ static_cast<std::uint32_t>(c);
  const std::int64_t bucket = std::int64_t{hash % 1024} << 32;
  std::int64_t newest = bucket + 0xffffffff;
  for (auto each = elements.lower_bound(bucket), end = elements.lower_bound(newest); each != end;
       ++each) {
    if (each->second.key == key) return each->first;
    newest = std::min(newest, each->first);
  }
  return newest - 1;
}

const std::string* Variable::at(std::int64_t position) const {
  const auto found = elements.find(position);
  return found == elements.end() ? nullptr : &found->second.value;
}

void Variable::hold(Words values) {
  assigned = true;
  elements.clear();
  for (auto& each : values) elements.emplace(elements.size(), Element{"", std::move(each)});
}

std::vector<Scope>& Variables::scopes() const {
  if (make_globals_) scopes_[0] = std::exchange(make_globals_, nullptr)();
  return scopes_;
}

std::size_t Variables::function_scope() const {
  auto index = scopes_.size() - 1;
  while (index > 0 && !scopes_[index].function) --index;
  return index;
}

std::size_t Variables::scope_of(std::string_view name) const {
  auto index = scopes_.size() - 1;
  while (index > 0 && !scopes_[index].variables.contains(name)) --index;
  return index;
}

const Variable* Variables::find(std::string_view name) const {
  const auto& variables = scopes()[scope_of(name)].variables;
  const auto found = variables.find(name);
  return found == variables.end() ? nullptr : found->second.get();
}

Variable& Variables::change(const std::string& name, Where where) {
  const auto index = where == Where::nearest     ? scope_of(name)
                     : where == Where::function  ? function_scope()
                     : where == Where::innermost ? scopes_.size() - 1
                                                 : 0;
  const auto* hidden = where == Where::function ? find(name) : nullptr;
  auto& variable = scopes()[index].variables[name];
  if (!variable) {
    variable = std::make_shared<Variable>();
    if (hidden == nullptr) return *variable;
    // `name=value function` gives its value to a local of that name.
    if (index > 0 && scopes_[index - 1].variables.contains(name)) *variable = *hidden;
    variable->mark('x', hidden->has('x'));
  } else if (variable.use_count() > 1) {
    variable = std::make_shared<Variable>(*variable);
  }
  return *variable;
}

void Variables::unset(const std::string& name) {
  const auto index = scope_of(name);
  scopes()[index].variables.erase(name);
  // A function's own variable stays its own.
  if (index > 0 && index == function_scope()) change(name, Where::function);
}

std::map<std::string, const Variable*> Variables::in_sight() const {
  std::map<std::string, const Variable*> all;
  for (const auto& scope : scopes()) {
    for (const auto& [name, variable] : scope.variables) all[name] = variable.get();
  }
  return all;
}

Environment Variables::exported() const {
  Environment environment;
  for (const auto& scope : scopes()) {
    for (const auto& [name, variable] : scope.variables) {
      if (variable->has('x') && !variable->is_array() && variable->value() != nullptr) {
        environment[name] = *variable->value();
      }
    }
  }
  return environment;
}

}  // namespace misfire::guest::shell
