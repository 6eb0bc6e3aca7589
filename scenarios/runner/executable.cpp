#include "misfire/executable.hpp"

#include <unistd.h>

#include <boost/algorithm/hex.hpp>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <nlohmann/json.hpp>

#include "harness/base/input_error.hpp"
#include "harness/base/strings.hpp"

namespace misfire {
namespace {

constexpr const char* function_variable = "MISFIRE_FUNCTION";
constexpr const char* input_variable = "MISFIRE_INPUT";

// Each start of one program fills it in the same order.
std::vector<detail::Function>& functions() {
  static std::vector<detail::Function> all;
  return all;
}

}  // namespace

std::size_t detail::add_function(Function function) {
  functions().push_back(function);
  return functions().size() - 1;
}

Executable detail::executable_for(std::size_t function, const std::string& input) {
  // The kernel allows a variable 128 KiB.
  constexpr std::size_t longest_input = 60'000;
  if (input.size() > longest_input)
    throw InputError("in_own_process takes up to 60,000 bytes of input; pass the name of a file");
  // Or each such process would start another.
  if (std::getenv(function_variable) != nullptr)
    throw InputError("include misfire/gtest.hpp, or call misfire::run_function_if_asked() in main");
  // A variable can hold no zero byte, and misfire fills in its placeholders.
  std::string hexadecimal;
  boost::algorithm::hex(input, std::back_inserter(hexadecimal));
  return {{std::filesystem::read_symlink("/proc/self/exe")},
          ".",
          {{function_variable, std::to_string(function)}, {input_variable, hexadecimal}}};
}

void run_function_if_asked() {
  const char* number = std::getenv(function_variable);
  const char* input = std::getenv(input_variable);
  const char* report = std::getenv("MISFIRE_REPORT");
  if (number == nullptr || input == nullptr || report == nullptr) return;
  nlohmann::json claim{{"call", ""}};
  try {
    claim["ok"] = functions().at(parse_integer(number).value_or(-1))(
        boost::algorithm::unhex(std::string(input)));
  } catch (const std::exception& error) {
    claim["error"] = error.what();
  }
  std::ofstream(report, std::ios::app)
      << claim.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) << '\n';
  std::cout.flush();
  std::fflush(nullptr);
  // The test framework would go on to write its reports.
  _exit(claim.contains("ok") ? 0 : 1);
}

}  // namespace misfire
