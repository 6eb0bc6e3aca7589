#include "fakes/kubernetes/launch.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "fakes/guest/kernel/kernel.hpp"
#include "harness/base/base64.hpp"
#include "harness/base/strings.hpp"

namespace misfire::vm::kubernetes {
namespace {

// $(NAME) is a variable that is already set, and $$ is one dollar. The rest stays as it is.
std::string with_variables(std::string_view text, const guest::Environment& variables) {
  constexpr std::size_t longest_word = std::size_t{4} << 20;
  std::string result;
  while (!text.empty()) {
    const auto end = text.starts_with("$(") ? text.find(')') : std::string_view::npos;
    if (end == std::string_view::npos) {
      result += text.front();
      text.remove_prefix(text.starts_with("$$") ? 2 : 1);
      continue;
    }
    const auto found = variables.find(std::string(text.substr(2, end - 2)));
    result += found == variables.end() ? text.substr(0, end + 1) : std::string_view(found->second);
    if (result.size() > longest_word) throw NotModelled("a variable that expands to over 4 MiB");
    text.remove_prefix(end + 1);
  }
  return result;
}

Words argv_of(const Json& container, const guest::Environment& variables) {
  Words argv;
  for (const char* list : {"command", "args"}) {
    for (const auto& word : at(container, list))
      argv.push_back(with_variables(word.get<std::string>(), variables));
  }
  // Arguments alone are the command, as in an image with no entrypoint. Options cannot be.
  if (argv.empty() || argv[0].starts_with('-')) argv.insert(argv.begin(), image_command);
  return argv;
}

std::string own_field(const Json& pod, const std::string& path) {
  const auto bracket = path.find("['");
  if (bracket == std::string::npos || !path.ends_with("']")) {
    if (path == "spec.serviceAccountName" && at(pod, path).is_null()) return "default";
    if (!at(pod, path).is_string()) throw NotModelled("a variable from " + printable(path));
    return text_at(pod, path);
  }
  const auto& map = at(pod, std::string_view(path).substr(0, bracket));
  const auto found = map.find(path.substr(bracket + 2, path.size() - bracket - 4));
  return found != map.end() && found->is_string() ? found->get<std::string>() : "";
}

std::optional<std::string> value_from(const Store& store, const Json& pod, const Json& source) {
  if (source.contains("fieldRef")) return own_field(pod, text_at(source, "fieldRef.fieldPath"));
  const bool is_secret = source.contains("secretKeyRef");
  const auto& wanted = at(source, is_secret ? "secretKeyRef" : "configMapKeyRef");
  const Key key{is_secret ? &secret_kind : &config_map_kind, text_at(pod, "metadata.namespace"),
                text_at(wanted, "name")};
  const auto entries = entries_of(store, key, flag_at(wanted, "optional"));
  const auto found = entries.find(text_at(wanted, "key"));
  if (found != entries.end()) return found->second;
  if (flag_at(wanted, "optional")) return std::nullopt;
  throw MissingInput(fmt::format("couldn't find key {} in {} {}/{}", text_at(wanted, "key"),
                                 key.kind->name, key.space, key.name));
}

guest::Environment variables_of(const Store& store, const Json& pod, const Json& container) {
  guest::Environment variables;
  for (const auto& source : at(container, "envFrom")) {
    const bool is_secret = source.contains("secretRef");
    const auto& wanted = at(source, is_secret ? "secretRef" : "configMapRef");
    const Key key{is_secret ? &secret_kind : &config_map_kind, text_at(pod, "metadata.namespace"),
                  text_at(wanted, "name")};
    for (const auto& [name, value] : entries_of(store, key, flag_at(wanted, "optional")))
      variables[text_at(source, "prefix") + name] = value;
  }
  for (const auto& variable : at(container, "env")) {
    const auto& source = at(variable, "valueFrom");
    const auto value = source.empty() ? with_variables(text_at(variable, "value"), variables)
                                      : value_from(store, pod, source);
    if (value) variables[text_at(variable, "name")] = *value;
  }
  return variables;
}

std::string user_of(const Json& pod, const Json& container) {
  const auto id = [&](const std::string& name) {
    return number_at(container, "securityContext." + name,
                     number_at(pod, "spec.securityContext." + name, -1));
  };
  const auto user = std::to_string(std::max<std::int64_t>(id("runAsUser"), 0));
  return id("runAsGroup") < 0 ? user : fmt::format("{}:{}", user, id("runAsGroup"));
}

bool is_meant_to_stay(const Json& pod_spec, const Json& container) {
  const auto& lasting = pod_spec["containers"];
  if (std::find(lasting.begin(), lasting.end(), container) == lasting.end()) return false;
  return flag_at(container, "tty") || flag_at(container, "stdin") ||
         !at(container, "ports").empty() || text_at(pod_spec, "restartPolicy") == "Always";
}

}  // namespace

Entries entries_of(const Store& store, const Key& key, bool optional) {
  Entries entries;
  const auto object = store.find(key);
  if (!object && optional) return entries;
  if (!object)
    throw MissingInput(fmt::format("{} \"{}\" not found", lowercase(key.kind->name), key.name));
  for (const std::string_view list : {"data", "binaryData"}) {
    const bool encoded = key.kind == &secret_kind || list == "binaryData";
    for (const auto& item : at(*object, list).items()) {
      const auto value = item.value().get<std::string>();
      entries[item.key()] = encoded ? base64_decode(value) : value;
    }
  }
  return entries;
}

LaunchSpec launch_of(const Store& store, const Json& pod, const Json& container) {
  auto variables = variables_of(store, pod, container);
  auto argv = argv_of(container, variables);
  return {.argv = std::move(argv),
          .folder = text_at(container, "workingDir"),
          .environment = std::move(variables),
          .user = user_of(pod, container),
          .tty = flag_at(container, "tty"),
          .has_input = flag_at(container, "stdin"),
          .is_init = true};
}

LaunchSpec main_launch_of(const Json& pod_spec) {
  const auto& containers = at(pod_spec, "containers");
  if (containers.empty()) return {};
  guest::Environment variables;
  for (const auto& variable : at(containers[0], "env")) {
    if (variable.contains("valueFrom")) continue;
    variables[text_at(variable, "name")] = with_variables(text_at(variable, "value"), variables);
  }
  return {argv_of(containers[0], variables)};
}

bool seems_endless(const Json& pod_spec) {
  const auto launch = main_launch_of(pod_spec);
  return launch.argv[0] == image_command ? is_meant_to_stay(pod_spec, pod_spec["containers"][0])
                                         : launch.text() == "sleep infinity";
}

void assume_image_command(LaunchSpec& launch, const Guest& guest, const Json& pod,
                          const Json& container) {
  if (launch.argv[0] != image_command) return;
  const auto text = launch.text();
  launch.script = guest.image_script();
  if (const auto* image = guest.kernel().tree().real_image();
      !launch.script && image != nullptr &&
      !(image->entrypoint.empty() && image->command.empty())) {
    const auto arguments =
        launch.argv.size() > 1 ? Words(launch.argv.begin() + 1, launch.argv.end()) : image->command;
    launch.argv = image->entrypoint;
    launch.argv.insert(launch.argv.end(), arguments.begin(), arguments.end());
    return;
  }
  if (!launch.script && is_meant_to_stay(pod["spec"], container))
    launch.script = Script{.takes = std::nullopt};
  if (launch.script) launch.script->command = text;
}

bool only_waits(const LaunchSpec& launch, const Guest& guest) {
  const auto words = parse_command(launch.argv).words;
  return guest.never_ends(launch) || (!words.empty() && words[0] == "sleep");
}

}  // namespace misfire::vm::kubernetes
