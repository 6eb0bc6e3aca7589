#include "scenarios/format/read_fault.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/base/strings.hpp"
#include "harness/faults/plan.hpp"
#include "scenarios/format/scenario_shape.hpp"

namespace misfire {
namespace {

Value read_parameter(const Tree& entry, const Parameter& parameter) {
  const std::string key(parameter.name);
  switch (parameter.type) {
    case Parameter::Type::flag:
      return entry[key].get<bool>();
    case Parameter::Type::number:
      return entry[key].get<std::int64_t>();
    case Parameter::Type::duration:
      return read_duration(entry, key.c_str());
    default:
      return entry[key].get<std::string>();
  }
}

// What the shape cannot say: whether the fault and its address go together.
void check_address(const Document& document, const std::string& path, const Fault& fault,
                   const Providers& providers) {
  const auto* operation = find_operation(providers, fault.on);
  if (is_timed(fault) &&
      (operation != nullptr || !fault.match.empty() || fault.nth != 1 || fault.times != 1)) {
    document.fail(path + ".at",
                  R"(with "at", "on" names a provider, and there is no "match", "nth" or "times")");
  }
  const auto needs = needs_of(fault) & ~trait::of_the_way;
  std::vector<std::string_view> suitable;
  bool applies = false;
  for (const auto& provider : providers) {
    for (const auto* candidate : provider.operations) {
      if ((needs & ~candidate->traits) != 0) continue;
      const auto service = optional_setting<std::string>(fault, "service");
      if (service && service != candidate->inner_service) {
        document.fail(path + ".service",
                      unknown_name("service", *service, {std::string(candidate->inner_service)}));
      }
      applies = applies || candidate == operation || (is_timed(fault) && provider.name == fault.on);
      if (needs != 0 || provider.name == fault.on) suitable.push_back(candidate->name);
    }
  }
  if (applies) return;
  document.fail(
      path + ".on",
      fmt::format("this {} needs one of these operations: {}{}", fault.fault,
                  fmt::join(suitable, ", "),
                  kind_of(fault).at_time == nullptr ? "" : R"(; or its provider and "at")"));
}

}  // namespace

Fault read_fault(const Tree& entry) {
  Fault fault{entry.value("on", ""), entry.value("fault", ""), entry.value("match", ""),
              entry.value("nth", 1)};
  fault.times = part(entry, "times").is_string() ? always : entry.value("times", 1);
  for (const auto& parameter : kind_of(fault).parameters) {
    if (entry.contains(parameter.name))
      fault.with.emplace(parameter.name, read_parameter(entry, parameter));
  }
  return fault;
}

std::optional<Origin> read_origin(const Tree& entry) {
  if (!entry.contains("from")) return std::nullopt;
  const auto& from = entry["from"];
  Origin origin{from.value("callers", std::vector<std::string>{}), from.value("code", ""),
                from.value("program", ""), from.value("subject", ""), entry.value("nth", 1)};
  origin.functions.insert(origin.functions.begin(),
                          from.value("file", "") + ':' + from.value("function", ""));
  return origin;
}

Tree to_json(const Origin& origin) {
  const auto& own = origin.functions.front();
  Tree from{{"file", own.substr(0, own.find(':'))}, {"function", own.substr(own.find(':') + 1)}};
  if (origin.functions.size() > 1)
    from["callers"] = std::vector(origin.functions.begin() + 1, origin.functions.end());
  for (const auto& [key, text] :
       {std::pair("code", origin.code), {"program", origin.program}, {"subject", origin.subject}}) {
    if (!text.empty()) from[key] = text;
  }
  return from;
}

PlanReader::PlanReader(const Providers& providers)
    : providers_(providers), shape_(plan_shape(providers)) {}

Plan PlanReader::read(const Document& document) const {
  Plan plan;
  if (!document.root().contains("faults")) return plan;
  const auto& faults = document.root()["faults"];
  validate(document, faults, shape_, "faults");
  for (const auto& entry : faults) {
    plan.push_back(read_fault(entry));
    check_address(document, child_path("faults", plan.size() - 1), plan.back(), providers_);
  }
  return plan;
}

}  // namespace misfire
