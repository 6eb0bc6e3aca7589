#include "cli/starter.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "fakes/guest/real_command.hpp"
#include "harness/base/strings.hpp"
#include "harness/base/time.hpp"

namespace misfire {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t longest_output_kept = 65536;
constexpr std::size_t most_pieces = 20;

// A value in a list or an object, with the comment that goes above it.
struct Entry {
  std::string text;
  std::string comment{};
  bool is_a_suggestion = false;  // It is commented out.
};

std::string one_line(const Tree& value) {
  if (!value.is_structured()) return value.dump(-1, ' ', false, Tree::error_handler_t::replace);
  std::vector<std::string> parts;
  for (const auto& [key, part] : value.items())
    parts.push_back(value.is_array() ? one_line(part) : one_line(key) + ": " + one_line(part));
  return fmt::format(fmt::runtime(value.is_array() ? "[{}]" : "{{{}}}"), fmt::join(parts, ", "));
}

std::string block(std::string_view brackets, const std::vector<Entry>& entries) {
  std::string inside;
  for (auto entry = entries.begin(); entry != entries.end(); ++entry) {
    for (const auto line : split(entry->comment, '\n')) inside += concat({"\n// ", line});
    const bool more_follow = std::any_of(entry + 1, entries.end(), [&](const Entry& later) {
      return entry->is_a_suggestion || !later.is_a_suggestion;
    });
    inside +=
        concat({entry->is_a_suggestion ? "\n// " : "\n", entry->text, more_follow ? "," : ""});
  }
  return concat(
      {brackets.substr(0, 1), replace_all(inside, "\n", "\n  "), "\n", brackets.substr(1)});
}

// Several pieces, so that a fault can fall between two.
Tree in_pieces(std::string_view text) {
  const auto lines = static_cast<std::size_t>(std::ranges::count(text, '\n'));
  const auto each = 1 + lines / (most_pieces + 1);
  auto pieces = Tree::array();
  while (!text.empty()) {
    std::size_t end = 0;
    for (std::size_t i = 0; i < each && end < text.size(); ++i)
      end = std::min(text.find('\n', end), text.size() - 1) + 1;
    pieces.push_back(text.substr(0, end));
    text.remove_prefix(end);
  }
  return pieces.size() == 1 ? pieces[0] : pieces;
}

class Starter {
 public:
  // A real container's variables may hold anything, so a recording keeps none of their values.
  Starter(const Scenario& scenario, const Ledger& run, const Secrets& secrets)
      : run_(run),
        is_recording_(!scenario.program.upstreams.empty()),
        secrets_(secrets.with(run.secrets)) {}

  std::vector<Entry> commands() const {
    std::vector<Entry> rules;
    std::set<std::string> seen;
    for (const auto& program : run_.programs) {
      const bool is_real = is_recording_ && run_[program.execution].pid != 0 &&
                           run_[program.guest].provider == "docker";
      if ((!is_real && !program.opaque) || !seen.insert(address_of(program).dump()).second)
        continue;
      rules.push_back(is_real ? recorded(program) : to_fill_in(program));
    }
    return rules;
  }

  std::vector<Entry> files() const {
    std::vector<Entry> files;
    for (const auto& [kind, path] : run_.assumptions) {
      const bool is_made = std::ranges::count(run_.file_changes, path, &FileChange::path) > 0;
      if (kind == Assumption::Kind::file_is_missing && !is_made)
        files.push_back({one_line(secrets_.hide(path)) + R"(: "")"});
    }
    return files;
  }

  std::vector<Entry> containers() const {
    std::vector<Entry> found;
    for (const auto& resource : run_.resources) {
      if (is_recording_ && resource.seeded && resource.provider == "docker")
        found.push_back({one_line({{"name", resource.name}})});
    }
    return found;
  }

 private:
  Tree address_of(const ProgramStart& program) const {
    const auto& command = program.command;
    if (command.starts_with(own_command_of))
      return {{"image", command.substr(own_command_of.size())}};
    return {{"match", secrets_.hide_in_glob(glob_for(secrets_.hide(command)))}};
  }

