#include "scenarios/clients/gateway_history.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "harness/base/strings.hpp"

namespace misfire::clients {
namespace {

using namespace std::chrono_literals;
using Argv = std::vector<std::string>;

Argv shell(std::string command) {
  return {"sudo", "sh", "-c", std::move(command)};
}

std::runtime_error failure(const std::string& command, const ExecResult& result) {
  return std::runtime_error(
      fmt::format("{} exited {}: {}", command, result.exit, trim(result.err)));
}

Task<ExecResult> exec_carefully(Environment& environment, const std::string& command,
                                bool repeatable) {
  constexpr int attempts = 5;
  const auto argv = shell(command);
  Duration delay = 1s;
  for (int attempt = 1;; ++attempt, delay *= 2) {
    try {
      auto result = co_await sprites_exec(environment, argv);
      if (result.exit == 0 || contains(result.err, "No such file")) co_return result;
      if (!repeatable || attempt == attempts) throw failure(command, result);
    } catch (const TransportError& error) {
      const bool may_have_run = error.kind() != TransportError::Kind::not_sent;
      if ((may_have_run && !repeatable) || attempt == attempts) throw;
    }
    co_await pause(environment, delay);
  }
}

Task<std::string> read_output(Environment& environment, GatewayForm form, std::string command) {
  if (form == GatewayForm::careful) {
    const auto result = co_await exec_carefully(environment, command, true);
    co_return result.out;
  }
  const auto argv = shell(command);
  for (int attempt = 1;; ++attempt) {
    const auto result = co_await sprites_exec(environment, argv);
    if (result.exit != -1 || form == GatewayForm::ignores_exit) co_return result.out;
    if (attempt == 3) throw failure(command, result);
  }
}

Task<std::string> container_id(Environment& environment, GatewayForm form) {
  const auto out = co_await read_output(
      environment, form, "docker compose -f /app/docker-compose.yml ps -a -q gateway");
  co_return std::string(trim(out));
}

Task<void> dump_logs(Environment& environment, GatewayForm form) {
  const auto id = co_await container_id(environment, form);
  const auto command = "docker logs " + id;
  const auto argv = shell(command);
  const auto result = co_await sprites_exec(environment, argv);
  if (result.exit != 0) throw failure(command, result);
}

}  // namespace

Task<std::string> read_history(Environment& environment, GatewayForm form) {
  const auto id = co_await container_id(environment, form);
  if (id.empty()) co_return "no container\n";
  const auto history =
      co_await read_output(environment, form, "docker exec " + id + " cat /var/log/history.jsonl");
  std::string ids;
  const auto lines = split(history, '\n');
  for (const auto line : lines)
    ids += nlohmann::json::parse(line).at("event_id").get<std::string>() + '\n';
  co_return counted(lines.size(), "event") + '\n' + ids;
}

Task<std::string> deploy_gateway(Environment& environment, GatewayForm form) {
  co_await run_in_vm(environment, "docker compose -f /app/docker-compose.yml up -d", false);
  std::string warning;
  try {
    co_await dump_logs(environment, form);
  } catch (const std::runtime_error& error) {
    if (form == GatewayForm::ignores_exit) throw;
    warning = fmt::format("warning: skipping the gateway's logs: {}\n", error.what());
  }
  co_return warning + "deployed\n";
}

Task<std::string> run_in_vm(Environment& environment, std::string command, bool repeatable) {
  const auto result = co_await exec_carefully(environment, command, repeatable);
  if (result.exit != 0) throw failure(command, result);
  co_return result.out;
}

}  // namespace misfire::clients
