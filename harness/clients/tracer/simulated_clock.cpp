// Runs a child program on the world's clock. The clock stands still while any thread of the client
// runs. When all of them sleep, it jumps to whatever comes next: a fake's event or their deadline.
// Real time only decides when to look, and when to give up on a client that never pauses.
#include <fmt/format.h>
#include <sys/prctl.h>

#include <algorithm>
#include <csignal>

#include "harness/base/time.hpp"
#include "harness/clients/run/run_context.hpp"
#include "harness/clients/tracer/service_run.hpp"
#include "harness/clients/tracer/time/busy_watch.hpp"

namespace misfire {
namespace {

using namespace std::chrono_literals;
using tracer::busy_timeout;
using tracer::Unmodelled;
using RealClock = std::chrono::steady_clock;

// A thread that blocks with no timeout does so unseen, so the tree is tested after waits that
// double.
constexpr Duration first_backoff = 30us;
constexpr auto horizon = tracer::Silence::horizon;
constexpr std::string_view service_is_not_recorded = "the client has talked to its service";
constexpr std::string_view silent_for_long = "the client is silent for long";

class SimulatedRun {
 public:
  SimulatedRun(const RunContext& context, const std::string& scratch,
               const std::vector<std::string>& allowed)
      : context_(context),
        scratch_(scratch),
        segment_(context.segment),
        recording_(segment_.recording),
        world_(context.world),
        scheduler_(world_.scheduler()),
        child_(context.child),
        guard_(world_, context.bridge, allowed),
        client_(supervisor_.add_tree<tracer::ProcessTree>(context, &guard_, scratch)) {
    if (context.service != nullptr) service_.emplace(context, guard_, supervisor_);
    context.bridge.signal_with(std::bind_front(&tracer::ProcessTree::send_signal, &client_));
    context.bridge.record_on(&recording_);
    client_.before_connect_or_fork([this] {
      context_.bridge.catch_up();
      if (client_.is_one_thread()) release_requests();
      // A snapshot cannot hold those, and other threads may have more to send.
      return !context_.bridge.holds_input() && stops_at_this_pause(/*connects_or_forks=*/true);
    });
  }
  SimulatedRun(const SimulatedRun&) = delete;
  SimulatedRun& operator=(const SimulatedRun&) = delete;
  ~SimulatedRun() {
    context_.bridge.signal_with(nullptr);
    context_.bridge.record_on(nullptr);
  }

  void run() {
    try {
      start();
      while (!is_over() && !context_.stop_if_spent()) step();
      if (service_ && child_.tree_ended()) let_service_finish();
    } catch (const Unmodelled& what) {
      world_.record().mark_inconclusive(
          "not_simulated",
          fmt::format("simulated time does not cover {}; try --clock real", what.what()));
      world_.end(Ending::over_budget, "was stopped");
    } catch (const files::CannotKeepPrivate& what) {
      context_.stop_for(what);
    } catch (const tracer::BadAddress&) {
      throw SnapshotError("the client died while it was being copied");
    }
    context_.take_last_requests();
    if (service_) end_service();
    client_.finish();
  }

 private:
  void start() {
    if (segment_.from != nullptr) return start_copies(*segment_.from);
    client_.trace(child_.pid(), segment_.is_second_start ? "client again" : "client");
    service_ ? service_->start_cold() : release();
  }

  void release() {
    is_released_ = true;
    child_.release();
  }

  void start_copies(const tracer::Snapshot& from) {
    const auto revive = [&](const tracer::Snapshot& snapshot, tracer::ProcessTree& tree) {
      const auto copy = snapshot.fork();
      tree.adopt(copy);
      return snapshot.revive(copy, context_, scratch_);
    };
    silence_ = from.silence();
    const auto client = revive(from, client_);
    if (service_) {
      const auto server = revive(*from.of_service, service_->tree());
      service_->start_from(server.threads.front(), server.listeners);
      from.of_service->let_run(server, service_->tree());
    }
    from.let_run(client, client_);
  }

  void wait_for_service() {
    if (service_->is_ready()) return release();
    if (!waits_for_outside() && !service_->stop_if_hopeless()) fire_next();
  }

