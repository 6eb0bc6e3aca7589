// A program or a shared library that was built from the user's code.
#pragma once

#include <memory>
#include <optional>

#include "harness/clients/tracer/stacks/compiled/debug_info.hpp"
#include "harness/clients/tracer/stacks/compiled/go_table.hpp"

namespace misfire::tracer {

// It has one of the two tables.
struct Binary {
  explicit Binary(const std::string& path) : file(path) {}

  ElfFile file;
  std::optional<GoTable> go;
  std::optional<DebugInfo> debug_info;
};

// Null if that file of the process names none of the user's source files. Each file is read once
// for all runs.
std::shared_ptr<Binary> users_binary(const std::string& path, const Tracee& process,
                                     OwnCode& own_code);

}  // namespace misfire::tracer
