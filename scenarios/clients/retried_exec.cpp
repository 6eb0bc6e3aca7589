#include "scenarios/clients/retried_exec.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

namespace misfire::clients {
namespace {

using namespace std::chrono_literals;
using Json = nlohmann::json;

class SandboxClient {
 public:
  SandboxClient(Environment& environment, SandboxHabits habits)
      : environment_(environment), habits_(habits), pool_(environment, "sandbox") {}

  // Null for a 404.
  Task<Json> read(std::string target) {
    const auto request = make_request("GET", std::move(target));
    co_return co_await retrying(request);
  }

  Task<Json> exec(const std::string& command) {
    const auto name = fmt::format("job-{:016x}", environment_.random());
    const auto request = make_request("POST", "/process", exec_body(command, name));
    if (habits_.exec_retry == ExecRetry::like_a_read) co_return co_await retrying(request);
    if (habits_.exec_retry == ExecRetry::never) co_return parse(co_await pool_.send(request));
    co_return co_await exec_at_most_once(request, name);
  }

 private:
  static std::string exec_body(const std::string& command, const std::string& name) {
    return Json{{"command", command}, {"name", name}, {"waitForCompletion", true}}.dump();
  }

  HttpRequest make_request(std::string method, std::string target, std::string body = {}) const {
    return {std::move(method), std::move(target), std::move(body),
            habits_.has_deadlines ? 60s : Duration::max()};
  }

  static Json parse(const HttpReply& reply) {
    if (reply.status == 404) return nullptr;
    if (reply.status != 200) throw std::runtime_error(reply.describe());
    return Json::parse(reply.body);
  }

  // 200 ms, doubling up to 2 s, with up to 200 ms of jitter.
  Task<void> back_off(int attempt, Duration at_least) {
    if (!habits_.backs_off) co_return;
    const Duration jitter = environment_.random() % 200 * 1ms;
    const Duration delay = std::min(200ms * (1 << std::min(attempt - 1, 4)), 2000ms);
    co_await pause(environment_, std::max(at_least, delay + jitter));
  }

  Task<Json> retrying(const HttpRequest& request) {
    for (int attempt = 1;; ++attempt) {
      HttpReply reply;
      try {
        reply = co_await pool_.send(request);
        if (!reply.transient_error() || attempt == habits_.attempts) co_return parse(reply);
      } catch (const TransportError&) {
        if (attempt == habits_.attempts) throw;
      }
      co_await back_off(attempt, reply.retry_after);
    }
  }

  Task<std::string> server_start_time() {
    const auto health = co_await read("/health");
    co_return health.at("startedAt").get<std::string>();
  }

  Task<Json> exec_at_most_once(const HttpRequest& request, const std::string& name) {
    std::string last_error;
    for (int attempt = 1; attempt <= habits_.attempts; ++attempt) {
      const auto started = co_await server_start_time();
      pool_.close();
      HttpReply reply;
      bool may_have_run = true;
      try {
        reply = co_await pool_.send(request);
        if (!reply.transient_error()) co_return parse(reply);
        last_error = reply.describe();
        may_have_run = reply.status != 429;
      } catch (const TransportError& error) {
        last_error = error.what();
        may_have_run = error.kind() != TransportError::Kind::not_sent;
      }
      if (may_have_run) {
        auto process = co_await await_process(name);
        if (!process.is_null()) co_return process;
        // A 404 proves nothing if the server has lost its table in the meantime.
        const auto started_now = co_await server_start_time();
        if (started_now != started)
          throw std::runtime_error("the sandbox restarted; the command may have run");
      }
      co_await back_off(attempt, reply.retry_after);
    }
    throw std::runtime_error(last_error);
  }

  Task<Json> await_process(const std::string& name) {
    for (int poll = 0; poll < 300; ++poll) {
      auto process = co_await read("/process/" + name);
      if (process.is_null() || process.at("status") != "running") co_return process;
      co_await pause(environment_, 1s);
    }
    throw std::runtime_error("the command is still running");
  }

  Environment& environment_;
  SandboxHabits habits_;
  HttpConnection pool_;
};

}  // namespace

Task<std::string> run_in_sandbox(Environment& environment, std::string command,
                                 SandboxHabits habits) {
  SandboxClient sandbox(environment, habits);
  co_await sandbox.read("/process");
  const auto process = co_await sandbox.exec(command);
  if (habits.checks_exit_code && process.at("exitCode") != 0) {
    throw std::runtime_error(fmt::format("{} exited {}", command, process.at("exitCode").dump()));
  }
  const auto logs =
      co_await sandbox.read("/process/" + process.at("pid").get<std::string>() + "/logs");
  // After a restart the logs are gone, but the reply had the output too.
  co_return (logs.is_null() ? process : logs).at("stdout").get<std::string>();
}

}  // namespace misfire::clients
