#include "fakes/kubernetes/batch_job.hpp"

#include <algorithm>

#include "fakes/kubernetes/cluster.hpp"

namespace misfire::vm::kubernetes {

using namespace std::chrono_literals;

std::string job_state(const Json& job) {
  const auto& conditions = at(job, "status.conditions");
  return conditions.empty() ? "Running" : text_at(conditions.back(), "type");
}

BatchJob::BatchJob(Cluster& cluster, Key key, const CommandStart& how)
    : cluster_(cluster), key_(std::move(key)), how_(how) {
  const auto& [world, fleet, store] = cluster.context();
  object_ = store.update(key_, [&](Json& job) {
    const auto uid = text_at(job, "metadata.uid");
    auto& labels = job["spec"]["template"]["metadata"]["labels"];
    labels[job_uid_label] = labels["controller-uid"] = uid;
    labels["batch.kubernetes.io/job-name"] = labels["job-name"] = key_.name;
    job["spec"]["selector"]["matchLabels"][job_uid_label] = uid;
    if (at(job, "metadata.labels").empty()) job["metadata"]["labels"] = labels;
  });
  slots_.resize(number_at(*object_, "spec.completions", number_at(*object_, "spec.parallelism")));
  if (const auto deadline = seconds_at(*object_, "spec.activeDeadlineSeconds")) {
    world.scheduler().after(*deadline, [this] {
      if (is_at_work())
        finish(false, "DeadlineExceeded", "Job was active longer than specified deadline");
    });
  }
  sync();
}

bool BatchJob::is_at_work() const {
  const auto stored = cluster_.find_again(key_, *object_);
  return !finished_ && stored && !is_being_deleted(*stored);
}

std::int64_t BatchJob::active() const {
  return std::ranges::count_if(slots_, [](const Slot& slot) { return slot.pod != nullptr; });
}

void BatchJob::count_ended_pods() {
  auto& world = cluster_.context().world;
  for (auto& slot : slots_) {
    if (slot.pod == nullptr || !slot.pod->has_ended()) continue;
    const auto* pod = std::exchange(slot.pod, nullptr);
    slot.done = pod->succeeded();
    slot.first_runs = pod->first_runs();
    ++(slot.done ? succeeded_ : failed_);
    if (slot.done) continue;
    paused_until_ =
        world.now() + std::min(10s * (1 << std::min<std::int64_t>(failed_ - 1, 6)), 600s);
    world.scheduler().at(paused_until_, [this] { sync(); });
  }
}

void BatchJob::sync() {
  if (!is_at_work()) return;
  count_ended_pods();
  const auto& spec = at(*object_, "spec");
  const auto limit = number_at(spec, "backoffLimit");
  std::int64_t restarts = 0;
  for (const auto& slot : slots_) restarts += slot.pod != nullptr ? slot.pod->restarts() : 0;
  if (failed_ > limit || restarts >= std::max<std::int64_t>(limit, 1))
    return finish(false, "BackoffLimitExceeded", "Job has reached the specified backoff limit");
  // With no count of completions the pods share a queue, and one success says that it is empty.
  const bool has_enough =
      spec.contains("completions") ? succeeded_ == std::ssize(slots_) : succeeded_ > 0;
  if (has_enough && active() == 0)
    return finish(true, "CompletionsReached", "Reached expected number of succeeded pods");
  const bool may_start = !has_enough && cluster_.context().world.now() >= paused_until_;
  for (std::size_t i = 0; may_start && i < slots_.size(); ++i) {
    if (!slots_[i].done && slots_[i].pod == nullptr && active() < number_at(spec, "parallelism"))
      start_pod(i);
  }
  store_status();
}

void BatchJob::start_pod(std::size_t index) {
  auto pod = at(*object_, "spec.template");
  auto prefix = key_.name + '-';
  if (text_at(*object_, "spec.completionMode") == "Indexed") {
    const auto number = std::to_string(index);
    for (const char* list : {"labels", "annotations"})
      pod["metadata"][list]["batch.kubernetes.io/job-completion-index"] = number;
    for (const char* list : {"initContainers", "containers"}) {
      if (!pod["spec"].contains(list)) continue;
      for (auto& container : pod["spec"][list])
        container["env"].push_back({{"name", "JOB_COMPLETION_INDEX"}, {"value", number}});
    }
    pod["spec"]["hostname"] = prefix + number;
    prefix += number + '-';
  }
  pod["metadata"]["generateName"] = prefix;
  pod["metadata"]["ownerReferences"] = Json::array({{{"apiVersion", job_kind.api_version()},
                                                     {"kind", job_kind.name},
                                                     {"name", key_.name},
                                                     {"uid", at(*object_, "metadata.uid")},
                                                     {"controller", true}}});
  auto& slot = slots_[index];
  slot.pod = &cluster_.start_pod({&pod_kind, key_.space, cluster_.store().generate_name(prefix)},
                                 std::move(pod),
                                 {std::exchange(how_, {}), slot.first_runs, [this] { sync(); }});
  pods_.push_back(slot.pod);
}

void BatchJob::finish(bool complete, const char* reason, const char* message) {
  finished_ = true;
  failed_ += active();
  for (auto& slot : slots_) {
    auto* pod = std::exchange(slot.pod, nullptr);
    if (pod != nullptr && !pod->is_gone()) pod->remove({});
  }
  const auto now = cluster_.store().timestamp();
  auto verdict = Json::object();
  for (const char* type :
       {complete ? "SuccessCriteriaMet" : "FailureTarget", complete ? "Complete" : "Failed"}) {
    verdict["conditions"].push_back({{"type", type},
                                     {"status", "True"},
                                     {"reason", reason},
                                     {"message", message},
                                     {"lastProbeTime", now},
                                     {"lastTransitionTime", now}});
  }
  if (complete) verdict["completionTime"] = now;
  store_status(verdict);
  const auto life = seconds_at(*object_, "spec.ttlSecondsAfterFinished");
  if (!life) return;
  cluster_.context().world.scheduler().after(*life, [this] {
    if (cluster_.find_again(key_, *object_)) cluster_.remove(key_, {Propagation::foreground});
  });
}

void BatchJob::store_status(const Json& verdict) {
  auto status = verdict;
  status["startTime"] = at(*object_, "metadata.creationTimestamp");
  status["ready"] = std::ranges::count_if(
      slots_, [](const Slot& slot) { return slot.pod != nullptr && slot.pod->ready(); });
  // A count of zero is left out.
  if (active() > 0) status["active"] = active();
  if (succeeded_ > 0) status["succeeded"] = succeeded_;
  if (failed_ > 0) status["failed"] = failed_;
  cluster_.store().update(key_, [&](Json& job) { job["status"] = status; });
}

}  // namespace misfire::vm::kubernetes
