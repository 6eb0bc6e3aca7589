// Walking along a path as the kernel does, but through the view's names.
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>

#include "harness/clients/files/view.hpp"

namespace misfire::files {
namespace {

constexpr std::string_view deleted_mark = " (deleted)";

bool is_the_kernels(std::string_view path) {
  return is_within(path, "/proc") || is_within(path, "/sys") || is_within(path, "/dev/pts");
}

// A magic link in /proc leads to an open file or a process's folder, whatever its text says.
bool is_magic(const Entry& link) {
  return link.real.starts_with("/proc/") && std::isdigit(link.real[6]) != 0;
}

}  // namespace

std::string link_text(const std::string& real) {
  std::array<char, PATH_MAX> text;  // NOLINT: filled by the call
  const auto size = readlink(real.c_str(), text.data(), text.size());
  return {text.data(), static_cast<std::size_t>(std::max<ssize_t>(0, size))};
}

int may_access(const std::string& real, int how) {
  return faccessat(AT_FDCWD, real.c_str(), how, AT_EACCESS) == 0 ? 0 : errno;
}

View::View(Setup setup, Common& common)
    : setup_(std::move(setup)), common_(common), store_(join(setup_.folder, "view")) {
  state_.date = setup_.date.value_or(Duration::zero());
  if (setup_.answer_file.empty()) return;
  if (const auto place = resolve(setup_.answer_file, Follow::never); place.entry.exists())
    set_name(place, unchanged, Party::misfire);
}

Place View::resolve(const Entry& base, std::string_view path, Follow follow, const Caller& caller) {
  constexpr int most_links = 40;
  Place place;
  if (path.empty() || path.size() >= PATH_MAX) return {path.empty() ? ENOENT : ENAMETOOLONG};
  place.differs = store_.holds(path);
  auto rest = place.differs ? path_of(std::string(path)) : std::string(path);
  const auto root = [&] { return on_machine("/", "/", place.error); };
  place.entry = rest.starts_with('/') ? root() : base;
  int links = 0;
  for (auto start = rest.find_first_not_of('/'); start != std::string::npos;) {
    place.differs = place.differs || place.entry.is_elsewhere();
    if (!place.entry.is_folder()) {
      place.error = place.entry.exists() ? ENOTDIR : ENOENT;
      place.entry = {join(place.entry.path, rest.substr(start))};
      return place;
    }
    const auto end = std::min(rest.find('/', start), rest.size());
    place.name.assign(rest, start, end - start);
    start = rest.find_first_not_of('/', end);
    place.wants_folder = end < rest.size();
    std::swap(place.folder, place.entry);
    if ((place.error = step(place)) != 0) return place;
    const bool follows = start != std::string::npos || follow == Follow::yes ||
                         (follow == Follow::no && place.wants_folder);
    if (place.entry.type != S_IFLNK || !follows) continue;
    if (++links > most_links) return {ELOOP, {}, {}, {}, false, place.differs};
    place.name.clear();
    if (is_magic(place.entry)) {
      place.entry = behind(place.entry.real, link_text(place.entry.real));
      continue;
    }
    rest = read_link(place.entry, caller) + rest.substr(end);
    start = rest.find_first_not_of('/');
    place.entry = rest.starts_with('/') ? root() : place.folder;
  }
  place.differs = place.differs || place.entry.is_elsewhere();
  return place;
}

// Finds `place.name` in `place.folder`.
int View::step(Place& place) {
  const auto& folder = place.folder;
  const auto* changed = folder.record == unchanged ? nullptr : &record(folder);
  if (changed != nullptr && changed->real != changed->original && geteuid() != 0) {
    if (const int error = may_access(changed->real, X_OK)) return error;
  }
  if (!place.has_own_name()) {
    const auto slash = std::max<std::size_t>(1, folder.path.rfind('/'));
    place.entry =
        place.name == "." ? folder : resolve(folder.path.substr(0, slash), Follow::never).entry;
    return 0;
  }
  if (place.name.size() > NAME_MAX) return ENAMETOOLONG;
  auto path = join(folder.path, place.name);
  const bool shared = is_shared(path);
  if (changed != nullptr && !shared) {
    const auto name = changed->names.find(place.name);
    if (name != changed->names.end() || changed->original.empty()) {
      const bool exists = name != changed->names.end() && name->second.record != unchanged;
      place.entry = exists ? entry_of(name->second.record) : Entry{};
      place.entry.path = std::move(path);
      place.differs = true;
      return 0;
    }
  }
  if (const auto content = setup_.stand_in ? setup_.stand_in(path) : std::nullopt) {
    place.entry = {std::move(path)};
    place.entry = add(place, store_.make(S_IFREG | 0644, *content), S_IFREG, Party::misfire);
    return 0;
  }
  if (const auto target = setup_.stand_in_folder ? setup_.stand_in_folder(path) : std::nullopt) {
    need_every_call();
    place.entry = {std::move(path)};
    place.entry = add(place, store_.make(S_IFLNK | 0777, *target), S_IFLNK, Party::misfire);
    place.differs = true;
    return 0;
  }
  auto real =
      shared ? path : join(changed == nullptr ? folder.real : changed->original, place.name);
  int error = 0;
  place.entry = on_machine(std::move(path), std::move(real), error);
  return error == ENOENT ? 0 : error;
}

Entry View::on_machine(std::string path, std::string real, int& error) {
  Entry entry{std::move(path), std::move(real)};
  if (const auto known = known_folders_.find(entry.real); known != known_folders_.end()) {
    entry.type = S_IFDIR;
    entry.id = known->second;
  } else if (struct stat status{}; lstat(entry.real.c_str(), &status) == 0) {
    entry.type = status.st_mode & S_IFMT;
    entry.id = {status.st_dev, status.st_ino};
    if (entry.is_folder() && !is_exempt(entry)) known_folders_.emplace(entry.real, entry.id);
  } else {
    error = errno;
    return entry;
  }
  // By its id, so that each of a file's hard links leads to the one private copy.
  const auto changed = state_.by_id.find(entry.id);
  if (changed == state_.by_id.end() || (!entry.is_folder() && is_exempt(entry))) return entry;
  entry.record = changed->second;
  entry.real = record(entry).real;
  return entry;
}

Entry View::entry_of(int index) const {
  const auto& known = state_.records.at(index);
  return {known.path, known.real, known.type, known.id, index};
}

Entry View::behind(const std::string& link, std::string target) {
  const bool is_deleted = target.ends_with(deleted_mark);
  const auto name = target.substr(0, target.size() - (is_deleted ? deleted_mark.size() : 0));
  if (const auto known = state_.by_real.find(store_.holds(name) ? name : target);
      known != state_.by_real.end())
    return entry_of(known->second);
  int error = 0;
  if (target.starts_with('/')) {
    auto path = path_of(target);
    auto entry = on_machine(std::move(path), std::move(target), error);
    if (error == 0 || (error == EACCES && !is_deleted)) return entry;
  }
  struct stat status {};
  stat(link.c_str(), &status);
  return {"", link, status.st_mode & S_IFMT};
}

std::string View::read_link(const Entry& link, const Caller& caller) {
  if (link.real == "/proc/self") return std::to_string(caller.process);
  if (link.real == "/proc/thread-self")
    return fmt::format("{}/task/{}", caller.process, caller.thread);
  auto text = link_text(link.real);
  if (!is_magic(link)) return text;
  const auto target = behind(link.real, text);
  if (target.path.empty()) return text;
  return target.path + std::string(is_removed(target) ? deleted_mark : "");
}

std::string View::path_of(const std::string& real) const {
  if (!state_.has_moved_folders && !store_.holds(real)) return real;
  for (auto end = real.size(); end > 0 && end != std::string::npos;
       end = real.rfind('/', end - 1)) {
    const auto known = state_.by_real.find(std::string_view(real).substr(0, end));
    if (known != state_.by_real.end()) return state_.records[known->second].path + real.substr(end);
  }
  return real;
}

bool View::is_removed(const Entry& entry) const {
  return entry.record != unchanged && state_.records[entry.record].shown.stx_nlink == 0;
}

bool View::is_exempt(const Entry& entry) const {
  return entry.path.empty() || is_the_kernels(entry.path) || is_shared(entry.path);
}

bool View::is_shared(std::string_view path) const {
  const auto holds_it = [&](const std::string& top) { return is_within(path, top); };
  return (std::ranges::any_of(setup_.shared, holds_it) ||
          (!setup_.cache.empty() && holds_it(setup_.cache))) &&
         !holds_it(setup_.folder) && path != setup_.answer_file;
}

bool View::leads_to_shared(const Place& place) const {
  const auto is_below = [&](const std::string& top) { return is_within(top, place.entry.path); };
  return !place.differs && (std::ranges::any_of(setup_.shared, is_below) || is_below(setup_.cache));
}

}  // namespace misfire::files
