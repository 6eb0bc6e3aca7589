#include "fakes/docker/api_version.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/base/strings.hpp"

namespace misfire::docker {

ApiVersion ApiVersion::of(const Request& request) {
  if (request.segments.empty() || !request.segments[0].starts_with("v1.")) return {};
  const auto minor = parse_integer(request.segments[0].substr(3)).value_or(0);
  return {static_cast<int>(std::clamp<std::int64_t>(minor, 0, INT32_MAX))};
}

void ApiVersion::check() const {
  // A client that does not negotiate asks for the newest version that it knows.
  constexpr int oldest = 24;
  constexpr int newest = 56;
  if (minor < oldest) throw NotModelled(fmt::format("API version 1.{}", minor));
  if (minor <= newest) return;
  throw HttpError(
      400, fmt::format("client version 1.{} is too new. Maximum supported API version is {}", minor,
                       daemon_api()));
}

}  // namespace misfire::docker
