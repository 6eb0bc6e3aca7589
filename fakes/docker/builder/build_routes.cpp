// Reading a request to build.
#include <fmt/format.h>

#include <algorithm>

#include "fakes/docker/builder/build.hpp"
#include "fakes/docker/builder/sources.hpp"
#include "fakes/docker/options.hpp"
#include "harness/base/strings.hpp"

namespace misfire::docker {
namespace {

void check_build_options(const Context& context) {
  static const auto modelled = split(
      "buildargs cachefrom dockerfile extrahosts forcerm labels networkmode nocache pull q rm t "
      "platform target",
      ' ');
  static const auto harmless = split(
      "buildid cgroupparent cpuperiod cpuquota cpusetcpus cpusetmems cpushares isolation memory "
      "memswap shmsize ulimits",
      ' ');
  for (const auto& [name, value] : context.request.query) {
    if (name == "version" && value == "2")
      throw NotModelled("BuildKit; leave DOCKER_BUILDKIT at the 0 that misfire sets");
    if (name != "version" && context.flag(name) && value != "null" &&
        std::ranges::count(modelled, name) + std::ranges::count(harmless, name) == 0)
      throw NotModelled("the build option " + name);
  }
}

std::map<std::string, std::string> strings_in(const Request& request, const char* parameter) {
  const auto text = request.parameter(parameter);
  const auto given =
      parse_object(text == "null" ? "" : text, fmt::format("error reading {}", parameter));
  std::map<std::string, std::string> strings;
  for (const auto& [name, value] : given.items()) {
    if (!value.is_null()) strings[name] = field<std::string>(given, name.c_str());
  }
  return strings;
}

Words cache_sources_in(const Request& request) {
  const auto text = request.parameter("cachefrom");
  if (text.empty()) return {};
  return field<Words>(
      parse_object(fmt::format(R"({{"cachefrom": {}}})", text), "error reading cache-from"),
      "cachefrom");
}

ContainerConfig step_container_for(const Request& request) {
  const auto mode = request.parameter("networkmode");
  // It is asked for so that a step which needs the network fails, and no guest knows which do.
  if (mode == "none") throw NotModelled("a build with no network");
  ContainerConfig config;
  read_networks(Json::object(),
                {{"NetworkMode", mode}, {"ExtraHosts", request.parameters("extrahosts")}}, config);
  return config;
}

builder::Dockerfile take_dockerfile(guest::Snapshot& context, std::string name) {
  if (name.empty()) name = "Dockerfile";
  if (name == "Dockerfile" && !builder::find_source(context, name) &&
      builder::find_source(context, "dockerfile"))
    name = "dockerfile";
  const auto path = builder::find_source(context, name);
  if (!path) throw HttpError(500, "Cannot locate specified Dockerfile: " + name);
  auto dockerfile = builder::read_dockerfile(*context.files.at(*path).bytes, name);
  builder::drop_ignored(context, name);
  const auto first = std::ranges::find_if(dockerfile.instructions,
                                          [](const auto& step) { return step.verb != "arg"; });
  if (first == dockerfile.instructions.end() || first->verb != "from")
    throw HttpError(400, "no build stage in current context");
  return dockerfile;
}

void end_at_stage(std::vector<builder::Instruction>& steps, std::string_view target) {
  const auto stage = std::ranges::find_if(steps, [&](const builder::Instruction& step) {
    return step.verb == "from" && step.arguments.size() > 1 &&
           lowercase(step.arguments.back()) == lowercase(target);
  });
  if (stage == steps.end())
    throw HttpError(400, fmt::format("target stage \"{}\" could not be found", target));
  steps.erase(std::ranges::find(stage + 1, steps.end(), "from", &builder::Instruction::verb),
              steps.end());
}

std::vector<ImageName> names_to_give(const Context& context) {
  std::vector<ImageName> names;
  try {
    for (const auto& tag : context.request.parameters("t")) {
      if (tag.empty()) continue;
      auto name = ImageName::given(tag);
      if (std::ranges::count(names, name.text(), &ImageName::text) == 0)
        names.push_back(std::move(name));
    }
  } catch (const Reworded& error) {
    throw HttpError(500, error.in(context.api).what());
  } catch (const HttpError& error) {
    throw HttpError(500, error.what());
  }
  return names;
}

}  // namespace

void build_image(const Context& context) {
  const auto& request = context.request;
  check_build_options(context);
  builder::BuildOrder order;
  order.names = names_to_give(context);
  order.arguments = strings_in(request, "buildargs");
  order.context = builder::read_context(request.body);
  order.dockerfile = take_dockerfile(order.context, std::string(request.parameter("dockerfile")));
  auto& steps = order.dockerfile.instructions;
  if (const auto target = request.parameter("target"); !target.empty()) end_at_stage(steps, target);
  for (const auto& [name, value] : strings_in(request, "labels")) {
    steps.push_back({.verb = "label",
                     .text = fmt::format("LABEL {}={}", name, value),
                     .arguments = {name, value},
                     .expands = false});
  }
  order.cache_sources = cache_sources_in(request);
  order.step_container = step_container_for(request);
  order.quiet = context.flag("q");
  order.uses_cache = !context.flag("nocache");
  order.pulls = context.flag("pull");
  if (const auto platform = context.request.parameter("platform"); !platform.empty())
    order.platform = Platform::parse(platform);
  order.removes_failed_container = context.flag("forcerm");
  order.removes_containers =
      context.flag("forcerm") || context.flag("rm") || request.parameter("rm").empty();
  std::make_shared<builder::Build>(context, std::move(order))->advance();
}

// The classic builder's cache is its images, so this one is always empty.
void prune_build_cache(const Context& context) {
  send(*context.exchange, json_reply(200, {{"CachesDeleted", nullptr}, {"SpaceReclaimed", 0}}));
}

}  // namespace misfire::docker
