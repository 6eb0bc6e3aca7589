#include "fakes/docker/image_filters.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "fakes/docker/filters.hpp"
#include "harness/base/strings.hpp"
#include "harness/base/time.hpp"

namespace misfire::docker {
namespace {

bool has_image_labels(const Image& image, const Words& wanted) {
  return has_labels(field<Labels>(image.config, "Labels"), wanted);
}

// An age, or seconds since 1970.
Duration moment_of_until(WorldView& world, const std::string& value) {
  if (const auto age = parse_duration(value)) return world.now() - *age;
  const auto seconds = parse_integer(value.substr(0, value.find('.')));
  if (!seconds) throw NotModelled("the filter until=" + value);
  return std::chrono::seconds(std::clamp<std::int64_t>(*seconds, 0, UINT32_MAX)) - run_epoch;
}

}  // namespace

ImageFilters::ImageFilters(const Context& context, std::string_view allowed) {
  const auto given = Filters::read(context.request, allowed);
  for (const auto& [name, values] : given.values) {
    for (const auto& value : values) {
      auto& images = context.daemon.images();
      if (name == "reference") references.push_back(value);
      if (name == "label") labels_.push_back(value);
      if (name == "label!") unwanted_labels_.push_back(value);
      if (name == "since") after_ = std::max(after_, images.get(value)->created);
      if (name == "before") before_ = std::min(before_, images.get(value)->created);
      if (name == "until")
        before_ = std::min(before_, moment_of_until(context.exchange->world(), value));
      if (name != "dangling") continue;
      dangling = value == "true" || value == "1";
      if (!*dangling && value != "false" && value != "0")
        throw HttpError(400, fmt::format("invalid filter 'dangling=[{}]'", value));
    }
  }
}

bool ImageFilters::accepts(const Image& image) const {
  return image.created > after_ && image.created < before_ && has_image_labels(image, labels_) &&
         (unwanted_labels_.empty() || !has_image_labels(image, unwanted_labels_));
}

}  // namespace misfire::docker
