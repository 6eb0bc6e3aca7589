// Objects as the rows that `kubectl get` prints.
#include <fmt/format.h>

#include "fakes/kubernetes/routes.hpp"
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

// The columns between the name and the age.
std::string_view columns_of(const Kind& kind) {
  if (&kind == &pod_kind) return "Ready Status Restarts";
  if (&kind == &job_kind) return "Status Completions Duration";
  return &kind == &secret_kind ? "Type Data" : "Data";
}

Words cells_of(const Kind& kind, const Json& object, Duration created, Duration now) {
  if (&kind == &job_kind) {
    const auto end = read_time(text_at(object, "status.completionTime")).value_or(now);
    return {job_state(object),
            fmt::format("{}/{}", number_at(object, "status.succeeded"),
                        number_at(object, "spec.completions", 1)),
            span_text(end - created)};
  }
  const auto entries = std::to_string(at(object, "data").size() + at(object, "binaryData").size());
  if (&kind == &secret_kind) return {text_at(object, "type"), entries};
  if (&kind != &pod_kind) return {entries};
  int ready = 0;
  std::int64_t restarts = 0;
  for (const auto& container : at(object, "status.containerStatuses")) {
    ready += flag_at(container, "ready") ? 1 : 0;
    restarts += number_at(container, "restartCount");
  }
  return {fmt::format("{}/{}", ready, at(object, "spec.containers").size()), pod_summary(object),
          std::to_string(restarts)};
}

}  // namespace

std::optional<Json> as_table(const Call& call, const std::vector<Object>& objects,
                             std::int64_t version) {
  if (!contains(call.request().header("accept"), "as=Table")) return std::nullopt;
  const auto& kind = *call.key.kind;
  const auto now = call.exchange->world().now();
  Json table{{"kind", "Table"}, {"apiVersion", "meta.k8s.io/v1"}, {"rows", Json::array()}};
  table["metadata"]["resourceVersion"] = std::to_string(version);
  const auto columns = fmt::format("Name {} Age", columns_of(kind));
  for (const auto name : split(columns, ' ')) {
    table["columnDefinitions"].push_back(
        {{"name", name}, {"type", "string"}, {"format", name == "Name" ? "name" : ""}});
  }
  for (const auto& object : objects) {
    const auto created = read_time(text_at(*object, "metadata.creationTimestamp")).value_or(now);
    auto cells = cells_of(kind, *object, created, now);
    cells.insert(cells.begin(), text_at(*object, "metadata.name"));
    cells.push_back(span_text(now - created));
    const Json outline{{"kind", "PartialObjectMetadata"},
                       {"apiVersion", "meta.k8s.io/v1"},
                       {"metadata", at(*object, "metadata")}};
    table["rows"].push_back(
        {{"cells", cells},
         {"object", call.parameter("includeObject") == "Object" ? *object : outline}});
  }
  return table;
}

}  // namespace misfire::vm::kubernetes
