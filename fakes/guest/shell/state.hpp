// All that one shell knows. A subshell is a copy of it in another process.
#pragma once

#include "fakes/guest/shell/syntax.hpp"
#include "fakes/guest/shell/variables.hpp"

namespace misfire::guest::shell {

constexpr int deepest_commands = 500;
constexpr std::size_t most_words = 200'000;
constexpr int exit_trap = 0;
constexpr int error_trap = 100;

// When an error ends the shell. Otherwise it drops the rest of the line.
enum class Exits { never, with_errexit, always };

// An error in an expansion or an assignment.
struct ShellError {
  std::string message;
  Exits exits = Exits::with_errexit;
};

// Why commands are being skipped.
enum class Flow { normal, break_loop, continue_loop, leave_function, drop_line, exit };

struct Function {
  Tree definition;
  std::string source;
  bool exported = false;
  std::shared_ptr<const Holding> syntax{};  // The memory of the line that defined the function.
};

// A function, a sourced file or the main script.
struct Frame {
  std::string function;
  std::string source;
  int called_at = 0;
};

struct Job {
  int number = 0;  // Zero if `jobs` does not show it.
  std::string text{};
  std::vector<int> pids{};
  std::vector<Exit> exits{};  // How the job's first processes ended, as far as is known.
  bool inherited = false;

  bool ended() const { return exits.size() == pids.size(); }
};

// The options that are on. Each name is a literal. There are few, and every command asks for some.
class Options {
 public:
  bool has(std::string_view name) const;
  void turn_on(std::initializer_list<std::string_view> names);
  void turn_off(std::string_view name) { std::erase(names_, name); }

 private:
  std::vector<std::string_view> names_;
};

struct Shell {
  Process* process = nullptr;
  std::string name;  // $0
  Words positional;
  Variables variables;
  Environment unnamed_environment;  // Entries like a.b=1, which are no variables but are passed on.
  std::map<std::string, Function> functions;
  Options options;  // The options of `set -o` and of `shopt`.
  std::map<int, std::string> traps;
  std::vector<int> pending_signals;
  std::vector<Job> jobs;
  std::vector<Frame> frames;
  std::string folder;  // As it was spelled, links and all.
  Words folder_stack;
  std::map<char, std::string> resource_limits;
  std::vector<int> substituted_descriptors;  // Open for <( ) until its command ends.

  char input = 0;  // 'c' for a string, 's' for standard input, or zero for a file.
  bool interactive = false;
  int pid = 0;
  int last_job = 0;
  int status = 0;
  int fatal_status = 1;
  std::optional<int> substitution_status;
  std::optional<int> status_before_trap;  // Set while a trap runs.
  std::vector<int> pipe_status;
  std::string last_argument;
  Tree command;
  int line = 0;

  Flow flow = Flow::normal;
  int loops_to_leave = 0;
  int loops = 0;
  int conditions = 0;  // Within one, a failure does not count for `set -e`.
  int depth = 0;
  int subshells = 0;
  int trace_level = 1;
  bool input_redirected = false;
  int redirected_calls = 0;
  bool forked = false;  // This is a subshell, a pipeline's stage or a job, not a substitution.

  Time started{};
  std::size_t option_offset = 0;  // How far getopts is within one argument.
  std::optional<std::uint64_t> random_state;
  int last_random = 0;
  Variable computed;  // The last of those that are worked out when read.

  Holding held;     // All of the above but the values of variables, as last counted.
  Holding in_hand;  // The expanded words of the commands that are under way.
  std::shared_ptr<const Holding> syntax;  // The running line's memory, shared with subshells.
  std::size_t uncounted = 0;  // What was taken in hand since that count, and so may have been kept.

  bool on(std::string_view option) const { return options.has(option); }
  bool running() const { return flow == Flow::normal; }
};

inline bool ends_shell(const Shell& shell, const ShellError& error) {
  return error.exits == Exits::always ||
         (error.exits == Exits::with_errexit && shell.on("errexit"));
}

// Gives a field a value until the end of the block.
template <typename T>
class Override {
 public:
  Override(T& field, T value) : field_(field), before_(std::exchange(field, std::move(value))) {}
  Override(const Override&) = delete;
  ~Override() { field_ = std::move(before_); }

 private:
  T& field_;
  T before_;
};

// What a command takes in hand stays on the account until this ends.
class CommandMemory {
 public:
  explicit CommandMemory(Shell& shell) : shell_(shell), before_(shell.in_hand.bytes()) {}
  CommandMemory(const CommandMemory&) = delete;
  ~CommandMemory();

 private:
  Shell& shell_;
  std::size_t before_;
};

// One of an array's initial values.
struct Initial {
  std::optional<std::string> subscript;
  std::string value;
  bool appends = false;
};

// name or name[subscript]
struct Reference {
  std::string name;
  std::optional<std::string> subscript{};
};
std::optional<Reference> parse_reference(std::string_view text);

// What a name made by `declare -n` stands for. Any other stands for itself.
std::string resolve(const Shell& shell, std::string name);
// Returns null for an unknown variable. The pointer lasts until the next call that takes the shell.
const Variable* look_up(Shell& shell, const std::string& name);
std::optional<std::string> value_of(Shell& shell, const Reference& reference);
std::string text_of(Shell& shell, const std::string& name, std::string_view otherwise = "");
bool is_set(Shell& shell, const std::string& reference);
std::int64_t position_in(Shell& shell, const std::string& name, const std::string& subscript);

// Assigning and evaluating throw ShellError.
void assign(Shell& shell, const Reference& reference, std::string value, bool appends = false);
void assign_array(Shell& shell, const std::string& name, const std::vector<Initial>& values,
                  bool appends = false);
std::int64_t evaluate(Shell& shell, std::string_view arithmetic);

// "bash: line 3: ", or with `origin` "bash: eval: line 3: ".
std::string message_prefix(const Shell& shell, std::string_view origin = "");
Task<> report_error(Shell& shell, std::string message);
// Counts the work of handling so many bytes, `weight` being how much slower that is than a copy.
// Also enforces the limit on the size of one string.
void charge(Shell& shell, std::size_t bytes, std::size_t weight = 1);
void limit_string(Shell& shell, std::size_t bytes);
// Call it for all text that an expansion makes, or a built-in reads.
void take_in_hand(Shell& shell, std::size_t bytes);
void count_memory(Shell& shell);
// The shell counts in bytes. Call this where a UTF-8 locale would count otherwise.
void require_bytes(Shell& shell, std::string_view text);

}  // namespace misfire::guest::shell
