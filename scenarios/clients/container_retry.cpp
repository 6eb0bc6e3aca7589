#include "scenarios/clients/container_retry.hpp"

#include <fmt/format.h>

#include <functional>
#include <nlohmann/json.hpp>

#include "harness/base/big_endian.hpp"

namespace misfire::clients {
namespace {

using namespace std::chrono_literals;
using Json = nlohmann::json;

constexpr int attempts = 3;
constexpr Duration run_timeout = 120s;

struct RunError : std::runtime_error {
  RunError(const std::string& message, bool transient, Duration retry_after = {})
      : runtime_error(message), transient(transient), retry_after(retry_after) {}
  bool transient;
  Duration retry_after;
};

using Step = std::function<Task<std::string>()>;

Task<std::string> with_retries(Environment& environment, Step step) {
  Duration delay = 2s;
  for (int attempt = 1;; ++attempt, delay *= 2) {
    try {
      co_return co_await step();
    } catch (const RunError& error) {
      if (!error.transient || attempt == attempts) throw;
      delay = std::max(delay, error.retry_after);
    }
    co_await pause(environment, delay);
  }
}

std::string standard_output(std::string_view frames) {
  std::string out;
  while (!frames.empty()) {
    const auto size = frames.size() < 8 ? 0 : from_big_endian(frames.substr(4, 4));
    if (frames.size() < 8 + size) throw RunError("logs failed: a frame is cut short", true);
    if (frames[0] != 1 && frames[0] != 2)
      throw RunError("logs failed: the daemon sent an error", true);
    if (frames[0] == 1) out += frames.substr(8, size);
    frames.remove_prefix(8 + size);
  }
  return out;
}

// One container's calls. Each opens a connection of its own, and makes one attempt.
class Container {
 public:
  Container(Environment& environment, std::string command)
      : environment_(environment),
        command_(std::move(command)),
        name_(fmt::format("sandbox-{:016x}", environment.random())) {}

  // A conflict means that an earlier attempt made it.
  Task<void> create() {
    const auto request = create_request();
    co_await call("create", request, 409);
  }

  Task<void> start() { co_await call("start", "POST", "/start", 304); }

  Task<Json> state() {
    const auto reply = co_await call("inspect", "GET", "/json");
    const auto details = Json::parse(reply.body, nullptr, false);
    if (!details.contains("State")) throw RunError("inspect failed: no state", true);
    co_return details["State"];
  }

  Task<void> wait() {
    const HttpRequest request{"POST", "/containers/" + name_ + "/wait", {}, run_timeout};
    const auto reply = co_await call("wait", request);
    const auto result = Json::parse(reply.body, nullptr, false);
    if (!result.is_object() || !result.value("Error", Json()).is_null())
      throw RunError("wait failed: no result", true);
    check_exit(result.at("StatusCode").get<int>());
  }

  Task<std::string> logs() {
    const auto reply = co_await call("logs", "GET", "/logs?stdout=1&stderr=1");
    co_return standard_output(reply.body);
  }

  Task<std::string> remove() {
    co_await call("remove", "DELETE", "?force=1", 404);
    co_return "";
  }

  static void check_exit(int code) {
    if (code != 0) throw RunError(fmt::format("execution failed: exit {}", code), false);
  }

 private:
  HttpRequest create_request() const {
    return {"POST", "/containers/create?name=" + name_,
            Json{{"Image", "sandbox"}, {"Cmd", {"sh", "-c", command_}}}.dump()};
  }

  Task<HttpReply> call(const char* step, const char* method, const char* suffix,
                       int also_fine = 0) {
    const HttpRequest request{method, "/containers/" + name_ + suffix};
    co_return co_await call(step, request, also_fine);
  }

