// ls and stat.
#include <algorithm>
#include <array>

#include "fakes/guest/utilities/dates.hpp"
#include "fakes/guest/utilities/paths.hpp"

namespace misfire::guest::utilities {
namespace {

struct Listed {
  std::string name;
  std::string path;
  FileStatus status;
};

// As on a file system with blocks of 4 KiB.
std::size_t bytes_on_disk(const FileStatus& status) {
  return status.type == FileType::link ? 0 : (status.size + 4095) / 4096 * 4096;
}

void sort_listed(const Call& call, std::vector<Listed>& entries) {
  const auto key = call.last_of({"t", "S"});
  std::ranges::sort(entries, [&](const Listed& a, const Listed& b) {
    if (key == "t" && a.status.modified != b.status.modified) {
      return a.status.modified > b.status.modified;
    }
    if (key == "S" && a.status.size != b.status.size) return a.status.size > b.status.size;
    return a.name < b.name;
  });
  if (call.has("r")) std::ranges::reverse(entries);
}

std::string_view kind_mark(const Call& call, const FileStatus& status) {
  if (status.type == FileType::folder) return call.has("F") || call.has("p") ? "/" : "";
  if (!call.has("F")) return "";
  if (status.type == FileType::link) return "@";
  return status.type == FileType::regular && (status.mode & 0111U) != 0 ? "*" : "";
}

void print_long(Call& call, const std::vector<Listed>& entries) {
  const auto owner = [&](int id) { return call.has("n") ? std::to_string(id) : user_name(id); };
  std::vector<std::array<std::string, 4>> rows;
  std::array<std::size_t, 4> widths{};
  for (const auto& entry : entries) {
    const auto& status = entry.status;
    rows.push_back({std::to_string(status.links), owner(status.uid), owner(status.gid),
                    call.has("h") ? human_size(status.size) : std::to_string(status.size)});
    for (std::size_t at = 0; at < 4; ++at)
      widths[at] = std::max(widths[at], rows.back()[at].size());
  }
  auto row = rows.begin();
  for (const auto& [name, path, status] : entries) {
    const auto now = call.process.now();
    const bool recent = status.modified <= now && status.modified > now - std::chrono::days(182);
    auto date = format_date(call, status.modified, recent ? "%b %e %H:%M" : "%b %e  %Y");
    if (recent) call.process.issue(date);
    const bool link = status.type == FileType::link;
    const auto& cells = *row++;
    call.print(fmt::format("{} {:>{}} {:<{}} {:<{}} {:>{}} {} {}{}{}\n", mode_letters(status),
                           cells[0], widths[0], cells[1], widths[1], cells[2], widths[2], cells[3],
                           widths[3], date, name, link ? " -> " + *call.files.read_link(path) : "",
                           kind_mark(call, link ? *call.files.status(path) : status)));
  }
}

// On a terminal 80 wide: the fewest rows that fit, filled downwards.
void print_columns(Call& call, const Words& names) {
  constexpr std::size_t most_columns = 26;
  for (auto rows = (names.size() + most_columns - 1) / most_columns; rows > 0; ++rows) {
    std::vector<std::size_t> widths((names.size() + rows - 1) / rows);
    for (std::size_t at = 0; at < names.size(); ++at) {
      widths[at / rows] = std::max(widths[at / rows], names[at].size() + 2);
    }
    std::size_t total = 0;
    for (const auto width : widths) total += width;
    if (total - 2 >= 80 && widths.size() > 1) {
      rows = std::max(rows, (names.size() - 1) / (widths.size() - 1) - 1);
      continue;
    }
    for (std::size_t row = 0; row < rows; ++row) {
      for (auto at = row; at < names.size(); at += rows) {
        call.print(at + rows < names.size() ? fmt::format("{:<{}}", names[at], widths[at / rows])
                                            : names[at] + '\n');
      }
    }
    return;
  }
}

bool is_long_listing(const Call& call) {
  return call.has("l") || call.has("n");
}

void print_listed(Call& call, const std::vector<Listed>& entries) {
  if (is_long_listing(call)) return print_long(call, entries);
  Words names;
  for (const auto& entry : entries) {
    names.push_back(entry.name + std::string(kind_mark(call, entry.status)));
  }
  const auto output = call.process.descriptor(1);
  if (!call.has("1") && output && call.process.is_terminal(output))
    return print_columns(call, names);
  for (const auto& name : names) call.print_line(name);
}

void list_folder(Call& call, const std::string& path, bool titled, bool first) {
  if (!first) call.print("\n");
  if (titled) call.print(path + ":\n");
  const auto hidden = call.last_of({"a", "A"});
  auto names = names_in(call, path, "cannot open directory ");
  if (hidden == "a") names.insert(names.end(), {".", ".."});
  std::vector<Listed> entries;
  std::size_t total = 0;
  for (const auto& name : names) {
    if (name.starts_with('.') && hidden.empty()) continue;
    const auto inner = join_path(path, name);
    entries.push_back(
        {name, inner, *call.files.status(inner, call.has("L") ? Follow::yes : Follow::no)});
    total += bytes_on_disk(entries.back().status);
  }
  sort_listed(call, entries);
  if (is_long_listing(call)) {
    call.print_line("total " + (call.has("h") ? human_size(total) : std::to_string(total / 1024)));
  }
  print_listed(call, entries);
  for (const auto& entry : entries) {
    if (call.has("R") && entry.status.type == FileType::folder &&
        !is_one_of(entry.name, {".", ".."})) {
      list_folder(call, entry.path, true, false);
    }
  }
}

void run_ls(Call& call) {
  call.parse(
      "1 l n|numeric-uid-gid a|all A|almost-all d|directory F|classify p h|human-readable t S "
      "r|reverse R|recursive L|dereference color=?");
  if (!is_one_of(call.value("color").value_or("never"), {"never", "auto"}))
    call.not_modelled("colours");
  if (call.operands.empty()) call.operands = {"."};
  const bool shows_links = is_long_listing(call) || call.has("d") || call.has("F");
  std::vector<Listed> files;
  std::vector<Listed> folders;
  for (const auto& path : call.operands) {
    const bool follow = call.has("L") || (!shows_links && is_folder(call.files, path));
    const auto status = call.files.status(path, follow ? Follow::yes : Follow::no);
    if (!call.check(status.error(), "cannot access {}", quote(path))) continue;
    const bool enter = status->type == FileType::folder && !call.has("d");
    (enter ? folders : files).push_back({path, path, *status});
  }
  sort_listed(call, files);
  sort_listed(call, folders);
  print_listed(call, files);
  bool first = files.empty();
  for (const auto& folder : folders) {
    list_folder(call, folder.path, call.operands.size() > 1 || call.has("R"), first);
    first = false;
  }
}

std::string stat_field(Call& call, char kind, const std::string& path, const FileStatus& status) {
  const auto type = static_cast<std::size_t>(status.type);
  const auto time = [&](std::string_view format) {
    auto text = format_date(call, status.modified, format);
    return status.modified < run_epoch ? text : call.process.issue(std::move(text));
  };
  switch (kind) {
    case '%':
      return "%";
    case 'n':
      return path;
    case 'N':
      if (status.type != FileType::link) return quote(path);
      return quote(path) + " -> " + quote(*call.files.read_link(path));
    case 's':
      return std::to_string(status.size);
    case 'b':
      return std::to_string(bytes_on_disk(status) / 512);
    case 'B':
      return "512";
    case 'a':
      return fmt::format("{:o}", status.mode);
    case 'A':
      return mode_letters(status);
    case 'f':
      return fmt::format("{:x}{:03x}", std::array{8, 4, 10, 2, 1}[type], status.mode);
    case 'F':
      if (status.type == FileType::regular && status.size == 0) return "regular empty file";
      return std::array{"regular file", "directory", "symbolic link", "character special file",
                        "fifo"}[type];
    case 'h':
      return std::to_string(status.links);
    case 'i':
      return std::to_string(status.inode);
    case 'u':
      return std::to_string(status.uid);
    case 'g':
      return std::to_string(status.gid);
    case 'U':
      return user_name(status.uid);
    case 'G':
      return user_name(status.gid);
    // A guest keeps one time for each file.
    case 'X':
    case 'Y':
    case 'Z':
      return time("%s");
    case 'x':
    case 'y':
    case 'z':
      return time("%F %T.%N %z");
    default:
      call.not_modelled(fmt::format("conversion %{}", kind));
  }
}

void run_stat(Call& call) {
  call.parse("c|format= printf= L|dereference");
  call.need_operands();
  std::string format =
      "  File: %n\n  Size: %-10s\tBlocks: %-10b IO Block: 4096   %F\n"
      "Device: 0,1\tInode: %-11i Links: %h\nAccess: (%04a/%A)  Uid: (%5u/%8U)   Gid: (%5g/%8G)\n"
      "Access: %x\nModify: %y\nChange: %z\n Birth: -\n";
  if (const auto given = call.value("c")) format = *given + '\n';
  if (const auto given = call.value("printf")) format = unescape(*given);
  for (const auto& path : call.operands) {
    const auto status = call.files.status(path, call.has("L") ? Follow::yes : Follow::no);
    if (!call.check(status.error(), "cannot statx {}", quote(path))) continue;
    for (std::string_view rest = format; !rest.empty(); rest.remove_prefix(1)) {
      if (rest.size() == 1 || !take_prefix(rest, "%")) {
        call.print(rest.substr(0, 1));
        continue;
      }
      const auto flags = take_while(rest, "-0");
      const std::size_t width = take_number(rest, 10, 3).value_or(0);
      const auto text = stat_field(call, rest.empty() ? '?' : rest[0], path, *status);
      const std::string padding(width - std::min(width, text.size()), flags == "0" ? '0' : ' ');
      call.print(contains(flags, "-") ? text + padding : padding + text);
    }
  }
}

}  // namespace

Models listing_models() {
  return {{"ls", run_ls, 2}, {"stat", run_stat}};
}

}  // namespace misfire::guest::utilities
