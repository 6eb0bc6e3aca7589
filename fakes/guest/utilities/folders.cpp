// mkdir, rmdir and rm.
#include "fakes/guest/utilities/paths.hpp"

namespace misfire::guest::utilities {
namespace {

bool make_one_folder(Call& call, const std::string& path, bool last) {
  if (call.has("p") && is_folder(call.files, path)) return true;
  auto error = call.files.make_folder(path);
  if (error == EEXIST && !last) error = call.files.probe(path).error() == ELOOP ? ELOOP : ENOTDIR;
  if (!call.check(error, "cannot create directory {}", quote(path))) return false;
  if (call.has("v")) call.print(fmt::format("mkdir: created directory {}\n", quote(path)));
  if (const auto mode = call.value("m"); mode && last) {
    call.files.set_mode(path, *apply_mode(*mode, 0777, true, call.process.umask()));
  }
  return true;
}

void run_mkdir(Call& call) {
  call.parse("p|parents m|mode= v|verbose");
  call.need_operands();
  if (const auto mode = call.value("m"); mode && !apply_mode(*mode, 0, true, 0)) {
    call.fail("invalid mode {}", quote(*mode));
  }
  for (const auto& path : call.operands) {
    bool made = true;
    const auto end = call.has("p") ? path.find_last_not_of('/') + 1 : 0;
    for (auto slash = path.find('/', 1); made && slash < end; slash = path.find('/', slash + 1)) {
      made = make_one_folder(call, path.substr(0, slash), false);
    }
    if (made) make_one_folder(call, path, true);
  }
}

void run_rmdir(Call& call) {
  call.parse("p|parents ignore-fail-on-non-empty");
  call.need_operands();
  for (const auto& operand : call.operands) {
    for (auto path = operand;; path = folder_name(path)) {
      const auto error = call.files.remove_folder(path);
      if (error == ENOTEMPTY && call.has("ignore-fail-on-non-empty")) break;
      const auto* what = path == operand ? "" : "directory ";
      if (!call.check(error, "failed to remove {}{}", what, quote(path))) break;
      if (!call.has("p") || !contains(path.substr(0, path.find_last_not_of('/')), "/")) break;
    }
  }
}

bool remove_path(Call& call, const std::string& path) {
  const auto status = call.files.probe(path, Follow::no);
  if (call.has("f") && (status.error() == ENOENT || status.error() == ENOTDIR)) return true;
  const bool folder = status && status->type == FileType::folder;
  if (folder && call.has("r")) {
    bool emptied = true;
    for (const auto& name : names_in(call, path, "cannot remove ")) {
      emptied = remove_path(call, join_path(path, name)) && emptied;
    }
    if (!emptied) return false;
  }
  const auto error = !folder                          ? call.files.remove_file(path)
                     : call.has("r") || call.has("d") ? call.files.remove_folder(path)
                                                      : EISDIR;
  if (!call.check(error, "cannot remove {}", quote(path))) return false;
  if (call.has("v"))
    call.print(fmt::format("removed {}{}\n", folder ? "directory " : "", quote(path)));
  return true;
}

void run_rm(Call& call) {
  call.parse("r|R|recursive f|force d|dir v|verbose one-file-system preserve-root");
  if (!call.has("f")) call.need_operands();
  for (const auto& path : call.operands) {
    if (call.has("r") && is_one_of(base_name(path), {".", ".."})) {
      call.report_error("refusing to remove '.' or '..' directory: skipping {}", quote(path));
    } else if (call.has("r") && is_folder(call.files, path, Follow::no) &&
               *call.files.real_path(path) == "/") {
      call.report_error("it is dangerous to operate recursively on '/'");
      call.report_error("use --no-preserve-root to override this failsafe");
    } else {
      remove_path(call, path);
    }
  }
}

}  // namespace

Models folders_models() {
  return {{"mkdir", run_mkdir}, {"rmdir", run_rmdir}, {"rm", run_rm}};
}

}  // namespace misfire::guest::utilities