  // What the client sent last still has its effect, and so do the timers and jobs that it set off.
  // A server's own polling never ends, so it gets only so many wake-ups in which nothing happens.
  void let_service_finish() {
    constexpr int most_idle_wake_ups = 64;
    constexpr int most_wake_ups = 1024;
    const auto& ledger = world_.ledger();
    const auto facts = [&] {
      return ledger.executions.size() + ledger.programs.size() + ledger.file_changes.size();
    };
    if (!let_service_catch_up() || ledger.ending != Ending::finished) return;
    world_.end(Ending::finished, "");
    for (int wake_ups = 0, idle = 0; wake_ups < most_wake_ups && idle < most_idle_wake_ups;
         ++wake_ups) {
      const auto due = service_->tree().next_deadline();
      if (!due || *due > ledger.ended.at + horizon) return;
      const auto before = facts();
      fire_next();
      if (!let_service_catch_up()) return;
      idle = facts() == before ? idle + 1 : 0;
    }
  }

  // No time passes for this. Returns whether the service came to rest.
  bool let_service_catch_up() {
    for (const auto since = RealClock::now(); RealClock::now() - since < busy_timeout;) {
      if (pump() || !supervisor_.idle() || pump() || release_requests()) {
        wait(100us);
        continue;
      }
      service_->on_idle();
      if (scheduler_.next_due() != world_.now()) return true;
      scheduler_.run_next();
    }
    world_.record().mark_inconclusive(
        "processes_killed",
        "the service was still computing well after its client had ended, so it was stopped, and "
        "what it had left to do could not be judged");
    return false;
  }

  void end_service() {
    recording_.stop(service_is_not_recorded);
    context_.bridge.proxy().drain();
  }

  bool stops_at_this_pause(bool connects_or_forks) {
    const auto moment = recording_.point_at(world_.ledger().calls.size(), connects_or_forks);
    stopping_ = stopping_ || (segment_.stop_at && moment >= *segment_.stop_at);
    if (service_ && !world_.ledger().connects.empty()) recording_.stop(service_is_not_recorded);
    if (stopping_) return true;
    auto why_not_copied = client_.reason_not_to_copy();
    if (why_not_copied.empty() && context_.bridge.has_tls_connections())
      why_not_copied = "the client has a TLS connection open";
    if (why_not_copied.empty() && context_.bridge.has_ssh_connections())
      why_not_copied = "the client has an SSH connection open";
    if (service_ && why_not_copied.empty()) why_not_copied = service_->reason_not_to_copy();
    recording_.add_pause(moment, std::move(why_not_copied));
    return false;
  }

  void take_snapshot() {
    if (!recording_.gap().empty()) throw SnapshotError(recording_.gap());
    auto snapshot = std::make_shared<tracer::Snapshot>(client_, context_, silence_);
    if (service_) snapshot->of_service = service_->take_snapshot();
    segment_.files_in_use = snapshot->files_in_use();
    segment_.snapshot = std::move(snapshot);
  }

  bool is_over() const {
    return child_.tree_ended() || background_is_done_ || segment_.snapshot ||
           world_.ledger().ending != Ending::finished;
  }

  bool pump() {
    const bool stopped = supervisor_.handle_stops();
    if (segment_.from != nullptr)
      child_.note_end_of_copy(client_.client_status(), client_.tree_ended());
    may_rest_soon_ = supervisor_.take_sign_of_rest();
    if (std::exchange(only_stops_are_ready_, false) && stopped && !may_rest_soon_) return true;
    if (guard_.outside().were_made()) recording_.stop("the client talks to an allowed address");
    const bool heard = context_.bridge.pump();
    if (heard) busy_.note_traffic();
    const bool served = service_ && service_->pump();
    const bool told = child_.pump();
    if (child_.status() && !end_of_grace_) {
      end_of_grace_ = context_.end_of_grace();
      busy_ = {};
    }
    may_rest_soon_ = may_rest_soon_ || told || served || heard;
    return may_rest_soon_ || stopped;
  }

  void step() {
    const bool active = pump();
    if (child_.tree_ended()) return;
    if (const auto spin = supervisor_.take_spin_step(); spin > 0s) let_pass(spin);
    if (active) {
      backoff_ = may_rest_soon_ ? first_backoff : std::max<Duration>(backoff_, 160us);
      guard_.outside().note_activity();
    } else if (is_idle()) {
      return on_idle();
    }
    if (is_over()) return;
    on_busy();
    wait(backoff_);
    backoff_ = std::min<Duration>(2 * backoff_, 1ms);
  }

  void wait(Duration timeout) {
    descriptors_.assign(1, supervisor_.descriptor());
    context_.bridge.add_descriptors(descriptors_);
    child_.add_descriptors(descriptors_);
    if (service_) service_->add_descriptors(descriptors_);
    wait_for(descriptors_, timeout);
    only_stops_are_ready_ = std::none_of(descriptors_.begin() + 1, descriptors_.end(),
                                         [](const pollfd& one) { return one.revents != 0; });
  }

