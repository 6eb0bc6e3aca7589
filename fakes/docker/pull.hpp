// A pull's progress, which a build shows too.
#pragma once

#include <functional>

#include "fakes/docker/images.hpp"
#include "harness/provider/exchange.hpp"

namespace misfire::docker {

std::string progress_line(const Json& message);
std::string error_line(std::string_view message);

// `show` gets each line but the last, and `done` that one. A pull whose client has gone, or that
// has ended in an error, is given up.
void run_pull(Images& images, const ExchangePtr& exchange, const ImageName& image,
              const std::function<void(std::string)>& show,
              const std::function<void(std::string)>& done);

}  // namespace misfire::docker
