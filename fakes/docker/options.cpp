#include "fakes/docker/options.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "fakes/docker/api_version.hpp"
#include "harness/base/strings.hpp"

namespace misfire::docker {
namespace {

std::optional<std::string> spelling_of(std::string_view key, const KnownFields& known) {
  const auto same = [](unsigned char one, unsigned char other) {
    return std::tolower(one) == std::tolower(other);
  };
  for (const auto names : {known.modelled, known.harmless}) {
    for (const auto name : split(names, ' ')) {
      if (std::ranges::equal(name, key, same)) return std::string(name);
    }
  }
  return std::nullopt;
}

}  // namespace

bool is_unset(const Json& value) {
  if (value.is_structured()) return std::all_of(value.begin(), value.end(), is_unset);
  return value.is_null() || value == false || value == 0 || value == "";
}

Json json_body(const Request& request) {
  const auto type = request.header("content-type");
  const bool is_json = lowercase(trim(type.substr(0, type.find(';')))) == "application/json";
  if (is_json || (type.empty() && request.body.empty()))
    return parse_object(request.body, "invalid JSON");
  throw Reworded(
      400, fmt::format("Content-Type specified ({}) must be 'application/json'", type),
      type.empty()
          ? "malformed Content-Type header (): mime: no media type"
          : fmt::format("unsupported Content-Type header ({}): must be 'application/json'", type));
}

Json known_fields(const Json& object, std::string_view place, const KnownFields& known) {
  auto kept = Json::object();
  if (object.is_null()) return kept;
  if (!object.is_object()) {
    throw HttpError(400, fmt::format("json: cannot unmarshal {} into field {}", object.type_name(),
                                     place.substr(0, place.size() - 1)));
  }
  for (auto entry = object.begin(); entry != object.end(); ++entry) {
    if (const auto name = spelling_of(entry.key(), known)) {
      kept[*name] = entry.value();
    } else if (!is_unset(entry.value())) {
      throw NotModelled(fmt::format("the option {}{}", place, printable(entry.key())));
    }
  }
  return kept;
}

Json known_fields_in(const Json& parent, const char* name, const KnownFields& known) {
  return known_fields(field<Json>(parent, name), std::string(name) + '.', known);
}

bool is_among(std::string_view word, std::string_view words) {
  const auto all = split(words, ' ');
  return std::ranges::find(all, word) != all.end();
}

Signal signal_named(std::string_view given) {
  static const auto names = split(
      "hup int quit ill trap abrt bus fpe kill usr1 segv usr2 pipe alrm term stkflt chld cont stop "
      "tstp ttin ttou urg xcpu xfsz vtalrm prof winch io pwr sys",
      ' ');
  constexpr int last_signal = 64;
  auto name = lowercase(given);
  if (name.starts_with("sig")) name.erase(0, 3);
  const auto number = parse_integer(name).value_or(0);
  if (number > last_signal || name.starts_with("rtm")) throw NotModelled("the signal " + name);
  if (number > 0) return static_cast<Signal>(number);
  const auto found = std::ranges::find(names, name);
  if (found != names.end()) return static_cast<Signal>(found - names.begin() + 1);
  throw Reworded(400, fmt::format("Invalid signal: {}", given),
                 fmt::format("invalid signal: {}", given));
}

Duration grace_of(std::int64_t seconds) {
  return std::chrono::seconds(std::clamp<std::int64_t>(seconds, -1, INT32_MAX));
}

}  // namespace misfire::docker
