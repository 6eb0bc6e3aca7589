// Any program as the client under test, started cold or warm.
#pragma once

#include "harness/clients/process/program.hpp"

namespace misfire {

std::shared_ptr<const ClientUnderTest> child_process(Program program);

}  // namespace misfire
