#include "fakes/kubernetes/validation.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/base/base64.hpp"
#include "harness/base/json_limits.hpp"
#include "harness/base/strings.hpp"

namespace misfire::vm::kubernetes {
namespace {

constexpr std::size_t most_data = std::size_t{1} << 20;
constexpr std::size_t most_annotations = std::size_t{256} << 10;

void check_size(const Place& place, std::size_t size, std::size_t most) {
  if (size > most) place.refuse(Flaw::too_long, fmt::format("the limit is {} bytes", most));
}

void check_annotations(const Place& annotations) {
  std::size_t size = 0;
  for (const auto& entry : annotations.value().items()) {
    annotations.holding(entry.key()).spelt_as(spelling::annotation_key);
    size += entry.key().size() + entry.value().get_ref<const std::string&>().size();
  }
  check_size(annotations, size, most_annotations);
}

void check_owners(const Place& owners) {
  int controllers = 0;
  for (const auto& owner : owners.value()) {
    const auto version = text_at(owner, "apiVersion");
    owners["apiVersion"].demand(
        !version.empty() && !version.ends_with('/') && std::ranges::count(version, '/') <= 1,
        "must be a version, with a group or without");
    for (const char* field : {"kind", "name", "uid"})
      owners[field].demand(owner.contains(field), "must not be empty");
    owners.demand(!is_of_kind(owner, event_kind), "an Event cannot be an owner");
    controllers += flag_at(owner, "controller") ? 1 : 0;
  }
  owners.demand(controllers <= 1, "only one owner can be the controller");
}

void check_finalizers(const Place& finalizers) {
  for (const auto& name : finalizers.items()) {
    finalizers.holding(name.value()).spelt_as(spelling::label_key);

    name.demand(
        contains(name.text(), "/") || is_among(name.text(), "kubernetes orphan foregroundDeletion"),
        "must have a prefix, such as example.com/");
  }
  finalizers.demand(!has_item(finalizers.value(), orphan_finalizer) ||
                        !has_item(finalizers.value(), foreground_finalizer),
                    "orphan and foregroundDeletion exclude each other");
}

void check_metadata(const Place& metadata) {
  metadata["generateName"].spelt_as(spelling::name_prefix);
  if (!metadata["name"])
    metadata["name"].refuse(Flaw::required, "name or generateName is required");
  metadata["name"].spelt_as(spelling::dns_subdomain);
  metadata["generation"].not_negative();
  check_labels(metadata["labels"]);
  check_annotations(metadata["annotations"]);
  check_owners(metadata["ownerReferences"]);
  check_finalizers(metadata["finalizers"]);
}

// Returns how many bytes the values have.
std::size_t check_entries(const Place& data, bool is_base64) {
  std::size_t size = 0;
  for (const auto& entry : data.value().items()) {
    data.entry(entry.key()).holding(entry.key()).spelt_as(spelling::data_key);
    const auto& text = entry.value().get_ref<const std::string&>();
    size += is_base64 ? base64_decode(text).size() : text.size();
  }
  return size;
}

void check_config_map(const Place& map) {
  const auto data = map["data"];
  const auto size = check_entries(data, false) + check_entries(map["binaryData"], true);
  check_size(map.entry(""), size, most_data);
  for (const auto& entry : data.value().items()) {
    if (map["binaryData"].entry(entry.key()))
      data.entry(entry.key()).holding(entry.key()).refuse(Flaw::invalid, "is binary too");
  }
}

void check_secret(const Place& secret) {
  const auto data = secret["data"];
  check_size(data, check_entries(data, true), most_data);
  const auto type = secret["type"].text();
  if (type == "kubernetes.io/tls") {
    for (const char* key : {"tls.crt", "tls.key"}) data.entry(key).required();
  } else if (type == "kubernetes.io/basic-auth" && data.count_of("username password") == 0) {
    for (const char* key : {"username", "password"}) data.entry(key).required();
  } else if (type == "kubernetes.io/ssh-auth" && data.entry("ssh-privatekey").text().empty()) {
    data.entry("ssh-privatekey").refuse(Flaw::required);
  } else if (type == "kubernetes.io/service-account-token") {
    secret["metadata.annotations"].entry("kubernetes.io/service-account.name").required();
  } else if (is_among(type, "kubernetes.io/dockercfg kubernetes.io/dockerconfigjson")) {
    const auto file = data.entry('.' + type.substr(type.find('/') + 1)).required();
    const auto text = base64_decode(file.text());
    if (file && (over_json_limits(text) || !Json::parse(text, nullptr, false).is_object()))
      file.holding({}).refuse(Flaw::invalid, "must be a JSON object");
  }
}

void check_template(const Place& pod, const Json& job) {
  // The server leaves "metadata" out of the path of most flaws here.
  const auto labels = pod["metadata.labels"];
  check_labels(pod["labels"].holding(labels.value()));
  check_annotations(pod["annotations"].holding(pod["metadata.annotations"].value()));
  for (const auto& [key, value] : labels_of_job(job))
    labels.entry(key).demand(labels.entry(key).text() == value, "must be that of the Job");
  labels.demand(labels.entry(job_uid_label).value() == at(job, "metadata.uid"),
                "must fit the selector");
  check_pod_spec(pod["spec"]);
  const auto policy = pod["spec.restartPolicy"];
  if (policy.text() == "Always") return policy.refuse(Flaw::required, "OnFailure or Never");
  policy.one_of("OnFailure Never");
}

void check_job(const Place& job) {
  const auto spec = job["spec"];
  for (const char* count : {"parallelism", "completions", "activeDeadlineSeconds", "backoffLimit",
                            "ttlSecondsAfterFinished"})
    spec[count].not_negative();
  spec["completionMode"].one_of("NonIndexed Indexed");
  spec["podReplacementPolicy"].one_of("Failed TerminatingOrFailed");
  if (spec["completionMode"].text() == "Indexed") {
    const auto count = spec["completions"].required().number();
    const auto name = job["metadata.name"];
    name.demand(
        count <= 0 || spelling::dns_label.fits(fmt::format("{}-{}", name.text(), count - 1)),
        "must be a host name when an index is added");
  }
  check_template(spec["template"], job.value());
}

void check_pod(const Place& pod) {
  check_pod_spec(pod["spec"]);
  // Only a pod's own image is held to this, and not a template's.
  for (const char* list : {"spec.containers", "spec.initContainers"}) {
    for (const auto& container : pod[list].items()) {
      const auto image = container["image"];
      image.demand(trim(image.text()) == image.text(), "must have no space around it");
    }
  }
}

}  // namespace

void check_labels(const Place& labels) {
  for (const auto& label : labels.value().items()) {
    labels.holding(label.key()).spelt_as(spelling::label_key);
    labels.holding(label.value()).spelt_as(spelling::label_value);
  }
}

void check_object(const Kind& kind, const Place& object) {
  check_metadata(object["metadata"]);
  if (&kind == &pod_kind) check_pod(object);
  if (&kind == &job_kind) check_job(object);
  if (&kind == &config_map_kind) check_config_map(object);
  if (&kind == &secret_kind) check_secret(object);
}

void check_change(const Json& before, const Place& after) {
  const auto stays = [&](const char* field) { return after[field].value() == at(before, field); };
  for (const char* field : {"metadata.uid", "metadata.deletionTimestamp",
                            "metadata.deletionGracePeriodSeconds", "type"})
    after[field].demand(stays(field), "field is immutable");
  for (const char* field : {"immutable", "data", "binaryData"}) {
    if (flag_at(before, "immutable") && !stays(field))
      after[field].refuse(Flaw::forbidden, "field is immutable");
  }
  const auto finalizers = after["metadata.finalizers"];
  for (const auto& name : finalizers.items()) {
    if (is_being_deleted(before) && !has_finalizer(before, name.text()))
      finalizers.refuse(Flaw::forbidden, "none can be added while the object is being deleted");
  }
}

}  // namespace misfire::vm::kubernetes
