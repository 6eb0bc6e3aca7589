#pragma once

#include "fakes/kit/document.hpp"
#include "fakes/kit/shape.hpp"
#include "harness/findings/origin.hpp"
#include "harness/provider/provider.hpp"

namespace misfire {

// Worth keeping: making one takes far longer than reading a plan.
class PlanReader {
 public:
  explicit PlanReader(const Providers& providers);

  // The document's "faults", checked. Throws InputError.
  Plan read(const Document& document) const;

 private:
  const Providers& providers_;
  Shape shape_;
};

// One fault whose kind is known to exist.
Fault read_fault(const Tree& entry);
std::optional<Origin> read_origin(const Tree& entry);
Tree to_json(const Origin& origin);

}  // namespace misfire
