// The /filesystem routes.
#include <fmt/format.h>

#include <charconv>

#include "fakes/blaxel/routes.hpp"
#include "fakes/guest/kernel/file_tree.hpp"
#include "fakes/guest/relay.hpp"
#include "fakes/guest/walk.hpp"
#include "fakes/kit/form_data.hpp"
#include "harness/base/strings.hpp"
#include "harness/base/time.hpp"

namespace misfire::blaxel {
namespace {

constexpr unsigned file_mode = 0644;
constexpr unsigned directory_mode = 0755;

using guest::base_name;
using guest::FileType;

unsigned parse_mode(std::string_view text, unsigned mode) {
  if (text.empty()) return mode;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), mode, 8);
  if (error != std::errc() || end != text.end()) {
    throw HttpError(400, fmt::format("invalid permissions format '{}'", text));
  }
  return mode;
}

bool is_directory(const guest::Files& files, const std::string& path) {
  return files.status(path)->type == FileType::folder;
}

// As Go words a failed call.
void require_success(guest::Errno error, std::string_view error_message, std::string_view call,
                     const std::string& path) {
  if (error == 0) return;
  throw HttpError(422, fmt::format("{}: {} {}: {}", error_message, call, printable(path),
                                   lowercase(guest::error_text(error))));
}

Json file_json(Exchange& exchange, const std::string& path, const guest::FileStatus& status) {
  return {{"path", path},
          {"name", base_name(path)},
          {"permissions", fmt::format("{:o}", status.mode)},
          {"size", status.size},
          {"lastModified", exchange.world().record().issue(rfc3339(status.modified - run_epoch))},
          {"owner", guest::user_name(status.uid)},
          {"group", guest::user_name(status.gid)}};
}

void reply_directory(const Context& context, const std::string& path) {
  const auto tree = context.sandbox.guest().files();
  const auto names = tree.list(path);
  auto files = Json::array();
  auto directories = Json::array();
  for (const auto& name : *names) {
    const auto child = guest::path_in(path, name);
    const auto status = *tree.status(child, guest::Follow::no);
    if (status.type == FileType::folder) {
      directories.push_back({{"path", child}, {"name", name}});
      continue;
    }
    if (!status.is_final) {
      context.exchange->observe({Source::Kind::size, child}, std::to_string(status.size), false);
    }
    files.push_back(file_json(*context.exchange, child, status));
  }
  context.exchange->reply(json_response(200, {{"path", path},
                                              {"name", base_name(path)},
                                              {"files", std::move(files)},
                                              {"subdirectories", std::move(directories)}}));
}

void reply_done(const Context& context, const std::string& path, std::string_view message) {
  context.exchange->reply(json_response(200, {{"path", path}, {"message", message}}));
}

void make_directories(const guest::Files& files, std::string path, std::string_view error_message) {
  auto error = files.make_folders(path);
  if (error == EEXIST) error = ENOTDIR;
  // The message names the file that is in the way.
  while (error == ENOTDIR && !files.status(path) && path != "/")
    path = guest::normal_path(path, "..");
  require_success(error, error_message, "mkdir", path);
}

void make_directory(const Context& context, const std::string& path,
                    unsigned mode = directory_mode) {
  const guest::Caller root{.umask = (~mode & 0777) | 022};
  make_directories(context.sandbox.guest().files(root), path, "error creating directory");
}

// Missing directories are made. A file that exists keeps its mode.
void store(const Context& context, const std::string& path, std::string content, unsigned mode) {
  constexpr std::string_view error_message = "error writing file";
  const auto files = context.sandbox.guest().files();
  make_directories(files, absolute_path(path + "/.."), error_message);
  const auto stored = stored_part(*context.exchange, std::move(content));
  require_success(files.write(path, stored, mode & 0777), error_message, "open", path);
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
  const auto files = context.sandbox.guest().files();
  const auto status = files.status(path);
  if (!status) throw HttpError(404, "file or directory not found");
  if (status->type == FileType::folder) return reply_directory(context, path);
  auto content = std::move(*files.read(path));
  context.exchange->observe({Source::Kind::file, path}, content, status->is_final);
  if (contains(context.request.header("accept"), "application/octet-stream") ||
      context.request.parameter("download") == "true") {
    return context.exchange->reply(
        {200, {{"Content-Type", "application/octet-stream"}}, std::move(content)});
  }
  auto json = file_json(*context.exchange, path, *status);
  json["content"] = std::move(content);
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
    make_directory(context, path, mode);
    return reply_done(context, path, "Directory created successfully");
  }
  store(context, path, field<std::string>(body, "content"), mode);
  reply_done(context, path, "File created/updated successfully");
}

void delete_file(const Context& context) {
  const auto path = absolute_path(context.id);
  const auto error = context.sandbox.guest().files().remove_file(path);
  if (error == EISDIR) return delete_tree(context);
  if (error != 0) throw HttpError(404, "file or directory not found");
  reply_done(context, path, "File deleted successfully");
}

void read_tree(const Context& context) {
  const auto path = absolute_path(context.id);
  if (!is_directory(context.sandbox.guest().files(), path))
    throw HttpError(400, "path is not a directory");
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
  const auto files = context.sandbox.guest().files();
  const bool whole = context.request.parameter("recursive") == "true" && is_directory(files, path);
  require_success(whole ? files.remove_all(path) : files.remove_folder(path),
                  "error deleting directory", "remove", path);
  reply_done(context, path, "Directory deleted successfully");
}

}  // namespace misfire::blaxel
