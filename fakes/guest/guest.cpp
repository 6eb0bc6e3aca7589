#include "fakes/guest/guest.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>

#include "harness/base/strings.hpp"
#include "harness/base/time.hpp"
#include "harness/service/world_view.hpp"

namespace misfire {
namespace {

using namespace std::chrono_literals;

// Characters of two, three and four bytes, so that any small rechunking splits one.
Script default_script() {
  static const Script script =
      Script::from({.match = "*",
                    .out = {"1 première ligne\n", "2 zweite Zeile → größer\n", "3 三行目の出力\n",
                            "4 четвёртая строка\n", "5 last line 🏁✓\n"},
                    .takes = 1s});
  return script;
}

std::optional<Script> sleep_script(const std::string& length) {
  if (length == "infinity") return Script{.takes = std::nullopt};
  auto duration = parse_duration(length + "s");
  if (!duration) duration = parse_duration(length);
  if (!duration) return std::nullopt;
  return Script{.takes = duration};
}

Script echo_script(Words words) {
  const bool newline = words.empty() || words[0] != "-n";
  if (!newline) words.erase(words.begin());
  return Script::printing(fmt::format("{}{}", fmt::join(words, " "), newline ? "\n" : ""));
}

}  // namespace

std::string absolute_path(std::string_view path) {
  auto normal = (std::filesystem::path("/") / path).lexically_normal().string();
  if (normal.size() > 1 && normal.ends_with('/')) normal.pop_back();
  return normal;
}

Guest::Guest(WorldView& world, const GuestSpec& spec, std::string_view provider, std::string name,
             const FileSpecs& own_files)
    : world_(world), spec_(spec), id_(world.record().guest_booted(provider, std::move(name))) {
  for (const auto* layer : {&spec.files, &own_files}) {
    for (const auto& [path, file] : *layer) files_[absolute_path(path)] = file;
  }
}

Script Guest::script_for(const Command& command) const {
  const auto rule = std::ranges::find_if(spec_.commands, [&](const CommandRule& candidate) {
    return glob_matches(candidate.match, command.text);
  });
  std::optional<Script> script;
  if (rule != spec_.commands.end()) script = Script::from(*rule);
  if (!script && !command.words.empty() && builtin_) script = builtin_(command.words);
  if (!script && !command.words.empty()) script = common_builtin(command.words);
  if (!script) script.emplace(default_script()).opaque = true;
  script->command = command.text;
  return std::move(*script);
}

std::optional<Script> Guest::common_builtin(const Words& words) const {
  std::string_view name = words[0];
  for (const std::string_view folder : {"/usr/bin/", "/bin/"}) {
    if (name.starts_with(folder)) name.remove_prefix(folder.size());
  }
  const Words arguments(words.begin() + 1, words.end());
  if (name == "cat") return cat(arguments);
  if (name == "echo") return echo_script(arguments);
  if (name == "true") return Script{};
  if (name == "false") return Script{.exit = 1};
  if (name == "sleep" && arguments.size() == 1) return sleep_script(arguments[0]);
  // The usual way to keep a container up.
  if (name == "tail" && arguments == Words{"-f", "/dev/null"}) return sleep_script("infinity");
  if (name == "exit") {
    const auto code = arguments.empty() ? 0 : parse_integer(arguments[0]).value_or(2);
    return Script{.exit = static_cast<int>(code & 0xff)};
  }
  return std::nullopt;
}

Script Guest::cat(const Words& paths) const {
  if (paths.empty() || paths == Words{"-"}) return {.takes = std::nullopt, .copies_stdin = true};
  Script script;
  for (const auto& path : paths) {
    if (path == "--") continue;
    auto file = read(path);
    if (!file) {
      script.output.push_back(
          {Channel::err, fmt::format("cat: {}: No such file or directory\n", path)});
      script.exit = 1;
    } else {
      if (!file->bytes.empty()) script.output.push_back({Channel::out, std::move(file->bytes)});
      script.settled = script.settled && file->settled;
    }
  }
  return script;
}

std::optional<FileContent> Guest::read(std::string_view path) const {
  const auto found = files_.find(absolute_path(path));
  if (found == files_.end()) return std::nullopt;
  const auto& [pieces, takes] = found->second;
  FileContent content{{}, world_.elapsed() >= takes};
  for (const auto& piece : Script::from({.match = "", .out = pieces, .takes = takes}).output) {
    if (piece.at <= world_.elapsed()) content.bytes += piece.bytes;
  }
  return content;
}

void Guest::write(std::string_view path, std::string bytes) {
  const auto place = absolute_path(path);
  world_.record().file_changed({.guest = id_, .path = place, .bytes = bytes});
  files_[place] = {{std::move(bytes)}};
}

bool Guest::is_directory(std::string_view path) const {
  const auto place = absolute_path(path);
  return place == "/" || directories_.contains(place) || !list(place).empty();
}

void Guest::make_directory(std::string_view path) {
  directories_.insert(absolute_path(path));
}

std::set<std::string> Guest::list(std::string_view directory) const {
  auto prefix = absolute_path(directory);
  if (prefix != "/") prefix += '/';
  std::set<std::string> children;
  const auto add = [&](const std::string& path) {
    if (path.size() > prefix.size() && path.starts_with(prefix))
      children.insert(path.substr(0, path.find('/', prefix.size())));
  };
  for (const auto& [path, file] : files_) add(path);
  for (const auto& path : directories_) add(path);
  return children;
}

void Guest::remove(std::string_view path) {
  const auto place = absolute_path(path);
  const auto within = [&](const std::string& other) {
    return place == "/" || other == place || other.starts_with(place + '/');
  };
  std::erase_if(files_, [&](const auto& file) { return within(file.first); });
  std::erase_if(directories_, within);
  make_directory(place + "/..");
  world_.record().file_changed({.guest = id_, .path = place, .kind = FileChange::Kind::removed});
}

}  // namespace misfire
