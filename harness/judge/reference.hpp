// The fault-free run, and what control runs show of it.
#pragma once

#include <array>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "harness/history/ledger.hpp"
#include "harness/history/secrets.hpp"
#include "harness/judge/words.hpp"

namespace misfire {

// Each is one more fault-free run, with one thing changed.
enum class Control {
  again,       // Nothing: what differs is beyond misfire's seed and clock.
  noise,       // The seed, the date, the pids and the time that replies take.
  other_data,  // What opaque programs print.
  no_data,     // All output, files and logs are empty.
  stacks,      // Each request has its stack. There is no such run if none has.
  once_more,   // As `again`, for a word that may have been the same there by chance.
};

// Safe to use from many threads.
class Reference {
 public:
  // Returns nothing if such a run cannot be made, or did not end as the fault-free one did.
  using MakeControl = std::function<std::optional<Ledger>(Control)>;

  // Runs the client under a plan. With `without_data`, under the conditions of `Control::no_data`.
  using Rerun = std::function<Ledger(const Plan&, bool without_data)>;

  // Control runs are made when they are first needed, so most runs are judged without any.
  explicit Reference(Ledger fault_free, MakeControl make = nullptr, const SecretList& given = {},
                     Rerun rerun = nullptr);

  const Ledger& fault_free() const { return fault_free_; }
  // Those that were given, and those of the fault-free run.
  const Secrets& secrets() const { return secrets_; }
  bool can_experiment() const { return make_ != nullptr; }
  const Ledger* control(Control which) const;
  // These two are for a doubt about one run. Each gives nothing if the client cannot be run again,
  // or if a fault of the plan does not fire.
  std::optional<Ledger> rerun(const Plan& plan, bool without_data) const;
  // What the client claims when that fault is the only one. Each is tried once.
  const std::optional<Ledger>& claims_under(const Fault& fault) const;

  // Whether `run` has no command or path that the fault-free run lacks.
  bool knows_every_name_in(const Ledger& run) const;
  // The pattern of the fault-free run's name that `text` is or stands for, if that name varies.
  // A `kind` is an operation, for what its requests name, or one of those below.
  const Pattern* pattern_for(std::string_view kind, std::string_view text) const;
  // That pattern's glob, or else one that matches just `text`. A credential in it becomes *.
  std::string glob_of(std::string_view kind, std::string_view text) const;
  // That pattern's text, or else `text`.
  std::string name_of(std::string_view kind, std::string_view text) const;

  static constexpr std::string_view commands = "commands";
  static constexpr std::string_view paths = "paths";

 private:
  using Names = std::map<std::string_view, Texts>;  // By kind.

  // Unlike `std::call_once`, this is sure to work after the action has thrown.
  class Once {
   public:
    void run(const std::function<void()>& action) {
      const std::lock_guard lock(mutex_);
      if (!done_) action();
      done_ = true;
    }

   private:
    std::mutex mutex_;
    bool done_ = false;
  };

  static Names names_in(const Ledger& ledger);
  void learn_noise() const;

  Ledger fault_free_;
  MakeControl make_;
  Rerun rerun_;
  Secrets secrets_;
  std::map<std::string_view, TextSet> known_;
  mutable std::array<Once, 6> made_;
  mutable std::array<std::optional<Ledger>, 6> controls_;
  mutable std::mutex claims_mutex_;
  mutable std::map<std::string, std::pair<Once, std::optional<Ledger>>> claims_;
  mutable Once learnt_;
  mutable std::map<std::string_view, std::vector<Pattern>> patterns_;
  mutable std::map<std::string_view, TextSet> varying_;
};

}  // namespace misfire
