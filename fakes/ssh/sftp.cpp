#include "fakes/ssh/sftp.hpp"

#include <algorithm>
#include <array>

#include "fakes/guest/kernel/open_file.hpp"
#include "fakes/ssh/path_requests.hpp"
#include "harness/base/big_endian.hpp"
#include "harness/base/strings.hpp"
#include "harness/provider/ssh_channel.hpp"

namespace misfire::vm::ssh {
namespace {

constexpr std::uint32_t protocol_version = 3;
constexpr std::array offered_extensions{"posix-rename@openssh.com", "hardlink@openssh.com",
                                        "fsync@openssh.com"};
// The real server has these too. A client that asks first does without them.
constexpr std::array other_real_extensions{"statvfs@openssh.com",
                                           "fstatvfs@openssh.com",
                                           "lsetstat@openssh.com",
                                           "limits@openssh.com",
                                           "copy-data",
                                           "expand-path@openssh.com",
                                           "home-directory",
                                           "users-groups-by-id@openssh.com"};

struct OpenFlags {
  explicit OpenFlags(std::uint64_t bits)
      : writes((bits & 2) != 0),
        reads((bits & 1) != 0 || !writes),
        appends((bits & 4) != 0),
        creates((bits & 8) != 0),
        truncates((bits & 16) != 0),
        must_be_new(creates && (bits & 32) != 0) {}

  bool changes() const { return writes || creates || truncates; }

  bool writes;
  bool reads;
  bool appends;
  bool creates;
  bool truncates;
  bool must_be_new;
};

guest::Result<guest::File> open_file(const guest::Files& files, const std::string& path,
                                     const OpenFlags& flags, unsigned permissions) {
  using enum guest::OpenMode;
  if (!flags.changes()) return files.open(path, read);
  if (!flags.creates) {
    if (const auto status = files.status(path); !status) return guest::Failure{status.error()};
  }
  if (flags.reads && flags.appends) throw NotModelled("an SFTP file that is read and appended to");
  if (flags.must_be_new || flags.truncates) {
    auto emptied = files.open(path, flags.must_be_new ? create_new : replace, permissions);
    if (!emptied || (!flags.reads && !flags.appends)) return emptied;
  }
  return files.open(path, flags.appends ? append : update, permissions);
}

class SftpSession : public std::enable_shared_from_this<SftpSession> {
 public:
  SftpSession(SftpSetting setting, ExchangePtr channel)
      : setting_(std::move(setting)),
        caller_{setting_.user, setting_.user.home},
        channel_(std::move(channel)) {}

  void take(std::string_view bytes) {
    input_ += bytes;
    std::string_view rest = input_;
    try {
      while (rest.size() >= 4 && !has_exited_ && channel_->connected()) {
        const auto size = from_big_endian(rest.substr(0, 4));
        if (size > packet_size_limit) throw BadPacket();
        if (rest.size() - 4 < size) break;
        take_packet(PacketReader(std::exchange(rest, rest.substr(4 + size)).substr(4, size)));
      }
    } catch (const BadPacket&) {
      exit(255);
    }
    input_.erase(0, input_.size() - rest.size());
  }

  void exit(int status) {
    has_exited_ = true;
    setting_.unsaved.save();
    channel_->finish(channel_frame(ChannelFrame::exit_status, std::to_string(status)));
  }

 private:
  using Serve = std::function<void(const ExchangePtr&)>;

  guest::Files files() const { return setting_.machine.guest.files(caller_); }

