#include "harness/clients/tracer/file_calls/bash_for_dash.hpp"

#include <fcntl.h>

#include <algorithm>

#include "harness/clients/runtimes/runtimes.hpp"

namespace misfire::tracer {
namespace {

bool is_option_of_both_shells(const std::string& word) {
  return word == "--" ||
         (word.size() > 1 && word[0] == '-' && word.find_first_not_of("aCefux", 1) == word.npos);
}

bool bash_would_load_adapter(const std::vector<std::string>& environment) {
  const auto has = [&](std::string_view start, std::string_view end = "") {
    return std::ranges::any_of(environment, [&](const std::string& entry) {
      return entry.starts_with(start) && entry.ends_with(end);
    });
  };
  return has("BASH_ENV=", shell_adapter) && !has("POSIXLY_CORRECT=");
}

}  // namespace

std::optional<files::Place> bash_for_dash(FileCall& request, const files::Entry& program,
                                          std::vector<std::string> words) {
  const auto& tracee = request.call.tracee();
  if (!program.path.ends_with("/dash") ||
      !bash_would_load_adapter(tracee.read_words(request.after(1))))
    return std::nullopt;
  const auto given = tracee.read_words(request.after(0));
  if (!given.empty()) words.insert(words.end(), given.begin() + 1, given.end());
  const auto script = std::find_if_not(words.begin() + 1, words.end(), is_option_of_both_shells);
  const auto find = [&](const std::string& path) {
    return request.resolve(AT_FDCWD, path, files::Follow::yes);
  };
  if (script == words.end() || !request.context.own_code->has(find(*script).entry.path))
    return std::nullopt;
  auto bash = find("/bin/bash");
  return bash.entry.is_regular() ? std::optional(std::move(bash)) : std::nullopt;
}

}  // namespace misfire::tracer
