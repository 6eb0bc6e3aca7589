// envd's plain HTTP routes: /files and /health.
#include <fmt/format.h>

#include "fakes/kit/json_body.hpp"
#include "fakes/vm/e2b.hpp"
#include "harness/base/strings.hpp"

namespace misfire::vm::e2b {
namespace {

struct Upload {
  std::string path;
  std::string content;
};

// What lies between `open` and `close`, or up to the end. Empty if there is no `open`.
std::string_view between(std::string_view text, std::string_view open, std::string_view close) {
  const auto start = text.find(open);
  if (start == std::string_view::npos) return {};
  text.remove_prefix(start + open.size());
  return text.substr(0, text.find(close));
}

std::vector<Upload> read_form(const Request& request) {
  const auto boundary =
      replace_all(between(request.header("content-type"), "boundary=", ";"), "\"", "");
  const auto delimiter = "\r\n--" + boundary;
  const auto body = "\r\n" + request.body;
  std::vector<Upload> uploads;
  for (auto at = body.find(delimiter); !boundary.empty() && at != std::string::npos;) {
    const auto rest = std::string_view(body).substr(at + delimiter.size());
    if (rest.starts_with("--")) return uploads;
    const auto part = rest.substr(0, rest.find(delimiter));
    const auto head_size = part.find("\r\n\r\n");
    if (head_size == std::string_view::npos) break;
    const auto head = part.substr(0, head_size);
    if (between(head, " name=\"", "\"") == "file") {
      uploads.push_back({std::string(between(head, "filename=\"", "\"")),
                         std::string(part.substr(head_size + 4))});
    }
    at = body.find(delimiter, at + delimiter.size());
  }
  throw HttpError(400, "error parsing multipart form");
}

void reject_directory(const Machine& machine, const std::string& path) {
  if (path == resolve("") || machine.guest.is_directory(path)) {
    throw HttpError(400, fmt::format("path '{}' is a directory", path));
  }
}

void write_files(Machine& machine, Exchange& exchange) {
  const auto& request = exchange.request();
  if (!request.header("content-encoding").empty()) throw NotModelled("a compressed E2B upload");
  const auto uploads = request.header("content-type").starts_with("multipart/")
                           ? read_form(request)
                           : std::vector<Upload>{{"", request.body}};
  auto written = Json::array();
  for (const auto& upload : uploads) {
    const auto given = request.parameter("path");
    const auto path = resolve(given.empty() ? upload.path : given);
    reject_directory(machine, path);
    machine.guest.write(path, stored_part(exchange, upload.content));
    machine.changed = true;
    written.push_back(
        {{"name", path.substr(path.rfind('/') + 1)}, {"path", path}, {"type", "file"}});
  }
  exchange.reply(json_response(200, written));
}

void read_file(Machine& machine, Exchange& exchange) {
  const auto path = resolve(exchange.request().parameter("path"));
  reject_directory(machine, path);
  auto file = machine.guest.read(path);
  if (!file) throw HttpError(404, fmt::format("path '{}' does not exist", path));
  exchange.observe("file " + path, file->bytes, file->settled);
  exchange.reply({200, {{"Content-Type", "application/octet-stream"}}, std::move(file->bytes)});
}

void health(Machine& /*machine*/, Exchange& exchange) {
  exchange.reply({204});
}

}  // namespace

std::optional<Route> route_files(Fleet& fleet, const Request& request) {
  const auto served_by = [&](const Operation& operation, void (*serve)(Machine&, Exchange&)) {
    // A fault's `match` finds the path where a command would be.
    const auto path = request.parameter("path");
    auto route = fleet.route(operation, sandbox_of(request), path.empty() ? "" : resolve(path));
    route.serve = [&fleet, serve](const ExchangePtr& exchange) {
      serve(reach(fleet, exchange->request()), *exchange);
    };
    return route;
  };
  const auto line = request.method + ' ' + request.path;
  if (line == "GET /health") return served_by(operation::health, health);
  if (line == "GET /files") return served_by(operation::read_file, read_file);
  if (line == "POST /files") return served_by(operation::write_file, write_files);
  return std::nullopt;
}

}  // namespace misfire::vm::e2b
