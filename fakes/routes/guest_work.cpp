#include "fakes/routes/guest_work.hpp"

#include <fmt/format.h>

#include "fakes/guest/relay.hpp"

namespace misfire::routes {
namespace {

[[noreturn]] void refuse_file(const std::string& path, guest::Errno error) {
  throw HttpError(error == ENOENT ? 404 : 400,
                  fmt::format("{}: {}", path, guest::error_text(error)));
}

std::string file_named_by(const std::string& pattern, const RouteSpec& route, const Data& values) {
  const auto path = fill_text(pattern, values);
  if (path.empty()) throw HttpError(400, fmt::format("the request gives no {}", pattern));
  return absolute_path(path.starts_with('/') ? path : fill_text(route.cwd, values) + '/' + path);
}

}  // namespace

LaunchSpec launch_of(const RouteSpec& route, const Data& values) {
  LaunchSpec launch{.folder = fill_text(route.cwd, values)};
  const auto command = fill_command(route.runs, values);
  if (command.is_array()) {
    for (const auto& word : command) launch.argv.push_back(plain_text(word));
  } else if (command.is_string() && !command.get_ref<const std::string&>().empty()) {
    launch.argv = {"sh", "-c", command.get<std::string>()};
  }
  if (const auto variables = fill_json(route.env, values); variables.is_object()) {
    for (const auto& [name, value] : variables.items()) {
      if (!value.is_null()) launch.environment[name] = plain_text(value);
    }
  }
  return launch;
}

void write_guest_file(const RouteSpec& route, const Guest& guest, Exchange& exchange,
                      Data& values) {
  const auto path = file_named_by(route.writes_file, route, values);
  const auto files = guest.files();
  if (const auto error = files.make_folders(absolute_path(path + "/.."))) refuse_file(path, error);
  const auto stored = stored_part(
      exchange, route.content ? fill_text(*route.content, values) : exchange.request().body);
  if (const auto error = files.write(path, stored)) refuse_file(path, error);
  values["size"] = stored.size();
}

void read_guest_file(const RouteSpec& route, const Guest& guest, Exchange& exchange, Data& values) {
  const auto path = file_named_by(route.reads_file, route, values);
  const auto files = guest.files();
  const auto content = files.read(path);
  if (!content) refuse_file(path, content.error());
  exchange.observe({Source::Kind::file, path}, *content, files.status(path)->is_final);
  values["content"] = *content;
  values["size"] = content->size();
}

}  // namespace misfire::routes
