// tar, gzip, gunzip and zcat.
#include <fnmatch.h>

#include <algorithm>
#include <set>

#include "fakes/guest/utilities/archive.hpp"
#include "fakes/guest/utilities/dates.hpp"
#include "fakes/guest/utilities/input.hpp"
#include "fakes/guest/utilities/paths.hpp"
#include "fakes/guest/utilities/pattern.hpp"

namespace misfire::guest::utilities {
namespace {

constexpr std::size_t tar_block = 512;
constexpr std::size_t tar_record = 20 * tar_block;

void check_supported(Call& call, ArchiveEnd end) {
  if (end == ArchiveEnd::too_large) call.check_size(SIZE_MAX);
  if (end == ArchiveEnd::unsupported) call.not_modelled("kind of entry or compression");
}

std::string compressed(Call& call, std::string_view bytes, Compression compression) {
  auto packed = compress(bytes, compression);
  if (!packed) call.not_modelled("kind of compression");
  return std::move(*packed);
}

// How many bytes the first member takes, with the headers that extend it. Zero if they have not
// all arrived, and nothing if no member starts there.
std::optional<std::size_t> member_size(std::string_view bytes) {
  for (std::size_t size = 0; size + tar_block <= bytes.size();) {
    const auto header = bytes.substr(size, tar_block);
    auto field = header.substr(124, 12);
    take_while(field, " ");
    const auto content = take_number(field, 8);
    if (!content) return std::nullopt;
    size += tar_block + (*content + tar_block - 1) / tar_block * tar_block;
    if (!is_among(header[156], "LKxg")) return size <= bytes.size() ? size : 0;
  }
  return 0;
}

// In "tar czf a.tgz", the first word is options, and their values follow it.
void spell_out_tar_options(Words& words) {
  if (words.empty() || words[0].starts_with('-')) return;
  Words spelt;
  auto next = words.begin() + 1;
  for (const char letter : words[0]) {
    spelt.push_back({'-', letter});
    if (is_among(letter, "fCT") && next != words.end()) spelt.push_back(*next++);
  }
  spelt.insert(spelt.end(), next, words.end());
  words = spelt;
}

class Tar {
 public:
  explicit Tar(Call& call) : call_(call), archive_(call.value("f").value_or("-")) {}

  Task<> create() {
    Packer packer(call_.files);
    packer.follow = call_.has("h") ? Follow::yes : Follow::no;
    if (!call_.has("") && !call_.has("T")) {
      call_.warn("Cowardly refusing to create an empty archive");
      call_.print_error("Try 'tar --help' or 'tar --usage' for more information.\n");
      call_.stop(2);
    }
    const auto file = open_archive(OpenMode::replace);
    const auto own = call_.process.status(file);
    packer.leaves_out = [&](const std::string& name, const FileStatus& status) {
      if (is_excluded(name)) return true;
      if (own->type != FileType::regular || status.inode != own->inode) return false;
      call_.warn("{}: file is the archive; not dumped", name);
      return true;
    };
    for (const auto& option : call_.options) {
      if (option.name == "C") change_folder(option.value);
      if (option.name == "exclude") excluded_.push_back(option.value);
      if (option.name.empty()) add(packer, option.value);
      if (option.name != "T") continue;
      Input list(call_, option.value, {"{1}: Cannot open"});
      std::string line;
      while (co_await list.line(line, call_.has("null") ? '\0' : '\n')) {
        if (!line.empty()) add(packer, line);
      }
    }
    for (const auto& entry : packer.entries) describe(entry, archive_ == "-");
    auto bytes = write_archive(packer.entries);
    bytes.resize((bytes.size() + tar_record - 1) / tar_record * tar_record);
    if (compression() != Compression::none) bytes = compressed(call_, bytes, compression());
    co_await call_.flush();
    const auto error = co_await call_.process.write(file, bytes);
    call_.check(error, "{}: Cannot write", archive_);
  }