  Task<HttpReply> call(std::string_view step, const HttpRequest& request, int also_fine = 0) {
    HttpConnection connection(environment_, "docker");
    HttpReply reply;
    try {
      reply = co_await connection.send(request);
    } catch (const TransportError& error) {
      using Kind = TransportError::Kind;
      if (error.kind() == Kind::not_sent)
        throw RunError(fmt::format("daemon unavailable: {}", error.what()), true);
      if (error.kind() == Kind::timed_out && step == "wait") throw RunError("timeout", false);
      throw RunError(fmt::format("{} failed: {}", step, error.what()), true);
    }
    if (reply.body.starts_with('<')) throw RunError("a gateway answered in its place", false);
    if (reply.status < 300 || reply.status == also_fine) co_return reply;
    if (reply.status == 403) throw RunError("network blocked: " + reply.describe(), false);
    if (!reply.transient_error()) throw RunError("bad configuration: " + reply.describe(), false);
    throw RunError(fmt::format("{} failed: {}", step, reply.describe()), true, reply.retry_after);
  }

  Environment& environment_;
  std::string command_;
  std::string name_;
};

Task<std::string> attempt_afresh(Environment& environment, const std::string& command) {
  Container container(environment, command);
  co_await container.create();
  std::string output;
  std::string failure;
  bool started = false;
  try {
    co_await container.start();
    started = true;
    co_await container.wait();
    output = co_await container.logs();
  } catch (const RunError& error) {
    // The mistake: the next attempt makes a new container, and this one is forgotten.
    if (!started && error.transient) throw;
    failure = error.what();
  }
  try {
    co_await container.remove();
  } catch (const RunError& error) {
    if (failure.empty()) failure = error.what();
  }
  if (!failure.empty()) throw RunError(failure, false);
  co_return output;
}

class CarefulRun {
 public:
  CarefulRun(Environment& environment, std::string command)
      : container_(environment, std::move(command)) {}

  Container& container() { return container_; }
  bool may_exist() const { return may_exist_; }

  Task<std::string> launch() {
    if (!created_) co_await create();
    // Start on a container that has already exited would run it again.
    if (std::exchange(start_sent_, true)) {
      const auto state = co_await container_.state();
      if (state.at("Status") != "created") co_return "";
    }
    co_await container_.start();
    co_return "";
  }

  // Asking again for the result repeats no work, so it is no retry of the execution.
  Task<std::string> await_exit() {
    try {
      co_await container_.wait();
      co_return "";
    } catch (const RunError& error) {
      if (std::string_view(error.what()) != "timeout") throw;
    }
    const auto state = co_await container_.state();
    if (state.at("Running") == true) throw RunError("timeout", false);
    Container::check_exit(state.at("ExitCode").get<int>());
    co_return "";
  }

 private:
  Task<void> create() {
    try {
      co_await container_.create();
      may_exist_ = created_ = true;
    } catch (const RunError& error) {
      may_exist_ = may_exist_ || std::string_view(error.what()).starts_with("create failed");
      throw;
    }
  }

  Container container_;
  bool may_exist_ = false;
  bool created_ = false;
  bool start_sent_ = false;
};

}  // namespace

Task<std::string> run_in_new_containers(Environment& environment, std::string command) {
  const Step attempt = [&] { return attempt_afresh(environment, command); };
  co_return co_await with_retries(environment, attempt);
}

Task<std::string> run_in_one_container(Environment& environment, std::string command) {
  CarefulRun run(environment, std::move(command));
  const Step launch = [&] { return run.launch(); };
  const Step await_exit = [&] { return run.await_exit(); };
  const Step logs = [&] { return run.container().logs(); };
  const Step remove = [&] { return run.container().remove(); };
  std::string output;
  std::exception_ptr failure;
  try {
    co_await with_retries(environment, launch);
    co_await with_retries(environment, await_exit);
    output = co_await with_retries(environment, logs);
  } catch (const RunError&) {
    failure = std::current_exception();
  }
  try {
    if (run.may_exist()) co_await with_retries(environment, remove);
  } catch (const RunError&) {
    // A failed clean-up must not hide the first error.
    if (!failure) throw;
  }
  if (failure) std::rethrow_exception(failure);
  co_return output;
}

}  // namespace misfire::clients
