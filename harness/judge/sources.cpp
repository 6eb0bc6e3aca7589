#include "harness/judge/sources.hpp"

#include <algorithm>
#include <map>

#include "harness/base/strings.hpp"
#include "harness/sim/link.hpp"

namespace misfire {
namespace {

// The readings of one source in one run.
struct Arrivals {
  std::vector<const Reading*> intact;
  std::size_t last_call = 0;
  bool last_was_intact = false;
  bool asked_for = false;
};

using ArrivalsBySource = std::map<Source, Arrivals>;

bool only_reads(const Call& call) {
  if (call.over_ssh) return (call.traits & trait::reads_data) != 0;
  return call.request_line.starts_with("GET ") && (call.traits & trait::starts_command) == 0;
}

ArrivalsBySource arrivals_in(const Ledger& ledger, const Reference& reference) {
  // A request that reports no source stands for whatever it does report.
  static const Reading reply{.source = {Source::Kind::request}, .text = "its reply"};
  ArrivalsBySource sources;
  std::vector<bool> has_reading(ledger.calls.size());
  const auto add = [&](Source source, const Reading& reading, std::size_t index) {
    const auto& call = ledger.calls[index];
    auto& arrivals = sources[std::move(source)];
    // A real server's stream is recorded as far as the client followed it.
    const bool intact = call.intact() || (reading.source.kind == Source::Kind::body &&
                                          call.shape.streamed && call.answered && !call.damaged);
    arrivals.last_was_intact = intact;
    arrivals.asked_for = arrivals.asked_for || only_reads(call);
    if (!intact) return;
    arrivals.intact.push_back(&reading);
    arrivals.last_call = index;
  };
  for (const auto& reading : ledger.readings) {
    const auto& source = reading.source;
    has_reading[reading.call] = true;
    add({source.kind, reference.name_of(source.is_a_path() ? Reference::paths : Reference::commands,
                                        source.name)},
        reading, reading.call);
  }
  for (std::size_t i = 0; i < ledger.calls.size(); ++i) {
    const auto& call = ledger.calls[i];
    const bool reports = only_reads(call) || (call.traits & trait::exit_code) != 0;
    if (has_reading[i] || !reports || call.status >= 400) continue;
    add({Source::Kind::request,
         std::string(trim(std::string(call.operation->name) + ' ' + subject_of(call, reference)))},
        reply, i);
  }
  return sources;
}

// Whether `other` differs from `wanted` only where a control run's reading of it does.
bool differs_only_by_noise(const Reading& other, const Reading& wanted, const Reading& control) {
  const auto ours = split(wanted.text, '\n');
  const Changes noise(ours, split(control.text, '\n'));
  return std::ranges::equal(ours, split(other.text, '\n'), [&](auto our, auto their) {
    return our == their || (noise.texts.contains(our) && Pattern(our, noise.words).fits(their));
  });
}

// Whether the client may have asked about `source` in another way.
bool tells_of(const Source& source, const Source& other, const Reading& reading) {
  constexpr std::size_t shortest_name = 4;
  if (other.kind == Source::Kind::processes || other.kind == Source::Kind::feed) return true;
  return std::ranges::any_of(split(source.name, ' '), [&](std::string_view word) {
    return word.size() >= shortest_name &&
           (contains(other.name, word) || contains(reading.text, word));
  });
}

class Tracer {
 public:
  explicit Tracer(const Evidence& evidence)
      : baseline(arrivals_in(evidence.fault_free, evidence.reference)),
        run(arrivals_in(evidence.run, evidence.reference)) {
    for (const auto which : {Control::noise, Control::other_data, Control::no_data}) {
      if (const auto* control = evidence.reference.control(which))
        controls_[which] = arrivals_in(*control, evidence.reference);
    }
    for (const auto& entry : run) {
      if (!baseline.contains(entry.first)) unusual.insert(entry);
    }
  }

  Content content_of(const Source& source, const Reading& reading) const {
    if (!holds_data(reading)) return Content::state;
    if (other_reading_in(Control::other_data, source, reading) != nullptr)
      return Content::placeholder;
    const bool emptied = !controls_.contains(Control::no_data) ||
                         other_reading_in(Control::no_data, source, reading) != nullptr;
    return emptied ? Content::scenario : Content::other_data;
  }

  const Reading* counterpart(const Source& source, const Reading& wanted) const {
    const auto found = run.find(source);
    if (!wanted.is_final)
      return found != run.end() && found->second.last_was_intact ? found->second.intact.back()
                                                                 : nullptr;
    const auto first_like = [&](const Arrivals& arrivals, const Reading* noisy) -> const Reading* {
      for (const auto* reading : arrivals.intact) {
        if (reading->text == wanted.text ? holds_data(wanted) || reading->is_final
                                         : noisy != nullptr && reading->is_final &&
                                               differs_only_by_noise(*reading, wanted, *noisy))
          return reading;
      }
      return nullptr;
    };
    const auto* like =
        found == run.end()
            ? nullptr
            : first_like(found->second, other_reading_in(Control::noise, source, wanted));
    // A retry may be worded differently.
    for (auto other = unusual.begin(); like == nullptr && other != unusual.end(); ++other) {
      if (other->first.kind == source.kind) like = first_like(other->second, nullptr);
    }
    return like;
  }

