#include "fakes/docker/traffic_observer.hpp"

#include <fmt/format.h>

#include <list>

#include "fakes/docker/options.hpp"
#include "fakes/docker/routes.hpp"
#include "fakes/docker/seen_volumes.hpp"
#include "fakes/guest/real_command.hpp"
#include "harness/base/big_endian.hpp"
#include "harness/base/strings.hpp"

namespace misfire::docker {
namespace {

Words words_of(const Json& value) {
  Words words;
  for (const auto& word : value) words.push_back(text_in(word));
  std::erase(words, "");
  return words;
}

Command command_in(const Json& body) {
  auto argv = words_of(member(body, "Entrypoint"));
  for (auto& word : words_of(member(body, "Cmd"))) argv.push_back(std::move(word));
  if (!argv.empty()) return parse_command(argv);
  return {concat({own_command_of, text_in(member(body, "Image"))}), {}};
}

struct SeenCommand {
  Command command{};
  bool tty = false;
  std::optional<ExecutionId> line{};
  ProgramId program{};
  bool running = false;
  std::string out{};
  std::string err{};
};

struct SeenContainer {
  std::string id;
  std::string name;
  GuestId guest{};
  ResourceId resource{};
  bool is_ours = false;
  bool removes_itself = false;
  std::string image{};
  bool removed = false;
  SeenCommand main{};
  std::map<std::string, SeenCommand> execs{};
};

class DaemonObserver final : public TrafficObserver {
 public:
  DaemonObserver(WorldView& world, const GuestSpec& guest)
      : world_(world), record_(world.record()), guest_(guest) {}

  Route route(const Request& request) override {
    const auto [operation, id] = identify(request);
    Route route{operation, {}, id};
    if (operation == nullptr) return route;
    const auto verb = operation->verb();
    if (const auto [container, command] = find(request, id); container != nullptr) {
      route.command = command->command.text;
      route.target = container->name;
    }
    if (verb == "create") route.target = request.parameter("name");
    if (verb == "create" || verb == "exec_create")
      route.command = command_in(json_in(request.body)).text;
    return route;
  }

  Response error(int status, std::string_view message) const override {
    return json_reply(status, {{"message", message}});
  }

  // A new container's volumes must be known before anything can remove it.
  void prepare(const Route& route, const std::function<void()>& pass_on) override {
    const auto verb = route.operation->verb();
    if (is_among(verb, "create volume_create volume_remove volume_prune")) volumes_.look();
    daemon_.then(pass_on);
  }

  ReplyWatcher watch(const Route& route, const ExchangePtr& exchange) override {
    record_.warn(
        "only_traffic_seen",
        "the files in a real container cannot be seen, so truthful_outcome was judged by commands "
        "alone, and no_leak by containers, networks and volumes");
    const auto verb = route.operation->verb();
    return {[this, verb, exchange](const Response& head) {
              if (head.status < 300) on_head(verb, exchange->request());
            },
            [this, verb, exchange, looks = volumes_.looks()](const Response& reply, bool whole) {
              if (reply.status < 300) on_end(verb, *exchange, reply, whole, looks);
            }};
  }

  void finish() override {
    for (auto& container : containers_) {
      for (auto& [id, exec] : container.execs) {
        if (exec.running) ask_about_exec(id, exec);
      }
      ask_about(container);
      record_output(container.main);
      for (const auto& [id, exec] : container.execs) record_output(exec);
    }
    volumes_.ask_which_are_left([this](const std::string& id) {
      const auto container = std::ranges::find(containers_, id, &SeenContainer::id);
      return container != containers_.end() && container->removed;
    });
    for (const auto& container : containers_) {
      if (container.is_ours && !container.removed)
        daemon_.remove("/containers/" + container.id + "?force=1&v=1", /*may_be_going=*/true);
    }
    for (const auto& network : networks_)
      daemon_.remove("/networks/" + network.id, /*may_be_going=*/false);
    volumes_.remove_all();
  }

 private:
  struct SeenNetwork {
    std::string id;
    std::string name;
    ResourceId resource;
  };
  using Found = std::pair<SeenContainer*, SeenCommand*>;