  // Takes each member as it arrives, and ends at the archive's own end.
  Task<> extract() {
    open_archive(OpenMode::read);
    Input input(call_, archive_, {"{1}: Cannot open", "{1}: Cannot read"});
    excluded_ = call_.values("exclude");
    for (const auto& folder : call_.values("C")) change_folder(folder);
    std::string pending;
    std::string bytes;
    std::size_t received = 0;
    for (bool more = true; more;) {
      more = co_await input.chunk(bytes);
      pending += bytes;
      call_.check_size(pending.size());
      if (received == 0 && more && pending.size() < tar_block) continue;
      if (received == 0 &&
          (compression() != Compression::none || compression_of(pending) != Compression::none)) {
        bytes = co_await input.all();
        pending = decompressed(pending.append(bytes));
        more = false;
      }
      received += received == 0 ? pending.size() : bytes.size();
      std::string_view rest = pending;
      auto size = member_size(rest);
      for (; size > 0U; size = member_size(rest)) {
        take_members(rest.substr(0, *size));
        rest.remove_prefix(*size);
      }
      pending.erase(0, pending.size() - rest.size());
      if (!size && received % tar_record == 0) break;
    }
    if (received < tar_block) refuse();
    // Less than a block is taken for the end.
    if (pending.size() >= tar_block) take_members(pending);
    for (const auto& folder : folders_) unpack_entry(call_.files, folder_, folder, unpacking());
    for (const auto& name : call_.values("")) {
      if (!found_.contains(name)) call_.report_error("{}: Not found in archive", name);
    }
  }

 private:
  [[noreturn]] void give_up() { call_.fail("Error is not recoverable: exiting now"); }

  [[noreturn]] void refuse() {
    call_.warn("This does not look like a tar archive");
    call_.fail("Exiting with failure status due to previous errors");
  }

  Compression compression() const {
    const auto choice = call_.last_of({"z", "j", "J"});
    if (choice.empty()) return Compression::none;
    return choice == "z" ? Compression::gzip : choice == "j" ? Compression::bzip2 : Compression::xz;
  }

  File open_archive(OpenMode mode) {
    auto file = call_.process.descriptor(mode == OpenMode::read ? 0 : 1);
    auto error = file ? 0 : EBADF;
    if (archive_ != "-") {
      const auto opened = call_.process.open(archive_, mode);
      file = *opened;
      error = opened.error();
    }
    if (!call_.check(error, "{}: Cannot open", archive_)) give_up();
    return file;
  }

  void change_folder(const std::string& folder) {
    folder_ = folder.starts_with('/') ? folder : join_path(folder_, folder);
    if (!call_.check(call_.files.enter(folder_).error(), "{}: Cannot open", folder)) give_up();
  }

  // A pattern may match from the start of any name in the path.
  bool is_excluded(const std::string& name) const {
    return std::ranges::any_of(excluded_, [&](const std::string& glob) {
      return matches_glob(call_.process, glob, name, FNM_LEADING_DIR) ||
             matches_glob(call_.process, "*/" + glob, name, FNM_LEADING_DIR);
    });
  }

  std::string without_root(const std::string& name) {
    const auto dots = ('/' + name).rfind("/../");
    const auto size = std::min(
        name.size(), name.find_first_not_of('/', dots == std::string::npos ? 0 : dots + 3));
    if (size > 0 && prefixes_.insert(name.substr(0, size)).second) {
      call_.warn("Removing leading `{}' from member names", name.substr(0, size));
    }
    return size == name.size() ? "." : name.substr(size);
  }

  void add(Packer& packer, const std::string& name) {
    const auto path = name.starts_with('/') ? name : join_path(folder_, name);
    const auto member = without_root(name);
    if (!call_.check(call_.files.status(path, packer.follow).error(), "{}: Cannot stat", name))
      return;
    packer.add(path, member);
    if (packer.too_large) call_.check_size(SIZE_MAX);
    for (const auto& [unread, error] : std::exchange(packer.unread, {})) {
      call_.check(error, "{}: Cannot open", unread);
    }
  }

  void describe(const ArchiveEntry& entry, bool to_errors) {
    if (!call_.has("v") && !call_.has("t")) return;
    const auto& status = entry.status;
    auto line = status.type == FileType::folder ? join_path(entry.path, "") : entry.path;
    if (call_.has("v") && call_.has("t")) {
      const auto owner = user_name(status.uid) + '/' + user_name(status.gid);
      line = fmt::format("{} {} {:>{}} {} {}", mode_letters(status), owner, entry.content.size(),
                         18 - std::min<std::size_t>(owner.size(), 17),
                         format_date(call_, status.modified, "%F %R"), line);
      if (!entry.target.empty())
        line += (status.type == FileType::link ? " -> " : " link to ") + entry.target;
    }
    to_errors ? call_.print_error(line + '\n') : call_.print_line(line);
  }

