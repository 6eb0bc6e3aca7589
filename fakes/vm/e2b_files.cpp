// envd's plain HTTP routes: /files and /health.
#include <fmt/format.h>

#include "fakes/kit/form_data.hpp"
#include "fakes/kit/json_body.hpp"
#include "fakes/kit/router.hpp"
#include "fakes/vm/e2b.hpp"
#include "harness/base/strings.hpp"

namespace misfire::vm::e2b {
namespace {

void reject_directory(const Machine& machine, const std::string& path) {
  if (machine.guest.files().status(path)->type == guest::FileType::folder) {
    throw HttpError(400, fmt::format("path '{}' is a directory", path));
  }
}

std::vector<FormPart> uploads_in(const Request& request) {
  if (request.header("content-type").starts_with("multipart/")) return read_form(request);
  return {{"file", "", request.body}};
}

// envd runs as root, and gives what it makes to the user.
void store(const Guest& guest, const std::string& path, std::string_view content,
           std::string_view user_name) {
  guest::Caller caller{guest::assume_user(user_name.empty() ? default_user : user_name)};
  caller.user.overrides_permissions = true;
  const auto files = guest.files(caller);
  auto error = files.make_folders(absolute_path(path + "/.."));
  if (error == 0) error = files.write(path, content);
  if (error != 0)
    throw HttpError(500, "error creating file: " + lowercase(guest::error_text(error)));
}

void write_files(Machine& machine, Exchange& exchange) {
  const auto& request = exchange.request();
  if (!request.header("content-encoding").empty()) throw NotModelled("a compressed E2B upload");
  const auto uploads = uploads_in(request);
  auto written = Json::array();
  for (const auto& upload : uploads) {
    if (upload.name != "file") continue;
    const auto given = request.parameter("path");
    const auto path = resolve(given.empty() ? upload.file_name : given);
    reject_directory(machine, path);
    store(machine.guest, path, stored_part(exchange, upload.content),
          request.parameter("username"));

    written.push_back(
        {{"name", path.substr(path.rfind('/') + 1)}, {"path", path}, {"type", "file"}});
  }
  exchange.reply(json_response(200, written));
}

void read_file(Machine& machine, Exchange& exchange) {
  const auto path = resolve(exchange.request().parameter("path"));
  reject_directory(machine, path);
  const auto files = machine.guest.files();
  auto file = files.read(path);
  if (!file) throw HttpError(404, fmt::format("path '{}' does not exist", path));
  exchange.observe({Source::Kind::file, path}, *file, files.status(path)->settled);
  exchange.reply({200, {{"Content-Type", "application/octet-stream"}}, std::move(*file)});
}

void health(Machine& /*machine*/, Exchange& exchange) {
  exchange.reply({204});
}

struct FileEndpoint {
  std::string_view methods;
  std::string_view path;
  const Operation& operation;
  void (*serve)(Machine&, Exchange&);
};

constexpr FileEndpoint file_endpoints[] = {
    {"GET", "health", operation::health, health},
    {"GET", "files", operation::read_file, read_file},
    {"POST", "files", operation::write_file, write_files},
};

}  // namespace

std::optional<Route> route_files(Fleet& fleet, const Request& request) {
  const auto found = find_route(file_endpoints, request.method, request.segments);
  if (!found) return std::nullopt;
  // A fault's `match` finds the path where a command would be.
  const auto path = request.parameter("path");
  auto route =
      fleet.route(found->row.operation, sandbox_of(request), path.empty() ? "" : resolve(path));
  route.serve = [&fleet, serve = found->row.serve](const ExchangePtr& exchange) {
    serve(reach(fleet, exchange->request()), *exchange);
  };
  return route;
}

}  // namespace misfire::vm::e2b
