#include "fakes/kubernetes/defaults.hpp"

#include <algorithm>
#include <set>

#include "fakes/kubernetes/quantity.hpp"
#include "fakes/kubernetes/spelling.hpp"
#include "harness/base/base64.hpp"
#include "harness/base/strings.hpp"

namespace misfire::vm::kubernetes {
namespace {

// An image whose name does not parse has no tag, not even the one that is implied.
bool means_latest(std::string_view image) {
  const auto name = image.substr(0, image.find('@'));
  const auto last = name.substr(name.rfind('/') + 1);
  const auto colon = last.find(':');
  if (!has_only(last.substr(0, colon), "._-") || !has_only(lowercase(name), "._-:/")) return false;
  return colon == std::string_view::npos ? name == image : last.substr(colon) == ":latest";
}

void fill_in_pod_spec(Json& spec) {
  for (auto* container : containers_in(spec)) {
    container->emplace("imagePullPolicy",
                       means_latest(text_at(*container, "image")) ? "Always" : "IfNotPresent");
  }
  // The field has an old name and a new one.
  if (spec.contains("serviceAccount")) spec.emplace("serviceAccountName", spec["serviceAccount"]);
  if (spec.contains("serviceAccountName")) spec["serviceAccount"] = spec["serviceAccountName"];
  if (!spec.contains("volumes")) return;
  for (auto& volume : spec["volumes"]) {
    if (!volume.contains("secret") && !volume.contains("configMap"))
      volume.emplace("emptyDir", Json::object());
  }
}

// A template gets none of these.
void fill_in_pod(Json& spec) {
  fill_in_pod_spec(spec);
  spec.emplace("enableServiceLinks", true);
  if (number_at(spec, "terminationGracePeriodSeconds") < 0)
    spec["terminationGracePeriodSeconds"] = 1;
  for (auto* container : containers_in(spec)) {
    auto& resources = (*container)["resources"];
    for (const auto& limit : at(resources, "limits").items())
      resources["requests"].emplace(limit.key(), limit.value());
    if (!flag_at(spec, "hostNetwork") || !container->contains("ports")) continue;
    for (auto& port : (*container)["ports"]) port.emplace("hostPort", at(port, "containerPort"));
  }
}

void fill_in_job(Json& job) {
  auto& spec = job["spec"];
  if (!spec.contains("parallelism")) spec.emplace("completions", 1);
  spec.emplace("parallelism", 1);
  fill_in_pod_spec(spec["template"]["spec"]);
  if (const auto& labels = at(spec, "template.metadata.labels"); !labels.empty())
    job["metadata"].emplace("labels", labels);
}

void fill_in_secret(Json& secret) {
  for (const auto& item : at(secret, "stringData").items())
    secret["data"][item.key()] = base64_encode(item.value().get<std::string>());
  secret.erase("stringData");
}

void tolerate_for_a_while(Json& tolerations, const char* taint) {
  const auto covers_it = [&](const Json& one) {
    return one.value("key", taint) == taint && one.value("effect", "NoExecute") == "NoExecute";
  };
  if (std::any_of(tolerations.begin(), tolerations.end(), covers_it)) return;
  tolerations.push_back({{"key", taint},
                         {"operator", "Exists"},
                         {"effect", "NoExecute"},
                         {"tolerationSeconds", 300}});
}

const char* quality_of_service(Json& spec) {
  bool asks_for_any = false;
  bool all_are_fixed = true;
  for (const auto* container : containers_in(spec)) {
    for (const std::string resource : {"cpu", "memory"}) {
      const auto amount = [&](const char* list) {
        const auto text = text_at(*container, concat({"resources.", list, ".", resource}));
        return text.empty() ? 0 : read_quantity(text).thousandths;
      };
      asks_for_any = asks_for_any || amount("requests") > 0 || amount("limits") > 0;
      all_are_fixed =
          all_are_fixed && amount("limits") > 0 && amount("limits") == amount("requests");
    }
  }
  return !asks_for_any ? "BestEffort" : all_are_fixed ? "Guaranteed" : "Burstable";
}

void complete_new_pod(Json& pod) {
  auto& spec = pod["spec"];
  for (const char* taint : {"node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"})
    tolerate_for_a_while(spec["tolerations"], taint);
  pod["metadata"]["generation"] = 1;
  pod["status"] = {{"phase", "Pending"}, {"qosClass", quality_of_service(spec)}};
}

void complete_new_job(Json& job) {
  auto& labels = job["spec"]["template"]["metadata"]["labels"];
  for (const auto& [key, value] : labels_of_job(job)) labels.emplace(key, value);
  job["spec"]["selector"]["matchLabels"][job_uid_label] = at(job, "metadata.uid");
  job["metadata"]["generation"] = 1;
  job["status"] = Json::object();
}

}  // namespace

void fill_in_defaults(const Kind& kind, Json& object) {
  if (&kind == &pod_kind) fill_in_pod(object["spec"]);
  if (&kind == &job_kind) fill_in_job(object);
  if (&kind == &secret_kind) fill_in_secret(object);
  if (at(object, "metadata.ownerReferences").empty()) return;
  std::set<Json> seen;
  std::erase_if(object["metadata"]["ownerReferences"].get_ref<Json::array_t&>(),
                [&](const Json& owner) { return !seen.insert(owner).second; });
}

void complete_new_object(const Kind& kind, Json& object) {
  const bool had_labels = !at(object, "metadata.labels").empty();
  fill_in_defaults(kind, object);
  if (&kind == &pod_kind) complete_new_pod(object);
  if (&kind != &job_kind) return;
  complete_new_job(object);
  // Labels that a Job took from its template are shared with it, and so grow too.
  if (!had_labels && object["metadata"].contains("labels"))
    object["metadata"]["labels"] = at(object, "spec.template.metadata.labels");
}

}  // namespace misfire::vm::kubernetes
