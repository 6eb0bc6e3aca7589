#include "harness/history/describe.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ostream>

#include "harness/base/strings.hpp"
#include "harness/base/time.hpp"

namespace misfire {

std::string describe(const Value& value) {
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? "true" : "false";
  if (const auto* number = std::get_if<std::int64_t>(&value)) return std::to_string(*number);
  if (const auto* duration = std::get_if<Duration>(&value)) return format_duration(*duration);
  return printable(std::get<std::string>(value), 40);
}

std::string describe(const Fault& fault) {
  std::vector<std::string> parameters;
  for (const auto& [name, value] : fault.with) {
    if (name == "at") continue;
    parameters.push_back(value == Value(true) ? name : name + ' ' + describe(value));
  }
  auto text = fault.fault;
  if (!parameters.empty()) text += fmt::format(" ({})", fmt::join(parameters, ", "));
  text += " on " + fault.on;
  if (is_timed(fault)) return text + " at " + describe(fault.with.at("at"));
  if (!fault.match.empty()) text += fmt::format(" \"{}\"", printable(fault.match, 60));
  text += fmt::format(" #{}", fault.nth);
  if (fault.times == always) return text + " and after";
  return fault.times == 1 ? text : fmt::format("{}-{}", text, fault.nth + fault.times - 1);
}

std::string describe(const Plan& plan) {
  std::string text;
  for (const auto& fault : plan) text += (text.empty() ? "" : ", then ") + describe(fault);
  return text.empty() ? "no fault" : text;
}

std::ostream& operator<<(std::ostream& out, const Fault& fault) {
  return out << describe(fault);
}

}  // namespace misfire
