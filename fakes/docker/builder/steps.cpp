// What each instruction of a build does.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "fakes/docker/builder/build.hpp"
#include "fakes/docker/builder/sources.hpp"
#include "fakes/docker/dockerfile/image_config.hpp"
#include "fakes/guest/kernel/kernel.hpp"
#include "harness/base/strings.hpp"

namespace misfire::docker::builder {
namespace {

constexpr const char* default_path =
    "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

std::string joined(const Words& words) {
  return fmt::format("{}", fmt::join(words, " "));
}

// The classic builder refuses --chmod, but the client may be used to BuildKit.
Copy copy_for(const Instruction& instruction, const Expander& expand, const Json& config) {
  for (const auto* flag : {"parents", "exclude"}) {
    if (instruction.flags.contains(flag)) throw NotModelled(fmt::format("COPY --{}", flag));
  }
  const auto given = expand(instruction.arguments.back());
  Copy copy{guest::normal_path(absolute_path(field<std::string>(config, "WorkingDir")), given)};
  if (given.ends_with('/') || given == ".") copy.destination += '/';
  const auto owner = expand(instruction.flag("chown"));
  if (!owner.empty() || !instruction.flags.contains("from")) copy.owner = guest::assume_user(owner);
  if (const auto mode = expand(instruction.flag("chmod")); !mode.empty()) {
    if (mode.size() > 4 || mode.find_first_not_of("01234567") != std::string::npos)
      throw NotModelled("COPY --chmod=" + mode);
    copy.mode = std::stoul(mode, nullptr, 8);
  }
  copy.unpacks = instruction.verb == "add";
  return copy;
}

// Only in a context is it certain that a file is not there.
Words sources_for(const Instruction& instruction, const Expander& expand,
                  const guest::Snapshot& from, bool is_context) {
  const auto* verb = instruction.verb == "add" ? "ADD" : "COPY";
  Words sources;
  for (std::size_t i = 0; i + 1 < instruction.arguments.size(); ++i) {
    const auto pattern = expand(instruction.arguments[i]);
    if (contains(pattern, "://") || pattern.starts_with("git@"))
      throw NotModelled(fmt::format("{} from a URL", verb));
    for (auto& source : matching_sources(from, pattern)) {
      if (is_context && !find_source(from, source)) {
        throw HttpError(500, fmt::format("{} failed: file not found in build context or excluded "
                                         "by .dockerignore: stat {}: file does not exist",
                                         verb, source.substr(1)));
      }
      sources.push_back(std::move(source));
    }
  }
  if (is_context && sources.empty())
    throw HttpError(500, fmt::format("{} failed: no source files were specified", verb));
  return sources;
}

}  // namespace

void Build::perform(const Instruction& instruction) {
  const auto& verb = instruction.verb;
  if (verb == "from") return begin_stage(instruction);
  if (stages_.empty()) {
    declare(instruction, outer_arguments_, {values_of(outer_arguments_), order_.dockerfile.escape});
  } else if (verb == "run") {
    run(instruction);
  } else if (verb == "copy" || verb == "add") {
    copy(instruction);
  } else {
    change_settings(instruction);
  }
}

void Build::begin_stage(const Instruction& instruction) {
  const auto& words = instruction.arguments;
  const auto name = words.size() == 1 ? "" : lowercase(words.back());
  if (!name.empty() && std::ranges::count(stages_, name, &Stage::name) > 0)
    throw HttpError(500, name + " stage name already used");
  const auto base = Expander{values_of(outer_arguments_), order_.dockerfile.escape}(words[0]);
  if (base.empty())
    throw HttpError(500, fmt::format("base name ({}) should not be blank", words[0]));
  const auto image = image_or_stage(base, instruction);
  if (!image) return;
  stages_.push_back({name, image, {image->config}});
  auto& config = stage().settings.config;
  auto variables = field<Words>(config, "Env");
  if (find_variable(variables, "PATH") == variables.end()) variables.emplace_back(default_path);
  config["Env"] = variables;
  const auto triggers = field<Words>(config, "OnBuild");
  config.erase("OnBuild");
  if (triggers.empty()) return;
  say(fmt::format("# Executing {}\n", counted(triggers.size(), "build trigger")));
  for (const auto& trigger : triggers) {
    auto step = read_dockerfile(trigger, "a trigger").instructions[0];
    if (step.verb == "from") throw HttpError(500, "FROM isn't allowed as an ONBUILD trigger");
    rest_of_step_.push_back(std::move(step));
  }
}

std::string Build::declare(const Instruction& instruction, Arguments& into,
                           const Expander& expand) {
  std::string done = "ARG";
  for (const auto& word : instruction.arguments) {
    const auto equals = word.find('=');
    const auto name = expand(word.substr(0, equals));
    auto& value = into[name] = std::nullopt;
    if (equals != std::string::npos) value = expand(word.substr(equals + 1));
    declared_.insert(name);
    done += fmt::format(" {}{}{}", name, value ? "=" : "", value.value_or(""));
  }
  return done;
}

void Build::change_settings(const Instruction& instruction) {
  auto& settings = stage().settings;
  const auto check = field<Words>(field<Json>(settings.config, "Healthcheck"), "Test");
  if (instruction.verb == "healthcheck" && !check.empty() && check[0] != "NONE")
    say(fmt::format("Note: overriding previous HEALTHCHECK: [{}]\n", joined(check)));
  const auto done = instruction.verb == "arg" ? declare(instruction, stage().arguments, expander())
                                              : settings.apply(instruction, expander());
  auto command = settings.shell();
  command.insert(command.end(), {"#(nop) ", done});
  if (is_cached(joined(command))) return;
  // This container never starts, but creating it makes the working folder.
  create_container(command, {});
  commit(joined(command), instruction.verb == "workdir" ? &container_->guest : nullptr);
}

void Build::copy(const Instruction& instruction) {
  const auto expand = expander();
  const auto reference = instruction.flag("from");
  ImagePtr other;
  if (const auto index = parse_integer(reference)) {
    const auto current = std::ssize(stages_) - 1;
    if (*index < 0 || *index >= current) {
      throw HttpError(500, fmt::format("invalid from flag value {}: {}", reference,
                                       *index == current ? "refers to current build stage"
                                                         : "index out of bounds"));
    }
    other = stages_[*index].image;
  } else if (!reference.empty()) {
    other = image_or_stage(reference, instruction);
    if (!other) return;
  }
  static const guest::Snapshot nothing_known;
  const auto& from = !other ? order_.context : other->files ? *other->files : nothing_known;
  const auto how = copy_for(instruction, expand, stage().settings.config);
  const auto sources = sources_for(instruction, expand, from, !other);
  const auto* verb = how.unpacks ? "ADD" : "COPY";
  if (sources.size() > 1 && !how.destination.ends_with('/')) {
    throw HttpError(500, fmt::format("When using {} with more than one source file, the "
                                     "destination must be a directory and end with a /",
                                     verb));
  }
  auto step = stage().settings.shell();
  step.insert(step.end(), {"#(nop)", verb});
  for (const auto& [name, value] : instruction.flags)
    step.push_back(fmt::format("--{}={}", name, expand(value)));
  step.insert(step.end(), {"multi:" + fingerprint(from, sources), "in", how.destination});
  if (is_cached(joined(step))) return;
  const auto guest = images_.boot(stage().image, {provider_name, "build"});
  for (const auto& source : sources) {
    if (find_source(from, source)) {
      how.perform(from, source, guest);
      continue;
    }
    if (guest.kernel().is_real())
      throw NotModelled(
          fmt::format("COPY --from of {}, which no step has made", printable(source)));
    // An image's own files, and those that an opaque program made, stay unknown in their new place.
    exchange_->world().record().note(
        provider_name, fmt::format("assumed {} in {}, and copied nothing", source, reference));
    if (how.destination.ends_with('/')) guest.assume_folder(how.destination, {});
  }
  commit(joined(step), &guest);
}

void Build::run(const Instruction& instruction) {
  const auto mounts = instruction.flag("mount");
  for (const auto mount : split(mounts, ' ')) {
    // The classic builder refuses it, but the client may be used to BuildKit.
    if (!contains(mount, "type=cache")) throw NotModelled(fmt::format("RUN --mount={}", mount));
  }
  const auto command = stage().settings.command_of(instruction);
  if (command.empty()) throw HttpError(500, "no command specified");
  auto arguments = values_of(stage().arguments);
  const auto own = field<Words>(stage().settings.config, "Env");
  std::erase_if(arguments, [&](const std::string& argument) {
    return find_variable(own, argument.substr(0, argument.find('='))) != own.end();
  });
  auto made_by = joined(command);
  if (!arguments.empty())
    made_by = fmt::format("|{} {} {}", arguments.size(), joined(arguments), made_by);
  if (is_cached(made_by)) return;
  create_container(command, arguments);
  // The cache decides how often a step runs, so it is in no history of commands.
  daemon_.start(container_, [&](LaunchSpec launch) {
    return Process::start(container_->guest, {}, std::move(launch));
  });
  await_command(made_by);
}

void Build::await_command(const std::string& made_by) {
  waiting_ = true;
  const auto on_output = [weak = weak_from_this()](Channel channel, std::string_view bytes) {
    if (const auto self = weak.lock())
      self->say(channel == Channel::out ? std::string(bytes)
                                        : fmt::format("\033[91m{}\033[0m", bytes));
  };
  const auto on_exit = [weak = weak_from_this(), made_by] {
    if (const auto self = weak.lock())
      self->exchange_->world().scheduler().soon([self, made_by] { self->end_command(made_by); });
  };
  container_->process->watch({on_output, on_exit});
  watch_client(container_);
}

// This also keeps the build alive. It looks ever less often, so a step may run for a day.
void Build::watch_client(const ContainerPtr& container) {
  if (!container->running()) return;
  if (!exchange_->connected()) return remove_container();
  auto& world = exchange_->world();
  const auto pause = std::chrono::milliseconds(100) + (world.now() - container->created) / 8;
  world.scheduler().after(
      pause, [self = shared_from_this(), container] { self->watch_client(container); });
}

void Build::end_command(const std::string& made_by) {
  if (!exchange_->connected()) return remove_container();
  if (const int code = container_->exit_code(); code != 0) {
    return fail(fmt::format("The command '{}' returned a non-zero code: {}",
                            joined(container_->config.argv), code),
                code);
  }
  attempt([&] { commit(made_by, &container_->guest); });
  advance();
}

bool Build::is_cached(const std::string& made_by) {
  const auto& all = images_.all();
  const auto cached = std::ranges::find_if(all, [&](const ImagePtr& image) {
    return image->made_by == made_by && may_reuse(*image) &&
           (image->parent ? image->parent->id : "") == stage().image->id &&
           image->platform == stage().image->platform;
  });
  if (!order_.uses_cache || cached == all.end()) return false;
  stage().image = *cached;
  say(" ---> Using cache\n");
  return true;
}

void Build::create_container(Words command, const Words& variables) {
  const auto& config = stage().settings.config;
  auto wanted = order_.step_container;
  wanted.image = stage().image->id;
  wanted.made_from = stage().image;
  wanted.is_build_step = true;
  wanted.argv = std::move(command);
  wanted.labels = field<decltype(wanted.labels)>(config, "Labels");
  wanted.environment = field<Words>(config, "Env");
  wanted.environment.insert(wanted.environment.end(), variables.begin(), variables.end());
  wanted.user = field<std::string>(config, "User");
  wanted.working_directory = field<std::string>(config, "WorkingDir");
  container_ = daemon_.create(std::move(wanted));
  say(fmt::format(" ---> Running in {:.12}\n", container_->id));
}

void Build::remove_container() {
  const auto container = std::exchange(container_, nullptr);
  if (!container) return;
  daemon_.remove(container, /*force=*/true);
  say(fmt::format("{} intermediate container {:.12}\n",
                  api_.is_old() ? "Removing" : " ---> Removed", container->id));
}

void Build::commit(std::string made_by, const Guest* changed) {
  auto image = *stage().image;
  image.parent = image.id.empty() ? nullptr : stage().image;
  image.config = stage().settings.config;
  image.author = stage().settings.author;
  image.comment.clear();
  image.made_by = std::move(made_by);
  image.is_step = true;
  if (changed != nullptr) images_.add_layer(image, *changed);
  stage().image = images_.add(std::move(image));
  if (order_.removes_containers) remove_container();
  container_.reset();
}

}  // namespace misfire::docker::builder