  Entry to_fill_in(const ProgramStart& program) const {
    auto rule = address_of(program);
    rule.update({{"stdout", {"first line\n", "second line\n", "last line\n"}},
                 {"exit", 0},
                 {"takes", "1s"},
                 {"repeatable", false}});
    return {one_line(rule)};
  }

  Entry recorded(const ProgramStart& program) const {
    Entry entry;
    auto rule = address_of(program);
    const auto& line = run_[program.execution];
    for (const auto& [key, output] :
         {std::pair("stdout", &line.output), {"stderr", &line.error_output}}) {
      const auto text = secrets_.hide(std::string_view(*output).substr(0, 2 * longest_output_kept));
      if (!text.empty())
        rule[key] = in_pieces(std::string_view(text).substr(0, longest_output_kept));
      if (text.size() > longest_output_kept)
        entry.comment = "Only the first 64 KiB of its output are kept.";
    }
    if (program.end && program.end->cause == Cause::itself) {
      const auto took = std::chrono::round<std::chrono::duration<std::int64_t, std::deci>>(
          program.end->stamp.at - program.started.at);
      if (program.end->exit_code != 0) rule["exit"] = program.end->exit_code & 0xff;
      if (took > 0s) rule["takes"] = format_duration(took);
    } else {
      rule["takes"] = "forever";
    }
    if (!program.side_effects) rule["repeatable"] = true;
    entry.text = one_line(rule);
    return entry;
  }

  const Ledger& run_;
  bool is_recording_;
  Secrets secrets_;
};

std::vector<Entry> world_of(const Starter& starter, bool is_recording, const Tree& routes) {
  std::vector<Entry> world;
  const auto add = [&](std::string_view key, std::string_view brackets,
                       const std::vector<Entry>& entries, std::string comment) {
    if (!entries.empty())
      world.push_back(
          {fmt::format("\"{}\": {}", key, block(brackets, entries)), std::move(comment)});
  };
  add("containers", "[]", starter.containers(), "These were there before the client started.");
  auto commands = starter.commands();
  if (commands.empty())
    commands = {{R"({"match": "./migrate.sh*", "stdout": "done\n", "takes": "5s"})", {}, true}};
  add("commands", "[]", commands,
      concat(
          {is_recording
               ? "What each command really printed, with credentials and environment values "
                 "hidden.\n"
               : "misfire never runs these. Say what each one prints, and how long it takes.\n",
           "A * matches any text. \"repeatable\": true says that a second start does no harm."}));
  add("files", "{}", starter.files(),
      "The client looked for these. Give each its text, or remove the line if it is rightly "
      "missing.");
  std::vector<Entry> rows;
  for (const auto& route : routes) rows.push_back({one_line(route)});
  add("routes", "[]", rows,
      "Your API, at MISFIRE_HTTP_URL. Give \"side_effect\": false to each POST that only reads.");
  return world;
}

}  // namespace

std::string starter_scenario(const Scenario& scenario, const Ledger* run, const Secrets& secrets,
                             const Tree& keys, const Tree& routes) {
  const Ledger nothing;
  const Starter starter(scenario, run == nullptr ? nothing : *run, secrets);
  std::vector<Entry> entries{{R"("misfire": 1)"}};
  for (const auto& [key, value] : keys.items())
    entries.push_back({one_line(key) + ": " + one_line(value)});
  if (!keys.contains("client"))
    entries.push_back({R"("client": ["python3", "deploy.py"])", "The program under test.", true});
  entries.push_back(
      {R"("env": {"API_URL": "{MISFIRE_HTTP_URL}"})", "Variables for the client.", true});
  entries.push_back({"\"world\": " +
                     block("{}", world_of(starter, !scenario.program.upstreams.empty(), routes))});
  return "// misfire check THIS_FILE searches it for faults. misfire schema describes every "
         "key.\n" +
         block("{}", entries) + '\n';
}

}  // namespace misfire
