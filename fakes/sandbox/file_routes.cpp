// The /filesystem routes.
#include <fmt/format.h>

#include <charconv>

#include "fakes/guest/relay.hpp"
#include "fakes/kit/form_data.hpp"
#include "fakes/sandbox/routes.hpp"
#include "harness/base/strings.hpp"
#include "harness/base/time.hpp"

namespace misfire::sandbox {
namespace {

constexpr unsigned file_mode = 0644;
constexpr unsigned directory_mode = 0755;
constexpr unsigned allowed_by_umask = 0755;

std::string base_name(const std::string& path) {
  return path.substr(path.rfind('/') + 1);
}

unsigned parse_mode(std::string_view text, unsigned mode) {
  if (text.empty()) return mode;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), mode, 8);
  if (error != std::errc() || end != text.end()) {
    throw HttpError(400, fmt::format("invalid permissions format '{}'", text));
  }
  return mode;
}

Json file_json(Sandbox& sandbox, const std::string& path, std::size_t size) {
  const auto mode = sandbox.modes().find(path);
  return {{"path", path},
          {"name", base_name(path)},
          {"permissions",
           fmt::format("{:o}", mode == sandbox.modes().end() ? file_mode : mode->second)},
          {"size", size},
          {"lastModified", rfc3339({})},
          {"owner", "root"},
          {"group", "root"}};
}

void reply_directory(const Context& context, const std::string& path) {
  auto files = Json::array();
  auto directories = Json::array();
  for (const auto& child : context.sandbox.guest().list(path)) {
    if (const auto file = context.sandbox.guest().read(child)) {
      if (!file->settled) {
        context.exchange->observe({Source::Kind::size, child}, std::to_string(file->bytes.size()),
                                  false);
      }
      files.push_back(file_json(context.sandbox, child, file->bytes.size()));
    } else {
      directories.push_back({{"path", child}, {"name", base_name(child)}});
    }
  }
  context.exchange->reply(json_response(200, {{"path", path},
                                              {"name", path == "/" ? path : base_name(path)},
                                              {"files", std::move(files)},
                                              {"subdirectories", std::move(directories)}}));
}

void reply_done(const Context& context, const std::string& path, std::string_view message) {
  context.exchange->reply(json_response(200, {{"path", path}, {"message", message}}));
}

// Throws if `path` is a file, or lies under one.
void require_no_file(const Guest& guest, const std::string& path, std::string_view complaint) {
  constexpr std::size_t longest_path = 4096;
  if (path.size() >= longest_path) {
    throw HttpError(422, fmt::format("{}: file name too long", complaint));
  }
  for (auto place = path; !place.empty(); place.resize(place.rfind('/'))) {
    if (guest.read(place)) {
      throw HttpError(422, fmt::format("{}: mkdir {}: not a directory", complaint, place));
    }
  }
}

void make_directory(const Context& context, const std::string& path) {
  require_no_file(context.sandbox.guest(), path, "error creating directory");
  context.sandbox.guest().make_directory(path);
}

// Missing directories are made. A file that exists keeps its mode.
void store(const Context& context, const std::string& path, std::string content, unsigned mode) {
  auto& guest = context.sandbox.guest();
  require_no_file(guest, absolute_path(path + "/.."), "error writing file");
  if (guest.is_directory(path)) {
    throw HttpError(422, fmt::format("error writing file: open {}: is a directory", path));
  }
  if (!guest.read(path)) context.sandbox.modes()[path] = mode & allowed_by_umask;
  guest.write(path, stored_part(*context.exchange, std::move(content)));
}

// The file is written as it arrives, so permissions that come after it are too late.
void write_form(const Context& context, const std::string& path) {
  auto mode = file_mode;
  bool written = false;
  for (auto& part : read_form(context.request)) {
    if (part.name == "permissions" && part.file_name.empty()) {
      mode = parse_mode(trim(part.content), mode);
    } else if (part.name == "file" && !part.file_name.empty() && !std::exchange(written, true)) {
      store(context, path, std::move(part.content), mode);
    }
  }
  if (!written) throw HttpError(400, "missing 'file' field in multipart form");
  reply_done(context, path, "Binary file uploaded successfully");
}

}  // namespace

void read_file(const Context& context) {
  const auto path = absolute_path(context.id);
  auto& guest = context.sandbox.guest();
  auto file = guest.read(path);
  if (!file) {
    if (guest.is_directory(path)) return reply_directory(context, path);
    throw HttpError(404, "file or directory not found");
  }
  context.exchange->observe({Source::Kind::file, path}, file->bytes, file->settled);
  if (contains(context.request.header("accept"), "application/octet-stream") ||
      context.request.parameter("download") == "true") {
    return context.exchange->reply(
        {200, {{"Content-Type", "application/octet-stream"}}, std::move(file->bytes)});
  }
  auto json = file_json(context.sandbox, path, file->bytes.size());
  json["content"] = std::move(file->bytes);
  context.exchange->reply(json_response(200, json));
}

void write_file(const Context& context) {
  const auto path = absolute_path(context.id);
  if (context.request.header("content-type").starts_with("multipart/form-data")) {
    return write_form(context, path);
  }
  const auto body = parse_object(context.request.body, "invalid request body");
  const bool directory = field<bool>(body, "isDirectory");
  const auto mode =
      parse_mode(field<std::string>(body, "permissions"), directory ? directory_mode : file_mode);
  if (directory) {
    make_directory(context, path);
    return reply_done(context, path, "Directory created successfully");
  }
  store(context, path, field<std::string>(body, "content"), mode);
  reply_done(context, path, "File created/updated successfully");
}

void delete_file(const Context& context) {
  const auto path = absolute_path(context.id);
  auto& guest = context.sandbox.guest();
  if (guest.is_directory(path)) return delete_tree(context);
  if (!guest.read(path)) throw HttpError(404, "file or directory not found");
  guest.remove(path);
  reply_done(context, path, "File deleted successfully");
}

void read_tree(const Context& context) {
  const auto path = absolute_path(context.id);
  if (!context.sandbox.guest().is_directory(path)) throw HttpError(400, "path is not a directory");
  reply_directory(context, path);
}

void write_tree(const Context& context) {
  const auto root = absolute_path(context.id);
  auto files = field<std::map<std::string, std::string>>(
      parse_object(context.request.body, "invalid request body"), "files");
  make_directory(context, root);
  for (auto& [name, content] : files) {
    store(context, absolute_path(fmt::format("{}/{}", root, name)), std::move(content), file_mode);
  }
  reply_directory(context, root);
}

void delete_tree(const Context& context) {
  const auto path = absolute_path(context.id);
  auto& guest = context.sandbox.guest();
  const auto refusal = [&](std::string_view reason) {
    return HttpError(422, fmt::format("error deleting directory: remove {}: {}", path, reason));
  };
  if (!guest.is_directory(path)) {
    throw refusal(guest.read(path) ? "not a directory" : "no such file or directory");
  }
  if (context.request.parameter("recursive") != "true" && !guest.list(path).empty()) {
    throw refusal("directory not empty");
  }
  guest.remove(path);
  reply_done(context, path, "Directory deleted successfully");
}

}  // namespace misfire::sandbox
