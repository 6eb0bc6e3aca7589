#include "scenarios/format/read_world.hpp"

#include <algorithm>

#include "fakes/declared/read_routes.hpp"
#include "harness/base/time.hpp"

namespace misfire {
namespace {

Pieces read_pieces(const Tree& object, const char* key) {
  if (!object.contains(key)) return {};
  return object[key].is_string() ? Pieces{object[key].get<std::string>()}
                                 : object[key].get<Pieces>();
}

FileSpecs read_files(const Tree& files) {
  FileSpecs specs;
  for (const auto& [path, file] : files.items()) {
    specs[path] = file.is_string()
                      ? FileSpec{{file.get<std::string>()}}
                      : FileSpec{read_pieces(file, "content"), read_duration(file, "takes")};
  }
  return specs;
}

CommandRule read_rule(const Tree& rule) {
  return {rule.value("match", ""),           read_pieces(rule, "stdout"),
          read_pieces(rule, "stderr"),       rule.value("exit", 0),
          read_duration(rule, "takes"),      rule.value("repeatable", false),
          rule.value("ignores_term", false), rule.value("missing", false),
          rule.value("one_command", false)};
}

ContainerSpec read_container(const Tree& container) {
  ContainerSpec spec{container.value("name", "")};
  spec.image = container.value("image", spec.image);
  spec.service = container.value("service", spec.service);
  spec.command = container.value("command", spec.command);
  spec.labels = container.value("labels", spec.labels);
  spec.files = read_files(part(container, "files"));
  spec.logs = container.value("logs", spec.logs);
  spec.running = container.value("running", spec.running);
  spec.restarts = container.value("restarts", spec.restarts);
  return spec;
}

}  // namespace

const Tree& part(const Tree& object, const char* key) {
  static const Tree absent = Tree::object();
  return object.contains(key) ? object[key] : absent;
}

Duration read_duration(const Tree& object, const char* key, Duration fallback) {
  return parse_duration(object.value(key, "")).value_or(fallback);
}

WorldSpec read_world(const Document& document, const Tree& world) {
  WorldSpec spec;
  for (const auto& rule : part(world, "commands")) spec.commands.push_back(read_rule(rule));
  spec.files = read_files(part(world, "files"));
  if (world.contains("containers")) spec.containers.clear();
  for (const auto& container : part(world, "containers")) {
    auto read = read_container(container);
    if (std::ranges::count(spec.containers, read.name, &ContainerSpec::name) > 0) {
      document.fail(child_path("world.containers", spec.containers.size()) + ".name",
                    "another container has this name");
    }
    spec.containers.push_back(std::move(read));
  }
  spec.missing_images = world.value("missing_images", spec.missing_images);
  spec.sandbox_idle_limit =
      read_duration(part(world, "sandbox"), "idle_limit", spec.sandbox_idle_limit);
  const auto style = part(world, "vm").value("style", "modal");
  spec.vm_style = style == "sail"    ? VmStyle::sail
                  : style == "e2b"   ? VmStyle::e2b
                  : style == "local" ? VmStyle::local
                                     : VmStyle::modal;
  spec.own_api = read_routes(document, world);
  return spec;
}

}  // namespace misfire
