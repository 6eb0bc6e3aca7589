// The commands that work on the shell itself. One that throws ShellError fails with status 1.
#pragma once

#include "fakes/guest/shell/state.hpp"

namespace misfire::guest::shell {

struct Call {
  Shell& shell;
  Words words{};
  // For `declare name=(...)`, by the number of the word, which is then "name=" or "name+=".
  std::map<std::size_t, std::vector<Initial>> arrays{};
  std::size_t next = 1;  // The first word that is not an option.
  std::map<char, std::string> options{};
  std::string removed{};  // The options that were given with +.
  // What it prints when it ends: the pieces, each with its descriptor, and then `output`.
  std::vector<std::pair<int, std::string>> pieces{};
  std::string output{};

  // `known` is as for getopt, and starts with + if that may lead an option too.
  void read_options(std::string_view known);
  bool has(char option) const { return options.contains(option); }
  Words operands() const { return {words.begin() + next, words.end()}; }
  void print_error(std::string text);
  // Prints "bash: line 1: cd: MESSAGE", and gives the status.
  int fail(std::string_view message, int status = 1);
  int bad_name(std::string_view name);
  [[noreturn]] void not_modelled(std::string_view what) const;
};

bool is_builtin(std::string_view name);
Task<int> run_builtin(Call& call);

// builtins_variables.cpp
int declare(Call& call);  // And export, local, readonly and typeset.
int unset(Call& call);
int set(Call& call);
int shopt(Call& call);
int shift(Call& call);
int getopts(Call& call);
int let(Call& call);

// builtins_input.cpp
Task<int> read(Call& call);
Task<int> mapfile(Call& call);

// builtins_process.cpp
int cd(Call& call);
int pushd(Call& call);  // And popd and dirs.
int umask(Call& call);
int ulimit(Call& call);
int trap(Call& call);
int disown(Call& call);
Task<int> jobs(Call& call);
Task<int> wait(Call& call);

}  // namespace misfire::guest::shell