  void take_packet(PacketReader reader) {
    using enum PacketType;
    const auto type = static_cast<PacketType>(reader.number(1));
    const auto id = static_cast<std::uint32_t>(reader.number());
    const auto extension = type == extended ? reader.bytes() : "";
    if (type != write) setting_.unsaved.save();
    if (type == init) return greet();
    if (type == realpath) return resolve(id, reader.path());
    if (type == open) return take_open(id, reader);
    if (type == opendir) return take_opendir(id, reader.path());
    if (type == close || type == read || type == write || type == fstat || type == fsetstat ||
        type == readdir || extension == "fsync@openssh.com")
      return take_on_handle(type, id, reader);
    if (auto request = read_path_request(type, extension, id, reader)) {
      return nest(request->operation, request->verb, request->path,
                  [this, answer = std::move(request->answer)](const ExchangePtr& exchange) {
                    exchange->reply({.body = answer(files(), *exchange)});
                  });
    }
    if (std::ranges::count(other_real_extensions, extension) > 0)
      throw NotModelled(concat({"the SFTP extension ", extension}));
    if (type == extended) channel_->send(status_packet(id, StatusCode::unsupported));
  }

  void greet() {
    std::string extensions;
    for (const char* name : offered_extensions) extensions += with_length(name) + with_length("1");
    channel_->send(packet(PacketType::version, protocol_version, extensions));
  }

  // Clients ask this as they connect, so it is no operation of its own.
  void resolve(std::uint32_t id, const std::string& path) {
    const auto real = files().real_path(path.empty() ? "." : path);
    channel_->send(real ? path_packet(id, *real) : status_packet(id, real.error()));
  }

  void nest(const Operation& operation, std::string_view verb, const std::string& path,
            Serve serve) {
    // A fault's `match` finds the path where a command would be.
    auto route = setting_.fleet.route(operation, setting_.machine.name, files().absolute(path));
    // A fault may hold the request back until the channel has gone.
    route.serve = [self = shared_from_this(), serve = std::move(serve)](const auto& exchange) {
      self->setting_.unsaved.save();
      if (self->setting_.machine.running()) serve(exchange);
    };
    Request request;
    request.over_ssh = true;
    request.method = "SFTP";
    request.path = verb;
    request.body = route.command;
    channel_->nest(std::move(request), std::move(route));
  }

  void take_open(std::uint32_t id, PacketReader& reader) {
    const auto path = reader.path();
    const OpenFlags flags(reader.number());
    const auto permissions = reader.attributes().mode.value_or(0666);
    const auto& operation = flags.changes() ? operation::write_file : operation::read_file;
    nest(operation, "open", path, [=, this](const ExchangePtr& transfer) {
      const auto file = open_file(files(), path, flags, permissions);
      if (!file) return transfer->reply({.body = status_packet(id, file.error())});
      if (const auto content = flags.changes() ? std::nullopt : (*file)->rest()) {
        transfer->observe({Source::Kind::file, files().absolute(path)}, std::string(*content),
                          (*file)->status().is_final);
      }
      begin(id, {transfer, path, *file, flags.reads, flags.writes});
    });
  }

  void take_opendir(std::uint32_t id, const std::string& path) {
    nest(operation::list_files, "opendir", path, [=, this](const ExchangePtr& transfer) {
      auto names = files().list(path);
      if (!names) return transfer->reply({.body = status_packet(id, names.error())});
      Handle handle{transfer, path};
      std::string lines;
      names->insert(names->begin(), {".", ".."});
      for (const auto& name : *names) {
        const auto status = files().probe(concat({path, "/", name}), guest::Follow::no);
        if (!status) continue;
        handle.names.push_back(listed_name(name, *status, run_epoch + transfer->world().now()));
        lines += name + '\n';
      }
      transfer->observe({Source::Kind::reply, "the listing of " + files().absolute(path)}, lines,
                        /*is_final=*/setting_.machine.jobs().empty());
      begin(id, std::move(handle));
    });
  }

  void begin(std::uint32_t id, Handle handle) {
    const auto name = to_big_endian(handles_given_++, 4);
    const auto transfer = handles_.emplace(name, std::move(handle)).first->second.transfer;
    transfer->declare_sized_frames();
    transfer->open({}, Framing::channel);
    transfer->send(packet(PacketType::handle, id, with_length(name)));
  }

