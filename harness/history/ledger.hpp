// The history of one run: what the fakes saw and did, and what the client then claimed. Fakes add
// to it only through a `Recorder`. Equal runs have equal ledgers, apart from `real_time`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "harness/history/claim.hpp"
#include "harness/history/facts.hpp"
#include "harness/history/remark.hpp"
#include "misfire/fault.hpp"

namespace misfire {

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
  bool sized_frames = false;    // Each frame of the stream says how long it is.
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
  std::string query;
  std::string request_body;  // Only its start, for a transcript.
  std::string command;
  std::string target;
  std::uint64_t credentials = 0;  // A hash of its Authorization header.
  std::size_t connection = 0;     // Index into `Ledger::connects`.
  bool reused = false;
  bool secure = false;  // It came over TLS or SSH.
  bool over_ssh = false;
  std::int32_t stream = 0;             // Its HTTP/2 stream, or 0.
  std::size_t input_size = 0;          // Of the file or standard input that it carried.
  std::optional<std::size_t> resumes;  // The broken stream that this one opens again.
  // Whether the client had a handler for that signal. Only the first fault-free run knows.
  bool client_handles_term = false;
  bool client_handles_int = false;
  ReplyShape shape;
  std::shared_ptr<const Stack> stack;

  // What went to the client.
  int status = 0;
  std::optional<Stamp> answered;
  std::string body;  // Only its first MiB.
  std::size_t body_size = 0;
  bool delivered = false;          // The reply was sent to its end.
  bool damaged = false;            // A fault withheld or changed it.
  std::optional<Duration> closed;  // When its connection ended, if that was before the reply did.
  std::optional<Duration> retry_after;
  bool permanent_error = false;

  bool over_tls() const { return secure && !over_ssh; }
  bool multiplexed() const { return stream != 0; }
  bool intact() const { return delivered && !damaged; }
  bool failed() const { return damaged || status >= 400; }
  // What the request is about.
  const std::string& subject() const { return command.empty() ? target : command; }
  // The command of an execution that it starts.
  const std::string& work() const { return command.empty() ? request_line : command; }
};

// For --keep-files.
struct KeptFile {
  std::string path;  // Relative, with no "..".
  unsigned mode = 0;
  std::string content;
};
using KeptFiles = std::vector<KeptFile>;

enum class Ending { finished, hung, over_budget };

struct Ledger {
  Plan plan;
  std::vector<ConnectAttempt> connects;
  std::vector<Call> calls;
  std::vector<GuestFact> guests;
  std::vector<Execution> executions;
  std::vector<ProgramStart> programs;
  std::vector<FileChange> file_changes;
  std::vector<Input> inputs;
  std::set<Assumption> assumptions;
  // Data that the real service would lose too, with no sign in any reply; a sentence for each.
  std::vector<std::string> silent_losses;
  std::vector<Resource> resources;
  std::vector<Reading> readings;
  std::vector<Firing> firings;
  std::vector<Note> notes;

  std::vector<std::string> ids;              // Ids, names and times that differ between runs.
  std::vector<Remark> inconclusive_reasons;  // Why this run proves nothing.
  std::vector<Remark> warnings;
  std::set<std::string> secrets;  // Credentials and environment values that crossed the wire.

  std::optional<Stamp> second_start;  // Of a client that was started again.
  Ending ending = Ending::finished;
  bool polls_were_slowed = false;  // To reach a deadline, or a hang, in fewer wake-ups.
  Stamp ended;
  std::string end_reason;  // "exit 0", or what the client was waiting on.
  std::vector<Claim> claims;
  std::string output;  // The end of what a client that failed printed. A claim holds any other's.
  std::string error_output;
  std::map<std::string, std::string> local_files;  // By path, what the client wrote there.
  std::shared_ptr<const KeptFiles> kept_files;     // Whole, if they were asked for.
  Duration real_time{};  // Sizes the budgets of later runs, and is in no trace.

  // A client that counts its polls might have ended, had they come on time.
  bool hang_is_in_doubt() const { return ending == Ending::hung && polls_were_slowed; }
  bool touched_a_fake() const { return !calls.empty(); }
  const GuestFact& operator[](GuestId id) const { return guests[static_cast<std::size_t>(id)]; }
  const Execution& operator[](ExecutionId id) const {
    return executions[static_cast<std::size_t>(id)];
  }
};

}  // namespace misfire
