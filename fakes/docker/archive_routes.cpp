// A container's files, as `docker cp` moves them.
#include <fmt/format.h>

#include "fakes/docker/routes.hpp"
#include "fakes/docker/tar.hpp"
#include "fakes/guest/relay.hpp"
#include "harness/base/base64.hpp"
#include "harness/base/time.hpp"

namespace misfire::docker {
namespace {

// As PATH_MAX does, this bounds how deep a walk can go.
constexpr std::size_t longest_path = 4096;

std::string_view base_name(std::string_view path) {
  while (path.size() > 1 && path.ends_with('/')) path.remove_suffix(1);
  return path == "/" ? path : path.substr(path.rfind('/') + 1);
}

TarEntry entry_at(const Container& container, const std::string& path, std::string name) {
  auto file = container.guest.read(path);
  TarEntry entry{std::move(name), !file, file ? 0644U : 0755U, file ? std::move(file->bytes) : ""};
  if (const auto set = container.permissions.find(path); set != container.permissions.end()) {
    entry.permissions = set->second;
  }
  return entry;
}

// The absolute path of what the request names, which must exist.
std::string existing_path(const Context& context, const Container& container) {
  const auto asked = context.request.parameter("path");
  if (asked.empty()) throw HttpError(400, "bad parameter: pathcannot be empty");
  auto path = absolute_path(asked);
  const bool file = container.guest.read(path).has_value();
  if (!file && !container.guest.is_directory(path)) {
    throw HttpError(404,
                    fmt::format("Could not find the file {} in container {}", asked, context.id));
  }
  if (file && (asked.ends_with('/') || asked.ends_with("/."))) {
    throw HttpError(500, fmt::format("lstat {}: not a directory", asked));
  }
  return path;
}

Response head_with_stat(const TarEntry& entry, std::string_view content_type) {
  constexpr unsigned go_directory_bit = 1U << 31;
  const Json stat{{"name", entry.path},
                  {"size", entry.directory ? 4096 : entry.content.size()},
                  {"mode", (entry.permissions & 0777U) | (entry.directory ? go_directory_bit : 0)},
                  {"mtime", rfc3339({})},
                  {"linkTarget", ""}};
  auto response = head(200, content_type);
  response.headers.emplace_back("X-Docker-Container-Path-Stat", base64_encode(to_wire(stat)));
  return response;
}

void collect(Exchange& exchange, const Container& container, const std::string& path,
             const std::string& name, std::vector<TarEntry>& entries) {
  entries.push_back(entry_at(container, path, name));
  if (auto file = container.guest.read(path)) {
    return exchange.observe({Source::Kind::file, path}, std::move(file->bytes), file->settled);
  }
  for (const auto& child : container.guest.list(path)) {
    collect(exchange, container, child,
            fmt::format("{}/{}", name == "/" ? "" : name, base_name(child)), entries);
  }
}

[[noreturn]] void fail_to_unpack(std::string_view reason) {
  throw HttpError(500, fmt::format("Error processing tar file(exit status 1): {}", reason));
}

void unpack(const Context& context, Container& container, const std::string& folder,
            TarEntry entry) {
  auto& guest = container.guest;
  const auto path = absolute_path(folder + '/' + entry.path);
  if (path.size() > longest_path) fail_to_unpack("file name too long");
  if (entry.directory ? guest.read(path).has_value() : guest.is_directory(path)) {
    if (context.flag("noOverwriteDirNonDir")) {
      fail_to_unpack(fmt::format(R"(cannot overwrite {}directory "{}" with {}directory "{}")",
                                 entry.directory ? "non-" : "", path, entry.directory ? "" : "non-",
                                 folder));
    }
    guest.remove(path);
  }
  container.permissions[path] = entry.permissions;
  if (entry.directory) return guest.make_directory(path);
  guest.write(path, stored_part(*context.exchange, std::move(entry.content)));
}

}  // namespace

void stat_archive(const Context& context) {
  const auto container = context.daemon.get(context.id);
  const auto path = existing_path(context, *container);
  const std::string name(base_name(context.request.parameter("path")));
  send(*context.exchange, head_with_stat(entry_at(*container, path, name), {}));
}

void get_archive(const Context& context) {
  const auto container = context.daemon.get(context.id);
  const auto path = existing_path(context, *container);
  std::vector<TarEntry> entries;
  collect(*context.exchange, *container, path,
          std::string(base_name(context.request.parameter("path"))), entries);
  auto response = head_with_stat(entries.front(), "application/x-tar");
  response.body = write_tar(entries);
  send(*context.exchange, std::move(response));
}

void put_archive(const Context& context) {
  const auto container = context.daemon.get(context.id);
  const auto folder = existing_path(context, *container);
  if (container->guest.read(folder)) throw HttpError(500, "extraction point is not a directory");
  auto contents = read_tar(context.request.body);
  for (auto& entry : contents.entries) unpack(context, *container, folder, std::move(entry));
  if (!contents.error.empty()) fail_to_unpack(contents.error);
  send(*context.exchange, head(200));
}

}  // namespace misfire::docker
