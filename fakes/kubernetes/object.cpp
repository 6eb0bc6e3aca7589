#include "fakes/kubernetes/object.hpp"

#include <algorithm>
#include <ctime>

#include "harness/base/strings.hpp"
#include "harness/base/time.hpp"

namespace misfire::vm::kubernetes {

const Json& at(const Json& object, std::string_view path) {
  static const Json nothing;
  const auto* value = &object;
  for (const auto name : split(path, '.')) {
    const auto found = value->find(name);
    if (found == value->end()) return nothing;
    value = &*found;
  }
  return *value;
}

std::string text_at(const Json& object, std::string_view path) {
  const auto& value = at(object, path);
  return value.is_string() ? value.get<std::string>() : "";
}

std::int64_t number_at(const Json& object, std::string_view path, std::int64_t fallback) {
  const auto& value = at(object, path);
  return value.is_number_integer() ? value.get<std::int64_t>() : fallback;
}

bool flag_at(const Json& object, std::string_view path) {
  return at(object, path) == true;
}

std::optional<Duration> seconds_at(const Json& object, std::string_view path) {
  if (at(object, path).is_null()) return std::nullopt;
  return as_seconds(number_at(object, path));
}

Duration as_seconds(std::int64_t count) {
  using namespace std::chrono_literals;
  return std::clamp<std::int64_t>(count, 0, longest_duration / 1s) * 1s;
}

std::optional<Duration> read_time(const std::string& text) {
  std::tm parts{};
  const char* rest = strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S", &parts);
  if (rest == nullptr) return std::nullopt;
  std::string fraction;
  if (*rest == '.') {
    for (++rest; *rest >= '0' && *rest <= '9'; ++rest) fraction += *rest;
  }
  fraction.resize(9, '0');
  std::tm zone{};
  rest = strptime(rest, "%z", &zone);
  if (rest == nullptr || *rest != '\0') return std::nullopt;
  const std::chrono::seconds whole(
      std::clamp<std::int64_t>(timegm(&parts) - zone.tm_gmtoff, 0, UINT32_MAX));
  return whole - run_epoch + std::chrono::nanoseconds(parse_integer(fraction).value_or(0));
}

bool is_being_deleted(const Json& object) {
  return !at(object, "metadata.deletionTimestamp").is_null();
}

bool is_owned_by(const Json& object, const std::string& uid) {
  const auto& owners = at(object, "metadata.ownerReferences");
  return std::any_of(owners.begin(), owners.end(),
                     [&](const Json& owner) { return text_at(owner, "uid") == uid; });
}

}  // namespace misfire::vm::kubernetes
