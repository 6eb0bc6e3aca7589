#include "fakes/ssh/path_requests.hpp"

#include "fakes/machine/operations.hpp"

namespace misfire::vm::ssh {
namespace {

using guest::Files;
using guest::Follow;

PathRequest describe_file(std::uint32_t id, const std::string& path, Follow follow) {
  return {operation::stat_file, "stat", path, [=](const Files& files, Exchange& exchange) {
            const auto status = files.status(path, follow);
            if (!status) return status_packet(id, status.error());
            if (!status->is_final) {
              exchange.observe({Source::Kind::size, files.absolute(path)},
                               std::to_string(status->size), /*is_final=*/false);
            }
            return packet(PacketType::attributes, id, encoded_attributes(*status));
          }};
}

PathRequest read_link(std::uint32_t id, const std::string& path) {
  return {operation::stat_file, "readlink", path, [=](const Files& files, Exchange&) {
            const auto target = files.read_link(path);
            return target ? path_packet(id, *target) : status_packet(id, target.error());
          }};
}

// Unlike rename(2), it never replaces.
guest::Errno rename_if_free(const Files& files, const std::string& from, const std::string& to) {
  if (const auto source = files.status(from, Follow::no); !source) return source.error();
  return files.probe(to, Follow::no) ? EEXIST : files.rename(from, to);
}

}  // namespace

guest::Errno set_attributes(const Files& files, const std::string& path,
                            const Attributes& attributes) {
  const auto& [size, owner, mode, modified] = attributes;
  guest::Errno last_error = 0;
  const auto note = [&](guest::Errno error) { last_error = error != 0 ? error : last_error; };
  // scp ends each upload by setting the size that the file has, even if its mode forbids writing.
  if (const auto now = files.probe(path); size && (!now || now->size != *size))
    note(files.resize(path, *size));
  if (mode) note(files.set_mode(path, *mode));
  if (modified) note(files.set_modified(path, *modified));
  const auto unless_kept = [](int id) { return id == -1 ? std::nullopt : std::optional(id); };
  if (owner) note(files.set_owner(path, unless_kept(owner->first), unless_kept(owner->second)));
  return last_error;
}

std::optional<PathRequest> read_path_request(PacketType type, std::string_view extension,
                                             std::uint32_t id, PacketReader& reader) {
  using enum PacketType;
  const auto change = [id](const Operation& operation, std::string_view verb,
                           const std::string& path, std::function<guest::Errno(const Files&)> act) {
    return PathRequest{operation, verb, path,
                       [id, act = std::move(act)](const Files& files, Exchange&) {
                         return status_packet(id, act(files));
                       }};
  };
  if (type == stat) return describe_file(id, reader.path(), Follow::yes);
  if (type == lstat) return describe_file(id, reader.path(), Follow::no);
  if (type == readlink) return read_link(id, reader.path());
  if (type == remove || type == rmdir) {
    const auto path = reader.path();
    return change(operation::remove_file, type == rmdir ? "rmdir" : "remove", path,
                  [=](const Files& files) {
                    return type == rmdir ? files.remove_folder(path) : files.remove_file(path);
                  });
  }
  if (type == mkdir || type == setstat) {
    const auto path = reader.path();
    const auto wanted = reader.attributes();
    if (type == setstat) {
      return change(operation::change_file, "setstat", path,
                    [=](const Files& files) { return set_attributes(files, path, wanted); });
    }
    return change(operation::make_folder, "mkdir", path, [=](const Files& files) {
      return files.make_folder(path, wanted.mode.value_or(0777));
    });
  }
  const bool renames = type == rename || extension == "posix-rename@openssh.com";
  if (!renames && type != symlink && extension != "hardlink@openssh.com") return std::nullopt;
  // For a symbolic link, OpenSSH takes these in the opposite order to the draft's.
  const auto from = reader.path();
  const auto to = reader.path();
  if (renames) {
    return change(operation::move_file, "rename", from, [=](const Files& files) {
      return type == rename ? rename_if_free(files, from, to) : files.rename(from, to);
    });
  }
  return change(operation::change_file, "link", to, [=](const Files& files) {
    return type == symlink ? files.make_symbolic_link(from, to) : files.make_hard_link(from, to);
  });
}

}  // namespace misfire::vm::ssh
