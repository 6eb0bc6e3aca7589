#include "scenarios/format/real_servers.hpp"

#include <fmt/format.h>

#include "fakes/guest/real_command.hpp"
#include "fakes/routes/openapi.hpp"
#include "fakes/routes/spec.hpp"
#include "harness/base/input_error.hpp"
#include "harness/base/strings.hpp"

namespace misfire {
namespace {

Providers namers_from_openapi(const std::filesystem::path& file) {
  const Tree scenario{{"world", {{"routes", routes_from_openapi(file)}}}};
  auto providers = read_world(Document(file.string(), scenario.dump())).providers;
  std::erase_if(providers, [](auto& provider) { return provider.name != routes::provider_name; });
  return providers;
}

}  // namespace

Shape service_shape() {
  using namespace shape;
  return object({
      list(text(), 1).as_required("command", "it really runs, and must listen on $PORT"),
      text().as("workdir", "where its code is, from this file's folder; the client's by default"),
      text().as("openapi", "a file that names its requests, from this file's folder"),
  });
}

void read_real_servers(const Document& document, const Surroundings& surroundings,
                       Scenario& scenario) {
  auto& program = scenario.program;
  program.upstreams = surroundings.upstreams;
  for (const auto& [provider, address] : program.upstreams)
    put_in_front_of_real(scenario.world, provider, /*is_service=*/false);
  const auto& root = document.root();
  if (!root.is_object() || !root.contains("service")) return;
  const auto& service = root["service"];
  validate(document, service, service_shape(), "service");
  if (!program.upstreams.empty())
    document.fail("service", "a service needs the simulated clock, and --upstream the real one");
  const auto& clients = part(root, "workdir");
  program.service = {
      service["command"].get<Words>(),
      surroundings.folder /
          service.value("workdir", clients.is_string() ? clients : Tree(".")).get<std::string>(),
      std::string(routes::provider_name),
      [guest = scenario.world.guest](const Words& argv) { return describe_watched(*guest, argv); }};
  if (program.service->directory.empty()) program.service->directory = ".";
  put_in_front_of_real(scenario.world, routes::provider_name, /*is_service=*/true,
                       service.contains("openapi")
                           ? namers_from_openapi(surroundings.folder / service.value("openapi", ""))
                           : Providers{});
}

Fields read_environment(const Document& document) {
  Fields variables;
  for (const auto& [name, given] : part(document.root(), "env").items()) {
    auto value = given.is_string() ? given.get<std::string>() : given.dump();
    if (name.empty() || name.find_first_of("=\0", 0, 2) != std::string::npos ||
        value.find('\0') != std::string::npos) {
      document.fail(child_path("env", name),
                    "a name cannot be empty or hold =, and nothing can hold NUL");
    }
    variables.emplace_back(name, std::move(value));
  }
  return variables;
}

}  // namespace misfire
