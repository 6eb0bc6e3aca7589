// libFuzzer's way in. MISFIRE_FUZZ names the target.
#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <stdexcept>

#include "tests/fuzz/targets.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace misfire::fuzz;
  const char* name = std::getenv("MISFIRE_FUZZ");
  const auto target = std::ranges::find(targets(), name == nullptr ? "" : name, &Target::name);
  if (target == targets().end()) throw std::invalid_argument("MISFIRE_FUZZ names no target");
  target->run({reinterpret_cast<const char*>(data), size});
  return 0;
}
