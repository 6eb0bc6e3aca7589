// The /filesystem routes.
#include "fakes/guest/relay.hpp"
#include "fakes/sandbox/routes.hpp"
#include "harness/text/strings.hpp"
#include "harness/text/time.hpp"

namespace misfire::sandbox {

void read_file(const Context& context) {
  const auto path = absolute_path(context.id);
  auto& guest = context.sandbox.guest();
  auto file = guest.read(path);
  if (!file) {
    if (context.id.starts_with("tree/") || guest.is_directory(path)) {
      throw NotModelled("listing a directory");
    }
    throw HttpError(404, "file or directory not found");
  }
  context.exchange->observe("file " + path, file->bytes, file->settled);
  if (contains(context.request.header("accept"), "application/octet-stream") ||
      context.request.parameter("download") == "true") {
    return context.exchange->reply(
        {200, {{"Content-Type", "application/octet-stream"}}, std::move(file->bytes)});
  }
  context.exchange->reply(json_response(200, {{"path", path},
                                              {"name", path.substr(path.rfind('/') + 1)},
                                              {"permissions", "644"},
                                              {"size", file->bytes.size()},
                                              {"lastModified", rfc3339({})},
                                              {"owner", "root"},
                                              {"group", "root"},
                                              {"content", file->bytes}}));
}

void write_file(const Context& context) {
  if (contains(context.request.header("content-type"), "multipart/"))
    throw NotModelled("a multipart upload");
  if (context.id.starts_with("tree/")) throw NotModelled("writing a tree");
  const auto body = parse_object(context.request.body, "invalid request body");
  if (field<bool>(body, "isDirectory")) throw NotModelled("creating a directory");
  const auto path = absolute_path(context.id);
  context.sandbox.guest().write(
      path, stored_part(*context.exchange, field<std::string>(body, "content")));
  context.exchange->reply(
      json_response(200, {{"path", path}, {"message", "File created/updated successfully"}}));
}

}  // namespace misfire::sandbox