  bool is_idle() {
    // The keeper is about to say so.
    if (client_.tree_ended() || (client_.client_ended() && !child_.status())) return false;
    if (!supervisor_.idle()) return false;
    context_.bridge.acknowledge();
    if (pump()) return false;
    // That seldom wakes the client, whose replies come in steps of their own.
    const auto before = deliveries();
    return !release_requests() || (!pump() && deliveries() == before);
  }

  bool release_requests() { return context_.bridge.release(!client_.is_one_thread()); }

  // The search reads this off the first fault-free run.
  void note_signal_handlers() {
    auto& calls = world_.ledger().calls;
    if (context_.budget.fault_free() != nullptr || calls_seen_ == calls.size()) return;
    const auto caught = client_.caught_signals();
    for (; calls_seen_ < calls.size(); ++calls_seen_) {
      calls[calls_seen_].client_handles_term = (caught >> (SIGTERM - 1) & 1) != 0;
      calls[calls_seen_].client_handles_int = (caught >> (SIGINT - 1) & 1) != 0;
    }
  }

  void on_idle() {
    busy_ = {};
    backoff_ = first_backoff;
    if (service_) service_->on_idle();
    if (!is_released_) return wait_for_service();
    if (is_over()) return;
    note_signal_handlers();
    // What ends the run from here on may be in the world, where a recording does not show it.
    if (end_of_grace_) recording_.stop("the client leaves processes running");
    if (world_.now() - last_traffic() >= horizon) recording_.stop(silent_for_long);
    if (stops_at_this_pause(/*connects_or_forks=*/false)) return take_snapshot();
    if (waits_for_outside() || stop_if_background_is_idle() || stop_if_hung()) return;
    // Events that the client cannot notice need no new idle test between them.
    const auto before = deliveries();
    while (next_due() && fire_next() && deliveries() == before) {
      if (context_.stop_if_spent() || guard_.outside().any_is_open() ||
          stop_if_background_is_idle() || guests_only_tick_over())
        return;
    }
    wait(backoff_);
  }

  std::size_t deliveries() {
    return context_.bridge.deliveries() + replayed_children_woken_ +
           (service_ ? service_->actions() : 0);
  }

  std::optional<Duration> next_due() {
    const auto event = scheduler_.next_due();
    const auto deadline = supervisor_.first_to_wake().next_deadline();
    return !event || (deadline && deadline < event) ? deadline : event;
  }

  Duration last_traffic() const { return std::max(context_.start, world_.last_traffic()); }

  Duration earliest_wake_up() {
    const auto step = silence_.least_step(last_traffic());
    if (step == 0s || world_.conditions().wakes_on_time || !may_call_it_hung() ||
        (scheduler_.next_due() && !only_guests_are_due()))
      return {};
    world_.ledger().polls_were_slowed = true;
    recording_.stop(silent_for_long);
    return std::min(world_.now() + step, scheduler_.next_due().value_or(Duration::max()));
  }

  // Returns whether it was a fake's event. Those win ties.
  bool fire_next() {
    auto due = *next_due();
    const bool is_event = scheduler_.next_due() == due;
    if (!is_event) due = std::max(due, earliest_wake_up());
    scheduler_.advance_towards(due);
    supervisor_.publish_time();
    if (is_event) {
      events_in_silence_ = std::exchange(silent_since_, last_traffic()) == last_traffic()
                               ? events_in_silence_ + 1
                               : 0;
      scheduler_.run_next();
    } else {
      auto& tree = supervisor_.first_to_wake();
      // A server's own timers say nothing of a client that is sleeping.
      silence_.note_wake_up(last_traffic(), &tree == &client_ || !client_.next_deadline());
      recording_.add({Recording::Event::woke, world_.now()});
      tree.fire_next();
    }
    replayed_children_woken_ += client_.advance_replayed_children() ? 1 : 0;
    return is_event;
  }

  // For a client that does not pause. It stops at the first thing due, so that none is overtaken.
  void let_pass(Duration span) {
    release_requests();
    const auto until = world_.now() + span;
    if (end_of_grace_ && until > *end_of_grace_) return give_up_on_background();
    const auto recorded = recording_.events().size();
    if (next_due().value_or(Duration::max()) > until) {
      scheduler_.advance_towards(until);
      supervisor_.publish_time();
      return recording_.add({Recording::Event::woke, world_.now()});
    }
    fire_next();
    if (recording_.events().size() == recorded)
      recording_.add({Recording::Event::stepped, world_.now()});
  }

