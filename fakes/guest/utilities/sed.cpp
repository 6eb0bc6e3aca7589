// sed.
#include <fmt/ranges.h>

#include <algorithm>

#include "fakes/guest/utilities/input.hpp"
#include "fakes/guest/utilities/sed_script.hpp"

namespace misfire::guest::utilities {
namespace {

// Appends what `s` puts in place of a match.
void append_replacement(Call& call, std::string& out, std::string_view replacement,
                        const std::string& subject, const Match& match) {
  call.process.count_work(replacement.size());
  char rest_case = 'E';  // After \U or \L.
  char next_case = 'E';  // After \u or \l.
  const auto append = [&](std::string_view text) {
    for (const char c : text) {
      const char wanted = next_case != 'E' ? std::exchange(next_case, 'E') : rest_case;
      out += wanted == 'U' ? to_upper(c) : wanted == 'L' ? to_lower(c) : c;
    }
  };
  for (; !replacement.empty(); replacement.remove_prefix(1)) {
    const bool escaped = replacement.size() > 1 && take_prefix(replacement, "\\");
    const char c = replacement[0];
    if (escaped ? is_digit(c) : c == '&') {
      append(match.group(subject, escaped ? c - '0' : 0));
      call.check_size(out.size());
    } else if (escaped && is_among(c, "ULEul")) {
      (c == to_upper(c) ? rest_case : next_case) = to_upper(c);
    } else {
      append({&c, 1});
    }
  }
}

class Sed {
 public:
  Sed(Call& call, std::vector<SedCommand> commands)
      : call_(call),
        commands_(std::move(commands)),
        quiet_(call.has("n")),
        in_place_(call.has("i")) {
    const auto is_last = [](const auto& address) {
      return address && address->kind == SedAddress::Kind::last_line;
    };
    looks_ahead_ = std::ranges::any_of(commands_, [&](const SedCommand& command) {
      return is_last(command.from) || is_last(command.to) || is_among(command.letter, "nN");
    });
  }

  // Edits these files as one stream. For -i, it returns the result.
  Task<std::string> edit(Words names) {
    names_ = std::move(names);
    next_name_ = line_ = 0;
    input_.reset();
    range_starts_.assign(commands_.size(), std::nullopt);
    if (in_place_) owes_newline_ = false;
    while (!quit_) {
      const bool more = co_await read(space_);
      if (!more) break;
      substituted_ = false;
      co_await cycle();
    }
    co_return std::exchange(edited_, {});
  }

  bool has_quit() const { return quit_; }

 private:
  enum class Next { command, end, end_silently, restart };

  // Moves on to a file that has more, if there is one.
  Task<bool> has_more() {
    for (;; ++next_name_) {
      bool ended = true;
      if (input_) ended = co_await input_->at_end();
      if (!ended || next_name_ == names_.size()) co_return !ended;
      input_.emplace(call_, names_[next_name_], InputErrors{"can't read {1}", "read error on {1}"});
    }
  }

  Task<bool> read(std::string& text) {
    bool more = co_await has_more();
    if (!more) co_return false;
    co_await input_->line(text);
    whole_ = input_->line_was_whole();
    ++line_;
    if (looks_ahead_) more = co_await has_more();
    last_ = !more;
    co_return true;
  }

  void write(std::string_view text, bool newline = false) {
    for (const auto part : {std::string_view(std::exchange(owes_newline_, false) ? "\n" : ""), text,
                            std::string_view(newline ? "\n" : "")}) {
      in_place_ ? call_.check_size(edited_.append(part).size()) : call_.print(part);
    }
  }

  void write_space() {
    write(space_, whole_);
    owes_newline_ = !whole_;
  }

  void write_appended() {
    if (appended_) write(*std::exchange(appended_, std::nullopt));
  }

