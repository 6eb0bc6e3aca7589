#include "fakes/real/front.hpp"

#include <fmt/format.h>

#include <csignal>
#include <map>

#include "fakes/kit/existence.hpp"
#include "fakes/real/plain_observer.hpp"
#include "harness/base/strings.hpp"

namespace misfire::real {
namespace {

// The other traits need a fake's help.
constexpr Traits traits_on_the_wire = trait::rate_limited | trait::starts_command | trait::lookup |
                                      trait::reads_data | trait::self_description;

// Every run of a scenario shares it.
struct Table {
  Backing backing;
  std::string provider;
  std::map<std::string, Operation, std::less<>> operations{};

  void add(std::string name, std::string_view about, Traits traits) {
    const auto [entry, is_new] = operations.try_emplace(std::move(name));
    if (!is_new) return;
    entry->second = {entry->first, about,
                     (traits & traits_on_the_wire) | trait::real |
                         (backing.is_service ? 0 : trait::out_of_reach)};
  }

  const Operation& by_method(const Request& request) const {
    const auto verb = request.wants_websocket() ? "websocket" : lowercase(request.method);
    const auto found = operations.find(provider + '.' + verb);
    return found != operations.end() ? found->second : operations.at(provider + ".other");
  }
};

class Front final : public Provider {
 public:
  Front(WorldView& world, const Table& table)
      : world_(world),
        table_(table),
        observer_(table.backing.make_observer != nullptr
                      ? table.backing.make_observer(world, *table.backing.guest)
                      : plain_observer(world, table.backing)) {}

  Route route(const Request& request) override {
    auto route = observer_->route(request);
    if (route.operation == nullptr) {
      route = {&table_.by_method(request), {}, request.path};
    } else {
      route.operation = &table_.operations.find(route.operation->name)->second;
    }
    route.lacks = 0;
    route.serve = [this, named = route](const ExchangePtr& exchange) { serve(named, exchange); };
    return route;
  }

  Response error(int status, std::string_view message) const override {
    return observer_->error(status, message);
  }

  Duration stop(const Restart& restart) override {
    in_turn([restart](ServiceControl& service) {
      service.signal_server(restart.graceful ? SIGTERM : SIGKILL);
      if (!restart.graceful && !restart.live_restore) service.kill_commands();
    });
    return restart.graceful && table_.backing.is_service ? restart.down : Duration::zero();
  }

  void start(const Restart& restart) override {
    if (dead_status_) return;
    in_turn([restart](ServiceControl& service) {
      if (!restart.live_restore) service.kill_commands();
      service.start_again(/*in_an_empty_folder=*/false);
    });
  }

  bool kill(const Kill& kill) override {
    if (!table_.backing.is_service || dead_status_) return false;
    const bool is_replaced = kill.then == Kill::Then::replaced;
    dead_status_ = status_after(kill.then);
    in_turn([this, is_replaced](ServiceControl& service) {
      world_.record().note(table_.provider, is_replaced ? "died, and was replaced" : "died");
      service.signal_server(SIGKILL);
      service.kill_commands();
      if (is_replaced) service.start_again(/*in_an_empty_folder=*/true);
    });
    return true;
  }

  void finish() override { observer_->finish(); }

 private:
  // On the simulated clock each step waits until the service has done all that it can with the
  // last. So a request takes effect before a signal that follows it, and two requests never race.
  void in_turn(std::function<void(ServiceControl&)> action) {
    if (!table_.backing.is_service) return;
    world_.scheduler().soon([this, action = std::move(action)] {
      if (auto* service = world_.outside().service) action(*service);
    });
  }

  void serve(const Route& route, const ExchangePtr& exchange) {
    if (dead_status_) throw HttpError(*dead_status_, std::string(reason_phrase(*dead_status_)));
    const auto pass_on = [this, route, exchange] {
      world_.outside().servers->forward(table_.provider, exchange,
                                        observer_->watch(route, exchange));
    };
    if (!table_.backing.is_service) return observer_->prepare(route, pass_on);
    if (world_.outside().service == nullptr)
      throw NotModelled("a service, except for a program under misfire check or run");
    in_turn([pass_on](ServiceControl&) { pass_on(); });
  }

  WorldView& world_;
  const Table& table_;
  std::unique_ptr<TrafficObserver> observer_;
  std::optional<int> dead_status_;
};

}  // namespace

ProviderSpec in_front_of(Backing backing) {
  auto spec = backing.namers.front();
  const auto table = std::make_shared<Table>(Table{std::move(backing), std::string(spec.name)});
  for (const auto& namer : table->backing.namers) {
    for (const auto* operation : namer.operations)
      table->add(std::string(operation->name), operation->about, operation->traits);
  }
  constexpr std::string_view about = "A request that has no other name";
  for (const auto* verb : {"get", "head", "options", "delete"})
    table->add(concat({spec.name, ".", verb}), about, trait::rate_limited);
  for (const auto* verb : {"post", "put", "patch", "websocket", "other"})
    table->add(concat({spec.name, ".", verb}), about, trait::rate_limited | trait::starts_command);
  spec.operations.clear();
  for (const auto& [name, operation] : table->operations) spec.operations.push_back(&operation);
  spec.make = [table](WorldView& world) { return std::make_unique<Front>(world, *table); };
  return spec;
}

}  // namespace misfire::real
