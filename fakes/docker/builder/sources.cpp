#include "fakes/docker/builder/sources.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <tuple>

#include "fakes/guest/kernel/file_tree.hpp"
#include "fakes/guest/kernel/limits.hpp"
#include "fakes/guest/utilities/archive.hpp"
#include "harness/base/strings.hpp"
#include "harness/provider/message.hpp"

namespace misfire::docker::builder {
namespace {

using guest::ArchiveEnd;
using guest::FileType;

void check_modelled(ArchiveEnd end) {
  if (end == ArchiveEnd::too_large) {
    throw NotModelled(
        fmt::format("an archive that unpacks to more than {} MiB", guest::file_size_limit >> 20));
  }
  if (end == ArchiveEnd::unsupported) throw NotModelled("a device or a pipe in an archive");
}

std::string parent_of(const std::string& path) {
  return absolute_path(path + "/..");
}

// Calls `visit` with each path below `folder`, from its slash on, and the file there.
template <class Visit>
void visit_below(const guest::Snapshot& from, const std::string& folder, Visit visit) {
  const auto prefix = guest::path_in(folder, "");
  for (auto file = from.files.upper_bound(prefix);
       file != from.files.end() && file->first.starts_with(prefix); ++file) {
    visit(file->first.substr(prefix.size() - 1), file->second);
  }
}

bool is_ignored(std::string_view rules, const std::string& path) {
  bool ignored = false;
  for (auto rule : split(rules, '\n')) {
    rule = trim(rule);
    if (rule.empty() || rule.starts_with('#')) continue;
    const bool is_exception = rule.starts_with('!');
    const auto pattern = absolute_path(trim(rule.substr(is_exception ? 1 : 0)));
    const bool any_depth = contains(pattern, "**");
    if (fnmatch(replace_all(pattern, "**/", "*").c_str(), path.c_str(),
                FNM_LEADING_DIR | (any_depth ? 0 : FNM_PATHNAME)) == 0)
      ignored = !is_exception;
  }
  return ignored;
}

void put_entry(const guest::Files& files, const std::string& folder,
               const guest::ArchiveEntry& entry) {
  if (const auto error = guest::unpack_entry(files, folder, entry)) {
    throw HttpError(
        500, fmt::format("failed to copy files: {}: {}", absolute_path(folder + '/' + entry.path),
                         lowercase(guest::error_text(error))));
  }
}

// The folder itself gets the owner if it is new, and those on its way if `all` says so.
std::string made_folder(const Guest& into, const std::string& path,
                        const std::optional<guest::User>& owner, bool all) {
  const auto files = into.files();
  if (!files.probe(path)) {
    if (all) made_folder(into, parent_of(path), owner, all);
    files.make_folders(path);
    if (owner) files.set_owner(path, owner->uid, owner->gid);
  }
  const auto status = files.probe(path);
  if (!status || status->type != FileType::folder)
    throw HttpError(500, fmt::format("failed to copy files: mkdir {}: not a directory", path));
  return *files.real_path(path);
}

}  // namespace

guest::Snapshot read_context(std::string_view archive) {
  auto [entries, end] = guest::read_archive(archive);
  check_modelled(end);
  if (end != ArchiveEnd::whole) {
    throw HttpError(
        500, end == ArchiveEnd::cut_short ? "unexpected EOF" : "archive/tar: invalid tar header");
  }
  const guest::SavedFile folder{{.type = FileType::folder, .mode = 0755, .modified = run_epoch},
                                std::make_shared<const std::string>()};
  guest::Snapshot context;
  context.files["/"] = folder;
  for (auto& entry : entries) {
    const auto path = absolute_path(entry.path);
    if (path == "/") continue;
    for (auto above = parent_of(path); context.files.emplace(above, folder).second;)
      above = parent_of(above);
    const bool is_link = entry.status.type == FileType::link;
    guest::SavedFile file{entry.status, std::make_shared<const std::string>(
                                            is_link ? entry.target : std::move(entry.content))};
    const auto original = context.files.find(absolute_path(entry.target));
    if (!is_link && !entry.target.empty() && original != context.files.end())
      file = original->second;
    context.files[path] = std::move(file);
  }
  return context;
}

void drop_ignored(guest::Snapshot& context, const std::string& dockerfile) {
  const std::string list = "/.dockerignore";
  if (!context.files.contains(list)) return;
  const auto rules = context.files.at(list).bytes;
  for (const auto& path : {list, absolute_path(dockerfile)}) {
    if (is_ignored(*rules, path)) context.files.erase(path);
  }
}

std::optional<std::string> find_source(const guest::Snapshot& from, std::string_view path) {
  constexpr int most_links = 40;
  auto wanted = absolute_path(path);
  for (std::size_t end = 0, links = 0; end < wanted.size();) {
    end = std::min(wanted.find('/', end + 1), wanted.size());
    const auto file = from.files.find(std::string_view(wanted).substr(0, end));
    if (file == from.files.end() || links > most_links) return std::nullopt;
    if (file->second.status.type != FileType::link) continue;
    wanted = guest::normal_path(parent_of(file->first), *file->second.bytes + wanted.substr(end));
    end = 0;
    ++links;
  }
  return wanted;
}

Words matching_sources(const guest::Snapshot& from, std::string_view pattern) {
  const auto wanted = absolute_path(pattern);
  if (wanted.find_first_of("*?[") == std::string::npos) return {wanted};
  Words paths;
  visit_below(from, "/", [&](const std::string& path, const guest::SavedFile&) {
    if (fnmatch(wanted.c_str(), path.c_str(), FNM_PATHNAME) == 0) paths.push_back(path);
  });
  return paths;
}

std::string fingerprint(const guest::Snapshot& from, const Words& sources) {
  auto hash = stable_hash("");
  const auto take = [&](const std::string& name, const guest::SavedFile& file) {
    const auto& status = file.status;
    hash = stable_hash(fmt::format("{} {} {} {} {} ", name, static_cast<int>(status.type),
                                   status.mode, status.uid, file.bytes->size()),
                       hash);
    hash = stable_hash(*file.bytes, hash);
  };
  for (const auto& source : sources) {
    const auto path = find_source(from, source);
    if (!path) continue;
    take(source, from.files.at(*path));
    visit_below(from, *path, take);
  }
  return Random(hash, "fingerprint").text(64);
}

void Copy::perform(const guest::Snapshot& from, const std::string& source,
                   const Guest& into) const {
  const auto files = into.files();
  const auto put = [&](const std::string& folder, const std::string& name,
                       const guest::SavedFile& file) {
    // What stands in for a file of an unknown image is assumed in this one too.
    if (file.from_image || file.status.type == FileType::device) return;
    guest::ArchiveEntry entry{name, file.status};
    (file.status.type == FileType::link ? entry.target : entry.content) = *file.bytes;
    if (owner) std::tie(entry.status.uid, entry.status.gid) = std::pair(owner->uid, owner->gid);
    entry.status.mode = mode.value_or(entry.status.mode);
    // /bin is a link here, and a folder in many an image.
    const auto present = files.probe(folder + '/' + name);
    if (file.status.type != FileType::folder || !present || present->type != FileType::folder)
      put_entry(files, folder, entry);
  };
  const auto path = *find_source(from, source);
  const auto& file = from.files.at(path);
  const auto target = absolute_path(destination);
  if (file.status.type == FileType::folder) {
    const auto folder = made_folder(into, target, owner, /*all=*/false);
    return visit_below(
        from, path, [&](const std::string& name, const auto& inner) { put(folder, name, inner); });
  }
  if (const auto archive = unpacks ? guest::read_archive(*file.bytes) : guest::Archive{};
      !archive.entries.empty() || archive.end == ArchiveEnd::too_large) {
    check_modelled(archive.end);
    if (archive.end != ArchiveEnd::whole)
      throw HttpError(500, "failed to copy files: unexpected EOF");
    const auto folder = made_folder(into, target, {}, /*all=*/false);
    for (const auto& entry : archive.entries) put_entry(files, folder, entry);
    return;
  }
  const bool goes_inside =
      destination.ends_with('/') || files.probe(target)->type == FileType::folder;
  const auto& named = goes_inside ? source : target;
  put(made_folder(into, goes_inside ? target : parent_of(target), owner, /*all=*/true),
      named.substr(named.rfind('/') + 1), file);
}

}  // namespace misfire::docker::builder
