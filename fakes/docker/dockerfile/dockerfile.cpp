#include "fakes/docker/dockerfile/dockerfile.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "fakes/docker/dockerfile/words.hpp"
#include "fakes/kit/json_body.hpp"
#include "harness/base/json_limits.hpp"
#include "harness/base/strings.hpp"

namespace misfire::docker::builder {
namespace {

constexpr std::size_t most_instructions = 500;
constexpr std::size_t longest_dockerfile = std::size_t{1} << 20;

enum class Form { line, words, quoted_words, pairs, command, paths, check };

struct Grammar {
  std::string_view verb;
  Form form;
  std::size_t fewest;
  std::string_view flags{};
  std::string_view too_few = "at least one argument";
};

constexpr std::string_view exactly_one = "exactly one argument";
constexpr std::string_view no_destination =
    "at least two arguments, but only one was provided. Destination could not be determined";
constexpr std::array grammars{
    Grammar{"add", Form::paths, 2, "chown chmod link checksum keep-git-dir", no_destination},
    Grammar{"arg", Form::quoted_words, 1},
    Grammar{"cmd", Form::command, 0},
    Grammar{"copy", Form::paths, 2, "chown chmod link from parents exclude", no_destination},
    Grammar{"entrypoint", Form::command, 0},
    Grammar{"env", Form::pairs, 1},
    Grammar{"expose", Form::words, 1},
    Grammar{"from", Form::words, 1, "platform", "either one or three arguments"},
    Grammar{"healthcheck", Form::check, 1, "interval timeout start-period start-interval retries"},
    Grammar{"label", Form::pairs, 1},
    Grammar{"maintainer", Form::line, 1, "", exactly_one},
    Grammar{"onbuild", Form::line, 1},
    Grammar{"run", Form::command, 0, "mount network"},
    Grammar{"shell", Form::command, 1},
    Grammar{"stopsignal", Form::line, 1, "", exactly_one},
    Grammar{"user", Form::line, 1, "", exactly_one},
    Grammar{"volume", Form::paths, 1},
    Grammar{"workdir", Form::line, 1, "", exactly_one},
};

std::string_view take_word(std::string_view& text) {
  const auto word = text.substr(0, text.find_first_of(" \t"));
  text = trim(text.substr(word.size()));
  return word;
}

std::string shouted(std::string text) {
  for (char& letter : text) letter = letter >= 'a' && letter <= 'z' ? letter - 'a' + 'A' : letter;
  return text;
}

class DockerfileReader {
 public:
  DockerfileReader(std::string_view text, std::string_view name)
      : lines_(split(text, '\n')), name_(name) {
    for (auto& line : lines_) {
      if (line.ends_with('\r')) line.remove_suffix(1);
    }
  }

  Dockerfile read() {
    read_directives();
    while (next_ < lines_.size()) {
      line_number_ = next_ + 1;
      const auto line = joined_line();
      if (!line.empty()) file_.instructions.push_back(instruction(line));
      if (file_.instructions.size() > most_instructions)
        throw NotModelled(fmt::format("a Dockerfile of over {} instructions", most_instructions));
    }
    if (file_.instructions.empty()) fail_file("file with no instructions");
    return std::move(file_);
  }

 private:
  [[noreturn]] void fail_file(std::string_view reason) const {
    throw HttpError(400, fmt::format("failed to parse {}: {}", name_, reason));
  }

  [[noreturn]] void fail_line(std::string_view reason) const {
    throw HttpError(400,
                    fmt::format("dockerfile parse error on line {}: {}", line_number_, reason));
  }

  void read_directives() {
    for (const auto line : lines_) {
      const auto directive = lowercase(replace_all(line, " ", ""));
      if (directive == "#escape=`") file_.escape = '`';
      if (!directive.starts_with("#syntax=") && !directive.starts_with("#escape=")) return;
    }
  }

  std::string joined_line() {
    std::string joined;
    for (bool continues = false; next_ < lines_.size();) {
      const auto line = lines_[next_++];
      const auto bare = trim(line);
      if (bare.empty() || bare.starts_with('#')) {
        if (continues) continue;
        break;
      }
      continues = bare.ends_with(file_.escape) && !bare.ends_with(std::string(2, file_.escape));
      joined += continues ? line.substr(0, line.rfind(file_.escape)) : line;
      if (!continues) break;
    }
    return std::string(trim(joined));
  }

  Instruction instruction(const std::string& line) {
    std::string_view rest = line;
    const auto written = take_word(rest);
    Instruction made{lowercase(written), line};
    const auto grammar = std::ranges::find(grammars, made.verb, &Grammar::verb);
    if (grammar == grammars.end()) fail_line(fmt::format("unknown instruction: {}", written));
    while (rest.starts_with("--")) read_flag(made, *grammar, take_word(rest).substr(2));
    read_arguments(made, grammar->form, rest);
    const auto& words = made.arguments;
    const bool names_stage = words.size() == 3 && lowercase(words[1]) == "as";
    if (words.size() < grammar->fewest || (made.verb == "from" && words.size() > 1 && !names_stage))
      fail_line(fmt::format("{} requires {}", shouted(made.verb), grammar->too_few));
    if (made.verb == "shell" && !made.is_list)
      fail_line("SHELL requires the arguments to be in JSON form");
    if (made.verb == "healthcheck") check_health_check(made.arguments);
    if (made.verb == "onbuild") check_trigger(shouted(std::string(take_word(rest))));
    if (!made.is_list && (made.verb == "run" || grammar->form == Form::paths))
      read_here_documents(made);
    return made;
  }

