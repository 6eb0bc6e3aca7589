// The ground truth of one run: what the fakes saw and did, and what the client then claimed.
// Nothing in it depends on the machine, so equal runs have equal ledgers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/history/claim.hpp"
#include "harness/history/operation.hpp"
#include "misfire/fault.hpp"

namespace misfire {

struct Stamp {
  Duration at{};
  std::uint64_t order = 0;  // Puts all records of a run in one sequence.
};

struct ConnectAttempt {
  Stamp stamp;
  std::string_view provider;
  bool refused = false;
};

// How the end of a reply shows on the wire.
enum class Framing { sized, chunked, until_close, websocket };

// The reply as the fake made it, before any fault. The search aims its cuts by this.
struct ReplyShape {
  struct Frame {
    std::size_t size = 0;
    Duration at{};
  };
  Framing framing = Framing::sized;
  bool streamed = false;
  bool json = false;
  bool has_final_record = false;
  bool carries_errors = false;  // The protocol has a frame for an error.
  Duration opened{};
  std::vector<Frame> frames;
  std::optional<Duration> ended;

  std::size_t size() const {
    std::size_t total = 0;
    for (const auto& frame : frames) total += frame.size;
    return total;
  }
};

// One request and its reply.
struct Call {
  Stamp asked;
  const Operation* operation = nullptr;
  Traits traits = 0;  // What can go wrong with this request in particular.
  std::string request_line;
  std::string command;
  std::string target;
  std::size_t connection = 0;  // Index into `Ledger::connects`.
  bool reused = false;
  std::size_t input_size = 0;          // Of the file or standard input that it carried.
  std::optional<std::size_t> resumes;  // The broken stream that this one opens again.
  ReplyShape shape;

  // What went to the client.
  int status = 0;
  std::optional<Stamp> answered;
  std::string body;
  bool delivered = false;  // The reply was sent to its end.
  bool damaged = false;    // A fault withheld or changed it.
  std::optional<Duration> retry_after;
  bool permanent_error = false;

  bool intact() const { return delivered && !damaged; }
  bool failed() const { return damaged || status >= 400; }
  // What the request is about.
  const std::string& subject() const { return command.empty() ? target : command; }
  // The command of an execution that it starts.
  const std::string& work() const { return command.empty() ? request_line : command; }
};

enum class Cause { itself, client, fault };

// One start of a command.
struct Execution {
  Stamp started;
  std::string_view provider;
  std::string command;
  std::string same_as;  // Shared by commands that the scenario declares to be one; else empty.
  int pid = 0;
  bool side_effects = false;
  std::string output;
  std::optional<Stamp> ended;
  int exit_code = 0;
  Cause ended_by = Cause::itself;
  bool exit_reported = false;  // A reply carried the exit code.
};

// Something that a client creates and is expected to remove.
struct Resource {
  Stamp created;
  std::string_view provider;
  std::string kind;
  std::string name;
  std::optional<Stamp> removed;
};

// What was true of a log, a file or a status when a call read it.
struct Reading {
  std::size_t call = 0;
  std::string source;
  std::string text;
  bool settled = true;  // False while time alone can still change it.
};

struct Firing {
  Stamp stamp;
  std::size_t fault = 0;  // Index into `Ledger::plan`.
  bool avoided = false;   // The client's own care left it nothing to strike.
  std::optional<std::size_t> call{};
};

// Anything else that belongs on the timeline.
struct Note {
  Stamp stamp;
  std::string_view actor;
  std::string text;
};

enum class Ending { finished, hung, over_budget };

struct Ledger {
  Plan plan;
  std::vector<ConnectAttempt> connects;
  std::vector<Call> calls;
  std::vector<Execution> executions;
  std::vector<Resource> resources;
  std::vector<Reading> readings;
  std::vector<Firing> firings;
  std::vector<Note> notes;
  std::map<std::string, std::string> writes;      // Where, and what was stored there last.
  std::vector<std::string> ids;                   // Ids, names and times that differ between runs.
  std::vector<std::string> inconclusive_reasons;  // Why this run proves nothing.
  std::vector<std::string> warnings;
  std::vector<std::string> hidden_losses;  // Data lost in a way that no client can notice.
  std::vector<std::string> seeds_removed;  // What the scenario put there and the client removed.

  Ending ending = Ending::finished;
  Stamp ended;
  std::string last_words;  // "exit 0", or what the client was waiting on.
  std::vector<Claim> claims;
  std::string error_output;
  std::map<std::string, std::string> local_files;  // By path, what the client wrote there.
  Duration real_time{};  // Sizes the budgets of later runs, and is in no trace.

  bool touched_a_fake() const { return !calls.empty(); }
};

}  // namespace misfire
