// envd's filesystem service. The content of files travels over plain HTTP instead.
#include "fakes/e2b/file_service.hpp"

#include <fmt/format.h>

#include "fakes/guest/walk.hpp"
#include "harness/base/strings.hpp"

namespace misfire::vm::e2b {
namespace {

using guest::FileStatus;
using guest::FileType;
using guest::Follow;

std::string path_in(const Context& context, const char* name = "path") {
  return resolve(context.request, field<std::string>(context.message, name));
}

// Words a failed call as Go does. A missing file is `not_found`, with the text `if_missing`.
void require(guest::Errno error, std::string_view if_missing, std::string_view otherwise,
             std::string_view call) {
  if (error == 0) return;
  throw HttpError(error == ENOENT ? 404 : 500,
                  fmt::format("{}: {}: {}", error == ENOENT ? if_missing : otherwise, call,
                              lowercase(guest::error_text(error))));
}

// As Go prints a mode: letters for the type and the special bits, or else a dash, and then nine.
std::string mode_text(const FileStatus& status) {
  std::string text = status.type == FileType::folder   ? "d"
                     : status.type == FileType::link   ? "L"
                     : status.type == FileType::device ? "Dc"
                                                       : "";
  for (unsigned bit = 0; bit < 3; ++bit) {
    if ((status.mode & (04000U >> bit)) != 0) text += "ugt"[bit];
  }
  if (text.empty()) text = "-";
  for (unsigned bit = 0; bit < 9; ++bit)
    text += (status.mode & (0400U >> bit)) != 0 ? "rwx"[bit % 3] : '-';
  return text;
}

Json entry_of(const Context& context, const std::string& path) {
  return entry_json(context.service, context.machine, *context.exchange, path);
}

// Listings are POSTs, so nothing else would tell the judge that they are reads.
void observe_names(const Context& context, const char* verb, std::string names) {
  context.exchange->observe({Source::Kind::reply, verb + path_in(context)}, std::move(names),
                            /*is_final=*/context.machine.jobs().empty());
}

void stat_file(const Context& context) {
  const auto entry = entry_of(context, path_in(context));
  observe_names(context, "Stat ", entry.value("type", "other"));
  context.reply({{"entry", entry}});
}

void list_folder(const Context& context) {
  const auto path = path_in(context);
  const auto files = context.machine.guest.files();
  const auto status = files.status(path);
  require(status.error(), "path not found", "error resolving symlink", "lstat " + path);
  if (status->type != FileType::folder) throw HttpError(400, "path is not a directory: " + path);
  const auto depth = std::max<std::size_t>(1, field<unsigned>(context.message, "depth"));
  auto reply = Json::object();
  std::string names;
  guest::walk_below(files, guest::start_of_walk(path), [&](const guest::Visited& entry) {
    reply["entries"].push_back(entry_of(context, entry.path));
    names += entry.relative + '\n';
    return entry.depth < depth;
  });
  observe_names(context, "ListDir ", std::move(names));
  context.reply(reply);
}

void ensure_folders(const Context& context, const std::string& path) {
  const auto maker = maker_for(context.request);
  const auto error = context.machine.guest.files(maker).make_folders(path);
  if (error == 0) return;
  throw HttpError(500, error == EEXIST ? "path is a file: " + path
                                       : fmt::format("failed to create directory: mkdir {}: {}",
                                                     path, lowercase(guest::error_text(error))));
}

void make_folder(const Context& context) {
  const auto path = path_in(context);
  if (const auto status = context.machine.guest.files().probe(path)) {
    if (status->type == FileType::folder) throw HttpError(409, "directory already exists: " + path);
    throw HttpError(400, "path already exists but it is not a directory: " + path);
  }
  ensure_folders(context, path);
  context.reply({{"entry", entry_of(context, path)}});
}

void move_file(const Context& context) {
  const auto from = path_in(context, "source");
  const auto to = path_in(context, "destination");
  ensure_folders(context, absolute_path(to + "/.."));
  const auto files = context.machine.guest.files();
  // Unlike rename(2), Go refuses to replace even an empty folder.
  const bool onto_folder =
      files.probe(from, Follow::no) && files.probe(to, Follow::no)->type == FileType::folder;
  require(onto_folder ? EEXIST : files.rename(from, to), "source file not found", "error renaming",
          fmt::format("rename {} {}", from, to));
  context.reply({{"entry", entry_of(context, to)}});
}

// A folder goes with all that is in it, and what is missing counts as removed.
void remove_file(const Context& context) {
  const auto path = path_in(context);
  const auto error = context.machine.guest.files().remove_all(path);
  if (error != ENOENT) require(error, {}, "error removing file or directory", "unlinkat " + path);
  context.reply();
}

constexpr Method file_methods[] = {
    {"Stat", operation::stat_file, false, stat_file},
    {"ListDir", operation::list_files, false, list_folder},
    {"MakeDir", operation::make_folder, false, make_folder},
    {"Move", operation::move_file, false, move_file},
    {"Remove", operation::remove_file, false, remove_file},
    {"WatchDir", operation::watch_folder, true, stream_changes},
    {"CreateWatcher", operation::watch_folder, false, create_watcher},
    {"GetWatcherEvents", operation::changes, false, take_changes},
    {"RemoveWatcher", operation::unwatch, false, remove_watcher},
};

// A fault's `match` finds the path where a command would be.
Route address_file(const Fleet& fleet, const Method& method, const Request& request,
                   const Json& message) {
  const auto path = field<std::string>(message, "path", field<std::string>(message, "source"));
  return fleet.route(method.operation, sandbox_of(request),
                     message.contains("watcherId") ? "" : resolve(request, path));
}

}  // namespace

// A link has the type and mode of its target. A field that is zero is left out.
Json entry_json(const Service& service, const Machine& machine, Exchange& exchange,
                const std::string& path) {
  const auto files = machine.guest.files();
  const auto own = files.status(path, Follow::no);
  require(own.error(), "file not found", "error getting file info", "lstat " + path);
  Json entry{{"name", guest::base_name(path)},
             {"path", path},
             {"permissions", mode_text(*own)},
             {"owner", guest::user_name(own->uid)},
             {"group", guest::user_name(own->gid)},
             {"modifiedTime", exchange.world().record().issue(rfc3339(own->modified - run_epoch))}};
  if (own->size != 0) entry["size"] = std::to_string(own->size);
  if (!own->is_final)
    exchange.observe({Source::Kind::size, path}, std::to_string(own->size), false);
  const auto target = files.probe(path);
  if (own->type == FileType::link) entry["symlinkTarget"] = target ? *files.real_path(path) : path;
  if (!target) return entry;
  if (target->type == FileType::regular) entry["type"] = "FILE_TYPE_FILE";
  if (target->type == FileType::folder) entry["type"] = "FILE_TYPE_DIRECTORY";
  if (const auto mode = target->mode & 0777) entry["mode"] = mode;
  const auto& metadata = service.file_metadata;
  const auto found = metadata.find({machine.guest.id(), target->inode});
  if (found != metadata.end() && !found->second.empty()) entry["metadata"] = found->second;
  return entry;
}

std::optional<Route> route_file_service(Service& service, const Request& request) {
  return route_method(service, "filesystem.Filesystem", file_methods, address_file, request);
}

}  // namespace misfire::vm::e2b
