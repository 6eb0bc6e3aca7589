#include "harness/text/input_error.hpp"
#include "scenarios/program/commands.hpp"

namespace misfire {

int import_evidence(const Options& /*options*/) {
  throw InputError("import is not built yet");
}

}  // namespace misfire
