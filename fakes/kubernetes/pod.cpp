#include "fakes/kubernetes/pod.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace misfire::vm::kubernetes {
namespace {

constexpr Duration slow_node_lag = std::chrono::seconds(3);

}  // namespace

Pod::Pod(const Context& context, Key key, std::string address, PodStart start)
    : context_(context),
      key_(std::move(key)),
      object_(context.store.get(key_)),
      address_(std::move(address)),
      on_change_(std::move(start.on_change)),
      lag_(start.how.race_reversed ? slow_node_lag : Duration::zero()) {
  const auto& first = at(*object_, "spec.containers")[0];
  for (const bool is_init : {true, false}) {
    for (const auto& spec : at(*object_, is_init ? "spec.initContainers" : "spec.containers")) {
      const auto name = text_at(spec, "name");
      const bool is_first = &spec == &first;
      auto& container = containers_.emplace_back(context, spec, is_init,
                                                 key_.target() + (is_first ? "" : '.' + name),
                                                 [this] { sync_after(lag_); });
      if (is_first)
        container.origin = {.slowdown = start.how.slowdown, .fails_with = start.how.fails_with};
      if (start.repeats.contains(name)) container.origin.restart_of = start.repeats.at(name);
    }
  }
}

void Pod::start_after(Duration delay) {
  auto& scheduler = context_.world.scheduler();
  sync_after({});
  scheduler.after(delay + lag_, [this] {
    begun_ = true;
    sync();
  });
  const auto deadline = seconds_at(*object_, "spec.activeDeadlineSeconds");
  if (!deadline) return;
  scheduler.after(*deadline, [this] {
    if (has_ended()) return;
    failure_ = {{"reason", "DeadlineExceeded"},
                {"message", "Pod was active on the node longer than the specified deadline"}};
    stop(*seconds_at(*object_, "spec.terminationGracePeriodSeconds"));
  });
}

void Pod::adopt(Machine& machine, std::string_view printed) {
  adopted_ = true;
  const bool is_dead = !machine.running();
  containers_.front().adopt(machine, printed);
  is_dead ? lose(Kill::Then::dead) : sync();
}

void Pod::sync_after(Duration delay) {
  context_.world.scheduler().after(delay, [this] { sync(); });
}

void Pod::sync() {
  if (gone_) return;
  for (auto& container : containers_) {
    if (!begun_ || stopping_) break;
    tend(container);
    if (container.is_init && !container.succeeded()) break;
  }
  phase_ = phase();
  for (const auto& container : containers_) {
    const auto& process = container.process();
    if (process && !process->running() && std::ranges::count(ends_shown_, process) == 0)
      ends_shown_.push_back(process);
  }
  context_.store.update(key_, [&](Json& pod) { write_status(pod); });
  if (vanishes_) {
    context_.store.erase(key_);
  } else if (removing_ && !any_runs()) {
    context_.store.update(key_, [&](Json& pod) { context_.store.mark_as_deleted(pod, {}); });
  }
  if (on_change_) context_.world.scheduler().soon(on_change_);
}

void Pod::tend(Container& container) {
  // A variable may hold its address.
  auto pod = *object_;
  write_status(pod);
  try {
    if (!volumes_) volumes_.emplace(context_.store, pod);
  } catch (const MissingInput&) {
    return;  // The status does not say why.
  }
  if (container.may_start()) container.start(pod, *volumes_);
  const auto policy = text_at(pod, "spec.restartPolicy");
  if (container.terminated() &&
      (container.succeeded() ? policy == "Always" && !container.is_init : policy != "Never"))
    container.back_off();
}

void Pod::stop(Duration grace) {
  stopping_ = true;
  const auto signal_all = [this](Signal signal) {
    for (auto& container : containers_) container.signal(signal);
  };
  signal_all(grace == Duration::zero() ? Signal::kill : Signal::term);
  if (any_runs())
    context_.world.scheduler().after(grace, [signal_all] { signal_all(Signal::kill); });
  sync_after({});
}

Duration Pod::grace_period(std::optional<Duration> asked) const {
  if (has_ended()) return {};
  return asked.value_or(*seconds_at(*object_, "spec.terminationGracePeriodSeconds"));
}

void Pod::terminate(Duration grace) {
  removing_ = true;
  interrupted_ = interrupted_ || !has_ended();
  stop(grace);
}