  void read_flag(Instruction& made, const Grammar& grammar, std::string_view flag) const {
    const auto name = flag.substr(0, flag.find('='));
    if (std::ranges::count(split(grammar.flags, ' '), name) == 0)
      fail_line(fmt::format("unknown flag: {}", name));
    const auto value = flag.substr(std::min(name.size() + 1, flag.size()));
    auto& stored = made.flags[std::string(name)];
    stored += (stored.empty() ? "" : " ") + replace_all(value, "\"", "");
  }

  void read_arguments(Instruction& made, Form form, std::string_view rest) const {
    auto& words = made.arguments;
    if (rest.empty()) return;
    if (form == Form::check) words.push_back(shouted(std::string(take_word(rest))));
    if (form >= Form::command && rest.starts_with('[') && !over_json_limits(rest)) {
      const auto list = Json::parse(rest, nullptr, false);
      made.is_list = list.is_array();
      for (std::size_t i = 0; made.is_list && i < list.size(); ++i) {
        if (!list[i].is_string())
          fail_file("when using JSON array syntax, arrays must be comprised of strings only");
        words.push_back(list[i].get<std::string>());
      }
      if (made.is_list) return;
    }
    if (form == Form::pairs) return read_pairs(made, rest);
    if (form == Form::quoted_words) {
      words = split_words(rest, file_.escape);
    } else if (form == Form::words || form == Form::paths) {
      while (!rest.empty()) words.emplace_back(take_word(rest));
    } else if (!rest.empty()) {
      words.emplace_back(rest);
    }
  }

  void read_pairs(Instruction& made, std::string_view rest) const {
    const auto words = split_words(rest, file_.escape);
    if (!contains(words[0], "=")) {
      made.arguments.emplace_back(take_word(rest));
      made.arguments.emplace_back(rest);
      if (rest.empty()) fail_file(shouted(made.verb) + " must have two arguments");
      return;
    }
    for (const auto& word : words) {
      const auto equals = word.find('=');
      if (equals == std::string::npos) {
        fail_file(fmt::format("Syntax error - can't find = in {}. Must be of the form: name=value",
                              to_wire(word)));
      }
      if (equals == 0) fail_line(shouted(made.verb) + " names can not be blank");
      made.arguments.push_back(word.substr(0, equals));
      made.arguments.push_back(word.substr(equals + 1));
    }
  }

  void check_health_check(const Words& words) const {
    if (words[0] == "NONE") {
      if (words.size() > 1) fail_line("HEALTHCHECK NONE takes no arguments");
    } else if (words[0] != "CMD") {
      fail_line(fmt::format("Unknown type {} in HEALTHCHECK (try CMD)", to_wire(words[0])));
    } else if (words.size() == 1) {
      fail_line("Missing command after HEALTHCHECK CMD");
    }
  }

  void check_trigger(const std::string& verb) const {
    if (verb == "ONBUILD") fail_line("Chaining ONBUILD via `ONBUILD ONBUILD` isn't allowed");
    if (verb == "FROM" || verb == "MAINTAINER")
      fail_line(verb + " isn't allowed as an ONBUILD trigger");
  }

  // As BuildKit reads them. One that is the whole command is a script; the shell takes any other.
  void read_here_documents(Instruction& made) {
    for (const auto& word : split_words(made.text, file_.escape)) {
      if (!word.starts_with("<<") || word.size() == 2 || word[2] == '<') continue;
      if (made.verb != "run") throw NotModelled("a here-document in " + shouted(made.verb));
      const bool strips_tabs = word[2] == '-';
      const auto end =
          replace_all(replace_all(word.substr(strips_tabs ? 3 : 2), "'", ""), "\"", "");
      std::string body;
      for (;; body += '\n') {
        if (next_ == lines_.size()) fail_file("unterminated heredoc");
        auto line = lines_[next_++];
        while (strips_tabs && line.starts_with('\t')) line.remove_prefix(1);
        if (line == end) break;
        body += line;
      }
      auto& command = made.arguments[0];
      if (command == word && body.starts_with("#!") && !contains(split(body, '\n')[0], "sh"))
        throw NotModelled("a here-document with an interpreter of its own");
      command = command == word ? body : fmt::format("{}\n{}{}", command, body, end);
    }
  }

  std::vector<std::string_view> lines_;
  std::string_view name_;
  std::size_t next_ = 0;
  std::size_t line_number_ = 0;
  Dockerfile file_;
};

}  // namespace

std::string Instruction::flag(const std::string& name) const {
  const auto found = flags.find(name);
  return found == flags.end() ? "" : found->second;
}

Dockerfile read_dockerfile(std::string_view text, std::string_view name) {
  if (text.empty()) throw HttpError(400, fmt::format("the Dockerfile ({}) cannot be empty", name));
  if (text.size() > longest_dockerfile) throw NotModelled("a Dockerfile of over 1 MiB");
  if (text.starts_with("\uFEFF")) text.remove_prefix(3);
  return DockerfileReader(text, name).read();
}

}  // namespace misfire::docker::builder
