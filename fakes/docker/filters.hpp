// The `filters` of a request that lists, prunes or listens.
#pragma once

#include <algorithm>

#include "fakes/docker/container_config.hpp"

namespace misfire::docker {

struct Filters {
  // Throws HttpError for a filter that is not among the names in `known`, unless there are none.
  static Filters read(const Request& request, std::string_view known = {});

  // True if the filter was not given, or one of its values fits.
  template <class Test>
  bool passes(const std::string& name, Test fits) const {
    const auto found = values.find(name);
    return found == values.end() || std::ranges::any_of(found->second, fits);
  }
  bool passes_exactly(const std::string& name, std::string_view text) const;
  bool passes_pattern(const std::string& name, const std::string& text) const;
  // For a filter that is true or false.
  bool passes_flag(const std::string& name, bool truth) const;
  // Both `label` and `label!`.
  bool passes_labels(const Labels& labels) const;
  // Checks the filters of a prune: `label`, `label!` and `until`.
  bool lets_prune(const Labels& labels, Duration created, Duration now) const;

  std::map<std::string, Words> values;
};

[[noreturn]] void refuse_filter(const std::string& filter);
// Each is NAME or NAME=VALUE.
bool has_labels(const Labels& labels, const Words& wanted);
bool regex_finds(const std::string& pattern, const std::string& text);
// Unix seconds with an optional fraction, as a moment of the run. 0 stands for no limit.
std::optional<Duration> read_moment(std::string_view text);

}  // namespace misfire::docker