  std::string decompressed(const std::string& bytes) {
    const bool fits = compression() == Compression::none || compression() == compression_of(bytes);
    auto result = fits ? decompress(bytes) : Decompressed{};
    check_supported(call_, result.end);
    if (fits && result.end == ArchiveEnd::whole) return std::move(result.bytes);
    const auto* reason = result.end == ArchiveEnd::damaged ? "invalid compressed data--crc error"
                         : fits || bytes.empty()           ? "unexpected end of file"
                                                           : "not in gzip format";
    call_.print_error(fmt::format("\ngzip: stdin: {}\n", reason));
    if (result.bytes.size() >= tar_block) take_members(result.bytes);
    call_.warn("Child returned status 1");
    give_up();
  }

  bool is_wanted(const std::string& path) {
    bool wanted = !call_.has("");
    for (const auto& name : call_.values("")) {
      if (join_path(path, "").starts_with(join_path(name, "")) ||
          (call_.has("wildcards") && matches_glob(call_.process, name, path, FNM_LEADING_DIR))) {
        found_.insert(name);
        wanted = true;
      }
    }
    return wanted && !is_excluded(path);
  }

  // False if nothing is left of it.
  bool strip(std::string& path) {
    const auto count = parse_integer(call_.value("strip-components").value_or("0"));
    if (!count) call_.fail("Invalid number of elements");
    for (auto left = *count; left > 0 && !path.empty(); --left) {
      path.erase(0, path.find_first_not_of('/', path.find('/')));
    }
    return !path.empty();
  }

  Unpacking unpacking() const {
    const bool root = call_.process.user().uid == 0;
    const bool exact = call_.has("p") || (root && !call_.has("no-same-permissions"));
    return {root && !call_.has("o"), !call_.has("m"), exact ? 0 : call_.process.umask()};
  }

  void unpack(ArchiveEntry entry) {
    if (contains('/' + entry.path + '/', "/../"))
      return call_.report_error("{}: Member name contains '..'", entry.path);
    entry.path = without_root(entry.path);
    if (!strip(entry.path)) return;
    const auto type = entry.status.type;
    if (type == FileType::regular && !entry.target.empty()) strip(entry.target);
    describe(entry, call_.has("O"));
    if (call_.has("O")) return call_.print(entry.content);
    // A folder gets its mode and time once it is filled.
    if (type == FileType::folder) {
      folders_.push_back(entry);
      entry.status.mode |= 0700U;
    }
    call_.check(unpack_entry(call_.files, folder_, entry, unpacking()), "{}: Cannot {}", entry.path,
                type == FileType::folder ? "mkdir" : "open");
  }

  void take_members(std::string_view bytes) {
    auto archive = read_archive(bytes);
    check_supported(call_, archive.end);
    for (auto& entry : archive.entries) {
      if (is_wanted(entry.path)) call_.has("t") ? describe(entry, false) : unpack(std::move(entry));
    }
    if (archive.end == ArchiveEnd::damaged) refuse();
    if (archive.end == ArchiveEnd::whole) return;
    call_.warn("Unexpected EOF in archive");
    give_up();
  }