  void take_on_handle(PacketType type, std::uint32_t id, PacketReader& reader) {
    const auto found = handles_.find(reader.bytes());
    if (found == handles_.end()) return channel_->send(status_packet(id, StatusCode::failure));
    const auto transfer = found->second.transfer;
    if (type != PacketType::close) return transfer->send(answer(type, id, reader, found->second));
    handles_.erase(found);
    transfer->finish(status_packet(id, StatusCode::ok));
  }

  std::string answer(PacketType type, std::uint32_t id, PacketReader& reader, Handle& handle) {
    if ((type == PacketType::readdir) != !handle.file)
      return status_packet(id, StatusCode::failure);
    switch (type) {
      case PacketType::readdir:
        return next_names(id, handle);
      case PacketType::read:
        return read_part(id, reader, handle);
      case PacketType::write:
        return write_part(id, reader, handle);
      case PacketType::fstat:
        return packet(PacketType::attributes, id, encoded_attributes(handle.file->status()));
      case PacketType::fsetstat:
        return change_attributes(id, reader.attributes(), handle);
      default:
        return status_packet(id, StatusCode::ok);
    }
  }

  std::string change_attributes(std::uint32_t id, const Attributes& wanted, const Handle& handle) {
    if (wanted.size && !handle.writes) return status_packet(id, EINVAL);
    // The guest changes attributes only by path.
    if (files().probe(handle.path)->inode != handle.file->status().inode)
      throw NotModelled("setting the attributes of an open SFTP file that has been moved");
    return status_packet(id, set_attributes(files(), handle.path, wanted));
  }

  static std::string next_names(std::uint32_t id, Handle& handle) {
    const auto count = std::min<std::size_t>(100, handle.names.size());
    if (count == 0) return status_packet(id, StatusCode::end_of_file);
    auto content = to_big_endian(count, 4);
    for (std::size_t i = 0; i < count; ++i, handle.names.pop_front())
      content += handle.names.front();
    return packet(PacketType::name, id, content);
  }

  static std::string read_part(std::uint32_t id, PacketReader& reader, Handle& handle) {
    const auto offset = reader.number(8);
    const auto size = std::min<std::size_t>(reader.number(), packet_size_limit - 1024);
    if (!handle.reads) return status_packet(id, EBADF);
    if (handle.file->seek(offset) == EINVAL) return status_packet(id, EINVAL);
    const auto part = handle.file->read(size, std::nullopt);
    if (!part) return status_packet(id, part.error());
    if (part->empty() && size > 0) return status_packet(id, StatusCode::end_of_file);
    return packet(PacketType::data, id, with_length(*part));
  }

  std::string write_part(std::uint32_t id, PacketReader& reader, Handle& handle) {
    const auto offset = reader.number(8);
    const auto bytes = reader.bytes();
    if (!handle.writes) return status_packet(id, EBADF);
    const auto let_in = bytes.substr(0, handle.transfer->admit_input(bytes.size()));
    if (let_in.empty()) return status_packet(id, StatusCode::ok);
    return status_packet(id,
                         setting_.unsaved.write(channel_->world(), handle.file, offset, let_in));
  }

  SftpSetting setting_;
  guest::Caller caller_;
  ExchangePtr channel_;
  std::string input_;
  std::map<std::string, Handle, std::less<>> handles_;
  std::uint32_t handles_given_ = 0;
  bool has_exited_ = false;
};

}  // namespace

void serve_sftp(SftpSetting setting, const ExchangePtr& channel) {
  setting.machine.carry(channel);
  channel->declare_sized_frames();
  channel->open({}, Framing::channel);
  // Later, because the world may be ending.
  channel->on_gone([&world = channel->world(), &unsaved = setting.unsaved] {
    world.scheduler().soon([&unsaved] { unsaved.save(); });
  });
  const auto session = std::make_shared<SftpSession>(std::move(setting), channel);
  channel->on_input([session](std::string_view bytes, bool is_a_signal) {
    if (!is_a_signal) session->take(bytes);
  });
  channel->on_input_end([session] { session->exit(0); });
}

}  // namespace misfire::vm::ssh
