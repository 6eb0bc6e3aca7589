#include "fakes/providers.hpp"

#include "fakes/guest/read_spec.hpp"
#include "fakes/kit/fake.hpp"
#include "fakes/real/front.hpp"
#include "harness/base/input_error.hpp"
#include "harness/base/strings.hpp"

// Each of these namespaces has a function `fake`, in the api.cpp of the folder with its name.
#define MISFIRE_FAKES(each) each(docker) each(blaxel) each(vm) each(routes)

namespace misfire {

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a namespace
#define MISFIRE_DECLARE(name) \
  namespace name {            \
  Fake fake();                \
  }
#define MISFIRE_CALL(name) name::fake(),
// NOLINTEND(bugprone-macro-parentheses)

MISFIRE_FAKES(MISFIRE_DECLARE)

namespace {

const std::vector<Fake>& fakes() {
  static const std::vector<Fake> table{MISFIRE_FAKES(MISFIRE_CALL)};
  return table;
}

}  // namespace

Shape world_shape() {
  auto keys = guest_keys();
  for (const auto& fake : fakes()) keys.insert(keys.end(), fake.keys.begin(), fake.keys.end());
  keys.push_back(shape::map(shape::text())
                     .as("hosts", "by host name, the provider that it reaches over HTTP or HTTPS"));
  return shape::object(std::move(keys));
}

WorldSpec read_world(const Document& scenario) {
  const auto& world = part(scenario.root(), "world");
  validate(scenario, world, world_shape(), "world");
  WorldSpec spec{std::make_shared<GuestSpec>(read_guest_spec(scenario, world)), {}};
  for (const auto& fake : fakes())
    spec.providers.push_back(fake.set_up({scenario, world, spec.guest}));
  return spec;
}

void put_in_front_of_real(WorldSpec& world, std::string_view provider, bool is_service,
                          Providers more_namers) {
  std::vector<std::string> names;
  for (const auto& spec : world.providers) names.emplace_back(spec.name);
  const std::size_t index = std::ranges::find(names, provider) - names.begin();
  if (index == names.size())
    throw InputError("--upstream: " + unknown_name("provider", provider, names));
  more_namers.insert(more_namers.begin(), world.providers[index]);
  world.providers[index] = real::in_front_of(
      {is_service, world.guest, std::move(more_namers), fakes()[index].make_observer});
}

std::vector<std::string_view> variables_of(const WorldSpec& world) {
  std::vector<std::string_view> variables;
  for (const auto& provider : world.providers)
    variables.insert(variables.end(), provider.variables.begin(), provider.variables.end());
  return variables;
}

const WorldSpec& default_world() {
  static const auto world = read_world(Document("no scenario", "{}"));
  return world;
}

}  // namespace misfire