  Found find(const Request& request, const std::string& id) {
    const bool names_one = !id.empty() && contains(request.path, "/containers/");
    for (auto container = containers_.rbegin(); container != containers_.rend(); ++container) {
      if (container->execs.contains(id)) return {&*container, &container->execs.at(id)};
      // A few letters are likelier to be another container's name than the start of an id.
      if (names_one &&
          (container->name == id || (id.size() >= 12 && container->id.starts_with(id))))
        return {&*container, &container->main};
    }
    return {};
  }

  SeenContainer& add(std::string id, const std::string& name, bool is_ours) {
    return containers_.emplace_back(
        SeenContainer{std::move(id), name, record_.guest_booted(provider_name, name),
                      record_.created(provider_name, "container", name, !is_ours), is_ours});
  }

  void on_head(std::string_view verb, const Request& request) {
    const auto id = identify(request).second;
    auto [container, command] = find(request, id);
    if (container == nullptr && !id.empty() && contains(request.path, "/containers/")) {
      container = &add(id, id, /*is_ours=*/false);
      command = &container->main;
    }
    if (container == nullptr) return;
    const auto signal = request.parameter("signal");
    const bool kills =
        verb == "kill" && (signal.empty() || signal == "9" || signal.ends_with("KILL"));
    if (kills || verb == "stop" || verb == "remove" || verb == "restart") end_all(*container);
    if (verb == "remove") note_removal(*container);
    if (verb == "start" || verb == "restart" || verb == "exec_start") begin(*container, *command);
  }

  void on_end(std::string_view verb, Exchange& exchange, const Response& reply, bool whole,
              std::size_t looks) {
    const auto& request = exchange.request();
    const auto id = identify(request).second;
    const auto answer = json_in(reply.body);
    if (verb == "create") return note_creation(request, text_in(member(answer, "Id")), looks);
    if (verb == "volume_create") return volumes_.note_creation(request.body, answer, looks);
    if (verb == "volume_remove") return volumes_.note_removal(id);
    if (verb.starts_with("network_")) return note_network(verb, request, id, answer);
    const auto [container, command] = find(request, id);
    if (container == nullptr) return;
    if (verb == "exec_create") container->execs[text_in(member(answer, "Id"))] = asked_for(request);
    if (verb == "exec_inspect") note_state(*command, answer, /*is_reported=*/true);
    if (verb == "inspect") note_state(*command, member(answer, "State"), /*is_reported=*/true);
    if (verb == "wait" && whole) {
      note_state(*command, {{"Running", false}, {"ExitCode", member(answer, "StatusCode")}}, true);
      if (container->removes_itself) note_removal(*container);
    }
    if (verb != "exec_start" && verb != "attach" && verb != "logs") return;
    const auto out = take_output(*command, reply.body);
    if (!whole) return;
    exchange.observe({Source::Kind::output, command->command.text}, out,
                     verb != "logs" || !command->running || reply.body.empty() ||
                         request.parameter("follow").find_first_of("1tT") == 0);
    if (verb == "exec_start") ask_about_exec(id, *command);
  }

  SeenCommand asked_for(const Request& request) {
    const auto body = json_in(request.body);
    note_environment(body);
    return {command_in(body), member(body, "Tty") == true};
  }

  void note_environment(const Json& config) {
    for (auto& variable : words_of(member(config, "Env"))) record_.saw_secret(std::move(variable));
  }

  void note_creation(const Request& request, const std::string& id, std::size_t looks) {
    if (id.empty()) return;
    const std::string name(request.parameter("name"));
    auto& made =
        add(id, name.empty() ? fmt::format("unnamed_{}", containers_.size() + 1) : name, true);
    const auto body = json_in(request.body);
    made.main = asked_for(request);
    made.image = text_in(member(body, "Image"));
    made.removes_itself = member(member(body, "HostConfig"), "AutoRemove") == true;
    volumes_.note_container(id, request.body, made.removes_itself, looks);
  }

