// kill, pkill, pgrep, ps, id, whoami and hostname.
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "fakes/guest/utilities/dates.hpp"
#include "fakes/guest/utilities/pattern.hpp"

namespace misfire::guest {

std::string_view signal_name(int signal) {
  static constexpr std::array<std::string_view, 32> names{
      "EXIT", "HUP",  "INT",  "QUIT", "ILL",    "TRAP",   "ABRT",  "BUS",  "FPE",  "KILL", "USR1",
      "SEGV", "USR2", "PIPE", "ALRM", "TERM",   "STKFLT", "CHLD",  "CONT", "STOP", "TSTP", "TTIN",
      "TTOU", "URG",  "XCPU", "XFSZ", "VTALRM", "PROF",   "WINCH", "IO",   "PWR",  "SYS"};
  return signal >= 0 && signal < std::ssize(names) ? names[signal] : "";
}

std::optional<int> parse_signal(std::string_view text) {
  const auto upper = utilities::uppercase(text);
  std::string_view name = upper;
  utilities::take_prefix(name, "SIG");
  for (int signal = 0; !signal_name(signal).empty(); ++signal) {
    if (name == signal_name(signal) || parse_integer(text) == signal) return signal;
  }
  return std::nullopt;
}

}  // namespace misfire::guest

namespace misfire::guest::utilities {
namespace {

void name_signals(Call& call) {
  if (call.operands.size() == 1) call.not_modelled("table of signals");
  for (const auto& word : Words(call.operands.begin() + 1, call.operands.end())) {
    const auto number = parse_integer(word);
    const auto signal = parse_signal(number > 128 ? std::to_string(*number - 128) : word);
    if (!signal) call.fail("{}: invalid signal specification", word);
    call.print_line(number ? std::string(signal_name(*signal)) : std::to_string(*signal));
  }
}

void run_kill(Call& call) {
  const auto& words = call.operands;
  if (!words.empty() && words[0] == "-l") return name_signals(call);
  std::string name = "TERM";
  std::size_t next = 0;
  if (words.size() > 1 && is_one_of(words[0], {"-s", "-n", "--signal"})) {
    name = words[1];
    next = 2;
  } else if (!words.empty() && words[0].starts_with('-') && words[0] != "--") {
    name = words[next++].substr(1);
  }
  if (next < words.size() && words[next] == "--") ++next;
  const auto signal = parse_signal(name);
  if (!signal) call.fail("{}: invalid signal specification", name);
  if (next == words.size()) {
    call.print_error(
        "kill: usage: kill [-s sigspec | -n signum | -sigspec] pid | jobspec ... or kill -l "
        "[sigspec]\n");
    call.stop(2);
  }
  bool any_sent = false;
  for (; next < words.size(); ++next) {
    const auto pid = parse_integer(words[next]);
    if (!pid || *pid != static_cast<int>(*pid)) {
      call.report_error("{}: arguments must be process or job IDs", words[next]);
    } else if (const auto error = call.process.kill(static_cast<int>(*pid), *signal)) {
      call.report_error("({}) - {}", *pid, error_text(error));
    } else {
      any_sent = true;
    }
  }
  if (any_sent && !call.shell.prefix.empty()) call.status = 0;
}

std::string short_name(const ProcessRow& row) {
  return row.arguments.empty() ? "" : base_name(row.arguments[0]).substr(0, 15);
}

std::string command_line(const ProcessRow& row) {
  return replace_all(fmt::to_string(fmt::join(row.arguments, " ")), "\n", " ");
}

// Whether one of the option's lists, such as "1,2", has one of these.
bool is_listed(Call& call, std::string_view option, int number, std::string_view name = {}) {
  for (const auto& list : call.values(option)) {
    for (const auto item : call.parts_of(list, ',')) {
      if (parse_integer(trim(item)) == number || item == name) return true;
    }
  }
  return false;
}

std::vector<ProcessRow> matching_processes(Call& call) {
  if (call.operands.size() > 1) call.fail("only one pattern can be provided");
  if (call.operands.empty() && call.last_of({"P", "g", "s", "u", "n", "o"}).empty()) {
    call.fail("no matching criteria specified");
  }
  const auto source = call.operands.empty() ? ".*" : call.operands[0];
  const Pattern pattern(call, call.has("x") ? "^(" + source + ")$" : source,
                        REG_EXTENDED | (call.has("i") ? REG_ICASE : 0));
  auto rows = call.process.process_table();
  std::erase_if(rows, [&](const ProcessRow& row) {
    const auto fails = [&](std::string_view option, int number, std::string_view name = {}) {
      return call.has(option) && !is_listed(call, option, number, name);
    };
    return row.pid == call.process.pid() || fails("P", row.parent) || fails("g", row.group) ||
           fails("s", row.session) || fails("u", row.user.uid, row.user.name) ||
           !pattern.matches(call.has("f") ? command_line(row) : short_name(row));
  });
  if (rows.size() > 1 && call.has("n")) rows.erase(rows.begin(), rows.end() - 1);
  if (rows.size() > 1 && call.has("o")) rows.resize(1);
  if (call.has("c")) call.print_line(std::to_string(rows.size()));
  return rows;
}

const std::string& process_filters() {
  static const std::string known =
      "f|full x|exact i|ignore-case n|newest o|oldest c|count P|parent= g|pgroup= s|session= "
      "u|U|euid|uid= ";
  return known;
}

void run_pgrep(Call& call) {
  call.parse(process_filters() + "l|list-name a|list-full d|delimiter=");
  Words lines;
  for (const auto& row : matching_processes(call)) {
    lines.push_back(std::to_string(row.pid));
    if (call.has("a") || call.has("l")) {
      lines.back() += ' ' + (call.has("a") ? command_line(row) : short_name(row));
    }
  }
  if (lines.empty()) call.stop(1);
  const auto delimiter = call.value("d").value_or("\n");
  if (!call.has("c")) call.print_line(fmt::to_string(fmt::join(lines, delimiter)));
}

void run_pkill(Call& call) {
  auto& words = call.operands;
  const auto dashed = std::ranges::find_if(words, [](const std::string& word) {
    return word.starts_with('-') && parse_signal(word.substr(1));
  });
  if (dashed != words.end()) *dashed = "--signal=" + dashed->substr(1);
  call.parse(process_filters() + "signal= e|echo");
  const auto name = call.value("signal").value_or("TERM");
  const auto signal = parse_signal(name);
  if (!signal) call.fail("Unknown signal \"{}\"", name);
  call.status = 1;
  for (const auto& row : matching_processes(call)) {
    const auto error = call.process.kill(row.pid, *signal);
    if (error == EPERM) call.warn("killing pid {} failed: {}", row.pid, error_text(error));
    if (error != 0) continue;
    call.status = 0;
    if (call.has("e")) call.print(fmt::format("{} killed (pid {})\n", short_name(row), row.pid));
  }
}

struct PsColumn {
  std::string title;
  int width = 0;  // Negative if it is set to the left.
  std::string value;
};

// A guest's processes use no processor time and no memory.
PsColumn ps_column(Call& call, std::string_view name, const ProcessRow& row) {
  const auto number = [&](int value) {
    return PsColumn{uppercase(name), 7, std::to_string(value)};
  };
  if (name == "pid") return number(row.pid);
  if (name == "ppid") return number(row.parent);
  if (name == "pgid" || name == "pgrp") return number(row.group);
  if (name == "sid" || name == "sess") return number(row.session);
  if (name == "uid") return {"UID", 5, std::to_string(row.user.uid)};
  if (name == "user") return {"USER", -8, row.user.name};
  if (name == "comm") return {"COMMAND", -15, short_name(row)};
  if (name == "args" || name == "command") return {"COMMAND", -27, command_line(row)};
  if (name == "cmd") return {"CMD", -27, command_line(row)};
  if (name == "tty") return {"TT", -8, row.has_terminal ? "pts/0" : "?"};
  const std::string state = row.pid == call.process.pid() ? "R" : "S";
  if (name == "stat") return {"STAT", -4, row.pid == row.session ? state + 's' : state};
  if (name == "state" || name == "s") return {"S", -1, state};
  if (name == "time") return {"TIME", 8, "00:00:00"};
  if (name == "bsdtime") return {"TIME", 6, "0:00"};
  if (name == "c") return {"C", 2, "0"};
  if (name == "%cpu" || name == "pcpu") return {"%CPU", 4, "0.0"};
  if (name == "%mem" || name == "pmem") return {"%MEM", 4, "0.0"};
  if (name == "vsz" || name == "rss") return {uppercase(name), name == "vsz" ? 6 : 5, "0"};
  if (name == "stime") return {"STIME", -5, format_date(call, row.started, "%H:%M")};
  const auto age = call.process.now() - row.started;
  if (name == "etimes") return {"ELAPSED", 7, std::to_string(age / std::chrono::seconds(1))};
  if (name == "etime") {
    return {"ELAPSED", 11, format_date(call, age, age < std::chrono::hours(1) ? "%M:%S" : "%T")};
  }
  call.not_modelled(fmt::format("column {}", name));
}

// Prints one row. For a null row, prints the titles, unless all are empty.
void print_ps_line(Call& call, const std::string& format, const ProcessRow* row) {
  std::string line;
  const auto columns = replace_all(format, " ", ",");
  for (const auto item : call.parts_of(columns, ',')) {
    const auto equals = item.find('=');
    auto column = ps_column(call, item.substr(0, equals), row != nullptr ? *row : ProcessRow{});
    if (equals != std::string_view::npos) column.title = item.substr(equals + 1);
    const auto& text = row != nullptr ? column.value : column.title;
    line += column.width < 0 ? fmt::format("{:<{}} ", text, -column.width)
                             : fmt::format("{:>{}} ", text, column.width);
  }
  line.resize(line.find_last_not_of(' ') + 1);
  if (!line.empty()) call.print_line(line);
}

void run_ps(Call& call) {
  auto& words = call.operands;
  if (!words.empty() && is_one_of(words[0], {"-aux", "-ax", "-auxww"})) words[0].erase(0, 1);
  std::string bsd;  // Options without a dash.
  if (!words.empty() && words[0].find_first_not_of("auxwo") == std::string::npos) {
    bsd = std::exchange(words[0], contains(words[0], "o") ? "-o" : "-w");
  }
  call.parse("e|A f w o|format= p|q|pid= ppid= C= u|U|user= no-headers|no-heading|no-header");
  for (const auto& word : call.operands) {
    if (!is_number(word)) call.not_modelled("option " + word);
    call.options.push_back({"p", word});
  }
  std::string format = "pid,tty=TTY,time,comm=CMD";
  if (call.has("f")) format = "user=UID,pid,ppid,c,stime,tty=TTY,time,cmd";
  if (!bsd.empty()) format = "pid,tty=TTY,stat,bsdtime,args";
  if (contains(bsd, "u"))
    format = "user,pid,%cpu,%mem,vsz,rss,tty=TTY,stat,stime=START,bsdtime,args";
  if (call.has("o")) format = fmt::to_string(fmt::join(call.values("o"), ","));
  if (!call.has("no-headers")) print_ps_line(call, format, nullptr);
  const bool all = call.has("e") || contains(bsd, "a");
  const bool chosen = !call.last_of({"p", "ppid", "C", "u"}).empty();
  call.status = 1;
  for (const auto& row : call.process.process_table()) {
    if (all || (!chosen && row.user.uid == call.process.user().uid) ||
        is_listed(call, "p", row.pid) || is_listed(call, "ppid", row.parent) ||
        is_listed(call, "C", -1, short_name(row)) ||
        is_listed(call, "u", row.user.uid, row.user.name)) {
      print_ps_line(call, format, &row);
      call.status = 0;
    }
  }
}

void run_id(Call& call) {
  call.parse("u|user g|group G|groups n|name r|real");
  auto user = call.process.user();
  if (!call.operands.empty() && call.operands[0] != user.name) user = assume_user(call.operands[0]);
  const auto group = user.gid == user.uid ? user.name : user_name(user.gid);
  if (call.has("u")) return call.print_line(call.has("n") ? user.name : std::to_string(user.uid));
  if (call.has("g") || call.has("G")) {
    return call.print_line(call.has("n") ? group : std::to_string(user.gid));
  }
  if (!call.options.empty()) call.fail("cannot print only names or real IDs in default format");
  call.print(fmt::format("uid={0}({1}) gid={2}({3}) groups={2}({3})\n", user.uid, user.name,
                         user.gid, group));
}

void run_whoami(Call& call) {
  call.parse("");
  if (!call.operands.empty()) call.misused("extra operand " + quote(call.operands[0]));
  call.print_line(call.process.user().name);
}

void run_hostname(Call& call) {
  call.parse("s|short f|fqdn");
  if (!call.operands.empty()) call.not_modelled("setting of the name");
  const auto& name = call.process.host_name();
  call.print_line(call.has("s") ? name.substr(0, name.find('.')) : name);
}

}  // namespace

Models processes_models() {
  return {{"kill", run_kill}, {"pgrep", run_pgrep, 2}, {"pkill", run_pkill, 2},   {"ps", run_ps},
          {"id", run_id},     {"whoami", run_whoami},  {"hostname", run_hostname}};
}

}  // namespace misfire::guest::utilities
