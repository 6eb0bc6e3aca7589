// A shell's variables in their scopes. A copy, as for a subshell, shares values until they change.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>

#include "fakes/guest/kernel/process.hpp"
#include "fakes/guest/shell/characters.hpp"

namespace misfire::guest::shell {

struct Element {
  std::string key;  // Only in an associative array.
  std::string value;
};

struct Variable {
  std::string attributes;  // The letters of `declare`.
  // A plain value is element 0. An associative array is numbered in the order that bash lists it.
  // Only the methods below may change it, since they keep `held`.
  std::map<std::int64_t, Element> elements;
  bool assigned = false;
  Holding held;

  bool has(char attribute) const { return among(attribute, attributes); }
  bool is_array() const { return has('a') || has('A'); }
  void mark(char attribute, bool on = true);
  // Where that key is, or where it would go.
  std::int64_t position_of(std::string_view key) const;
  const std::string* at(std::int64_t position) const;
  const std::string* value() const { return at(has('A') ? position_of("0") : 0); }
  void hold(Words values);
  void put(std::int64_t position, Element element, bool appends = false);
  void erase(std::int64_t position);
  void clear();
};

// A function's variables, or the assignments in front of one command.
struct Scope {
  std::map<std::string, std::shared_ptr<Variable>, std::less<>> variables{};
  bool function = false;
};

class Variables {
 public:
  // `nearest` is the variable in sight, or else a new global one.
  enum class Where { nearest, global, function, innermost };

  Variables() = default;
  Variables(const Variables& other) : memory_(other.memory_), scopes_(other.scopes()) {}
  Variables(Variables&&) = default;
  Variables& operator=(Variables&&) = default;

  // The globals are made when they are first needed, which for many a command line is never.
  // Until they change, their memory counts only as the process's environment.
  void start_with(MemoryAccount& memory, std::function<Scope()> make_globals) {
    memory_ = &memory;
    make_globals_ = std::move(make_globals);
  }

  const Variable* find(std::string_view name) const;
  Variable& change(const std::string& name, Where where = Where::nearest);
  void unset(const std::string& name);
  std::map<std::string, const Variable*> in_sight() const;
  Environment exported() const;
  std::size_t size() const { return scopes()[0].variables.size() + scopes_.size(); }
  // The memory that their names take. Each value is on the account by itself.
  std::size_t size_of_names() const;

  void enter_scope(Scope scope) { scopes_.push_back(std::move(scope)); }
  void leave_scope() { scopes_.pop_back(); }
  const Scope& innermost_scope() const { return scopes().back(); }
  bool in_function() const { return function_scope() != 0; }

 private:
  std::vector<Scope>& scopes() const;
  std::size_t function_scope() const;
  std::size_t scope_of(std::string_view name) const;

  MemoryAccount* memory_ = nullptr;
  mutable std::vector<Scope> scopes_{1};
  mutable std::function<Scope()> make_globals_;
};

}  // namespace misfire::guest::shell
