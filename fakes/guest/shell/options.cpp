#include "fakes/guest/shell/options.hpp"

#include <fmt/format.h>

#include <span>

namespace misfire::guest::shell {
namespace {

constexpr auto harmless = Option::Support::harmless;
constexpr auto unmodelled = Option::Support::not_modelled;

constexpr Option set_options[] = {{"allexport", 'a'},
                                  {"braceexpand", 'B'},
                                  {"emacs", 0, harmless},
                                  {"errexit", 'e'},
                                  {"errtrace", 'E'},
                                  {"functrace", 'T', harmless},
                                  {"hashall", 'h', harmless},
                                  {"histexpand", 'H'},
                                  {"history"},
                                  {"ignoreeof", 0, unmodelled},
                                  {"interactive-comments", 0, harmless},
                                  {"keyword", 'k', unmodelled},
                                  {"monitor", 'm'},
                                  {"noclobber", 'C'},
                                  {"noexec", 'n'},
                                  {"noglob", 'f'},
                                  {"nolog", 0, harmless},
                                  {"notify", 'b', unmodelled},
                                  {"nounset", 'u'},
                                  {"onecmd", 't', unmodelled},
                                  {"physical", 'P'},
                                  {"pipefail"},
                                  {"posix"},
                                  {"privileged", 'p', harmless},
                                  {"verbose", 'v', unmodelled},
                                  {"vi", 0, harmless},
                                  {"xtrace", 'x'}};

constexpr Option shopt_options[] = {{"dotglob"},
                                    {"expand_aliases"},
                                    {"extglob"},
                                    {"failglob"},
                                    {"globstar"},
                                    {"inherit_errexit"},
                                    {"login_shell"},
                                    {"nocaseglob"},
                                    {"nocasematch"},
                                    {"nullglob"},
                                    {"xpg_echo"},
                                    {"checkwinsize", 0, harmless},
                                    {"cmdhist", 0, harmless},
                                    {"histappend", 0, harmless},
                                    {"lithist", 0, harmless},
                                    {"progcomp", 0, harmless}};

const Option* find_option(std::span<const Option> table, std::string_view name) {
  for (const auto& option : table) {
    if (option.name == name || (name.size() == 1 && name[0] == option.letter)) return &option;
  }
  return nullptr;
}

}  // namespace

const Option* find_set_option(std::string_view name) {
  return find_option(set_options, name);
}
const Option* find_shopt_option(std::string_view name) {
  return find_option(shopt_options, name);
}

void switch_option(Shell& shell, const Option& option, bool on) {
  if (on && option.support == unmodelled) {
    shell.process->not_modelled(fmt::format("the shell's option {}", option.name));
  }
  if (on) {
    shell.options.turn_on({option.name});
  } else {
    shell.options.turn_off(option.name);
  }
}

std::string option_letters(const Shell& shell) {
  std::string letters;
  for (const char letter : std::string_view("aefhimnpuxBCEHPT")) {
    if (letter == 'i' ? shell.interactive : shell.on(find_set_option({&letter, 1})->name)) {
      letters += letter;
    }
  }
  return shell.input != 0 ? letters + shell.input : letters;
}

std::string list_options(const Shell& shell, bool as_commands) {
  std::string out;
  for (const auto& option : set_options) {
    const bool on = shell.on(option.name);
    out += as_commands ? fmt::format("set {}o {}\n", on ? '-' : '+', option.name)
                       : fmt::format("{:15}\t{}\n", option.name, on ? "on" : "off");
  }
  return out;
}

}  // namespace misfire::guest::shell
