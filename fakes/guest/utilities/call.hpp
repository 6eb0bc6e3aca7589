// One run of a utility: its options, its output and its exit code.
//
// Output is queued, so that most utilities are plain functions. It is written, in order, before the
// utility reads or waits and when it ends.
#pragma once

#include <fmt/format.h>

#include <initializer_list>
#include <variant>

#include "fakes/guest/utilities/builtins.hpp"
#include "fakes/guest/utilities/text.hpp"

namespace misfire::guest::utilities {

struct Option {
  std::string name;  // The first of its names.
  std::string value;
};

enum class OptionOrder {
  anywhere,
  before_operands,
  with_operands,  // Operands keep their place among the options, as options with an empty name.
};

class Call {
 public:
  // Ends the utility, with `status`.
  struct Stop {};
  // What `not_modelled` throws while `has_fallback` is set.
  struct FallBack {};

  Call(Process& process, Words words, int failure, CallingShell shell);

  // Does the utility's work, writes what is left, and gives the exit code.
  Task<int> complete(Task<> work);

  // Leaves the other words in `operands`. `known` is like "a|all n|lines= color=? #": "=" takes a
  // value, "=?" only an attached one, and "#" is -NUMBER. Any other option is not modelled.
  void parse(std::string_view known, OptionOrder order = OptionOrder::anywhere);
  bool has(std::string_view option) const { return value(option).has_value(); }
  std::optional<std::string> value(std::string_view option) const;  // The last that was given.
  Words values(std::string_view option) const;
  // The last given of some options that override each other. Empty if none was given.
  std::string last_of(std::initializer_list<std::string_view> rivals) const;
  void need_operands(std::string_view what = "operand");
  Words inputs() const { return operands.empty() ? Words{"-"} : operands; }

  void print(std::string_view bytes) { queue(1, bytes); }
  void print_line(std::string_view line, char end = '\n');
  void print_error(std::string_view bytes) { queue(2, bytes); }
  Task<> flush();
  bool should_flush() const { return queued_ >= 65536; }

  // "name: message", on standard error.
  template <typename... Values>
  void warn(fmt::format_string<Values...> format, Values&&... values) {
    say(fmt::format(format, std::forward<Values>(values)...));
  }
  // The utility carries on, and fails in the end.
  template <typename... Values>
  void report_error(fmt::format_string<Values...> format, Values&&... values) {
    warn(format, std::forward<Values>(values)...);
    status = failure;
  }
  // Whether there is no error. If there is, prints a message that ends in the error's text.
  template <typename... Values>
  bool check(Errno error, fmt::format_string<Values...> format, Values&&... values) {
    if (error == 0) return true;
    report_error("{}: {}", fmt::format(format, std::forward<Values>(values)...), error_text(error));
    return false;
  }
  template <typename... Values>
  [[noreturn]] void fail(fmt::format_string<Values...> format, Values&&... values) {
    warn(format, std::forward<Values>(values)...);
    stop(failure);
  }
  // Fails, and points to --help.
  [[noreturn]] void misused(std::string_view message);
  [[noreturn]] void stop(int code);
  // `what` is a noun phrase, which follows the utility's name: "option -z".
  [[noreturn]] void not_modelled(std::string_view what);
  // For a string that input can make grow. The largest stays on the account until the call ends.
  void check_size(std::size_t size);
  // Puts a list on the memory account before it is made. Only the account limits its size.
  void hold(std::size_t bytes);
  // As `split`, for text that input can make long.
  std::vector<std::string_view> parts_of(std::string_view text, char separator);

  Process& process;
  const Files files;
  const CallingShell shell;
  const std::string name;
  Words operands;  // Before `parse`, every word after the name.
  std::vector<Option> options;
  int failure;  // The exit code after an error.
  int status = 0;
  bool has_fallback = false;

 private:
  void queue(int descriptor, std::string_view bytes);
  void say(std::string_view message);

  std::vector<std::pair<int, std::string>> output_;
  std::size_t queued_ = 0;
  Holding held_;
};

struct Model {
  std::string_view name;
  std::variant<void (*)(Call&), Task<> (*)(Call&)> run;
  int failure = 1;
};

using Models = std::vector<Model>;

// Each is in the file of that name.
Models attributes_models();
Models conditions_models();
Models copying_models();
Models dates_models();
Models encodings_models();
Models ends_models();
Models filters_models();
Models find_models();
Models folders_models();
Models grep_models();
Models launchers_models();
Models listing_models();
Models paths_models();
Models printing_models();
Models processes_models();
Models sed_models();
Models sort_models();
Models streams_models();
Models tar_models();
Models xargs_models();

}  // namespace misfire::guest::utilities
