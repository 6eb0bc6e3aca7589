#include "fakes/docker/dockerfile/settings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "fakes/docker/dockerfile/image_config.hpp"
#include "fakes/guest/kernel/file_tree.hpp"
#include "harness/base/strings.hpp"
#include "harness/base/time.hpp"

namespace misfire::docker::builder {
namespace {

std::string go_list(Words words) {
  for (auto& word : words) word = to_wire(word);
  return fmt::format("[{}]", fmt::join(words, " "));
}

std::string set_pairs(Json& config, const Instruction& instruction, const Expander& expand) {
  const bool is_label = instruction.verb == "label";
  auto variables = field<Words>(config, "Env");
  auto labels = field<Json::object_t>(config, "Labels");
  std::string done = is_label ? "LABEL" : "ENV";
  const auto& words = instruction.arguments;
  for (std::size_t i = 0; i < words.size(); i += 2) {
    const auto name = instruction.expands ? expand(words[i]) : words[i];
    const auto value = instruction.expands ? expand(words[i + 1]) : words[i + 1];
    const auto pair = fmt::format("{}={}", name, value);
    done.append(" ").append(pair);
    labels[name] = value;
    const auto place = find_variable(variables, name) - variables.cbegin();
    if (place == std::ssize(variables)) variables.emplace_back();
    variables[place] = pair;
  }
  config[is_label ? "Labels" : "Env"] = is_label ? Json(labels) : Json(variables);
  return done;
}

void expose_ports(Json::object_t& exposed, std::string_view word) {
  constexpr int last_port = 65535;
  const auto slash = std::min(word.find('/'), word.size());
  const auto protocol = slash + 1 < word.size() ? lowercase(word.substr(slash + 1)) : "tcp";
  const auto range = word.substr(0, slash).substr(word.rfind(':', slash) + 1);
  const auto first = parse_integer(range.substr(0, range.find('-')));
  const auto last = parse_integer(range.substr(range.find('-') + 1));
  if (!first || !last || *last < *first || *last > last_port)
    throw HttpError(400, fmt::format("invalid containerPort: {}", range));
  if (protocol != "tcp" && protocol != "udp" && protocol != "sctp")
    throw HttpError(400, "invalid proto: " + protocol);
  for (auto port = *first; port <= *last; ++port)
    exposed[fmt::format("{}/{}", port, protocol)] = Json::object();
}

Json health_check_of(const Instruction& instruction) {
  auto test = instruction.arguments;
  if (test[0] == "CMD" && !instruction.is_list) test[0] = "CMD-SHELL";
  Json check{{"Test", test}};
  for (const auto& [flag, key] : Fields{{"interval", "Interval"},
                                        {"timeout", "Timeout"},
                                        {"start-period", "StartPeriod"},
                                        {"start-interval", "StartInterval"}}) {
    const auto given = instruction.flag(flag);
    if (given.empty() || given == "0") continue;
    const auto duration = parse_duration(given);
    if (!duration) throw HttpError(400, "time: invalid duration " + to_wire(given));
    if (*duration > Duration::zero()) check[key] = std::chrono::nanoseconds(*duration).count();
  }
  if (const auto given = instruction.flag("retries"); !given.empty()) {
    const auto retries = parse_integer(given).value_or(-1);
    if (retries < 0) throw HttpError(400, fmt::format("--retries cannot be negative ({})", given));
    check["Retries"] = retries;
  }
  return check;
}

// EXPOSE and VOLUME.
std::string add_to_set(Json& config, const Instruction& instruction, const Expander& expand) {
  const bool is_volume = instruction.verb == "volume";
  const auto* key = is_volume ? "Volumes" : "ExposedPorts";
  auto set = field<Json::object_t>(config, key);
  auto words = instruction.arguments;
  if (!is_volume) std::ranges::sort(words);
  for (auto& word : words) {
    word = expand(word);
    if (is_volume && word.empty())
      throw HttpError(400, "VOLUME specified can not be an empty string");
    if (is_volume) set[word] = Json::object();
    for (const auto& ports : is_volume ? Words{} : split_words(word, 0)) expose_ports(set, ports);
  }
  config[key] = std::move(set);
  return is_volume ? fmt::format("VOLUME [{}]", fmt::join(words, " "))
                   : fmt::format("EXPOSE {}", fmt::join(words, " "));
}

}  // namespace

Words Settings::shell() const {
  const auto own = field<Words>(config, "Shell");
  return own.empty() ? Words{"/bin/sh", "-c"} : own;
}

Words Settings::command_of(const Instruction& instruction) const {
  if (instruction.is_list) return instruction.arguments;
  auto command = shell();
  command.insert(command.end(), instruction.arguments.begin(), instruction.arguments.end());
  return command;
}

std::string Settings::apply(const Instruction& instruction, const Expander& expand) {
  const auto& verb = instruction.verb;
  const auto& words = instruction.arguments;
  if (verb == "env" || verb == "label") return set_pairs(config, instruction, expand);
  if (verb == "expose" || verb == "volume") return add_to_set(config, instruction, expand);
  if (verb == "cmd") {
    config["Cmd"] = command_of(instruction);
    has_own_command = has_own_command || !words.empty();
    return "CMD " + go_list(command_of(instruction));
  }
  if (verb == "entrypoint") {
    const auto command = words.empty() ? Words{} : command_of(instruction);
    config["Entrypoint"] = command.empty() ? Json() : Json(command);
    if (!has_own_command) config["Cmd"] = nullptr;
    return "ENTRYPOINT " + go_list(command);
  }
  if (verb == "healthcheck") {
    config["Healthcheck"] = health_check_of(instruction);
    return instruction.text;
  }
  if (verb == "shell") {
    config["Shell"] = words;
    return fmt::format("SHELL [{}]", fmt::join(words, " "));
  }
  if (verb == "onbuild") {
    auto triggers = field<Words>(config, "OnBuild");
    triggers.push_back(words[0]);
    config["OnBuild"] = triggers;
    return "ONBUILD " + words[0];
  }
  if (verb == "maintainer") return "MAINTAINER " + (author = words[0]);
  auto value = expand(words[0]);
  if (verb == "workdir") {
    if (value.empty()) throw HttpError(400, "cannot normalize nothing");
    value = guest::normal_path(guest::normal_path("/", field<std::string>(config, "WorkingDir")),
                               value);
  }
  config[verb == "workdir" ? "WorkingDir" : verb == "user" ? "User" : "StopSignal"] = value;
  return (verb == "workdir" ? "WORKDIR " : verb == "user" ? "USER " : "STOPSIGNAL ") + value;
}

Json with_changes(Json config, const Words& changes) {
  const auto text = fmt::format("{}", fmt::join(changes, "\n"));
  if (trim(text).empty()) return config;
  const auto file = read_dockerfile(text, "changes");
  Settings settings{std::move(config)};
  const auto allowed = split(
      "cmd entrypoint env expose healthcheck label onbuild stopsignal user volume workdir", ' ');
  for (const auto& change : file.instructions) {
    if (std::ranges::count(allowed, change.verb) == 0) {
      throw HttpError(400,
                      change.text.substr(0, change.verb.size()) + " is not a valid change command");
    }
    settings.apply(change, {field<Words>(settings.config, "Env"), file.escape});
  }
  return std::move(settings.config);
}

}  // namespace misfire::docker::builder
