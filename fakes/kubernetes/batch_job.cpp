#include "fakes/kubernetes/batch_job.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "fakes/kubernetes/admission.hpp"
#include "fakes/kubernetes/cluster.hpp"
#include "fakes/kubernetes/schema.hpp"

namespace misfire::vm::kubernetes {
namespace {

using namespace std::chrono_literals;

constexpr const char* index_variable = "JOB_COMPLETION_INDEX";
constexpr const char* index_label = "batch.kubernetes.io/job-completion-index";

void give_index(Json& pod, const std::string& job, const std::string& index) {
  for (const char* list : {"labels", "annotations"}) pod["metadata"][list][index_label] = index;
  const Json source{
      {"fieldRef", {{"fieldPath", fmt::format("metadata.labels['{}']", index_label)}}}};
  for (auto* container : containers_in(pod["spec"])) {
    auto& variables = (*container)["env"];
    const auto is_it = [](const Json& one) { return text_at(one, "name") == index_variable; };
    if (std::none_of(variables.begin(), variables.end(), is_it))
      variables.push_back({{"name", index_variable}, {"valueFrom", source}});
  }
  pod["spec"]["hostname"] = job + '-' + index;
  // The Job's name is cut, so that the index is not.
  pod["metadata"]["generateName"] =
      fmt::format("{}-{}-", job.substr(0, Store::longest_prefix - index.size() - 2), index);
}

}  // namespace

std::string job_state(const Json& job) {
  const auto& conditions = at(job, "status.conditions");
  return conditions.empty() ? "Running" : text_at(conditions.back(), "type");
}

bool job_has_finished(const Json& job) {
  return job_state(job) == "Complete" || job_state(job) == "Failed";
}

BatchJob::BatchJob(Cluster& cluster, Key key, const CommandStart& how)
    : cluster_(cluster), key_(std::move(key)), object_(cluster.store().get(key_)), how_(how) {
  auto& world = cluster.context().world;
  slots_.resize(number_at(*object_, "spec.completions", number_at(*object_, "spec.parallelism")));
  if (const auto time = seconds_at(*object_, "spec.activeDeadlineSeconds")) {
    deadline_ = world.now() + *time;
    world.scheduler().at(*deadline_, [this] { sync(); });
  }
  sync();
}

bool BatchJob::is_indexed() const {
  return text_at(*object_, "spec.completionMode") == "Indexed";
}

// With no count of completions the pods share a queue, and one success says that it is empty.
bool BatchJob::has_enough() const {
  return at(*object_, "spec").contains("completions") ? succeeded_ == std::ssize(slots_)
                                                      : succeeded_ > 0;
}

std::int64_t BatchJob::active() const {
  return std::ranges::count_if(pods_, &Pod::is_active);
}

std::int64_t BatchJob::terminating() const {
  return std::ranges::count_if(pods_, &Pod::is_terminating);
}

void BatchJob::sync() {
  const auto stored = cluster_.find_again(key_, *object_);
  if (!stored || job_has_finished(*stored)) return;
  if (is_being_deleted(*stored)) return store_status();
  count_ended_pods();
  if (conditions_.empty()) reach_verdict();
  if (conditions_.empty()) {
    start_pods();
  } else if (terminating() == 0) {
    finish();
  }
  store_status();
}

void BatchJob::release(Slot& slot) {
  const auto* pod = std::exchange(slot.pod, nullptr);
  if (pod == nullptr || pod->is_gone()) return;
  cluster_.store().update(pod->key(), [](Json& object) { drop_finalizer(object, job_finalizer); });
}

void BatchJob::let_go_if_deleted() {
  if (has_let_go_) return;
  if (const auto stored = cluster_.find_again(key_, *object_); stored && !is_being_deleted(*stored))
    return;
  has_let_go_ = true;
  for (auto& slot : slots_) release(slot);
}

// A pod has failed as soon as its deletion starts.
void BatchJob::count_ended_pods() {
  auto& world = cluster_.context().world;
  for (auto& slot : slots_) {
    if (slot.pod == nullptr || slot.pod->is_active()) continue;
    slot.done = slot.pod->succeeded() && !slot.pod->was_interrupted();
    slot.first_runs = slot.pod->first_runs();
    release(slot);
    ++(slot.done ? succeeded_ : failed_);
    if (slot.done) continue;
    paused_until_ =
        world.now() + std::min(10s * (1 << std::min<std::int64_t>(failed_ - 1, 6)), 600s);
    world.scheduler().at(paused_until_, [this] { sync(); });
  }
}

void BatchJob::reach_verdict() {
  const auto limit = number_at(*object_, "spec.backoffLimit");
  std::int64_t restarts = 0;
  for (const auto& slot : slots_) restarts += slot.pod != nullptr ? slot.pod->restarts() : 0;
  if (failed_ > limit || restarts >= std::max<std::int64_t>(limit, 1)) {
    add_condition("FailureTarget", "BackoffLimitExceeded",
                  "Job has reached the specified backoff limit");
  } else if (deadline_ && cluster_.context().world.now() >= *deadline_) {
    add_condition("FailureTarget", "DeadlineExceeded",
                  "Job was active longer than specified deadline");
  } else if (has_enough() && active() == 0) {
    add_condition("SuccessCriteriaMet", "CompletionsReached",
                  "Reached expected number of succeeded pods");
  } else {
    return;
  }
  failed_ += active();
  for (auto& slot : slots_) {
    const auto* pod = slot.pod;
    release(slot);
    if (pod != nullptr && !pod->is_gone()) cluster_.start_removal(pod->key(), {});
  }
}

void BatchJob::add_condition(const std::string& type, const std::string& reason,
                             const std::string& message) {
  const auto now = cluster_.store().timestamp();
  conditions_.push_back({{"type", type},
                         {"status", "True"},
                         {"reason", reason},
                         {"message", message},
                         {"lastProbeTime", now},
                         {"lastTransitionTime", now}});
}

void BatchJob::finish() {
  const auto verdict = conditions_.front();
  add_condition(verdict["type"] == "FailureTarget" ? "Failed" : "Complete",
                text_at(verdict, "reason"), text_at(verdict, "message"));
  const auto life = seconds_at(*object_, "spec.ttlSecondsAfterFinished");
  if (!life) return;
  cluster_.context().world.scheduler().after(*life, [this] {
    if (cluster_.find_again(key_, *object_)) cluster_.remove(key_, {Propagation::foreground});
  });
}

void BatchJob::start_pods() {
  if (has_enough() || cluster_.context().world.now() < paused_until_) return;
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    if (active() >= number_at(*object_, "spec.parallelism")) return;
    if (!slots_[i].done && slots_[i].pod == nullptr && !start_pod(i)) return;
  }
}

