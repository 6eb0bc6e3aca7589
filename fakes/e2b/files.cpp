// envd's plain HTTP routes: /files and /health.
#include <fmt/format.h>

#include "fakes/e2b/service.hpp"
#include "fakes/guest/walk.hpp"
#include "fakes/kit/form_data.hpp"
#include "fakes/kit/json_body.hpp"
#include "fakes/kit/router.hpp"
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

std::map<std::string, std::string> metadata_in(const Request& request) {
  constexpr std::string_view prefix = "x-metadata-";
  std::map<std::string, std::string> metadata;
  for (const auto& [name, value] : request.headers) {
    if (name.starts_with(prefix) && name != prefix)
      metadata.emplace(name.substr(prefix.size()), value);
  }
  return metadata;
}

void store(const guest::Files& files, const std::string& path, std::string_view content) {
  auto error = files.make_folders(absolute_path(path + "/.."));
  if (error == 0) error = files.write(path, content);
  if (error != 0)
    throw HttpError(500, "error creating file: " + lowercase(guest::error_text(error)));
}

void write_files(Service& service, Machine& machine, Exchange& exchange) {
  const auto& request = exchange.request();
  if (!request.header("content-encoding").empty()) throw NotModelled("a compressed E2B upload");
  const auto maker = maker_for(request);
  const auto files = machine.guest.files(maker);
  const auto metadata = metadata_in(request);
  auto written = Json::array();
  for (const auto& upload : uploads_in(request)) {
    if (upload.name != "file") continue;
    const auto given = request.parameter("path");
    const auto path = resolve(request, given.empty() ? upload.file_name : given);
    reject_directory(machine, path);
    store(files, path, stored_part(exchange, upload.content));
    service.file_metadata[{machine.guest.id(), files.probe(path)->inode}] = metadata;
    written.push_back({{"name", guest::base_name(path)}, {"path", path}, {"type", "file"}});
    if (!metadata.empty()) written.back()["metadata"] = metadata;
  }
  exchange.reply(json_response(200, written));
}

// As Go's ServeContent answers for one range.
void send_range(Exchange& exchange, const std::string& path, std::string_view file, bool is_final) {
  const auto& request = exchange.request();
  const auto range = request.header("range");
  constexpr std::string_view unit = "bytes=";
  const auto bounds = range.starts_with(unit) ? range.substr(unit.size()) : "";
  const auto dash = std::min(bounds.find('-'), bounds.size());
  const auto first = parse_integer(bounds.substr(0, dash));
  const auto last = parse_integer(bounds.substr(std::min(dash + 1, bounds.size())));
  const auto spelt = [](auto bound) { return bound ? std::to_string(*bound) : ""; };
  if (bounds != concat({spelt(first), "-", spelt(last)}) || first.value_or(last.value_or(-1)) < 0 ||
      file.empty() || !request.header("if-range").empty())
    throw NotModelled(fmt::format("the range {} of an E2B download", printable(range, 60)));
  const auto size = std::ssize(file);
  const auto from = first ? *first : std::max<std::int64_t>(0, size - *last);
  const auto to = first && last ? std::min(*last, size - 1) : size - 1;
  if (from >= size) {
    return exchange.reply({416,
                           {{"Content-Range", fmt::format("bytes */{}", size)}},
                           "invalid range: failed to overlap\n"});
  }
  if (to < from) return exchange.reply({416, {}, "invalid range\n"});
  const std::string part(file.substr(from, to - from + 1));
  const auto name = part == file ? path : fmt::format("bytes {}-{} of {}", from, to, path);
  exchange.observe({Source::Kind::file, name}, part, is_final);
  exchange.reply({206,
                  {{"Content-Type", "application/octet-stream"},
                   {"Content-Range", fmt::format("bytes {}-{}/{}", from, to, size)}},
                  part});
}

void read_file(Service& /*service*/, Machine& machine, Exchange& exchange) {
  const auto path = resolve(exchange.request(), exchange.request().parameter("path"));
  reject_directory(machine, path);
  const auto files = machine.guest.files();
  auto file = files.read(path);
  if (!file) throw HttpError(404, fmt::format("path '{}' does not exist", path));
  const bool is_final = files.status(path)->is_final;
  if (!exchange.request().header("range").empty())
    return send_range(exchange, path, *file, is_final);
  exchange.observe({Source::Kind::file, path}, *file, is_final);
  exchange.reply({200, {{"Content-Type", "application/octet-stream"}}, std::move(*file)});
}

void health(Service& /*service*/, Machine& /*machine*/, Exchange& exchange) {
  exchange.reply({204});
}

struct FileEndpoint {
  std::string_view methods;
  std::string_view path;
  const Operation& operation;
  void (*serve)(Service&, Machine&, Exchange&);
};

constexpr FileEndpoint file_endpoints[] = {
    {"GET", "health", operation::health, health},
    {"GET", "files", operation::read_file, read_file},
    {"POST", "files", operation::write_file, write_files},
};

}  // namespace

std::optional<Route> route_files(Service& service, const Request& request) {
  const auto found = find_route(file_endpoints, request.method, request.segments);
  if (!found) return std::nullopt;
  // A fault's `match` finds the path where a command would be.
  const auto path = request.parameter("path");
  auto route = service.fleet.route(found->row.operation, sandbox_of(request),
                                   path.empty() ? "" : resolve(request, path));
  route.serve = [&service, serve = found->row.serve](const ExchangePtr& exchange) {
    serve(service, reach(service.fleet, exchange->request()), *exchange);
  };
  return route;
}

}  // namespace misfire::vm::e2b