void Pod::note_erased() {
  gone_ = true;
  if (on_change_) context_.world.scheduler().soon(on_change_);
}

void Pod::lose(Kill::Then then) {
  stopping_ = true;
  vanishes_ = then != Kill::Then::dead;
  failure_ = {{"reason", "Evicted"}, {"message", "The node was low on resource: memory."}};
  if (!any_runs()) context_.world.record().note(provider_name, key_.target() + " died");
  for (auto& container : containers_) container.lose(then);
  sync();
}

bool Pod::any_runs() const {
  return std::ranges::any_of(containers_, &Container::running);
}

bool Pod::initialized() const {
  return std::ranges::all_of(containers_,
                             [](const Container& one) { return !one.is_init || one.succeeded(); });
}

bool Pod::ready() const {
  return !stopping_ && std::ranges::all_of(containers_, &Container::ready);
}

std::string Pod::phase() const {
  const auto any = [&](auto holds) { return std::ranges::any_of(containers_, holds); };
  const bool cannot_initialize =
      any([](const Container& one) { return one.is_init && one.terminated() && !one.succeeded(); });
  if (!any_runs() && (stopping_ || cannot_initialize ||
                      std::ranges::all_of(containers_, &Container::terminated))) {
    const bool well = failure_.empty() && std::ranges::all_of(containers_, &Container::succeeded);
    return well ? "Succeeded" : "Failed";
  }
  return any([](const Container& one) { return one.machine() == nullptr; }) ? "Pending" : "Running";
}

void Pod::write_status(Json& pod) const {
  pod["spec"].emplace("nodeName", "node-1");
  pod["status"] = status(at(pod, "status"));
}

Json Pod::status(const Json& before) const {
  auto status = failure_;
  status["phase"] = phase_;
  status["qosClass"] = at(*object_, "status.qosClass");
  status["hostIP"] = "10.0.0.1";
  status["startTime"] = at(*object_, "metadata.creationTimestamp");
  if (begun_ || adopted_) status["podIP"] = address_;
  const std::pair<const char*, bool> conditions[] = {{"Initialized", initialized()},
                                                     {"Ready", ready()},
                                                     {"ContainersReady", ready()},
                                                     {"PodScheduled", true}};
  const auto& earlier = at(before, "conditions");
  for (const auto& [type, holds] : conditions) {
    const auto index = status["conditions"].size();
    Json condition{{"type", type}, {"status", holds ? "True" : "False"}};
    const bool stays = index < earlier.size() && earlier[index]["status"] == condition["status"];
    condition["lastTransitionTime"] =
        stays ? earlier[index]["lastTransitionTime"] : Json(context_.store.timestamp());
    if (!holds && succeeded()) condition["reason"] = "PodCompleted";
    status["conditions"].push_back(std::move(condition));
  }
  const char* why_waiting = containers_.front().is_init ? "PodInitializing" : "ContainerCreating";
  for (const auto& container : containers_) {
    status[container.is_init ? "initContainerStatuses" : "containerStatuses"].push_back(
        container.status(why_waiting));
  }
  return status;
}

int Pod::restarts() const {
  int count = 0;
  for (const auto& container : containers_) count += container.restarts();
  return count;
}

FirstRuns Pod::first_runs() const {
  FirstRuns runs;
  for (const auto& container : containers_) {
    if (const auto first = container.origin.restart_of) runs[container.name()] = *first;
  }
  return runs;
}

Container& Pod::container(const std::string& name) {
  // Nothing is known of the containers of a pod that was there from the start.
  if (adopted_) return containers_.front();
  Words choices;
  for (auto& container : containers_) {
    if (container.name() == name) return container;
    if (!container.is_init) choices.push_back(container.name());
  }
  if (!name.empty())
    throw HttpError(400, fmt::format("container {} is not valid for pod {}", name, key_.name));
  if (choices.size() == 1) return containers_.back();
  throw HttpError(400,
                  fmt::format("a container name must be specified for pod {}, choose one of: [{}]",
                              key_.name, fmt::join(choices, " ")));
}

void Pod::observe(Exchange& exchange, const std::string& state, bool is_final) const {
  for (const auto& process : ends_shown_) process->report_exit();
  for (const auto& container : containers_) {
    const auto& process = container.process();
    if (process && process->execution())
      exchange.observe({Source::Kind::state, process->command()}, state, is_final);
  }
}

}  // namespace misfire::vm::kubernetes
