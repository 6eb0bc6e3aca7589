// dockerd's logfmt or JSON lines, alone or behind a journal's prefix.
#include <algorithm>
#include <ctime>
#include <nlohmann/json.hpp>
#include <utility>

#include "cli/import/readers.hpp"
#include "cli/import/scan.hpp"
#include "cli/import/signatures.hpp"
#include "harness/base/json_limits.hpp"
#include "harness/base/strings.hpp"

namespace misfire::importer {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view dockerd_reader = "dockerd log";
constexpr std::string_view cancelled_message = "request cancelled by client";

// The value of `wanted`, with its escapes left in. Keys inside a quoted value do not count.
std::string_view field(std::string_view record, std::string_view wanted) {
  while (contains(record, "=")) {
    const auto key = trim(record.substr(0, record.find('=')));
    record = after(record, "=");
    const bool quoted = record.starts_with('"');
    if (quoted) record.remove_prefix(1);
    std::size_t end = 0;
    while (end < record.size() && record[end] != (quoted ? '"' : ' ')) {
      end += record[end] == '\\' ? 2 : 1;
    }
    if (key == wanted) return record.substr(0, end);
    record.remove_prefix(std::min(record.size(), end + 1));
  }
  return {};
}

// `--log-format json` has the same fields. Empty if `text` is no such record.
std::string as_logfmt(std::string_view text) {
  if (!contains(text, "\"level\":") || !contains(text, "\"msg\":") || over_json_limits(text))
    return {};
  const auto fields = nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
  std::string record;
  if (!fields.is_object()) return record;
  for (const auto& [key, value] : fields.items()) {
    if (value.is_primitive()) record += key + '=' + value.dump() + ' ';
  }
  return record;
}

// Only differences matter, so the zone does not.
std::optional<std::chrono::seconds> time_of(std::string_view record) {
  std::tm parts{};
  const std::string text(field(record, "time"));
  if (strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S", &parts) == nullptr) return std::nullopt;
  return std::chrono::seconds(timegm(&parts));
}

class DockerdReader {
 public:
  explicit DockerdReader(Clues& clues) : clues_(clues) {}

  bool read(std::string_view line, std::size_t number) {
    auto start = std::min(line.find("time=\""), line.find("level="));
    const auto brace = line.find("{\"");
    const auto converted = brace < start ? as_logfmt(line.substr(brace)) : "";
    if (!converted.empty()) start = brace;
    if (start == std::string_view::npos) return false;
    const auto record = converted.empty() ? line.substr(start) : std::string_view(converted);
    const auto message = field(record, "msg");
    const auto pid = leading_number(after(line.substr(0, start), "dockerd["));
    const bool known = read_request(record, message, number) ||
                       read_life_cycle(record, message, pid, number) ||
                       message.starts_with("form data: ");
    if (!known && !pid) return false;
    if (pid) pid_ = pid;
    if (!outage_) last_alive_ = time_of(record);
    seen_ = true;
    return true;
  }

 private:
  bool read_request(std::string_view record, std::string_view message, std::size_t number) {
    const bool failed = message.starts_with("Handler for ") ||
                        message.starts_with("error response for ") || message == cancelled_message;
    if (!failed && !message.starts_with("Calling ") && !message.starts_with("handling ")) {
      return false;
    }
    auto target = target_at(field(record, "request-url"), method_named(field(record, "method")));
    if (target.path.empty()) target = find_target(message);
    if (target.path.empty() || target.method.empty()) return false;
    outage_.reset();
    if (failed) {
      read_failure(record, message, std::move(target), number);
    } else {
      if (!target.path.ends_with("/_ping")) last_request_ = target;
      clues_.push_back({.reader = dockerd_reader, .place = number, .target = std::move(target)});
    }
    return true;
  }

  void read_failure(std::string_view record, std::string_view message, Target target,
                    std::size_t number) {
    // The line that announced this request was no sign of success.
    if (!clues_.empty() && clues_.back().symptom == Symptom::none &&
        clues_.back().target.path == target.path) {
      clues_.pop_back();
    }
    auto error = after(message, "returned error: ");
    if (error.empty()) error = field(record, "error-response");
    const auto status = status_between(' ' + std::string(field(record, "status")), " ", "");
    // A daemon that logs no status logs 500s as errors, and little else.
    const bool ordinary = contains(error, "No such ") || contains(error, "is not running");
    auto clue = reply_clue(dockerd_reader, number, std::move(target),
                           status.value_or(ordinary ? 404 : 500));
    const auto found = recognise(error);
    if (message == cancelled_message) {
      clue.symptom = Symptom::timed_out;
      clue.guesses.emplace_back("that the client went away because the reply was too slow");
    } else if (found && (found->clue.symptom == Symptom::forgotten_exec ||
                         found->clue.symptom == Symptom::name_taken)) {
      // Any other error string here is about a connection that the daemon made.
      clue.symptom = found->clue.symptom;
    } else if (!status && !ordinary) {
      clue.guesses.emplace_back("the status, which this log does not give");
    }
    clues_.push_back(std::move(clue));
  }

  bool read_life_cycle(std::string_view record, std::string_view message,
                       std::optional<std::int64_t> pid, std::size_t number) {
    const bool stopping = message.starts_with("Processing signal 'terminated'") ||
                          message.starts_with("Processing signal 'interrupt'") ||
                          message == "Daemon shutdown complete";
    const bool starting = message == "Starting up" || (pid && pid_ && pid != pid_);
    const bool listening = message.starts_with("API listen on");
    if (!outage_ && (stopping || (starting && seen_))) {
      if (stopping) last_alive_ = time_of(record);
      begin_outage(stopping, number);
    }
    const auto now = time_of(record);
    if (outage_ && (starting || listening) && now && last_alive_) {
      clues_[*outage_].down = std::clamp<std::chrono::seconds>(*now - *last_alive_, 1s, 1h);
    }
    if (listening) outage_.reset();
    return stopping || starting || listening;
  }

  void begin_outage(bool graceful, std::size_t number) {
    outage_ = clues_.size();
    Clue clue{.symptom = Symptom::restart,
              .details = graceful ? sign::graceful : 0,
              .reader = dockerd_reader,
              .place = number,
              .target = std::exchange(last_request_, {}),
              .operation = "docker.exec_start"};
    if (!clue.target.path.empty()) {
      clue.guesses.emplace_back("that the restart hit the last request before it");
    }
    if (!graceful)
      clue.guesses.emplace_back("that the daemon was killed, as it logged no shutdown");
    clues_.push_back(std::move(clue));
  }

  Clues& clues_;
  bool seen_ = false;
  Target last_request_;
  std::optional<std::int64_t> pid_;
  std::optional<std::chrono::seconds> last_alive_;
  std::optional<std::size_t> outage_;  // Its clue, until the daemon serves again.
};

}  // namespace

void read_dockerd_log(Lines lines, Clues& clues) {
  DockerdReader daemon(clues);
  for (std::size_t i = 0; i < lines.size(); ++i) {
    if (daemon.read(lines[i], i + 1)) lines[i] = {};
  }
}

}  // namespace misfire::importer
