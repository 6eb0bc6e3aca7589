// Images: inspect and pull.
#include <fmt/format.h>

#include <algorithm>

#include "fakes/docker/routes.hpp"
#include "harness/base/strings.hpp"
#include "harness/base/time.hpp"
#include "harness/service/world_view.hpp"

namespace misfire::docker {
namespace {

using namespace std::chrono_literals;

constexpr int image_size = 2'000'000;
constexpr Duration pull_step = 200ms;

std::string progress_line(const Json& message) {
  return to_wire(message) + "\r\n";
}

std::string layer_line(const ImageName& image, std::string_view status, int bytes = 0) {
  auto detail = Json::object();
  if (bytes > 0) detail = {{"current", bytes}, {"total", image_size}};
  return progress_line(
      {{"status", status}, {"progressDetail", detail}, {"id", Random(2, image.text()).text(12)}});
}

void end_pull(Exchange& exchange, const ImageName& image, std::string_view outcome) {
  exchange.send(progress_line({{"status", "Digest: " + image.digest()}}));
  exchange.finish(
      progress_line({{"status", fmt::format("Status: {} for {}", outcome, image.text())}}));
}

// The daemon gives up a pull whose client has gone, or that has ended in an error.
void download(Images& images, const ExchangePtr& exchange, const ImageName& image) {
  const Words steps{
      layer_line(image, "Pulling fs layer"), layer_line(image, "Downloading", image_size / 2),
      layer_line(image, "Download complete"), layer_line(image, "Extracting", image_size),
      layer_line(image, "Pull complete")};
  auto& scheduler = exchange->world().scheduler();
  Duration delay{};
  for (const auto& step : steps) {
    scheduler.after(delay += pull_step, [exchange, step] { exchange->send(step); });
  }
  scheduler.after(delay, [&images, exchange, image] {
    if (!exchange->connected()) return;
    images.use(image);
    exchange->world().record().took_input({Input::Kind::image, image.text(), image.id()});
    exchange->world().record().note(provider_name, "pulled " + image.text());
    end_pull(*exchange, image, "Downloaded newer image");
  });
}

}  // namespace

std::string pulled_reference(const Request& request) {
  const auto tag = request.parameter("tag");
  const char* separator = tag.empty() ? "" : tag.starts_with("sha256:") ? "@" : ":";
  return fmt::format("{}{}{}", request.parameter("fromImage"), separator, tag);
}

void pull_image(const Context& context) {
  const auto from = context.request.parameter("fromImage");
  if (from.empty()) throw NotModelled("importing an image");
  const auto image = ImageName::parse(pulled_reference(context.request));
  if (context.request.parameter("tag").empty() && !contains(from.substr(from.rfind('/') + 1), ":"))
    throw NotModelled("pulling every tag of an image");
  const auto& exchange = context.exchange;
  exchange->set_error_frame([](std::string_view message) {
    return progress_line({{"errorDetail", {{"message", message}}}, {"error", message}});
  });
  exchange->open(head(200, "application/json"), Framing::chunked);
  const char* owner = contains(image.repository, "/") ? "" : "library/";
  exchange->send(progress_line(
      {{"status", fmt::format("Pulling from {}{}", owner, image.repository)}, {"id", image.tag}}));
  auto& images = context.daemon.images();
  if (!images.has(image)) return download(images, exchange, image);
  images.use(image);
  end_pull(*exchange, image, "Image is up to date");
}

void inspect_image(const Context& context) {
  auto& images = context.daemon.images();
  const auto image = images.resolve(context.id);
  const bool names_container =
      images.is_container_name(context.id) || context.daemon.find(context.id);
  const bool in_use = images.in_use(image) ||
                      std::ranges::any_of(context.daemon.containers(), [&](const auto& container) {
                        return container->config.image == context.id;
                      });
  if (!images.has(image) || (names_container && !in_use)) {
    throw HttpError(404,
                    fmt::format("no such image: {}: No such image: {}", context.id, image.text()));
  }
  images.use(image);
  const Json config{{"Cmd", Words{image_command}},
                    {"Entrypoint", nullptr},
                    {"Env", nullptr},
                    {"Labels", nullptr},
                    {"User", ""},
                    {"WorkingDir", ""}};
  send(*context.exchange,
       json_reply(200, {{"Id", image.id()},
                        {"RepoTags", image.by_digest() ? Words{} : Words{image.text()}},
                        {"RepoDigests", Words{image.repository + '@' + image.digest()}},
                        {"Created", rfc3339(-24h)},
                        {"Config", config},
                        {"Architecture", "amd64"},
                        {"Os", "linux"},
                        {"Size", image_size},
                        {"VirtualSize", image_size}}));
}

}  // namespace misfire::docker
