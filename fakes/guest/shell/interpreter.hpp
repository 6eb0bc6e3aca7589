// Runs trees. The outcome is in the shell's `status` and `flow`.
#pragma once

#include "fakes/guest/shell/parser.hpp"
#include "fakes/guest/shell/state.hpp"

namespace misfire::guest::shell {

// Whether the process has more to do afterwards. If not, a program can take its place, and then it
// is the program that a signal to the process reaches.
enum class Tail {
  no,
  of_string,    // The last command of -c.
  of_subshell,  // The last of ( ) or $( ).
  whole,        // The process was started for this command.
};

Task<> execute(Shell& shell, const Node& node, Tail tail = Tail::no);
// Parses and runs one line after another. `origin` is for messages: "-c", "eval" or empty.
Task<> execute_text(Shell& shell, std::string text, std::string origin, int first_line,
                    Tail tail = Tail::no);
Task<> execute_file(Shell& shell, std::string path, std::string text);
Task<> report(Shell& shell, ParseError error, std::string origin);

// simple_command.cpp
Task<> execute_simple(Shell& shell, const Node& node, Tail tail);
// Makes the process that program. Returns, with the exit code, only if it cannot.
Task<int> become(Shell& shell, Words words);
// Prints a line for `set -x`.
Task<> trace(Shell& shell, std::string text);
Task<> recover(Shell& shell, ShellError error);

// conditional.cpp: 0, 1, or 2 for a bad regular expression.
Task<int> evaluate_test(Shell& shell, const Node& node, bool negated = false);

}  // namespace misfire::guest::shell