  Call& call_;
  std::string archive_;
  std::string folder_ = ".";
  Words excluded_;
  std::set<std::string> found_;
  std::set<std::string> prefixes_;  // The prefixes that a warning has named already.
  std::vector<ArchiveEntry> folders_;
};

Task<> run_tar(Call& call) {
  spell_out_tar_options(call.operands);
  call.parse(
      "c|create x|extract|get t|list f|file= C|directory= z|gzip|gunzip j|bzip2 J|xz v|verbose "
      "m|touch p|preserve-permissions|same-permissions o|no-same-owner no-same-permissions "
      "h|dereference O|to-stdout T|files-from= null exclude= strip-components|strip= wildcards "
      "overwrite numeric-owner",
      OptionOrder::with_operands);
  if (call.has("c") + call.has("x") + call.has("t") != 1) {
    call.misused("You must specify one of the '-Acdtrux', '--delete' or '--test-label' options");
  }
  if (call.has("T") && !call.has("c")) call.not_modelled("option -T without -c");
  Tar tar(call);
  auto work = call.has("c") ? tar.create() : tar.extract();
  co_await work;
  if (call.status != 0) call.fail("Exiting with failure status due to previous errors");
}

// Returns nothing after printing an error. `name` is for messages.
std::optional<std::string> gunzipped(Call& call, const std::string& bytes, const std::string& name,
                                     bool to_output) {
  std::string_view reason = bytes.size() < 2 ? "unexpected end of file" : "not in gzip format";
  if (compression_of(bytes) == Compression::gzip) {
    auto result = decompress(bytes);
    check_supported(call, result.end);
    if (result.end == ArchiveEnd::whole) return std::move(result.bytes);
    if (to_output && !call.has("t")) call.print(result.bytes);
    reason = result.end == ArchiveEnd::damaged ? "invalid compressed data--crc error"
                                               : "unexpected end of file";
  } else if (call.has("f") && to_output) {
    return bytes;
  }
  call.print_error(fmt::format("\ngzip: {}: {}\n", name, reason));
  call.status = 1;
  return std::nullopt;
}

// The file that takes the place of `name`. Nothing if it is to be left alone.
std::optional<std::string> gzip_target(Call& call, const std::string& name, bool unpacks) {
  const auto skip = [&](std::string_view why, int status) {
    if (!call.has("q")) call.print_error(fmt::format("gzip: {}\n", why));
    if (call.status == 0) call.status = status;
    return std::nullopt;
  };
  if (is_folder(call.files, name)) return skip(name + " is a directory -- ignored", 2);
  const bool packed = name.ends_with(".gz") || name.ends_with(".tgz");
  if (unpacks && !packed) return skip(name + ": unknown suffix -- ignored", 2);
  if (!unpacks && packed && !call.has("f"))
    return skip(name + " already has .gz suffix -- unchanged", 0);
  const auto target = unpacks
                          ? name.substr(0, name.rfind('.')) + (name.ends_with(".tgz") ? ".tar" : "")
                          : name + ".gz";
  if (is_present(call.files, target) && !call.has("f")) {
    return skip(target + " already exists;\tnot overwritten", 2);
  }
  return target;
}

Task<> gzip_one(Call& call, std::string name, bool unpacks) {
  const bool to_output = name == "-" || call.has("c") || call.has("t") || call.name == "zcat";
  if (unpacks && name != "-" && !name.ends_with(".gz") && !is_present(call.files, name))
    name += ".gz";
  const auto status = call.files.status(name);
  if (name != "-" && !status) {
    call.print_error(fmt::format("gzip: {}: {}\n", name, error_text(status.error())));
    call.status = 1;
    co_return;
  }
  const auto target = to_output ? "" : gzip_target(call, name, unpacks);
  if (!target) co_return;
  Input input(call, name);
  const auto bytes = co_await input.all();
  if (input.failed()) co_return;
  const auto result = unpacks ? gunzipped(call, bytes, name == "-" ? "stdin" : name, to_output)
                              : compressed(call, bytes, Compression::gzip);
  if (!result || call.has("t")) co_return;
  if (to_output) co_return call.print(*result);
  const ArchiveEntry entry{base_name(*target), *status, *result};
  const auto error = unpack_entry(call.files, folder_name(*target), entry);
  if (call.check(error, "{}", *target) && !call.has("k")) call.files.remove_file(name);
}

Task<> run_gzip(Call& call) {
  call.parse(
      "d|decompress c|stdout k|keep f|force t|test q|quiet n|no-name 1|2|3|4|5|6|7|8|9|fast|best");
  const auto names = call.inputs();
  const bool unpacks = call.name != "gzip" || call.has("d") || call.has("t");
  for (const auto& name : names) co_await gzip_one(call, name, unpacks);
}

}  // namespace

Models tar_models() {
  return {{"tar", run_tar, 2}, {"gzip", run_gzip}, {"gunzip", run_gzip}, {"zcat", run_gzip}};
}

}  // namespace misfire::guest::utilities
