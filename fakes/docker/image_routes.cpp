// Where images and their names come from: pull, tag and commit.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "fakes/docker/descriptions.hpp"
#include "fakes/docker/dockerfile/image_config.hpp"
#include "fakes/docker/dockerfile/settings.hpp"
#include "fakes/docker/pull.hpp"
#include "fakes/docker/routes.hpp"
#include "harness/base/strings.hpp"

namespace misfire::docker {

std::string pulled_reference(const Request& request) {
  const auto tag = request.parameter("tag");
  auto from = request.parameter("fromImage");
  if (tag.empty()) return std::string(from);
  // The `tag` parameter replaces any tag or digest in the name.
  from = from.substr(0, from.find_first_of(":@", from.rfind('/') + 1));
  return fmt::format("{}{}{}", from, tag.starts_with("sha256:") ? '@' : ':', tag);
}

std::vector<ImageName> names_asked_for(const Request& request) {
  if (request.parameter("repo").empty()) return {};
  return {ImageName::given(request.parameter("repo"), request.parameter("tag"))};
}

void pull_image(const Context& context) {
  const auto from = context.request.parameter("fromImage");
  if (from.empty()) return import_image(context);
  const auto image = ImageName::parse(pulled_reference(context.request));
  if (context.request.parameter("tag").empty() && !contains(from.substr(from.rfind('/') + 1), ":"))
    throw NotModelled("pulling every tag of an image");
  const auto& exchange = context.exchange;
  const auto platform = Platform::parse(context.request.parameter("platform"));
  auto& images = context.daemon.images();
  exchange->set_error_frame(error_line);
  exchange->open(head(200, "application/json"), Framing::chunked);
  run_pull(
      images, exchange, image, [exchange](std::string line) { exchange->send(std::move(line)); },
      [exchange, &images, image, platform](std::string line) {
        images.for_platform(images.get(image.text()), platform);
        exchange->finish(std::move(line));
      });
}

void tag_image(const Context& context) {
  const auto name =
      ImageName::given(context.request.parameter("repo"), context.request.parameter("tag"));
  auto& images = context.daemon.images();
  images.tag(images.get(context.id), name);
  send(*context.exchange, head(201));
}

void commit_container(const Context& context) {
  const auto& request = context.request;
  const auto names = names_asked_for(request);
  const auto container = context.daemon.get(request.parameter("container"));
  if (container->removing) {
    throw HttpError(
        409, fmt::format("You cannot commit container {} which is being removed", container->id));
  }
  const auto details = details_of(context.exchange->world(), context.daemon, *container);
  const auto asked =
      trim(request.body) == "null" ? Json() : parse_object(request.body, "invalid JSON");
  auto image = *container->config.made_from;
  image.parent = container->config.made_from;
  image.config = merged_config(builder::with_changes(asked.empty() ? details["Config"] : asked,
                                                     request.parameters("changes")),
                               details["Config"]);
  image.author = request.parameter("author");
  image.comment = request.parameter("comment");
  image.made_by = fmt::format("{}", fmt::join(container->config.argv, " "));
  image.is_step = false;
  auto& images = context.daemon.images();
  images.add_layer(image, container->guest);
  const auto made = images.add(std::move(image));
  images.hand_over(made, names);
  context.daemon.announce(*container, "commit",
                          {{"comment", made->comment},
                           {"imageID", made->id},
                           {"imageRef", names.empty() ? "" : names[0].text()}});
  send(*context.exchange, json_reply(201, {{"Id", made->id}}));
}

Json with_image_config(Daemon& daemon, const Json& body) {
  const auto reference = field<std::string>(body, "Image");
  const auto image = reference.empty() ? nullptr : daemon.images().find(reference);
  const bool is_unknown = image && image->is_from_registry() &&
                          field<Words>(image->config, "Cmd") == Words{image_command};
  if (!image || is_unknown) return body;
  auto config = merged_config(body, image->config);
  const auto is_absent = [&](const char* key) {
    const auto words = field<Json>(config, key);
    return words.empty() || words == "" || words == Json::array({""});
  };
  if (is_absent("Entrypoint") && is_absent("Cmd"))
    throw Reworded(400, "No command specified", "no command specified");
  return config;
}

}  // namespace misfire::docker
