#include "harness/provider/provider.hpp"

namespace misfire {

const Operation* find_operation(const Providers& providers, std::string_view name) {
  for (const auto& provider : providers) {
    for (const auto* operation : provider.operations) {
      if (operation->name == name) return operation;
    }
  }
  return nullptr;
}

}  // namespace misfire
