// The processes of a container: pause, unpause, top and stats.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "fakes/docker/descriptions.hpp"
#include "fakes/docker/routes.hpp"
#include "fakes/guest/kernel/kernel.hpp"
#include "harness/base/strings.hpp"
#include "harness/base/time.hpp"

namespace misfire::docker {
namespace {

constexpr Duration stats_interval = std::chrono::seconds(1);

std::vector<const guest::ProcessState*> living_in(const Container& container) {
  std::vector<const guest::ProcessState*> living;
  for (const auto& [pid, process] : container.guest.kernel().processes()) {
    if (!process->exit) living.push_back(process.get());
  }
  return living;
}

Words top_row(Recorder& record, const Daemon& daemon, const Container& container,
              const guest::ProcessState& process, bool bsd) {
  // The daemon lists pids as the host sees them.
  const auto outside = [&](int pid) {
    return std::to_string(pid == 1 ? container.process->pid() : daemon.host_pid_of(pid));
  };
  const auto& row = process.row;
  const auto started = record.issue(rfc3339(row.started - run_epoch).substr(11, 5));
  const auto* terminal = process.terminal ? "pts/0" : "?";
  const auto command = fmt::format("{}", fmt::join(row.arguments, " "));
  const auto& user = process.caller.user.name;
  if (bsd) {
    return {user, outside(row.pid), "0.0",  "0.0",  "2048", "1024", terminal,
            "S",  started,          "0:00", command};
  }
  return {user, outside(row.pid), outside(row.parent), "0", started, terminal, "00:00:00", command};
}

// Nothing in a guest has a cost, so each container uses 1% of a core and 1 MiB for each process.
Json cpu_figures(Recorder& record, const Container& container, std::optional<Duration> at) {
  const auto figure = [&](Duration time) {
    record.issue(std::to_string(time / std::chrono::nanoseconds(1)));
    return time / std::chrono::nanoseconds(1);
  };
  const auto used = at ? figure((*at - container.process->started()) / 100) : 0;
  Json figures{
      {"cpu_usage",
       {{"total_usage", used}, {"usage_in_kernelmode", 0}, {"usage_in_usermode", used}}},
      {"throttling_data", {{"periods", 0}, {"throttled_periods", 0}, {"throttled_time", 0}}}};
  if (at) {
    figures["system_cpu_usage"] = figure((*at + std::chrono::hours(1)) * host_cores);
    figures["online_cpus"] = host_cores;
  }
  return figures;
}

Json stats_sample(WorldView& world, const Container& container, std::optional<Duration> before) {
  const auto now = container.running() ? std::optional(world.now()) : std::nullopt;
  if (!now || before < container.process->started()) before.reset();
  Json sample{{"id", container.id},
              {"name", '/' + container.config.name},
              {"read", timestamp(world, now)},
              {"preread", timestamp(world, before)},
              {"num_procs", 0},
              {"pids_stats", Json::object()},
              {"memory_stats", Json::object()},
              {"storage_stats", Json::object()},
              {"blkio_stats", {{"io_service_bytes_recursive", nullptr}}},
              {"cpu_stats", cpu_figures(world.record(), container, now)},
              {"precpu_stats", cpu_figures(world.record(), container, before)}};
  if (!now) return sample;
  const auto processes = living_in(container).size();
  const auto limit = field<Json>(container.config.given_host, "Memory");
  sample["pids_stats"]["current"] = processes;
  sample["memory_stats"] = {{"usage", processes << 20},
                            {"limit", limit.is_number() && limit > 0 ? limit : Json(host_memory)},
                            {"stats", {{"cache", 0}, {"inactive_file", 0}}}};
  for (const auto* counter : {"bytes", "dropped", "errors", "packets"}) {
    for (const std::string way : {"rx_", "tx_"}) sample["networks"]["eth0"][way + counter] = 0;
  }
  return sample;
}

void stream_stats(const ExchangePtr& exchange, const ContainerPtr& container,
                  std::optional<Duration> before) {
  auto& world = exchange->world();
  if (container->removing || !exchange->connected()) return exchange->finish();
  exchange->send(to_wire(stats_sample(world, *container, before)) + '\n');
  world.scheduler().after(stats_interval, [exchange, container, now = world.now()] {
    stream_stats(exchange, container, now);
  });
}

}  // namespace

void pause_container(const Context& context) {
  const auto container = context.daemon.get(context.id);
  container->need_running();
  if (container->paused)
    throw HttpError(409, fmt::format("Container {} is already paused", container->id));
  context.daemon.set_paused(*container, true);
  send(*context.exchange, head(204));
}

void unpause_container(const Context& context) {
  const auto container = context.daemon.get(context.id);
  if (!container->paused)
    throw HttpError(500, fmt::format("Container {} is not paused", container->id));
  context.daemon.set_paused(*container, false);
  send(*context.exchange, head(204));
}

void container_top(const Context& context) {
  const auto container = context.daemon.get(context.id);
  container->need_running();
  const auto arguments = trim(context.request.parameter("ps_args"));
  const bool bsd = arguments == "aux" || arguments == "-aux";
  if (!bsd && !arguments.empty() && arguments != "-ef")
    throw NotModelled(fmt::format("top with the arguments {}", printable(arguments)));
  std::vector<Words> rows;
  std::string commands;
  for (const auto* process : living_in(*container)) {
    rows.push_back(
        top_row(context.exchange->world().record(), context.daemon, *container, *process, bsd));
    commands += rows.back().back() + '\n';
  }
  context.exchange->observe({Source::Kind::processes}, std::move(commands), false);
  context.daemon.announce(*container, "top");
  const auto titles = split(bsd ? "USER PID %CPU %MEM VSZ RSS TTY STAT START TIME COMMAND"
                                : "UID PID PPID C STIME TTY TIME CMD",
                            ' ');
  send(*context.exchange, json_reply(200, {{"Titles", titles}, {"Processes", rows}}));
}

void container_stats(const Context& context) {
  const auto container = context.daemon.get(context.id);
  const auto& exchange = context.exchange;
  auto& world = exchange->world();
  if (context.request.parameters("stream").empty() || context.flag("stream")) {
    if (context.flag("one-shot")) throw HttpError(400, "cannot have stream=true and one-shot=true");
    exchange->open(head(200, "application/json"), Framing::chunked);
    return stream_stats(exchange, container, std::nullopt);
  }
  if (!container->running() || context.flag("one-shot"))
    return send(*exchange, json_reply(200, stats_sample(world, *container, std::nullopt)));
  // The daemon takes two samples, so that the client can work out a rate.
  world.scheduler().after(stats_interval, [exchange, container, before = world.now()] {
    send(*exchange, json_reply(200, stats_sample(exchange->world(), *container, before)));
  });
}

}  // namespace misfire::docker
