#include "fakes/docker/filters.hpp"

#include <fmt/format.h>

#include "fakes/docker/options.hpp"
#include "fakes/docker/routes.hpp"
#include "fakes/guest/utilities/regex.hpp"
#include "harness/base/strings.hpp"
#include "harness/base/time.hpp"

namespace misfire::docker {

// Clients send each filter's values either as a list or as the keys of an object.
Filters Filters::read(const Request& request, std::string_view known) {
  Filters filters;
  const auto given = parse_object(request.parameter("filters"), "invalid filter");
  for (const auto& [name, values] : given.items()) {
    if (!known.empty() && !is_among(name, known)) refuse_filter(name);
    auto words = values.is_object() ? Words{} : field<Words>(given, name.c_str());
    for (auto value = values.begin(); values.is_object() && value != values.end(); ++value) {
      words.push_back(value.key());
    }
    if (!words.empty()) filters.values[name] = std::move(words);
  }
  return filters;
}

bool Filters::passes_exactly(const std::string& name, std::string_view text) const {
  return passes(name, [&](const std::string& wanted) { return wanted == text; });
}

bool Filters::passes_pattern(const std::string& name, const std::string& text) const {
  return passes(
      name, [&](const std::string& wanted) { return wanted == text || regex_finds(wanted, text); });
}

bool Filters::passes_flag(const std::string& name, bool truth) const {
  return passes(name, [&](const std::string& wanted) {
    if (!is_among(wanted, "true 1 false 0")) refuse_filter(fmt::format("{}=[{}]", name, wanted));
    return is_among(wanted, "true 1") == truth;
  });
}

bool Filters::passes_labels(const Labels& labels) const {
  return (!values.contains("label") || has_labels(labels, values.at("label"))) &&
         (!values.contains("label!") || !has_labels(labels, values.at("label!")));
}

bool Filters::lets_prune(const Labels& labels, Duration created, Duration now) const {
  return passes_labels(labels) && passes("until", [&](const std::string& until) {
           if (contains(until, "-")) throw NotModelled("a date in the filter until");
           const auto age = parse_duration(until);
           return created <= (age ? now - *age : read_moment(until));
         });
}

void refuse_filter(const std::string& filter) {
  throw Reworded(400, fmt::format("Invalid filter '{}'", filter),
                 fmt::format("invalid filter '{}'", filter));
}

bool has_labels(const Labels& labels, const Words& wanted) {
  return std::ranges::all_of(wanted, [&](const std::string& one) {
    const auto label = labels.find(one.substr(0, one.find('=')));
    return label != labels.end() &&
           (one == label->first || one == label->first + '=' + label->second);
  });
}

bool regex_finds(const std::string& pattern, const std::string& text) {
  using namespace guest::utilities;
  constexpr std::size_t most_work = 1'000'000;
  const auto refuse = [&] { throw NotModelled("a filter as costly as " + printable(pattern, 80)); };
  std::size_t done = 0;
  const RegexMeter meter = [&](std::size_t work, std::size_t /*bytes*/) {
    if ((done += work) > most_work) refuse();
  };
  try {
    const auto regex = Regex::compile(pattern, REG_EXTENDED);
    return find_match(regex, {.text = text, .any_will_do = true}, meter).has_value();
  } catch (const RegexError& error) {
    if (error.code == REG_ESIZE) refuse();
    return false;
  }
}

std::optional<Duration> read_moment(std::string_view text) {
  if (text.empty() || text == "0") return std::nullopt;
  const auto whole = text.substr(0, text.find('.'));
  std::string fraction(text.substr(std::min(text.size(), whole.size() + 1)));
  fraction.resize(9, '0');
  const std::chrono::seconds seconds(
      std::clamp<std::int64_t>(go_integer(whole, "ParseInt"), 0, UINT32_MAX));
  return seconds - run_epoch + std::chrono::nanoseconds(go_integer(fraction, "ParseInt"));
}

}  // namespace misfire::docker
