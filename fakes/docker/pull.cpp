#include "fakes/docker/pull.hpp"

#include <fmt/format.h>

#include "fakes/docker/routes.hpp"
#include "harness/base/strings.hpp"

namespace misfire::docker {
namespace {

constexpr int download_size = 2'000'000;
constexpr Duration pull_step = std::chrono::milliseconds(200);

std::string layer_line(const ImageName& image, std::string_view status, int bytes = 0) {
  auto detail = Json::object();
  if (bytes > 0) detail = {{"current", bytes}, {"total", download_size}};
  return progress_line(
      {{"status", status}, {"progressDetail", detail}, {"id", Random(2, image.text()).text(12)}});
}

}  // namespace

std::string progress_line(const Json& message) {
  return to_wire(message) + "\r\n";
}

std::string error_line(std::string_view message) {
  return progress_line({{"errorDetail", {{"message", message}}}, {"error", message}});
}

void run_pull(Images& images, const ExchangePtr& exchange, const ImageName& image,
              const std::function<void(std::string)>& show,
              const std::function<void(std::string)>& done) {
  const auto end = [&images, image, show, done](std::string_view outcome) {
    images.pull(image);
    show(progress_line({{"status", "Digest: " + image.digest()}}));
    done(progress_line({{"status", fmt::format("Status: {} for {}", outcome, image.text())}}));
  };
  const char* owner = contains(image.repository, "/") ? "" : "library/";
  show(progress_line(
      {{"status", fmt::format("Pulling from {}{}", owner, image.repository)}, {"id", image.tag}}));
  if (images.is_up_to_date(image)) return end("Image is up to date");
  const Words steps{
      layer_line(image, "Pulling fs layer"), layer_line(image, "Downloading", download_size / 2),
      layer_line(image, "Download complete"), layer_line(image, "Extracting", download_size),
      layer_line(image, "Pull complete")};
  auto& scheduler = exchange->world().scheduler();
  Duration delay{};
  for (const auto& step : steps) scheduler.after(delay += pull_step, [show, step] { show(step); });
  scheduler.after(delay, [exchange, image, end] {
    if (!exchange->connected()) return;
    exchange->world().record().note(provider_name, "pulled " + image.text());
    end("Downloaded newer image");
  });
}

}  // namespace misfire::docker
