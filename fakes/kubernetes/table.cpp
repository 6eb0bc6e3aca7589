#include "fakes/kubernetes/table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "fakes/kubernetes/batch_job.hpp"
#include "harness/base/strings.hpp"

namespace misfire::vm::kubernetes {
namespace {

using namespace std::chrono_literals;

std::string span_text(Duration span) {
  if (span < 2min) return fmt::format("{}s", span / 1s);
  if (span < 10min && span % 1min >= 1s)
    return fmt::format("{}m{}s", span / 1min, span % 1min / 1s);
  return span < 3h ? fmt::format("{}m", span / 1min) : fmt::format("{}h", span / 1h);
}

std::string reason_in(const Json& container) {
  return text_at(container, "state.waiting.reason") + text_at(container, "state.terminated.reason");
}

std::string pod_summary(const Json& pod) {
  auto phase = text_at(pod, "status.phase");
  if (is_being_deleted(pod) && phase != "Succeeded" && phase != "Failed") return "Terminating";
  if (auto reason = text_at(pod, "status.reason"); !reason.empty()) return reason;
  const auto& inits = at(pod, "status.initContainerStatuses");
  for (std::size_t i = 0; i < inits.size(); ++i) {
    const auto reason = reason_in(inits[i]);
    if (reason == "Completed") continue;
    const bool is_busy = reason.empty() || reason == "PodInitializing";
    return "Init:" + (is_busy ? fmt::format("{}/{}", i, inits.size()) : reason);
  }
  for (const auto& container : at(pod, "status.containerStatuses")) {
    auto reason = reason_in(container);
    if (!reason.empty() && (reason != "Completed" || phase == "Succeeded")) return reason;
  }
  return phase;
}

std::string text_or_none(const Json& object, std::string_view path) {
  const auto text = text_at(object, path);
  return text.empty() ? "<none>" : text;
}

Json pod_cells(const Json& pod, const std::string& age) {
  int ready = 0;
  std::int64_t restarts = 0;
  for (const auto& container : at(pod, "status.containerStatuses")) {
    ready += flag_at(container, "ready") ? 1 : 0;
    restarts += number_at(container, "restartCount");
  }
  return Json::array({fmt::format("{}/{}", ready, at(pod, "spec.containers").size()),
                      pod_summary(pod), std::to_string(restarts), age,
                      text_or_none(pod, "status.podIP"), text_or_none(pod, "spec.nodeName"),
                      "<none>", "<none>"});
}

std::string of_each_container(const Json& job, std::string_view field) {
  Words words;
  for (const auto& container : at(job, "spec.template.spec.containers"))
    words.push_back(text_at(container, field));
  return fmt::format("{}", fmt::join(words, ","));
}

Json job_cells(const Json& job, const std::string& age, Duration took) {
  auto completions = fmt::format("{}/{}", number_at(job, "status.succeeded"),
                                 number_at(job, "spec.completions", 1));
  if (const auto pods = number_at(job, "spec.parallelism");
      pods > 1 && at(job, "spec.completions").is_null())
    completions += fmt::format(" of {}", pods);
  return Json::array(
      {is_being_deleted(job) && !job_has_finished(job) ? "Terminating" : job_state(job),
       completions, span_text(took), age, of_each_container(job, "name"),
       of_each_container(job, "image"),
       concat({job_uid_label, "=", text_at(job, "metadata.uid")})});
}

// Those with a plus are only for `-o wide`.
std::string_view column_names(const Kind& kind) {
  if (&kind == &pod_kind)
    return "Name,Ready,Status,Restarts,Age,+IP,+Node,+Nominated Node,+Readiness Gates";
  if (&kind == &job_kind)
    return "Name,Status,Completions,Duration,Age,+Containers,+Images,+Selector";
  if (&kind == &event_kind)
    return "Last Seen,Type,Reason,Object,+Subobject,+Source,Message,+First Seen,+Count,+Name";
  if (&kind == &namespace_kind) return "Name,Status,Age";
  return &kind == &secret_kind ? "Name,Type,Data,Age" : "Name,Data,Age";
}

}  // namespace

Json columns_of(const Kind& kind) {
  Json columns;
  for (auto name : split(column_names(kind), ',')) {
    const int priority = name.starts_with('+') ? 1 : 0;
    name.remove_prefix(priority);
    columns.push_back({{"name", name},
                       {"type", "string"},
                       {"format", name == "Name" ? "name" : ""},
                       {"priority", priority}});
  }
  return columns;
}

Json cells_of(const Kind& kind, const Json& object, Duration now) {
  const auto created = read_time(text_at(object, "metadata.creationTimestamp")).value_or(now);
  const auto ended = read_time(text_at(object, "status.completionTime")).value_or(now);
  const auto age = span_text(now - created);
  const auto entries = at(object, "data").size() + at(object, "binaryData").size();
  auto cells = &kind == &pod_kind         ? pod_cells(object, age)
               : &kind == &job_kind       ? job_cells(object, age, ended - created)
               : &kind == &secret_kind    ? Json::array({at(object, "type"), entries, age})
               : &kind == &namespace_kind ? Json::array({at(object, "status.phase"), age})
                                          : Json::array({entries, age});
  cells.insert(cells.begin(), at(object, "metadata.name"));
  return cells;
}

}  // namespace misfire::vm::kubernetes