Json BatchJob::pod_for(std::size_t index) const {
  const auto& pattern = at(*object_, "spec.template");
  Json pod{{"spec", at(pattern, "spec")}};
  auto& metadata = pod["metadata"];
  for (const char* name : {"labels", "annotations", "finalizers"})
    metadata[name] = member(at(pattern, "metadata"), name);
  metadata["finalizers"].push_back(job_finalizer);
  metadata["generateName"] = key_.name + '-';
  metadata["ownerReferences"] = Json::array({{{"apiVersion", job_kind.api_version()},
                                              {"kind", job_kind.name},
                                              {"name", key_.name},
                                              {"uid", at(*object_, "metadata.uid")},
                                              {"controller", true},
                                              {"blockOwnerDeletion", true}}});
  if (is_indexed()) give_index(pod, key_.name, std::to_string(index));
  check_fields(pod, pod_kind.name);
  return pod;
}

// The server may refuse a pod although it took the template. The Job then waits for ever.
bool BatchJob::start_pod(std::size_t index) {
  auto& store = cluster_.store();
  auto pod = pod_for(index);
  const Key key{&pod_kind, key_.space, store.generate_name(text_at(pod, "metadata.generateName"))};
  try {
    admit(key, pod, store.next_uid());
  } catch (const HttpError&) {
    return false;
  }
  auto& slot = slots_[index];
  slot.pod = &cluster_.start_pod(key, std::move(pod),
                                 {std::exchange(how_, {}), slot.first_runs, [this] { sync(); }});
  pods_.push_back(slot.pod);
  return true;
}

// Such as "0,1,3-5".
std::string BatchJob::completed_indexes() const {
  Words parts;
  for (std::size_t first = 0, end = 0; first < slots_.size(); first = end + 1) {
    for (end = first; end < slots_.size() && slots_[end].done;) ++end;
    if (end - first == 1) parts.push_back(std::to_string(first));
    if (end - first > 1)
      parts.push_back(fmt::format("{}{}{}", first, end - first == 2 ? ',' : '-', end - 1));
  }
  return fmt::format("{}", fmt::join(parts, ","));
}

void BatchJob::store_status() {
  const auto is_ready = [](const Pod* pod) { return pod->ready(); };
  Json status{{"startTime", at(*object_, "metadata.creationTimestamp")},
              {"ready", std::ranges::count_if(pods_, is_ready)},
              {"terminating", terminating()},
              {"uncountedTerminatedPods", Json::object()}};
  // These are left out while they are zero.
  if (active() > 0) status["active"] = active();
  if (succeeded_ > 0) status["succeeded"] = succeeded_;
  if (succeeded_ > 0 && is_indexed()) status["completedIndexes"] = completed_indexes();
  if (failed_ > 0) status["failed"] = failed_;
  if (!conditions_.empty()) status["conditions"] = conditions_;
  if (!conditions_.empty() && conditions_.back()["type"] == "Complete")
    status["completionTime"] = conditions_.back()["lastTransitionTime"];
  cluster_.store().update(key_, [&](Json& job) { job["status"] = status; });
}

}  // namespace misfire::vm::kubernetes