  Task<> cycle() {
    auto next = Next::command;
    for (std::size_t at = 0; next == Next::command && at < commands_.size(); ++at) {
      const auto& command = commands_[at];
      call_.process.count_work(4);
      if (selects(at) == command.negated) {
        if (command.letter == '{') at = command.jump;
      } else if (is_among(command.letter, "nN")) {
        if (last_) break;
        if (command.letter == 'n' && !quiet_) write_space();
        write_appended();
        std::string line;
        co_await read(line);
        (command.letter == 'n' ? space_.erase() : space_ += '\n') += line;
      } else if (is_among(command.letter, "btT")) {
        if (command.letter != 'b' && std::exchange(substituted_, false) != (command.letter == 't'))
          continue;
        if (command.jump < at) count_turn();
        at = command.jump;
      } else {
        next = perform(command, range_starts_[at].has_value());
      }
      call_.check_size(space_.size() + hold_.size());
      if (next != Next::restart) continue;
      count_turn();
      write_appended();
      next = Next::command;
      at = SIZE_MAX;
    }
    if (next != Next::end_silently && !quiet_) write_space();
    write_appended();
  }

  // A loop that reads is bounded by its input.
  void count_turn() {
    if (std::exchange(line_of_last_turn_, line_) == line_) {
      call_.process.step(1 + (space_.size() + hold_.size()) / bytes_per_step);
    }
  }

  Next perform(const SedCommand& command, bool inside_range) {
    const auto newline = is_among(command.letter, "DP") ? space_.find('\n') : std::string::npos;
    if (is_among(command.letter, "DPhy")) call_.process.count_work(space_.size() / 16);
    if (is_among(command.letter, "gG")) call_.process.count_work(hold_.size() / 16);
    switch (command.letter) {
      case 's':
        substitute(command);
        break;
      case 'p':
        write_space();
        break;
      case 'P':
        write(space_.substr(0, newline), true);
        break;
      case '=':
        write(std::to_string(line_), true);
        break;
      case 'a':
        if (!appended_) appended_.emplace();
        call_.check_size(appended_->append(command.text).size());
        break;
      case 'i':
        write(command.text);
        break;
      case 'g':
        space_ = hold_;
        break;
      case 'G':
        space_ += '\n' + hold_;
        break;
      case 'h':
        hold_ = space_;
        break;
      case 'H':
        hold_ += '\n' + space_;
        break;
      case 'x':
        std::swap(space_, hold_);
        break;
      case 'z':
        space_.clear();
        break;
      case 'y':
        for (char& c : space_) c = command.text[static_cast<unsigned char>(c)];
        break;
      case 'c':
        if (!inside_range) write(command.text);
        return Next::end_silently;
      case 'd':
      case 'D':
        if (newline == std::string::npos) return Next::end_silently;
        space_.erase(0, newline + 1);
        return Next::restart;
      case 'q':
      case 'Q':
        quit_ = true;
        if (command.number != 0) call_.status = static_cast<int>(command.number & 0xffU);
        return command.letter == 'q' ? Next::end : Next::end_silently;
      default:
        break;
    }
    return Next::command;
  }

  const Pattern& use(const std::optional<Pattern>& pattern) {
    if (pattern) last_pattern_ = &*pattern;
    if (last_pattern_ == nullptr) call_.fail("no previous regular expression");
    return *last_pattern_;
  }

  bool is_at(const SedAddress& address) {
    if (address.kind == SedAddress::Kind::last_line) return last_;
    if (address.kind == SedAddress::Kind::pattern) return use(address.pattern).matches(space_);
    if (address.step == 0) return line_ == address.line;
    return line_ >= address.line && (line_ - address.line) % address.step == 0;
  }

  bool selects(std::size_t index) {
    using Kind = SedAddress::Kind;
    const auto& from = commands_[index].from;
    const auto& to = commands_[index].to;
    if (!to) return !from || is_at(*from);
    auto& start = range_starts_[index];
    const bool numbered = from->kind == Kind::line && from->step == 0;
    if (!start && numbered && from->line == 0 && line_ == 1) start = 0;
    // An earlier command may have ended the cycle of the range's first line.
    const bool missed =
        numbered && to->kind == Kind::line && line_ > from->line && line_ <= to->line;
    if (!start && !missed && !is_at(*from)) return false;
    const bool starts = !start;
    if (starts) start = line_;
    if (to->kind == Kind::pattern || to->kind == Kind::last_line) {
      if ((!starts || to->kind == Kind::last_line) && is_at(*to)) start.reset();
      return true;
    }
    const auto end = to->line + (to->kind == Kind::lines_on ? *start : 0);
    if (line_ >= end) start.reset();
    return starts || line_ <= end;
  }

