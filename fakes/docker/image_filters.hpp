// The filters of a request to list or prune images.
#pragma once

#include "fakes/docker/routes.hpp"

namespace misfire::docker {

class ImageFilters {
 public:
  // Throws HttpError for a filter that is not among `allowed`, or that has a wrong value.
  ImageFilters(const Context& context, std::string_view allowed);

  // By its labels and age.
  bool accepts(const Image& image) const;

  Words references;
  std::optional<bool> dangling;

 private:
  Words labels_;
  Words unwanted_labels_;
  Duration after_ = Duration::min();
  Duration before_ = Duration::max();
};

}  // namespace misfire::docker