  // The last of the reads that only this run makes, if together they hold all of `wanted`.
  const Reading* pieced_together(const Reading& wanted) const {
    if (!wanted.is_final || !holds_data(wanted)) return nullptr;
    std::map<std::size_t, const Reading*> pieces;  // By call.
    for (const auto& [name, arrivals] : unusual) {
      if (arrivals.intact.empty()) continue;
      const auto* last = arrivals.intact.back();
      if (last->is_final && holds_data(*last)) pieces.emplace(last->call, last);
    }
    std::string text;
    for (const auto& [call, piece] : pieces) text += piece->text;
    return !pieces.empty() && contains(text, wanted.text) ? pieces.rbegin()->second : nullptr;
  }

  const ArrivalsBySource baseline;
  const ArrivalsBySource run;
  ArrivalsBySource unusual;  // What only this run read.

 private:
  // Null unless that control run read the source, and found it different.
  const Reading* other_reading_in(Control which, const Source& source,
                                  const Reading& reading) const {
    const auto control = controls_.find(which);
    if (control == controls_.end()) return nullptr;
    const auto found = control->second.find(source);
    if (found == control->second.end() || found->second.intact.empty()) return nullptr;
    return found->second.intact.back()->text == reading.text ? nullptr
                                                             : found->second.intact.back();
  }

  std::map<Control, ArrivalsBySource> controls_;
};

bool work_overlaps(const Ledger& ledger) {
  const auto came_together = [](const Call& one, const Call& next) {
    return waited_its_turn(one.asked.at, next.asked.at);
  };
  if (std::ranges::adjacent_find(ledger.calls, came_together) != ledger.calls.end()) return true;
  std::uint64_t busy_until = 0;
  for (const auto& execution : ledger.executions) {
    if (execution.output.empty()) continue;
    if (execution.started.order < busy_until) return true;
    busy_until = execution.end ? execution.end->stamp.order : UINT64_MAX;
  }
  return false;
}

}  // namespace

bool holds_data(const Reading& reading) {
  const auto kind = reading.source.kind;
  return kind == Source::Kind::output || kind == Source::Kind::file || kind == Source::Kind::feed ||
         kind == Source::Kind::body;
}

Provenance::Provenance(const Evidence& evidence) {
  const Tracer tracer(evidence);
  std::map<std::size_t, std::size_t> turns;  // The call in this run, by that in the fault-free one.
  for (const auto& [source, arrivals] : tracer.baseline) {
    if (arrivals.intact.empty()) continue;
    const auto& baseline = *arrivals.intact.back();
    if (baseline.text.empty() && baseline.is_final) continue;
    auto& delivery = sources.emplace_back(
        SourceDelivery{source, tracer.content_of(source, baseline), &baseline,
                       tracer.counterpart(source, baseline), arrivals.asked_for});
    if (delivery.whole == nullptr) {
      delivery.whole = tracer.pieced_together(baseline);
      delivery.in_other_pieces = delivery.whole != nullptr;
    }
    if (const auto found = tracer.run.find(source); found != tracer.run.end())
      delivery.came_twice = found->second.intact.size() > arrivals.intact.size();
    if (delivery.is_data() && delivery.whole != nullptr)
      turns[baseline.call] = delivery.whole->call;
  }
  in_baseline_order =
      turns.size() < 2 || (!work_overlaps(evidence.fault_free) &&
                           std::ranges::is_sorted(turns, {}, &decltype(turns)::value_type::second));
  for (const auto& [other, arrivals] : tracer.unusual) {
    if (arrivals.intact.empty() || !arrivals.intact.back()->is_final ||
        (evidence.run.calls[arrivals.last_call].traits & trait::self_description) != 0)
      continue;
    looked_elsewhere = true;
    for (auto& delivery : sources)
      delivery.was_looked_up |= tells_of(delivery.source, other, *arrivals.intact.back());
  }
}

std::string describe(const Source& source) {
  const auto name = printable(source.name, 80);
  switch (source.kind) {
    case Source::Kind::output:
      return "the output of " + name;
    case Source::Kind::file:
      return "the file " + name;
    case Source::Kind::size:
      return "the size of " + name;
    case Source::Kind::state:
      return "the state of " + name;
    case Source::Kind::processes:
      return "the list of running commands";
    case Source::Kind::feed:
      return "the feed " + name;
    case Source::Kind::reply:
    case Source::Kind::request:
    case Source::Kind::body:
      break;
  }
  return "the reply to " + name;
}

}  // namespace misfire