  void on_busy() {
    if (!busy_.wants_a_sample()) return;
    const auto used = busy_.add_sample(supervisor_.cpu_time());
    if (end_of_grace_ && busy_.used_in_silence() > busy_timeout) return give_up_on_background();
    if (busy_.is_over(context_.budget)) {
      return world_.end(Ending::over_budget,
                        "kept computing without a pause" + waiting_clause(world_));
    }
    if (busy_.used() < busy_timeout || !(next_due() || context_.bridge.holds_input())) return;
    world_.record().warn(
        "not_simulated",
        "the client computed for seconds on end, so its clock had to follow the CPU's; this run "
        "may not replay exactly");
    recording_.stop("the client computes for seconds on end");
    let_pass(used);
  }

  // A peer outside answers in real time, so a jump has to give it that time.
  bool waits_for_outside() {
    auto& outside = guard_.outside();
    if (!outside.any_is_open()) return false;
    const auto due = next_due();
    if (!outside.hold_back({due ? std::optional(*due - world_.now()) : std::nullopt,
                            !world_.awaited_replies().empty(), end_of_grace_.has_value()}))
      return false;
    wait(tracer::OutsideConnections::step);
    return true;
  }

  // For an idle tree. Once the client has ended, only what is due within the grace is waited for.
  bool stop_if_background_is_idle() {
    background_is_done_ = end_of_grace_ && !context_.fake_is_due_by(*end_of_grace_) &&
                          client_.next_deadline().value_or(Duration::max()) > *end_of_grace_;
    return background_is_done_;
  }

  void give_up_on_background() {
    world_.record().warn("processes_killed",
                         "the client left a process that kept computing, and it was killed");
    background_is_done_ = true;
  }

  // A server in a guest may poll for ever. That cannot end a wait for a reply which a fault
  // withholds.
  bool only_guests_are_due() const {
    const auto may_still_come = [](const Call& call) {
      return !call.delivered && !call.damaged && !call.closed;
    };
    return scheduler_.has_only_guests_actions() &&
           std::ranges::none_of(world_.ledger().calls, may_still_come);
  }

  bool guests_only_tick_over() const {
    constexpr std::size_t fewest_events = 100;
    return events_in_silence_ >= fewest_events && world_.now() - last_traffic() >= horizon &&
           only_guests_are_due();
  }

  bool may_call_it_hung() const { return !end_of_grace_ && !context_.budget.limits().time; }

  bool stop_if_hung() {
    const bool past_horizon =
        silence_.is_past_horizon(last_traffic(), world_.now(), world_.conditions().wakes_on_time) &&
        may_call_it_hung();
    const bool may_wake = client_.next_deadline() || (context_.bridge.proxy().is_waiting() &&
                                                      supervisor_.first_to_wake().next_deadline());
    if ((scheduler_.next_due() && !guests_only_tick_over()) || (may_wake && !past_horizon))
      return false;
    world_.end(Ending::hung, fmt::format("{}{} ({})",
                                         past_horizon ? "made no progress for " +
                                                            format_duration(horizon) + " or more"
                                                      : "hangs",
                                         waiting_clause(world_), client_.describe_waits()));
    return true;
  }

  const RunContext& context_;
  const std::string& scratch_;
  RunSegment& segment_;
  Recording& recording_;
  World& world_;
  Scheduler& scheduler_;
  Child& child_;
  tracer::Guard guard_;
  std::optional<tracer::ServiceRun> service_;
  tracer::Supervisor supervisor_;  // After the service, whose keeper cannot end while it is traced.
  tracer::ProcessTree& client_;
  bool is_released_ = segment_.from != nullptr;

  std::size_t replayed_children_woken_ = 0;
  std::size_t calls_seen_ = 0;
  Duration silent_since_{};
  std::size_t events_in_silence_ = 0;
  std::vector<pollfd> descriptors_;
  bool only_stops_are_ready_ = false;
  bool may_rest_soon_ = false;
  Duration backoff_ = first_backoff;
  tracer::BusyWatch busy_;
  tracer::Silence silence_{context_.start};
  bool stopping_ = false;
  std::optional<Duration> end_of_grace_;  // Set when the client itself ends.
  bool background_is_done_ = false;
};

}  // namespace

void run_on_simulated_clock(const RunContext& context, const std::string& scratch,
                            const std::vector<std::string>& allowed) {
  // The waits between idle tests are shorter than the default slack.
  prctl(PR_SET_TIMERSLACK, 1000);
  SimulatedRun(context, scratch, allowed).run();
}

}  // namespace misfire
