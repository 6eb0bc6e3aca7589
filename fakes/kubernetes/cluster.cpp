#include "fakes/kubernetes/cluster.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "fakes/guest/kernel/programs.hpp"
#include "fakes/kubernetes/admission.hpp"
#include "fakes/kubernetes/defaults.hpp"
#include "fakes/kubernetes/schema.hpp"
#include "fakes/kubernetes/status.hpp"

namespace misfire::vm::kubernetes {
namespace {

constexpr std::size_t most_pods = 2000;

std::string log_of(const PodSeed& seed, const Conditions& conditions) {
  if (conditions.no_data) return {};
  if (seed.logs) return *seed.logs;
  std::string placeholder;
  for (const auto& piece : guest::opaque_script(conditions.other_data).output)
    placeholder += piece.bytes;
  return placeholder;
}

bool is_owned_by(const Json& object, const Json& owner) {
  const auto& references = at(object, "metadata.ownerReferences");
  return std::any_of(references.begin(), references.end(), [&](const Json& reference) {
    return at(reference, "uid") == at(owner, "metadata.uid");
  });
}

// The request that made an object knew it by its name, or by the start of one.
bool answers_to(const Key& key, const Json& object, const std::string& target) {
  return key.target() == target ||
         Key{key.kind, key.space, text_at(object, "metadata.generateName")}.target() == target;
}

}  // namespace

Cluster::Cluster(WorldView& world, Fleet& fleet, const Settings& settings)
    : store_(world), context_{world, fleet, store_}, settings_(settings) {
  store_.listen([this](const Change& change) {
    if (change.erased && change.key.kind == &pod_kind) latest_pods_.at(change.key)->note_erased();
    notice_for_collector(change);
    return true;
  });
  for (const auto& seed : settings.pods.value_or(std::vector<PodSeed>{})) {
    const auto name = Key{&pod_kind, seed.space, seed.name}.target();
    adopt_pod(seed, fleet.boot(name, {.host_name = seed.name, .image = seed.image}));
  }
}

bool Cluster::would_assume(const Key& key) const {
  return assumes_pods_ && key.kind == &pod_kind && !latest_pods_.contains(key);
}

void Cluster::assume_pod(const Key& key) {
  if (!would_assume(key)) return;
  auto& machine = context_.fleet.machine(key.target());
  if (machine.state != Machine::State::removed) adopt_pod({key.name, key.space}, machine);
}

void Cluster::adopt_pod(const PodSeed& seed, Machine& machine) {
  const Key key{&pod_kind, seed.space, seed.name};
  Json object;
  if (!seed.labels.empty()) object["metadata"]["labels"] = seed.labels;
  object["spec"] = {{"containers", Json::array({{{"name", "main"}, {"image", seed.image}}})}};
  check_fields(object, pod_kind.name);
  complete_new_object(pod_kind, object);
  auto& pod = add_pod(key, std::move(object), {});
  if (seeds_.emplace(key, seed).second) {
    held_.push_back({key, store_.get(key),
                     context_.world.record().created(provider_name, "pod", key.target(), true)});
  }
  pod.adopt(machine, log_of(seed, context_.world.conditions()));
}

Object Cluster::get(const Key& key) {
  assume_pod(key);
  return store_.get(key);
}

Pod& Cluster::pod(const Key& key) {
  get(key);
  return *latest_pods_.at(key);
}

Object Cluster::find_again(const Key& key, const Json& object) const {
  auto stored = store_.find(key);
  return stored && at(*stored, "metadata.uid") == at(object, "metadata.uid") ? stored : nullptr;
}

Object Cluster::create(Key key, Json object, Exchange& exchange) {
  const auto prefix = text_at(object, "metadata.generateName");
  if (key.name.empty() && !prefix.empty()) key.name = store_.generate_name(prefix);
  admit(key, object, store_.next_uid());
  if (const auto holder = store_.find(key))
    throw ApiError::already_exists(key, is_being_deleted(*holder));
  const bool has_owner = std::ranges::any_of(
      store_.objects(), [&](const auto& other) { return is_owned_by(object, *other.second); });
  Object created;
  if (key.kind == &pod_kind) {
    const auto how = exchange.start_command(seems_endless(object["spec"]));
    start_pod(key, std::move(object), {how});
    created = store_.get(key);
  } else if (key.kind == &job_kind) {
    const auto how = exchange.start_command(seems_endless(object["spec"]["template"]["spec"]));
    store_.add(key, std::move(object));
    created = std::make_shared<const Json>(jobs_.emplace_back(*this, key, how).object());
  } else {
    created = store_.add(key, std::move(object));
    for (auto& waiting : pods_) {
      if (!waiting.has_ended()) context_.world.scheduler().soon([&waiting] { waiting.sync(); });
    }
  }
  // What has an owner goes with it.
  if (!has_owner) {
    const std::string kind(key.kind == &pod_kind ? "pod" : key.kind->name);
    held_.push_back(
        {key, created, context_.world.record().created(provider_name, kind, key.target())});
  }
  return created;
}

Pod& Cluster::add_pod(const Key& key, Json object, PodStart start) {
  store_.add(key, std::move(object));
  const auto address = fmt::format("10.244.{}.{}", pods_.size() / 250, pods_.size() % 250 + 2);
  auto& pod =
      pods_.emplace_back(context_, key, context_.world.record().issue(address), std::move(start));
  latest_pods_[key] = &pod;
  return pod;
}

Pod& Cluster::start_pod(const Key& key, Json object, PodStart start) {
  auto& pod = add_pod(key, std::move(object), std::move(start));
  if (pods_.size() <= most_pods) {
    pod.start_after(settings_.pod_startup);
  } else {
    context_.world.record().mark_inconclusive(
        "over_limit",
        fmt::format("the client went over the limit of {} pods in one run", most_pods));
  }
  return pod;
}

void Cluster::observe(Exchange& exchange, const Key& key, const Json& object) const {
  if (key.kind == &pod_kind) {
    const auto phase = text_at(object, "status.phase");
    return latest_pods_.at(key)->observe(exchange, phase,
                                         phase == "Succeeded" || phase == "Failed");
  }
  for (const auto& job : jobs_) {
    if (at(job.object(), "metadata.uid") != at(object, "metadata.uid")) continue;
    const auto state = job_state(object);
    for (const auto* pod : job.pods()) pod->observe(exchange, state, job_has_finished(object));
  }
}

// The pod of that name and the pods of a Job of that name. An empty name selects every pod.
std::vector<Pod*> Cluster::pods_named(const std::string& target) {
  std::vector<Pod*> named;
  for (auto& pod : pods_) {
    const auto is_its_job = [&](const BatchJob& job) {
      return answers_to(job.key(), job.object(), target) &&
             std::ranges::count(job.pods(), &pod) > 0;
    };
    if (target.empty() || answers_to(pod.key(), pod.object(), target) ||
        std::ranges::any_of(jobs_, is_its_job))
      named.push_back(&pod);
  }
  return named;
}

bool Cluster::kill(const Kill& kill) {
  const auto victims = pods_named(kill.target);
  const bool only_pods = !kill.target.empty() && !victims.empty();
  bool any = false;
  std::vector<const Pod*> to_replace;
  for (auto* pod : victims) {
    if (pod->has_ended()) continue;
    if (kill.then == Kill::Then::replaced && !is_being_deleted(*store_.get(pod->key())))
      to_replace.push_back(pod);
    pod->lose(kill.then);
    any = true;
  }
  if (!only_pods) any = context_.fleet.kill(kill) || any;
  for (const auto* pod : to_replace) replace(*pod);
  return any;
}

void Cluster::replace(const Pod& old) {
  const auto& key = old.key();
  // A Job replaces its own pods.
  if (at(old.object(), "metadata.labels").contains(job_uid_label)) return;
  if (old.was_adopted()) {
    const auto& seed = seeds_.at(key);
    adopt_pod(seed,
              context_.fleet.boot(key.target(), {.host_name = seed.name, .image = seed.image}));
  } else {
    start_pod(key, old.object(), {.repeats = old.first_runs()});
  }
  for (auto& held : held_) {
    if (held.key == key) held.object = store_.get(key);
  }
}

}  // namespace misfire::vm::kubernetes
