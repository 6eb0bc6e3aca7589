#include "harness/faults/table.hpp"

#include <algorithm>
#include <array>

namespace misfire {

// Each is in the file of its name, in kinds/.
namespace kinds {
FaultKind lose_reply();
FaultKind cut();
FaultKind exit_minus_one();
FaultKind end_early();
FaultKind error();
FaultKind drop_request();
FaultKind stale_connection();
FaultKind restart();
FaultKind refuse();
FaultKind stall();
FaultKind delay_reply();
FaultKind throttle();
FaultKind rechunk();
FaultKind kill();
FaultKind inband_error();
FaultKind late_exit();
FaultKind forget();
FaultKind lag();
FaultKind overrun();
FaultKind delay_request();
FaultKind garble();
FaultKind lose_tail();
FaultKind short_write();
FaultKind misresume();
FaultKind fail_command();
FaultKind other_order();
FaultKind cut_when_quiet();
FaultKind signal_child();
FaultKind signal_client();
FaultKind crash_client();
FaultKind reorder();
FaultKind stall_handshake();
FaultKind reset_stream();
FaultKind goaway();
}  // namespace kinds

std::string_view to_string(TookEffect took_effect) {
  constexpr std::array names{"no", "yes", "yes, late", "in part", "if ran", "if after_effect"};
  return names.at(static_cast<std::size_t>(took_effect));
}

constexpr std::array class_names{"connection", "error", "delay", "partial", "exit", "outage"};

std::string_view to_string(FaultClass fault_class) {
  return class_names.at(static_cast<std::size_t>(fault_class));
}

std::vector<std::string> fault_class_names() {
  return {class_names.begin(), class_names.end()};
}

Parameter close_parameter() {
  return {"close",
          Parameter::Type::choice,
          "fin",
          "how the connection ends",
          {"fin", "reset", "no_close_notify", "silent"}};
}

const Parameter* FaultKind::parameter(std::string_view wanted) const {
  const auto found = std::ranges::find(parameters, wanted, &Parameter::name);
  return found == parameters.end() ? nullptr : &*found;
}

const std::vector<FaultKind>& fault_kinds() {
  static const std::vector<FaultKind> table{
      kinds::lose_reply(),
      kinds::cut(),
      kinds::exit_minus_one(),
      kinds::end_early(),
      kinds::error(),
      kinds::drop_request(),
      kinds::stale_connection(),
      kinds::restart(),
      kinds::refuse(),
      kinds::stall(),
      kinds::stall_handshake(),
      kinds::delay_reply(),
      kinds::throttle(),
      kinds::rechunk(),
      kinds::fail_command(),
      kinds::other_order(),
      kinds::reorder(),
      kinds::signal_client(),
      kinds::crash_client(),
      kinds::kill(),
      kinds::inband_error(),
      kinds::late_exit(),
      kinds::forget(),
      kinds::lag(),
      kinds::overrun(),
      kinds::delay_request(),
      kinds::garble(),
      kinds::lose_tail(),
      kinds::short_write(),
      kinds::misresume(),
      kinds::cut_when_quiet(),
      kinds::signal_child(),
      kinds::reset_stream(),
      kinds::goaway(),
  };
  return table;
}

const FaultKind* find_fault_kind(std::string_view name) {
  const auto found = std::ranges::find(fault_kinds(), name, &FaultKind::name);
  return found == fault_kinds().end() ? nullptr : &*found;
}

std::vector<std::string> fault_names() {
  std::vector<std::string> names;
  for (const auto& kind : fault_kinds()) names.emplace_back(kind.name);
  return names;
}

}  // namespace misfire
