// Any program as the client under test.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "harness/subjects/subject.hpp"

namespace misfire {

enum class Clock { simulated, real };

struct Program {
  std::vector<std::string> argv;
  std::filesystem::path directory = ".";
  std::string answer_file{};  // In `directory`. If empty, standard output is the answer.
  Clock clock = Clock::simulated;
  std::vector<std::string> allowed{};  // Addresses that it may reach besides the fakes.
};

std::shared_ptr<const Subject> child_process(Program program);

}  // namespace misfire
