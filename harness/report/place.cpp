#include "harness/report/place.hpp"

#include "harness/base/strings.hpp"
#include "harness/clients/process/own_code.hpp"

namespace misfire {
namespace {

SourcePlace file_in_project(const std::filesystem::path& path) {
  std::error_code missing;
  const auto file = canonical(path, missing);
  if (missing || !is_regular_file(file, missing)) return {};
  const auto root = project_root_of(".");
  return is_within(file, root) ? SourcePlace{file.lexically_relative(root)} : SourcePlace{};
}

}  // namespace

SourcePlace place_of(const Outcome& outcome, std::span<const std::string> client) {
  auto place = file_in_project(outcome.file);
  for (const auto& word : client) {
    if (place.file.empty()) place = file_in_project(word);
  }
  return place;
}

SourcePlace place_of(const Finding& finding, const Outcome& outcome,
                     std::span<const std::string> client) {
  if (finding.site) return {finding.site->file, finding.site->line};
  const auto place = place_of(outcome, client);
  return place.file.empty() ? file_in_project(finding.replay) : place;
}

SourcePlace place_named(std::string_view text) {
  // The name of a file or of a function may have colons of its own.
  for (auto colon = text.rfind(':'); colon != std::string_view::npos && colon > 0;
       colon = text.rfind(':', colon - 1)) {
    const auto rest = text.substr(colon + 1);
    if (const auto line = parse_integer(rest.substr(0, rest.find(" in "))))
      return {std::string(text.substr(0, colon)), static_cast<int>(*line)};
  }
  return {std::string(text)};
}

}  // namespace misfire
