#include "fakes/providers.hpp"

#include "fakes/guest/read_spec.hpp"
#include "fakes/kit/fake.hpp"

// Each of these namespaces has a function `fake`, in the api.cpp of the folder with its name.
#define MISFIRE_FAKES(each) each(docker) each(sandbox) each(vm) each(declared)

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
  return shape::object(std::move(keys));
}

WorldSpec read_world(const Document& scenario) {
  const auto& world = part(scenario.root(), "world");
  validate(scenario, world, world_shape(), "world");
  WorldSpec spec{std::make_shared<const GuestSpec>(read_guest_spec(scenario, world)), {}};
  for (const auto& fake : fakes())
    spec.providers.push_back(fake.set_up({scenario, world, spec.guest}));
  return spec;
}

const WorldSpec& default_world() {
  static const auto world = read_world(Document("no scenario", "{}"));
  return world;
}

}  // namespace misfire
