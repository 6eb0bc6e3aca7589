// An image made from an archive of files, as a build from `scratch` would make it.
#include "fakes/docker/builder/sources.hpp"
#include "fakes/docker/dockerfile/settings.hpp"
#include "fakes/docker/pull.hpp"
#include "fakes/docker/routes.hpp"

namespace misfire::docker {

void import_image(const Context& context) {
  const auto& request = context.request;
  if (request.parameter("fromSrc") != "-") throw NotModelled("importing an image from a URL");
  const auto names = names_asked_for(request);
  const auto message = request.parameter("message");
  Image image{.config = builder::with_changes(Json::object(), request.parameters("changes")),
              .comment = std::string(message.empty() ? "Imported from -" : message)};
  const auto files = builder::read_context(request.body);
  auto& images = context.daemon.images();
  const auto guest = images.boot(std::make_shared<const Image>(), {provider_name, "import"});
  builder::Copy{"/"}.perform(files, "/", guest);
  images.add_layer(image, guest);
  const auto made = images.add(std::move(image));
  images.hand_over(made, names);
  images.listener("import", made->id, made->id, *made);
  context.exchange->open(head(200, "application/json"), Framing::chunked);
  context.exchange->finish(progress_line({{"status", made->id}}));
}

}  // namespace misfire::docker
