// Modal's SDKs reach files by running a program in the sandbox, with a request in JSON as its
// argument. It answers on standard output, or with an error in JSON on standard error.
#include <fmt/format.h>
#include <sys/stat.h>

#include "fakes/guest/walk.hpp"
#include "fakes/kit/json_body.hpp"
#include "fakes/modal/service.hpp"
#include "harness/base/strings.hpp"

namespace misfire::vm::modal {
namespace {

using guest::FileType;

struct FileError {
  const char* kind;
  std::string message;
};

void check(guest::Errno error) {
  if (error == 0) return;
  const char* kind = error == ENOENT      ? "NotFound"
                     : error == ENOTDIR   ? "NotDirectory"
                     : error == EISDIR    ? "IsDirectory"
                     : error == EEXIST    ? "PathAlreadyExists"
                     : error == ENOTEMPTY ? "DirectoryNotEmpty"
                     : error == EACCES    ? "PermissionDenied"
                                          : "Io";
  throw FileError{kind, lowercase(guest::error_text(error))};
}

template <class T>
T checked(guest::Result<T> result) {
  check(result.error());
  return std::move(*result);
}

Json describe_file(guest::Process& process, const std::string& path) {
  const auto files = process.files();
  const auto status = checked(files.status(path, guest::Follow::no));
  const bool is_link = status.type == FileType::link;
  const bool is_folder = status.type == FileType::folder;
  const auto modified = status.modified / std::chrono::seconds(1);
  process.issue(std::to_string(modified));
  Json entry{{"name", guest::base_name(path)},
             {"path", path},
             {"type", is_link     ? "symlink"
                      : is_folder ? "directory"
                                  : "file"},
             {"size", status.size},
             {"mode", status.mode | (is_link     ? S_IFLNK
                                     : is_folder ? S_IFDIR
                                                 : S_IFREG)},
             {"permissions", fmt::format("{:04o}", status.mode)},
             {"owner", guest::user_name(status.uid)},
             {"group", guest::user_name(status.gid)},
             {"modified_time", modified}};
  if (is_link) entry["symlink_target"] = checked(files.read_link(path));
  return entry;
}

Json list_folder(guest::Process& process, const std::string& path) {
  if (checked(process.files().status(path)).type != FileType::folder)
    throw FileError{"IsFile", "not a directory"};
  auto entries = Json::array();
  for (const auto& name : checked(process.files().list(path)))
    entries.push_back(describe_file(process, absolute_path(concat({path, "/", name}))));
  return entries;
}

void remove_path(const guest::Files& files, const std::string& path, bool recursive) {
  const bool is_folder = checked(files.status(path, guest::Follow::no)).type == FileType::folder;
  check(!is_folder  ? files.remove_file(path)
        : recursive ? files.remove_all(path)
                    : files.remove_folder(path));
}

guest::Task<int> copy_all(guest::Process& process, guest::File from, guest::File to) {
  for (;;) {
    auto piece = co_await process.read(from);
    const auto bytes = checked(std::move(piece));
    if (bytes.empty()) co_return 0;
    const auto error = co_await process.write(to, bytes);
    check(error);
  }
}

// Does all that needs no waiting. Returns what is left to copy, from the first to the second.
std::pair<guest::File, guest::File> begin_request(guest::Process& process) {
  const auto& words = process.arguments();
  const auto request = parse_object(words.size() == 2 ? words[1] : "", "bad request");
  if (request.size() != 1) throw HttpError(400, "expected one request");
  const auto verb = request.begin().key();
  const auto& details = request.front();
  const auto path = field<std::string>(details, "path");
  const auto files = process.files();
  const auto printing = [&](std::string text) {
    return std::pair(process.file_holding(std::move(text)), process.descriptor(1));
  };
  if (verb == "Stat") return printing(to_wire(describe_file(process, path)));
  if (verb == "ListFiles") return printing(to_wire(list_folder(process, path)));
  if (verb == "ReadFile")
    return {checked(files.open(path, guest::OpenMode::read)), process.descriptor(1)};
  if (verb == "WriteFile") {
    const auto error = files.make_folders(absolute_path(path + "/.."));
    check(error == EEXIST ? ENOTDIR : error);
    return {process.descriptor(0), checked(files.open(path, guest::OpenMode::replace))};
  }
  if (verb == "MakeDirectory") {
    check(field<bool>(details, "parents", true) ? files.make_folders(path)
                                                : files.make_folder(path));
  } else if (verb == "Remove") {
    remove_path(files, path, field<bool>(details, "recursive"));
  } else {
    process.not_modelled("Modal's file request " + printable(verb, 40));
  }
  return printing("");
}

guest::Task<int> run_file_tool(guest::Process& process) {
  FileError failure{"Io", ""};
  try {
    const auto ends = begin_request(process);
    co_return co_await copy_all(process, ends.first, ends.second);
  } catch (const FileError& error) {
    failure = error;
  } catch (const HttpError& error) {
    failure.message = error.what();
  } catch (const NotModelled& error) {
    process.not_modelled(error.what());
  }
  const auto text = to_wire({{"error_kind", failure.kind}, {"message", failure.message}});
  co_await process.print_error(text);
  co_return 1;
}

}  // namespace

void install_file_tool(const Guest& guest) {
  guest.add_program("/__modal/.bin/modal-sandbox-fs-tools", run_file_tool);
}

}  // namespace misfire::vm::modal
