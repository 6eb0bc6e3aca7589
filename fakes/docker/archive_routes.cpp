// A container's files, as `docker cp` moves them.
#include <fmt/format.h>

#include <filesystem>

#include "fakes/docker/routes.hpp"
#include "fakes/guest/kernel/kernel.hpp"
#include "fakes/guest/relay.hpp"
#include "fakes/guest/utilities/archive.hpp"
#include "harness/base/base64.hpp"
#include "harness/base/strings.hpp"
#include "harness/base/time.hpp"

namespace misfire::docker {
namespace {

using guest::FileType;

std::string_view base_name(std::string_view path) {
  while (path.size() > 1 && path.ends_with('/')) path.remove_suffix(1);
  return path == "/" ? path : path.substr(path.rfind('/') + 1);
}

struct Found {
  std::string path;
  guest::FileStatus status;
};

// What the request names, which must exist.
Found find_asked(const Context& context, const guest::Files& files, guest::Follow follow) {
  const auto asked = context.request.parameter("path");
  if (asked.empty()) throw HttpError(400, "bad parameter: pathcannot be empty");
  auto path = absolute_path(asked);
  if (path != "/" && (asked.ends_with('/') || asked.ends_with("/."))) path += '/';
  const auto status = files.status(path, follow);
  if (status.error() == ENOENT) {
    throw HttpError(404,
                    fmt::format("Could not find the file {} in container {}", asked, context.id));
  }
  if (!status) {
    throw HttpError(
        500, fmt::format("lstat {}: {}", asked, lowercase(guest::error_text(status.error()))));
  }
  return {std::move(path), *status};
}

Response head_with_stat(const Context& context, const guest::Files& files, const Found& found,
                        std::string_view content_type) {
  const auto& status = found.status;
  const bool link = status.type == FileType::link;
  const unsigned go_type_bit = status.type == FileType::folder ? 1U << 31 : link ? 1U << 27 : 0;
  const auto modified = rfc3339(status.modified - run_epoch);
  const Json stat{{"name", base_name(context.request.parameter("path"))},
                  {"size", status.size},
                  {"mode", (status.mode & 0777U) | go_type_bit},
                  {"mtime", context.exchange->world().record().issue(modified)},
                  {"linkTarget", link ? *files.real_path(found.path) : ""}};
  auto response = head(200, content_type);
  response.headers.emplace_back("X-Docker-Container-Path-Stat", base64_encode(to_wire(stat)));
  return response;
}

[[noreturn]] void fail_to_unpack(std::string_view reason) {
  throw Reworded(500, fmt::format("Error processing tar file(exit status 1): {}", reason),
                 std::string(reason));
}

[[noreturn]] void refuse_size() {
  throw NotModelled(
      fmt::format("an archive that unpacks to more than {} MiB", guest::file_size_limit >> 20));
}

void unpack(const Context& context, const guest::Files& files, const std::string& folder,
            guest::ArchiveEntry entry) {
  const auto path = absolute_path(folder + '/' + entry.path);
  if (path != folder && !path.starts_with(guest::path_in(folder, ""))) {
    const auto name = std::filesystem::path(entry.path).lexically_normal().string();
    fail_to_unpack(fmt::format(R"("{}" is outside of "{}")",
                               name.substr(0, name.find_last_not_of('/') + 1), folder));
  }
  entry.path = path.substr(folder.size());
  const bool is_folder = entry.status.type == FileType::folder;
  if (const auto old = files.status(path, guest::Follow::no);
      old && is_folder != (old->type == FileType::folder) && path != folder) {
    if (context.flag("noOverwriteDirNonDir")) {
      fail_to_unpack(fmt::format(R"(cannot overwrite {}directory "{}" with {}directory "{}")",
                                 is_folder ? "non-" : "", path, is_folder ? "" : "non-", folder));
    }
    files.remove_all(path);
  }
  if (entry.status.type == FileType::regular && entry.target.empty()) {
    entry.content = stored_part(*context.exchange, std::move(entry.content));
  }
  if (const auto error = guest::unpack_entry(files, folder, entry)) {
    fail_to_unpack(lowercase(guest::error_text(error)));
  }
}

}  // namespace

void stat_archive(const Context& context) {
  const auto files = context.daemon.get(context.id)->guest.files();
  const auto found = find_asked(context, files, guest::Follow::no);
  send(*context.exchange, head_with_stat(context, files, found, {}));
}

void get_archive(const Context& context) {
  const auto container = context.daemon.get(context.id);
  const auto files = container->guest.files();
  const auto found = find_asked(context, files, guest::Follow::no);
  guest::Packer packer(files);
  packer.add(found.path, std::string(base_name(context.request.parameter("path"))));
  if (packer.too_large) refuse_size();
  for (std::size_t i = 0; i < packer.entries.size(); ++i) {
    const auto& [name, status, content, target] = packer.entries[i];
    if (status.type != FileType::regular || !target.empty()) continue;
    context.exchange->observe({Source::Kind::file, absolute_path(packer.sources[i])}, content,
                              status.is_final);
  }
  auto response = head_with_stat(context, files, found, "application/x-tar");
  response.body = guest::write_archive(packer.entries);
  context.daemon.announce(*container, "archive-path");
  send(*context.exchange, std::move(response));
}

void put_archive(const Context& context) {
  using guest::ArchiveEnd;
  constexpr std::size_t block_size = 512;
  const auto container = context.daemon.get(context.id);
  const auto files = container->guest.files();
  const auto found = find_asked(context, files, guest::Follow::yes);
  if (found.status.type != FileType::folder)
    throw HttpError(500, "extraction point is not a directory");
  const auto folder = *files.real_path(found.path);
  if (const auto place = container->guest.kernel().tree().locate(folder, {}, guest::Follow::yes);
      place->read_only) {
    throw HttpError(500, place->mount == nullptr ? "container rootfs is marked read-only"
                                                 : "mounted volume is marked read-only");
  }
  const auto& body = context.request.body;
  auto [entries, end] = guest::read_archive(body);
  if (end == ArchiveEnd::too_large) refuse_size();
  if (end == ArchiveEnd::unsupported) throw NotModelled("a device or a pipe in an archive");
  const auto owner = guest::assume_user(container->config.user);
  for (auto& entry : entries) {
    if (context.flag("copyUIDGID") && !container->config.user.empty()) {
      entry.status.uid = owner.uid;
      entry.status.gid = owner.gid;
    }
    unpack(context, files, folder, std::move(entry));
  }
  if (end != ArchiveEnd::whole) {
    const bool ends_early = body.size() < block_size || !entries.empty();
    fail_to_unpack(ends_early ? "unexpected EOF" : "archive/tar: invalid tar header");
  }
  context.daemon.announce(*container, "extract-to-dir");
  send(*context.exchange, head(200));
}

}  // namespace misfire::docker
