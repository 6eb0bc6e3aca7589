#include "harness/clients/service/service_files.hpp"

#include <fmt/format.h>

#include "harness/base/strings.hpp"
#include "harness/clients/process/local_files.hpp"
#include "harness/clients/process/readable_form.hpp"

namespace misfire {

void ServiceFiles::watch(GuestId guest, const std::string& path, std::optional<std::uint64_t> kept,
                         std::optional<ExecutionId> line) {
  const auto known = files_.find(path);
  if (known == files_.end() && files_.size() == most_local_files) {
    return world_.record().mark_inconclusive(
        "over_limit", fmt::format("the service wrote over {} files, and the rest were not compared",
                                  most_local_files));
  }
  // What the last writer left is its own.
  if (kept && known != files_.end()) look_at(path, known->second);
  files_[path] = {guest, line, kept.has_value(), kept.value_or(0)};
}

void ServiceFiles::watch_what_is_open(GuestId guest) {
  for (const auto& [path, real, old_size, was_read_back] :
       view_.written_by(files::Party::service)) {
    struct statx status {};
    const auto entry = view_.resolve(path, files::Follow::never).entry;
    if (!entry.exists() || view_.status(entry, status) != 0 || files_.contains(path)) continue;
    // Text that grows is taken to be appended to. A database is rewritten in place.
    const bool appends =
        !contains(read_new_part(real, 0, local_file_limit).value_or(""), {"\0", 1});
    files_[path] = {guest, std::nullopt, appends, status.stx_size, status.stx_mtime};
  }
}

void ServiceFiles::look() {
  for (auto file = files_.begin(); file != files_.end();)
    file = look_at(file->first, file->second) ? std::next(file) : files_.erase(file);
  requests_seen_ = proxy_.latest().number();
  const auto& request = proxy_.latest().request_line();
  // POST, PUT or PATCH.
  if (request.starts_with('P')) last_request_for_work_ = request;
}

std::string ServiceFiles::portable(std::string text) const {
  text = replace_all(text, temporary_folder_in(instance_.folder()), "$TMPDIR");
  text = replace_all(text, instance_.folder().substr(0, instance_.folder().rfind('/')),
                     "$MISFIRE_FOLDER");
  if (instance_.working_folder() == "/") return text;
  return replace_all(replace_all(text, instance_.working_folder() + '/', ""),
                     instance_.working_folder(), ".");
}

bool ServiceFiles::look_at(const std::string& path, Watched& file) {
  using Kind = FileChange::Kind;
  const auto entry = view_.resolve(path, files::Follow::never).entry;
  struct statx status {};
  // To remove a file is no reason to forget that it was appended to twice.
  if (!entry.exists() || view_.status(entry, status) != 0) return false;
  const auto size = status.stx_size;
  const bool is_as_it_was = size == file.size && (file.appends || file.changed) &&
                            (file.appends || (file.changed->tv_sec == status.stx_mtime.tv_sec &&
                                              file.changed->tv_nsec == status.stx_mtime.tv_nsec));
  if (is_as_it_was) return true;
  const bool grew = file.appends && size > file.size;
  auto bytes = read_new_part(entry.real, grew ? file.size : 0, local_file_limit);
  file.size = size;
  file.changed = status.stx_mtime;
  if (!bytes) {
    world_.record().mark_inconclusive(
        "over_limit",
        fmt::format("the service wrote over {} MiB to {}, which is too much to compare",
                    local_file_limit >> 20, printable(portable(path))));
    return true;
  }
  if (const auto parts = grew || !bytes->starts_with("SQLite")
                             ? std::map<std::string, std::string>{}
                             : readable_form(*bytes);
      parts.contains(""))
    bytes = parts.at("");
  const auto line = grew && !file.line ? own_work(file.guest) : file.line;
  world_.record().count_data(line ? 0 : bytes->size());
  world_.record().file_changed({{},
                                file.guest,
                                portable(path),
                                grew ? Kind::appended : Kind::replaced,
                                portable(std::move(*bytes)),
                                line});
  return true;
}

// Requests are passed on one at a time, so what the server does at once is for the latest. What it
// does later is likelier for one that asked for work than for one that asked how it is going.
ExecutionId ServiceFiles::own_work(GuestId guest) {
  const auto& latest = proxy_.latest();
  const bool is_at_once = latest.number() != requests_seen_;
  const auto work = world_.record().command_started(
      guest, is_at_once ? latest.request_line() : last_request_for_work_, 0);
  world_.record().command_ended(work, 0, Cause::itself);
  return work;
}

}  // namespace misfire
