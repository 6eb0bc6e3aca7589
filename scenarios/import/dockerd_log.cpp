// dockerd's logfmt or JSON lines, alone or behind a journal's prefix or inside its JSON.
#include <algorithm>
#include <ctime>
#include <map>
#include <nlohmann/json.hpp>
#include <utility>

#include "harness/base/json_limits.hpp"
#include "harness/base/strings.hpp"
#include "scenarios/import/pattern.hpp"
#include "scenarios/import/readers.hpp"
#include "scenarios/import/signatures.hpp"
#include "scenarios/import/targets.hpp"

namespace misfire::importer {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view dockerd_reader = "dockerd log";

using Record = std::map<std::string, std::string>;

// A log line's fields, or none if it is no record. A journal's "pid" is added, if it is dockerd's.
Record record_in(std::string_view line, bool wrapped = false) {
  static const Pattern start(R"re(\{\s*"|time="|level=)re");
  static const Pattern field(R"re(([\w-]+)=(?:"((?:[^"\\]|\\.)*)"?|(\S*)))re");
  static const Pattern journal(R"(dockerd\[(\d+))");
  const auto found = start.find(line);
  if (!found) return {};
  const auto prefix = line.substr(0, (*found)[0].data() - line.data());
  auto rest = line.substr(prefix.size());
  Record record;
  if (!rest.starts_with('{')) {
    while (const auto pair = field.take(rest)) {
      record.emplace((*pair)[1], concat({(*pair)[2], (*pair)[3]}));
    }
  } else if (contains(rest, "level") && !over_json_limits(rest)) {
    const auto object = nlohmann::json::parse(rest, nullptr, /*allow_exceptions=*/false);
    if (!object.is_object()) return {};
    for (const auto& [key, value] : object.items()) {
      record[key] = value.is_string() ? value.get<std::string>() : value.dump();
    }
    // As journalctl -o json and a container's own log file wrap it.
    if (const auto inner = record["MESSAGE"] + record["log"]; !inner.empty() && !wrapped) {
      const auto name = record["SYSLOG_IDENTIFIER"] + '[' + record["_PID"] + "]: ";
      return record_in(name + inner, true);
    }
  }
  record["pid"] = journal.find(prefix).value_or(Groups{})[1];
  return record;
}

// Only differences matter, so the zone does not.
std::optional<std::chrono::seconds> time_of(Record& record) {
  std::tm parts{};
  if (strptime(record["time"].c_str(), "%Y-%m-%dT%H:%M:%S", &parts) == nullptr) return std::nullopt;
  return std::chrono::seconds(timegm(&parts));
}

class DockerdReader {
 public:
  explicit DockerdReader(Clues& clues) : clues_(clues) {}

  bool read(std::string_view line, std::size_t number) {
    auto record = record_in(line);
    if (record.empty()) return false;
    // The errors in these are of the daemon's own connections, or are a command's words.
    static const Pattern inner("^form data: |containerd|^grpc: ");
    const std::string_view message = record["msg"];
    const auto pid = parse_integer(record["pid"]);
    const bool known = read_request(record, message, number) ||
                       read_life_cycle(record, message, pid, number) ||
                       read_stream(concat({message, " ", record["error"]}), number);
    if (!known && !pid) return inner.in(message) || inner.in(record["module"]);
    if (pid) pid_ = pid;
    if (!outage_) last_alive_ = time_of(record);
    seen_ = true;
    return true;
  }

 private:
  bool read_stream(std::string_view message, std::size_t number) {
    static const Pattern broken(
        "(?i)(exec.*)?(?:attach failed|error attaching)|(error streaming logs)");
    const auto found = broken.find(message);
    if (!found) return false;
    clues_.push_back({.symptom = Symptom::closed,
                      .details = sign::mid_reply,
                      .reader = dockerd_reader,
                      .place = number,
                      .operation = !(*found)[1].empty()   ? "docker.exec_start"
                                   : !(*found)[2].empty() ? "docker.logs"
                                                          : "docker.attach"});
    return true;
  }

  bool read_request(Record& record, std::string_view message, std::size_t number) {
    static const Pattern request(
        "^(?:(Handler for |error response for |request cancelled by client)|Calling |handling )");
    const auto found = request.find(message);
    if (!found) return false;
    const bool failed = !(*found)[1].empty();
    auto target = target_at(record["request-url"], method_named(record["method"]));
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

  void read_failure(Record& record, std::string_view message, Target target, std::size_t number) {
    // The line that announced this request was no sign of success.
    if (!clues_.empty() && clues_.back().symptom == Symptom::none &&
        clues_.back().target.path == target.path) {
      clues_.pop_back();
    }
    static const Pattern abandoned("^request cancelled|(?:context canceled|broken pipe)$");
    const auto error = concat({message, " ", record["error-response"], record["error"]});
    const auto status = parse_integer(record["status"]);
    // A daemon that logs no status logs 500s as errors, and little else.
    const bool ordinary = contains(error, "No such ") || contains(error, "is not running");
    auto clue = reply_clue(
        dockerd_reader, number, std::move(target),
        static_cast<int>(std::clamp<std::int64_t>(status.value_or(ordinary ? 404 : 500), 0, 600)));
    const auto found = recognise(error);
    if (abandoned.in(message)) {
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

  bool read_life_cycle(Record& record, std::string_view message, std::optional<std::int64_t> pid,
                       std::size_t number) {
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
  std::optional<std::size_t> outage_;  // The outage's clue, until the daemon serves again.
};

}  // namespace

void read_dockerd_log(Lines lines, Clues& clues) {
  DockerdReader daemon(clues);
  for (std::size_t i = 0; i < lines.size(); ++i) {
    if (daemon.read(lines[i], i + 1)) lines[i] = {};
  }
}

}  // namespace misfire::importer
