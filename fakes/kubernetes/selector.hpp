// Which objects a list, a watch or a deletion is about.
#pragma once

#include <vector>

#include "fakes/kubernetes/kinds.hpp"
#include "fakes/kubernetes/object.hpp"

namespace misfire::vm::kubernetes {

class Selector {
 public:
  // From `labelSelector` and `fieldSelector`. Throws HttpError or NotModelled.
  Selector(Key scope, const Request& request);

  bool matches(const Key& key, const Json& object) const;

 private:
  struct Requirement {
    std::string name;
    bool is_label = true;
    bool negated = false;
    std::vector<std::string> values{};  // With none, the label need only be there.
  };

  static Requirement read_requirement(std::string_view text);

  Key scope_;
  std::vector<Requirement> requirements_;
};

}  // namespace misfire::vm::kubernetes
