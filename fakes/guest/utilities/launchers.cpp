// The utilities that run a command in some other way: env, timeout, nohup, setsid, flock, sudo,
// nice and stdbuf.
#include <algorithm>

#include "fakes/guest/utilities/children.hpp"
#include "fakes/guest/utilities/dates.hpp"

namespace misfire::guest::utilities {
namespace {

constexpr auto command_follows = OptionOrder::before_operands;

// Moves the leading NAME=VALUE operands into the environment.
void take_assignments(Call& call) {
  auto word = call.operands.begin();
  for (; word != call.operands.end() && contains(*word, "="); ++word) {
    const auto equals = word->find('=');
    call.process.environment()[word->substr(0, equals)] = word->substr(equals + 1);
  }
  call.operands.erase(call.operands.begin(), word);
}

void print_environment(Call& call) {
  for (const auto& [name, value] : call.process.environment()) {
    call.print_line(fmt::format("{}={}", name, value), call.has("0") ? '\0' : '\n');
  }
}

Task<> run_env(Call& call) {
  call.parse("i|ignore-environment u|unset= C|chdir= 0|null", command_follows);
  auto& words = call.operands;
  const bool dash = !words.empty() && words[0] == "-";
  if (dash) words.erase(words.begin());
  if (dash || call.has("i")) call.process.environment().clear();
  for (const auto& name : call.values("u")) call.process.environment().erase(name);
  take_assignments(call);
  if (words.empty()) co_return print_environment(call);
  const auto folder = call.value("C");
  if (folder && !call.check(call.process.change_folder(*folder), "cannot change directory to {}",
                            quote(*folder))) {
    co_return;
  }
  co_await become(call, words, "{0}");
}

void run_printenv(Call& call) {
  call.parse("0|null");
  if (call.operands.empty()) print_environment(call);
  for (const auto& name : call.operands) {
    const auto found = call.process.environment().find(name);
    if (found == call.process.environment().end()) {
      call.status = 1;
    } else {
      call.print_line(found->second, call.has("0") ? '\0' : '\n');
    }
  }
}

// For `timeout`, zero is never.
Deadline deadline_after(Call& call, const std::string& interval) {
  const auto length = parse_interval(interval);
  if (!length) call.misused("invalid time interval " + quote(interval));
  if (*length == Duration::zero() || *length == Duration::max()) return std::nullopt;
  return call.process.now() + *length;
}

// To the command, and to the rest of the group that `timeout` leads. KILL ends `timeout` too.
void pass_signal(Call& call, int child, int signal) {
  call.process.kill(child, signal);
  if (call.has("foreground")) return;
  call.process.set_on_signal(signal, OnSignal::ignore);
  call.process.kill(0, signal);
}

Task<> run_timeout(Call& call) {
  call.parse("s|signal= k|kill-after= preserve-status foreground v|verbose", command_follows);
  const auto signal_text = call.value("s").value_or("TERM");
  auto signal = parse_signal(signal_text);
  if (!signal) call.misused(quote(signal_text) + ": invalid signal");
  if (call.operands.size() < 2) {
    call.print_error("Try 'timeout --help' for more information.\n");
    call.stop(call.failure);
  }
  auto grace = call.value("k").value_or("0");
  deadline_after(call, grace);
  auto deadline = deadline_after(call, call.operands[0]);
  auto& process = call.process;
  if (!call.has("foreground")) process.set_group(process.pid());
  for (const int each : {SIGINT, SIGQUIT, SIGHUP, SIGTERM}) {
    process.set_on_signal(each, OnSignal::handle);
  }
  const int child = start_child(call, {call.operands.begin() + 1, call.operands.end()}).pid();
  for (bool timed_out = false;;) {
    const auto exit = co_await process.wait(child, deadline);
    if (exit) {
      const bool own = timed_out && !call.has("preserve-status") && exit->signal != SIGKILL;
      call.stop(own ? 124 : exit->code);
    }
    const auto received = process.take_signal();
    const int sent = received.value_or(*signal);
    if (call.has("v")) {
      call.warn("sending signal {} to command {}", signal_name(sent), quote(call.operands[1]));
      co_await call.flush();
    }
    pass_signal(call, child, sent);
    timed_out = timed_out || !received;
    const auto last_chance = deadline_after(call, std::exchange(grace, "0"));
    if (last_chance) signal = SIGKILL;
    if (last_chance || !received) deadline = last_chance;
  }
}

Task<> run_nohup(Call& call) {
  call.parse("", command_follows);
  call.need_operands();
  auto& process = call.process;
  const auto on_terminal = [&](int number) {
    return process.descriptor(number) && process.is_terminal(process.descriptor(number));
  };
  const bool input = on_terminal(0);
  const bool errors = on_terminal(2);
  if (input) process.set_descriptor(0, *process.open("/dev/null", OpenMode::read));
  if (on_terminal(1)) {
    const auto file = process.open("nohup.out", OpenMode::append, 0600);
    if (!call.check(file.error(), "failed to open 'nohup.out'")) co_return;
    call.warn("{}appending output to 'nohup.out'", input ? "ignoring input and " : "");
    process.set_descriptor(1, *file);
  } else if (errors) {
    call.warn("{}redirecting stderr to stdout", input ? "ignoring input and " : "");
  } else if (input) {
    call.warn("ignoring input");
  }
  co_await call.flush();
  if (errors) process.set_descriptor(2, process.descriptor(1));
  process.set_on_signal(SIGHUP, OnSignal::ignore);
  co_await become(call, call.operands);
}

Task<> run_setsid(Call& call) {
  call.parse("f|fork w|wait", command_follows);
  if (call.operands.empty()) call.misused("no command specified");
  constexpr std::string_view wording = "failed to execute {1}";
  // The leader of a group cannot start a session, so it leaves that to a child.
  if (!call.has("f") && call.process.group() != call.process.pid()) {
    call.process.start_session();
    co_await become(call, call.operands, wording);
    co_return;
  }
  auto& child = start_child(call, call.operands, wording);
  child.start_session();
  if (!call.has("w")) co_return;
  const auto exit = co_await call.process.wait(child.pid());
  call.status = exit->code;
}

File file_to_lock(Call& call) {
  const auto& name = call.operands[0];
  if (call.operands.size() == 1) {
    const auto number = parse_integer(name);
    call.failure = 64;
    if (!number) call.fail("bad file descriptor: {}", quote(name));
    auto file = call.process.descriptor(static_cast<int>(*number));
    call.failure = 65;
    if (!file) call.fail("{}: {}", name, error_text(EBADF));
    return file;
  }
  const bool exists = static_cast<bool>(call.files.probe(name));
  const auto file = call.process.open(name, exists ? OpenMode::read : OpenMode::append);
  call.failure = 66;
  if (!file) call.fail("cannot open lock file {}: {}", name, error_text(file.error()));
  return *file;
}

Task<> run_flock(Call& call) {
  call.parse(
      "x|e|exclusive s|shared u|unlock n|nb|nonblock|nonblocking w|wait|timeout= o|close "
      "E|conflict-exit-code=",
      command_follows);
  if (call.operands.empty()) call.misused("not enough arguments");
  Deadline deadline;
  if (const auto given = call.value("w")) {
    const auto length = parse_interval(*given);
    if (!length) call.fail("invalid timeout value: {}", quote(*given));
    deadline = call.process.now() + std::min(*length, longest_duration);
  }
  if (call.has("n")) deadline = call.process.now();
  const auto file = file_to_lock(call);
  const auto choice = call.last_of({"x", "s", "u"});
  const auto kind = choice == "u" ? Lock::none : choice == "s" ? Lock::shared : Lock::exclusive;
  const auto error = co_await call.process.lock(file, kind, deadline);
  if (error != 0)
    call.stop(static_cast<int>(parse_integer(call.value("E").value_or("1")).value_or(1)));
  Words command(call.operands.begin() + 1, call.operands.end());
  if (command.empty()) co_return;
  if (is_one_of(command[0], {"-c", "--command"})) {
    call.failure = 64;
    if (command.size() != 2) call.fail("{} requires exactly one command argument", command[0]);
    command = {"/bin/sh", "-c", command[1]};
  }
  // The command inherits the lock, and so does whatever it leaves running.
  int number = 3;
  while (call.process.descriptor(number)) ++number;
  if (!call.has("o")) call.process.set_descriptor(number, file);
  const auto exit = co_await run_child(call, command, "failed to execute {1}");
  call.status = exit.code;
}

void set_sudo_environment(Call& call, const User& target) {
  auto& environment = call.process.environment();
  const auto kept = call.value("preserve-env");
  if (!call.has("E") && kept != "") {
    const auto list = ",PATH,TERM,LANG,LC_ALL,TZ," + kept.value_or("") + ',';
    std::erase_if(environment,
                  [&](const auto& each) { return !contains(list, ',' + each.first + ','); });
  }
  if (call.has("H") || !environment.contains("HOME")) environment["HOME"] = target.home;
  environment["USER"] = environment["LOGNAME"] = target.name;
  environment["SUDO_USER"] = call.process.user().name;
  environment["SUDO_UID"] = std::to_string(call.process.user().uid);
  environment["SUDO_GID"] = std::to_string(call.process.user().gid);
}

// Every user may use it, with no password.
Task<> run_sudo(Call& call) {
  call.parse(
      "u|user= E preserve-env=? H|set-home n|non-interactive S|stdin i|login s|shell v|validate "
      "k|reset-timestamp p|prompt= D|chdir=",
      command_follows);
  const auto name = call.value("u").value_or("root");
  const auto target = assume_user(name.substr(name.starts_with('#') ? 1 : 0));
  set_sudo_environment(call, target);
  take_assignments(call);
  call.process.set_user(target);
  // Otherwise it stays where it is, even if the user could not have gone there.
  const auto folder = call.value("D").value_or(call.has("i") ? target.home : "");
  if (!folder.empty() &&
      !call.check(call.process.change_folder(folder), "unable to change directory to {}", folder)) {
    co_return;
  }
  auto command = call.operands;
  if (call.has("i") || call.has("s")) {
    std::string line;
    for (const auto& word : command) {
      line += (line.empty() ? "" : " ") + replace_all(shell_quoted(word), "\\$", "$");
    }
    command = line.empty() ? Words{"bash"} : Words{"bash", "-c", line};
  }
  if (command.empty() && (call.has("v") || call.has("k"))) co_return;
  if (command.empty()) call.fail("a command is required");
  co_await call.process.exec(command);
  call.fail("{}: command not found", command[0]);
}

Task<> run_nice(Call& call) {
  call.parse("n|adjustment= #", command_follows);
  if (call.operands.empty() && call.options.empty()) co_return call.print("0\n");
  if (call.operands.empty()) call.misused("a command must be given with an adjustment");
  co_await become(call, call.operands, "{0}");
}

// A guest's programs hold no output back in any case.
Task<> run_stdbuf(Call& call) {
  call.parse("i|input= o|output= e|error=", command_follows);
  call.need_operands();
  if (call.options.empty()) call.misused("you must specify a buffering mode option");
  co_await become(call, call.operands);
}

}  // namespace

Models launchers_models() {
  return {{"env", run_env, 125},     {"printenv", run_printenv}, {"timeout", run_timeout, 125},
          {"nohup", run_nohup, 125}, {"setsid", run_setsid},     {"flock", run_flock, 64},
          {"sudo", run_sudo},        {"nice", run_nice, 125},    {"stdbuf", run_stdbuf, 125}};
}

}  // namespace misfire::guest::utilities
