#include "harness/judge/local_files.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/base/strings.hpp"

namespace misfire {
namespace {

using Kind = AnswerDifference::Kind;

constexpr std::string_view digest_mark{"\0digest ", 8};

std::int64_t size_of(std::string_view content) {
  if (!content.starts_with(digest_mark)) return std::ssize(content);
  return parse_integer(split(content, ' ').at(1)).value_or(0);
}

const std::string* in_control(const Evidence& evidence, Control which, const AnswerOf& answer_of) {
  const auto* control = evidence.reference.control(which);
  return control == nullptr ? nullptr : answer_of(*control);
}

// Such a file has no lines, so the control runs can only show whether all of it follows the data,
// and how far its size varies.
AnswerDifference compare_as_a_whole(const Evidence& evidence, const AnswerOf& answer_of) {
  const auto& baseline = *answer_of(evidence.fault_free);
  const auto size = size_of(baseline);
  const auto actual = size_of(*answer_of(evidence.run));
  const auto varies_under = [&](std::initializer_list<Control> controls) {
    std::optional<std::int64_t> by;
    for (const auto which : controls) {
      const auto* other = in_control(evidence, which, answer_of);
      if (other != nullptr && *other != baseline)
        by = std::max(by.value_or(0), std::abs(size_of(*other) - size));
    }
    return by;
  };
  const auto noise = varies_under({Control::again, Control::noise});
  const auto by_data = varies_under({Control::other_data, Control::no_data});
  if (noise && std::abs(actual - size) <= 2 * *noise) return {Kind::log_output};
  AnswerDifference difference{
      Kind::unknown,
      {counted(size, "byte")},
      {counted(actual, "byte") + (actual == size ? " of other content" : "")}};
  const bool follows_data = by_data && (!noise || *by_data > 2 * *noise);
  bool is_a_copy = false;
  for (const auto& delivery : Provenance(evidence).sources) {
    if (!delivery.is_data()) continue;
    is_a_copy = is_a_copy || std::ssize(delivery.baseline->text) == size;
    if (delivery.moved()) return {Kind::moved};
    if (delivery.whole == nullptr && (follows_data || actual < size))
      difference.unread = delivery.source;
  }
  if (difference.unread || is_a_copy) difference.kind = Kind::wrong;
  // It has only grown, and nothing that was read changes it: a log.
  if (difference.kind == Kind::unknown && !follows_data && actual > size) return {Kind::log_output};
  return difference;
}

// Each member is compared as a file of its own, so this only looks for one too many, and for
// damage.
AnswerDifference compare_lists_of_members(const std::string& baseline, const std::string& actual) {
  const auto ours = split(baseline, '\n');
  const auto theirs = split(actual, '\n');
  AnswerDifference difference;
  TextSet seen;
  for (const auto name : theirs) {
    const bool is_suspect = name.ends_with("(broken)") || !seen.insert(name).second;
    if (is_suspect && std::ranges::count(ours, name) < std::ranges::count(theirs, name))
      difference.extra.emplace_back(name);
  }
  if (theirs.size() < ours.size())
    difference.missing.push_back(counted(ours.size() - theirs.size(), "member"));
  difference.repeats_data = difference.missing.empty();
  if (!difference.extra.empty() || !difference.missing.empty()) difference.kind = Kind::wrong;
  return difference;
}

}  // namespace

std::string digest_of(std::uint64_t size, std::uint64_t hash) {
  return fmt::format("{}{} {:x}", digest_mark, size, hash);
}

AnswerDifference compare_local_file(const Evidence& evidence, const std::string& path) {
  const auto answer_of = answer_in_file(path);
  const auto& baseline = *answer_of(evidence.fault_free);
  const auto& actual = *answer_of(evidence.run);
  if (path.ends_with('/')) return compare_lists_of_members(baseline, actual);
  if (contains(baseline, {"\0", 1}) || actual.starts_with(digest_mark))
    return compare_as_a_whole(evidence, answer_of);
  return compare_answers(evidence, answer_of, /*only_data=*/true);
}

}  // namespace misfire
