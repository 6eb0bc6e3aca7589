#include "fakes/kubernetes/admission.hpp"

#include <fmt/format.h>

#include "fakes/kubernetes/defaults.hpp"
#include "fakes/kubernetes/status.hpp"
#include "fakes/kubernetes/validation.hpp"
#include "harness/base/strings.hpp"

namespace misfire::vm::kubernetes {
namespace {

constexpr std::int64_t most_completions = 200;
constexpr std::size_t longest_list = 100;
// etcd's limit on one request.
constexpr std::size_t largest_object = std::size_t{1536} << 10;

void refuse_unmodelled_metadata(const Json& object) {
  for (const std::string list : {"ownerReferences", "finalizers"}) {
    if (at(object, "metadata." + list).size() > longest_list)
      throw NotModelled(fmt::format("more than {} {}", longest_list, list));
  }
  // Whether such an owner exists decides whether the object is collected.
  for (const auto& owner : at(object, "metadata.ownerReferences")) {
    for (const auto& kind : other_kinds) {
      if (is_of_kind(owner, kind)) throw NotModelled(concat({"an owner that is a ", kind.name}));
    }
  }
}

void refuse_unmodelled_job(const Json& spec) {
  if (text_at(spec, "podReplacementPolicy") == "Failed")
    throw NotModelled("the field Job.spec.podReplacementPolicy");
  if (number_at(spec, "completions", number_at(spec, "parallelism")) > most_completions)
    throw NotModelled(fmt::format("a Job of more than {} pods", most_completions));
}

// Any class but the system's own is taken to give what the pod says.
void apply_classes(const Key& key, Json& spec) {
  constexpr const char* usual_policy = "PreemptLowerPriority";
  const auto name = text_at(spec, "priorityClassName");
  const int priority = name == "system-node-critical"      ? 2'000'001'000
                       : name == "system-cluster-critical" ? 2'000'000'000
                                                           : 0;
  spec.emplace("priority", priority);
  spec.emplace("preemptionPolicy", usual_policy);
  if ((name.empty() || priority != 0) &&
      (spec["priority"] != priority || spec["preemptionPolicy"] != usual_policy))
    throw ApiError::forbidden(key, "priority and preemptionPolicy must come from a priority class");
  if (spec.contains("overhead") && !spec.contains("runtimeClassName"))
    throw ApiError::forbidden(key, "an overhead must come from a runtime class");
}

void check_stored_size(const Json& object) {
  // Data has a lower limit of its own, and is stored without its base64.
  if (!object.contains("data") && !object.contains("binaryData") &&
      to_wire(object).size() > largest_object)
    throw ApiError(500, "etcdserver: request is too large");
}

void copy_field(const Json& from, Json& to, const char* name) {
  to.erase(name);
  if (from.contains(name)) to[name] = from[name];
}

// A patch may leave these out, and changes most of them in vain.
void keep_what_the_server_sets(const Json& before, Json& after) {
  const auto& old = at(before, "metadata");
  auto& metadata = after["metadata"];
  if (at(metadata, "resourceVersion") == "0") metadata.erase("resourceVersion");
  for (const char* name : {"uid", "resourceVersion", "deletionGracePeriodSeconds"}) {
    if (!metadata.contains(name)) copy_field(old, metadata, name);
  }
  if (is_being_deleted(before)) copy_field(old, metadata, "deletionTimestamp");
  for (const char* name :
       {"namespace", "creationTimestamp", "generation", "managedFields", "selfLink"})
    copy_field(old, metadata, name);
  for (const char* name : {"kind", "apiVersion"}) copy_field(before, after, name);
  if (at(after, "status").empty()) copy_field(before, after, "status");
}

void refuse_unmodelled_change(const Key& key, const Json& before, const Json& after) {
  for (const char* part : {"spec", "status"}) {
    const auto steps = Json::diff(at(before, part), at(after, part));
    if (steps.empty()) continue;
    throw NotModelled(fmt::format("a patch to /{}{} of a {}", part,
                                  printable(text_at(steps[0], "path")), key.kind->name));
  }
  const auto job_of = [](const Json& pod) {
    return std::pair(member(at(pod, "metadata.labels"), job_uid_label),
                     at(pod, "metadata.ownerReferences"));
  };
  if (has_finalizer(before, job_finalizer) && job_of(before) != job_of(after))
    throw NotModelled("a patch that takes a pod from its Job");
}

}  // namespace

void admit(const Key& key, Json& object, const std::string& uid) {
  auto& metadata = object["metadata"];
  if (!key.name.empty()) metadata["name"] = key.name;
  metadata["uid"] = uid;
  for (const char* name :
       {"selfLink", "deletionTimestamp", "deletionGracePeriodSeconds", "managedFields"})
    metadata.erase(name);
  if (!at(object, "spec.selector").empty()) throw NotModelled("the field Job.spec.selector");
  complete_new_object(*key.kind, object);
  if (key.kind == &pod_kind) apply_classes(key, object["spec"]);
  validate(key, object, [&](const Place& whole) { check_object(*key.kind, whole); });
  if (key.kind == &job_kind) refuse_unmodelled_job(object["spec"]);
  refuse_unmodelled_metadata(object);
  if (parse_integer(text_at(metadata, "resourceVersion")) > 0)
    throw ApiError(500, "resourceVersion should not be set on objects to be created");
  check_stored_size(object);
  // Again on the way back from etcd, which gives a Job with no labels those that are new.
  fill_in_defaults(*key.kind, object);
}

void admit_change(const Key& key, const Json& before, Json& after) {
  if (text_at(after, "metadata.name") != key.name)
    throw HttpError(400, "the name of the object does not match the name on the URL");
  keep_what_the_server_sets(before, after);
  if (!parse_integer(text_at(after, "metadata.resourceVersion")))
    throw ApiError(500, "the resourceVersion is not a number");
  if (at(after, "metadata.resourceVersion") != at(before, "metadata.resourceVersion")) {
    throw ApiError::conflict(key,
                             "the object has been modified; please apply your changes to the "
                             "latest version and try again");
  }
  fill_in_defaults(*key.kind, after);
  refuse_unmodelled_change(key, before, after);
  refuse_unmodelled_metadata(after);
  validate(key, after, [&](const Place& whole) {
    check_change(before, whole);
    check_object(*key.kind, whole);
  });

  check_stored_size(after);
}

}  // namespace misfire::vm::kubernetes
