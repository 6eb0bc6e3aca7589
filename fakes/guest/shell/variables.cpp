#include "fakes/guest/shell/variables.hpp"

namespace misfire::guest::shell {
namespace {

std::size_t memory_for(const Element& element) {
  return 2 * sizeof element + element.key.size() + element.value.size();
}

}  // namespace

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
  clear();
  for (auto& each : values) put(std::ssize(elements), {"", std::move(each)});
}

void Variable::put(std::int64_t position, Element element, bool appends) {
  const auto [entry, is_new] = elements.try_emplace(position);
  auto& stored = entry->second;
  const auto before = is_new ? 0 : memory_for(stored);
  // An assignment would keep the memory of a longer value.
  stored.key.swap(element.key);
  if (appends) {
    stored.value += element.value;
  } else {
    stored.value.swap(element.value);
    stored.value.shrink_to_fit();
  }
  held.set(held.bytes() - before + memory_for(stored));
}

void Variable::erase(std::int64_t position) {
  if (const auto gone = elements.extract(position))
    held.set(held.bytes() - memory_for(gone.mapped()));
}

void Variable::clear() {
  for (const auto& entry : elements) held.set(held.bytes() - memory_for(entry.second));
  elements.clear();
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
    variable->held.set(sizeof(Variable) + name.size());
    // `name=value function` gives its value to a local of that name.
    if (hidden != nullptr && index > 0 && scopes_[index - 1].variables.contains(name))
      *variable = *hidden;
    if (hidden != nullptr) variable->mark('x', hidden->has('x'));
  } else if (variable.use_count() > 1) {
    variable = std::make_shared<Variable>(*variable);
  }
  variable->held = Holding(*memory_, variable->held.bytes());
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

std::size_t Variables::size_of_names() const {
  std::size_t size = 0;
  for (const auto& scope : scopes_) {
    for (const auto& entry : scope.variables) size += 2 * sizeof entry + entry.first.size();
  }
  return size;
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
