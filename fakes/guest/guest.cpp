#include "fakes/guest/guest.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "fakes/guest/kernel/kernel.hpp"
#include "fakes/guest/kernel/programs.hpp"
#include "fakes/guest/modelled_programs.hpp"
#include "fakes/guest/real/real_guest.hpp"
#include "fakes/guest/real_command.hpp"

namespace misfire {

void LaunchSpec::add_variables(const Words& variables) {
  for (const auto& variable : variables) {
    const auto equals = variable.find('=');
    if (equals == std::string::npos) {
      environment.erase(variable);
    } else {
      environment[variable.substr(0, equals)] = variable.substr(equals + 1);
    }
  }
}

std::string absolute_path(std::string_view path) {
  return guest::normal_path("/", path);
}

Guest::Guest(WorldView& world, const GuestSpec& spec, GuestSetup setup)
    : kernel_(std::make_shared<guest::Kernel>(
          world, world.record().guest_booted(setup.provider, std::move(setup.name)), spec.commands,
          guest::Disk{&spec.files, setup.own_files, guest::assume_user(setup.owner),
                      std::move(setup.host_name), std::move(setup.image),
                      guest::find_modelled_program,
                      spec.make_jail == nullptr ? nullptr : &spec.images, setup.is_foreign})) {
  if (spec.make_jail == nullptr) return;
  kernel_->real_side() =
      guest::make_real_side(*kernel_, spec, std::bind_front(describe_watched, std::cref(spec)));
}

GuestId Guest::id() const {
  return kernel_->id();
}

guest::Files Guest::files() const {
  static const guest::Caller root;
  return files(root);
}

guest::Files Guest::files(const guest::Caller& caller) const {
  return {kernel_->tree(), caller};
}

void Guest::assume_folder(std::string_view path, std::string_view owner) const {
  kernel_->tree().assume_folder(absolute_path(path), guest::assume_user(owner));
}

void Guest::assume_account(const guest::User& user) const {
  assume_folder(user.home, user.name);
  if (guest::find_user(user.name) || contains(user.name, "\n") || !files().probe("/etc/passwd"))
    return;
  const guest::Caller image{.is_recorded = false};
  auto accounts = files().read("/etc/passwd");
  if (!accounts || contains('\n' + *accounts, '\n' + user.name + ':')) return;
  // Before the stock user, whose id it shares, so that the id leads to this name.
  const auto place = accounts->rfind('\n', accounts->find("\nuser:")) + 1;
  accounts->insert(
      place, fmt::format("{}:x:{}:{}::{}:/bin/bash\n", user.name, user.uid, user.gid, user.home));
  std::ignore = files(image).write("/etc/passwd", *accounts);
}

void Guest::add_program(std::string name, guest::Program program) const {
  kernel_->own_programs().emplace(std::move(name), std::move(program));
}

std::optional<Script> Guest::image_script() const {
  for (const auto& rule : kernel_->rules()) {
    if (rule.match.empty() && !rule.image.empty() && kernel_->holds(rule))
      return Script::from(rule);
  }
  return std::nullopt;
}

guest::Errno Guest::why_it_cannot_start(const LaunchSpec& launch) const {
  if (launch.script || (kernel_->rules().empty() && kernel_->tree().is_pristine())) return 0;
  const guest::Caller caller{guest::assume_user(launch.user), absolute_path(launch.folder)};
  return guest::resolve(*kernel_, caller, launch.environment, launch.argv).error;
}

bool Guest::never_ends(const LaunchSpec& launch) const {
  if (launch.script) return !launch.script->takes;
  if (const auto ruled = guest::by_scenario(*kernel_, launch.argv)) {
    return ruled->script && !ruled->script->takes;
  }
  const auto words = parse_command(launch.argv).words;
  return words.size() > 1 && ((words[0] == "sleep" && words[1] == "infinity") ||
                              (words[0] == "tail" && words[1] == "-f"));
}

void Guest::kill_all(Cause cause) const {
  kernel_->signal_each([](const guest::ProcessState&) { return true; }, SIGKILL, cause);
}

}  // namespace misfire