  void substitute(const SedCommand& command) {
    const auto& pattern = use(command.pattern);
    std::string out;
    std::size_t copied = 0;
    std::size_t count = 0;
    std::optional<std::size_t> previous_end;
    for (std::size_t from = 0; from <= space_.size();) {
      const auto match = pattern.find(space_, from);
      if (!match) break;
      from = std::max(match->end(), match->begin() + 1);
      // An empty match right after another does not count.
      if (std::exchange(previous_end, match->end()) == match->end() || ++count < command.number)
        continue;
      out.append(space_, copied, match->begin() - copied);
      append_replacement(call_, out, command.text, space_, *match);
      call_.check_size(out.size());
      copied = match->end();
      if (!command.global) break;
    }
    if (count == 0 || count < command.number) return;
    space_ = std::move(out.append(space_, copied));
    call_.process.count_work(space_.size() / 16);
    substituted_ = true;
    if (command.prints) write_space();
  }

  Call& call_;
  std::vector<SedCommand> commands_;
  bool quiet_, in_place_, looks_ahead_;
  std::vector<std::optional<std::size_t>> range_starts_;  // For each command that is in its range.
  const Pattern* last_pattern_ = nullptr;
  Words names_;
  std::size_t next_name_ = 0;
  std::optional<Input> input_;
  std::size_t line_ = 0;
  std::size_t line_of_last_turn_ = 0;
  bool whole_ = true;  // Whether the line had its newline.
  bool last_ = false;
  bool substituted_ = false;
  bool owes_newline_ = false;
  bool quit_ = false;
  std::string space_, hold_, edited_;
  std::optional<std::string> appended_;
};

// A new file takes the old one's place, so other names for the old one keep its content.
Task<> edit_in_place(Call& call, Sed& sed, const std::string& path) {
  const auto& files = call.files;
  const auto status = files.status(path);
  if (!call.check(status ? files.access(path, Access::read) : status.error(), "can't read {}",
                  path))
    co_return;
  call.failure = 4;
  if (status->type != FileType::regular) call.fail("couldn't edit {}: not a regular file", path);
  Words names{path};
  const auto text = co_await sed.edit(std::move(names));
  const auto suffix = *call.value("i");
  if (suffix.find_first_of("*/") != std::string::npos) call.not_modelled("backup name " + suffix);
  auto error = suffix.empty() ? files.remove_file(path) : files.rename(path, path + suffix);
  if (error == 0) error = files.write(path, text);
  if (error != 0) call.fail("couldn't open temporary file beside {}: {}", path, error_text(error));
  files.set_mode(path, status->mode);
  files.set_owner(path, status->uid, status->gid);
  call.failure = 2;
}

Task<> run_sed(Call& call) {
  call.parse(
      "n|quiet|silent e|expression= f|file= E|r|regexp-extended i|in-place=? s|separate "
      "u|unbuffered");
  Words parts;
  for (const auto& option : call.options) {
    if (option.name == "e") parts.push_back(option.value);
    if (option.name != "f") continue;
    Input input(call, option.value, {"couldn't open file {1}"});
    auto text = co_await input.all();
    if (input.failed()) co_return;
    parts.push_back(std::move(text));
    call.check_size(size_of(parts));
  }
  if (parts.empty()) {
    call.need_operands("script");
    parts.push_back(call.operands.front());
    call.operands.erase(call.operands.begin());
  }
  if (parts[0].starts_with("#n\n")) call.options.push_back({"n", ""});
  Sed sed(call, parse_sed_script(call, fmt::to_string(fmt::join(parts, "\n"))));
  if (call.has("i") && call.operands.empty()) call.fail("no input files");
  call.failure = 2;
  const auto names = call.inputs();
  if (!call.has("i") && !call.has("s")) {
    co_await sed.edit(names);
    co_return;
  }
  for (const auto& name : names) {
    if (sed.has_quit()) break;
    Words one{name};
    if (call.has("i")) co_await edit_in_place(call, sed, name);
    if (!call.has("i")) co_await sed.edit(std::move(one));
  }
}

}  // namespace

Models sed_models() {
  return {{"sed", run_sed}};
}

}  // namespace misfire::guest::utilities
