// Which objects a list, a watch or a deletion is about.
#pragma once

#include <vector>

#include "fakes/kubernetes/kinds.hpp"
#include "fakes/kubernetes/object.hpp"

namespace misfire::vm::kubernetes {

struct Requirement {
  enum class Test { exists, among, above, below };

  std::string name;
  Test test = Test::exists;
  bool negated = false;
  std::vector<std::string> values{};

  // `value` is null if there is no such label.
  bool holds_for(const Json& value) const;
};

class Selector {
 public:
  // From `labelSelector` and `fieldSelector`. Throws HttpError.
  Selector(Key scope, const Request& request);

  // What the path names, or less if a field asks for one name or namespace.
  const Key& scope() const { return scope_; }
  bool takes_all() const { return labels_.empty() && fields_.empty(); }
  bool matches(const Key& key, const Json& object) const;

 private:
  Key scope_;
  std::vector<Requirement> labels_;
  std::vector<Requirement> fields_;
};

}  // namespace misfire::vm::kubernetes