  void note_network(std::string_view verb, const Request& request, const std::string& id,
                    const Json& answer) {
    const auto made = text_in(member(answer, "Id"));
    if (verb == "network_create" && !made.empty()) {
      const auto name = text_in(member(json_in(request.body), "Name"));
      networks_.push_back({made, name, record_.created(provider_name, "network", name)});
    }
    const auto network = std::ranges::find_if(networks_, [&](const SeenNetwork& known) {
      return known.name == id || known.id.starts_with(id);
    });
    if (verb != "network_remove" || network == networks_.end()) return;
    record_.removed(network->resource);
    networks_.erase(network);
  }

  void note_removal(SeenContainer& container) {
    if (!std::exchange(container.removed, true)) record_.removed(container.resource);
  }

  void begin(const SeenContainer& container, SeenCommand& seen) {
    if (seen.running || seen.command.text.empty()) return;
    auto start = describe_unwatched(guest_, seen.command);
    start.guest = container.guest;
    start.execution = record_.command_started(container.guest, start.command, world_.next_pid());
    seen.line = start.execution;
    seen.program = record_.program_started(std::move(start));
    seen.running = true;
  }

  void end(SeenCommand& seen, int code, Cause cause) {
    if (!std::exchange(seen.running, false)) return;
    record_.program_ended(seen.program, code, cause);
    record_.command_ended(*seen.line, code, cause);
  }

  void end_all(SeenContainer& container) {
    constexpr int killed = 137;
    end(container.main, killed, Cause::client);
    for (auto& [id, exec] : container.execs) end(exec, killed, Cause::client);
  }

  void note_state(SeenCommand& seen, const Json& state, bool is_reported) {
    const auto& code = member(state, "ExitCode");
    if (!seen.line || member(state, "Running") != false || !code.is_number_integer()) return;
    end(seen, code.get<int>(), Cause::itself);
    if (is_reported) record_.exit_reported(*seen.line);
  }

  // Returns its standard output. A command's output may be read several times, and in parts.
  static std::string take_output(SeenCommand& seen, std::string_view stream) {
    constexpr std::size_t header_size = 8;
    std::array<std::string, 2> channels;
    const bool is_framed = !seen.tty && stream.size() >= header_size && stream[1] == '\0';
    if (!is_framed) channels[0] = stream;
    while (is_framed && stream.size() >= header_size) {
      const auto bytes = stream.substr(header_size, from_big_endian(stream.substr(4, 4)));
      channels.at(stream[0] == 1 ? 0 : 1) += bytes;
      stream.remove_prefix(header_size + bytes.size());
    }
    if (channels[0].size() > seen.out.size()) seen.out = channels[0];
    if (channels[1].size() > seen.err.size()) seen.err = channels[1];
    return channels[0];
  }

  void record_output(const SeenCommand& seen) {
    if (!seen.line) return;
    record_.command_printed(*seen.line, seen.out);
    record_.command_wrote_errors(*seen.line, seen.err);
  }

  void ask_about_exec(const std::string& id, SeenCommand& exec) {
    daemon_.get("/exec/" + id + "/json", [this, &exec](int status, const Json& answer) {
      if (status == 404) end(exec, 0, Cause::itself);
      note_state(exec, answer, /*is_reported=*/false);
    });
  }

  void ask_about(SeenContainer& container) {
    // An image's own variables are in what its commands print, too.
    if (fits_in_a_path(container.image)) {
      daemon_.get("/images/" + container.image + "/json",
                  [this](int, const Json& answer) { note_environment(member(answer, "Config")); });
    }
    if (container.removed || !fits_in_a_path(container.id)) return;
    daemon_.get("/containers/" + container.id + "/json",
                [this, &container](int status, const Json& answer) {
                  note_environment(member(answer, "Config"));
                  note_state(container.main, member(answer, "State"), /*is_reported=*/false);
                  if (status != 404) return;
                  end(container.main, 0, Cause::itself);
                  note_removal(container);
                });
  }

  WorldView& world_;
  Recorder& record_;
  const GuestSpec& guest_;
  std::list<SeenContainer> containers_;
  std::vector<SeenNetwork> networks_;
  RealDaemon daemon_{world_};
  SeenVolumes volumes_{record_, daemon_};
};

}  // namespace

std::unique_ptr<TrafficObserver> make_observer(WorldView& world, const GuestSpec& guest) {
  return std::make_unique<DaemonObserver>(world, guest);
}

}  // namespace misfire::docker
