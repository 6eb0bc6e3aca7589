// cp, mv and ln.
#include "fakes/guest/utilities/input.hpp"
#include "fakes/guest/utilities/paths.hpp"

namespace misfire::guest::utilities {
namespace {

struct Transfer {
  std::string from;
  std::string to;
};

// Each source, with the path that it gets.
std::vector<Transfer> transfers_of(Call& call, Follow into_links = Follow::yes) {
  call.need_operands("file operand");
  auto sources = call.operands;
  auto target = call.value("t").value_or(sources.back());
  if (!call.has("t")) sources.pop_back();
  if (sources.empty()) call.misused("missing destination file operand after " + quote(target));
  if (call.has("T") && sources.size() > 1) call.misused("extra operand " + quote(call.operands[2]));
  const bool into = !call.has("T") && is_folder(call.files, target, into_links);
  if (!into && (sources.size() > 1 || call.has("t"))) {
    const auto error = call.files.status(target).error();
    call.fail("target {}{}: {}", call.has("t") ? "directory " : "", quote(target),
              error_text(error != 0 ? error : ENOTDIR));
  }
  std::vector<Transfer> transfers;
  for (const auto& from : sources) {
    transfers.push_back({from, into ? join_path(target, base_name(from)) : target});
  }
  return transfers;
}

// Whether cp or mv goes ahead, given what is at the destination.
bool may_replace(Call& call, const Transfer& transfer, const FileStatus& source, Follow follow) {
  const auto& [from, to] = transfer;
  const bool folder = source.type == FileType::folder;
  const auto old = call.files.probe(to, follow);
  if (!old) return true;
  const bool merges = folder && call.name == "cp";
  if (!merges && call.has("n") && (call.name == "cp" || call.last_of({"n", "f"}) == "n"))
    return false;
  if (old->inode == source.inode && source.type != FileType::device) {
    call.report_error("{} and {} are the same file", quote(from), quote(to));
  } else if (folder && old->type != FileType::folder) {
    call.report_error("cannot overwrite non-directory {} with directory {}", quote(to),
                      quote(from));
  } else if (!folder && old->type == FileType::folder) {
    call.report_error("cannot overwrite directory {} with non-directory", quote(to));
  } else {
    return folder || !call.has("u") || source.modified > old->modified;
  }
  return false;
}

class Copier {
 public:
  explicit Copier(Call& call)
      : call_(call),
        recursive_(call.has("r") || call.has("a")),
        links_(call.last_of({"a", "P", "L"})) {
    std::string kept = call.has("a") || call.has("p") ? "all" : "";
    for (const auto& list : call.values("preserve")) kept += list.empty() ? "all" : list;
    const auto dropped = call.value("no-preserve").value_or("");
    if (!is_one_of(dropped, {"", "ownership", "timestamps"})) {
      call.not_modelled("option --no-preserve=" + dropped);
    }
    const auto keeps = [&](std::string_view what) {
      return (contains(kept, "all") || contains(kept, what)) && dropped != what;
    };
    keep_mode_ = keeps("mode");
    keep_owner_ = keeps("ownership");
    keep_time_ = keeps("timestamps");
    keep_links_ = call.has("a");
  }

  Task<> copy(const Transfer& transfer) {
    const auto& from = transfer.from;
    const bool follows = links_ == "L" || (links_.empty() && !recursive_);
    auto source = call_.files.status(from, follows ? Follow::yes : Follow::no);
    if (follows && from.starts_with("/dev/")) {
      if (const auto file = call_.process.open(from, OpenMode::read)) {
        source = call_.process.status(*file);
      }
    }
    if (!call_.check(source.error(), "cannot stat {}", quote(from))) co_return;
    if (source->type == FileType::folder && !recursive_) {
      call_.report_error("-r not specified; omitting directory {}", quote(from));
      co_return;
    }
    const bool link = source->type == FileType::link;
    if (!may_replace(call_, transfer, *source, link ? Follow::no : Follow::yes)) co_return;
    if (call_.has("v") && !is_folder(call_.files, transfer.to)) {
      call_.print(fmt::format("{} -> {}\n", quote(from), quote(transfer.to)));
    }
    bool copied = false;
    if (source->type == FileType::folder) {
      copied = co_await copy_folder(transfer, *source);
    } else if (link || copies_.contains(source->inode)) {
      copied = copy_link(transfer, *source);
    } else {
      copied = co_await copy_content(transfer, *source);
    }
    if (!copied) co_return;
    if (keep_owner_) call_.files.set_owner(transfer.to, source->uid, source->gid, Follow::no);
    if (keep_mode_ && !link) call_.files.set_mode(transfer.to, source->mode);
    if (keep_time_) call_.files.set_modified(transfer.to, source->modified, Follow::no);
  }

 private:
  Task<bool> copy_folder(const Transfer& transfer, const FileStatus& source) {
    const auto& files = call_.files;
    if (resolve_loosely(files, transfer.to)
            .starts_with(join_path(*files.real_path(transfer.from), ""))) {
      call_.report_error("cannot copy a directory, {}, into itself, {}", quote(transfer.from),
                         quote(transfer.to));
      co_return false;
    }
    const bool is_new = !is_folder(files, transfer.to);
    if (is_new && !call_.check(files.make_folder(transfer.to, source.mode | 0700U),
                               "cannot create directory {}", quote(transfer.to))) {
      co_return false;
    }
    const auto names = names_in(call_, transfer.from, "cannot access ");
    for (const auto& name : names) {
      const Transfer inner{join_path(transfer.from, name), join_path(transfer.to, name)};
      co_await copy(inner);
    }
    if (is_new) files.set_mode(transfer.to, source.mode & ~call_.process.umask());
    co_return true;
  }

  bool copy_link(const Transfer& transfer, const FileStatus& source) {
    const auto& files = call_.files;
    if (is_present(files, transfer.to)) files.remove_file(transfer.to);
    const auto error = source.type == FileType::link
                           ? files.make_symbolic_link(*files.read_link(transfer.from), transfer.to)
                           : files.make_hard_link(copies_[source.inode], transfer.to);
    return call_.check(error, "cannot create symbolic link {}", quote(transfer.to));
  }

  Task<bool> copy_content(const Transfer& transfer, const FileStatus& source) {
    const auto& to = transfer.to;
    Input input(call_, transfer.from == "-" ? "./-" : transfer.from,
                {"cannot open {0} for reading", "error reading {0}"});
    if (!input.is_open()) co_return false;
    const auto mode = source.mode & 0777U;
    auto file = call_.process.open(to, OpenMode::replace, mode);
    if (file.error() == EACCES && call_.has("f") && call_.files.remove_file(to) == 0) {
      file = call_.process.open(to, OpenMode::replace, mode);
    }
    auto error = !file && to.ends_with('/') ? ENOTDIR : file.error();
    if (!call_.check(error, "cannot create regular file {}", quote(to))) co_return false;
    std::string bytes;
    while (co_await input.chunk(bytes)) {
      error = co_await call_.process.write(*file, bytes);
      if (!call_.check(error, "error writing {}", quote(to))) co_return false;
    }
    if (keep_links_ && source.links > 1) copies_[source.inode] = to;
    co_return true;
  }

  Call& call_;
  bool recursive_;
  std::string links_;  // The option that says whether to follow them.
  bool keep_mode_;
  bool keep_owner_;
  bool keep_time_;
  bool keep_links_;
  std::map<std::uint64_t, std::string> copies_;  // Where each file with several names was copied.
};

Task<> run_cp(Call& call) {
  call.parse(
      "r|R|recursive a|archive p preserve=? no-preserve= f|force n|no-clobber u|update v|verbose "
      "P|d|no-dereference L|dereference t|target-directory= T|no-target-directory");
  Copier copier(call);
  const auto transfers = transfers_of(call);
  for (const auto& transfer : transfers) co_await copier.copy(transfer);
}

void run_mv(Call& call) {
  call.parse("f|force n|no-clobber u|update v|verbose t|target-directory= T|no-target-directory");
  for (const auto& transfer : transfers_of(call)) {
    const auto from = quote(transfer.from);
    const auto to = quote(transfer.to);
    const auto source = call.files.status(transfer.from, Follow::no);
    if (!call.check(source.error(), "cannot stat {}", from)) continue;
    if (!may_replace(call, transfer, *source, Follow::no)) continue;
    const auto error = call.files.rename(transfer.from, transfer.to);
    if (error == EINVAL) {
      call.report_error("cannot move {} to a subdirectory of itself, {}", from, to);
    } else if (call.check(error, "cannot move {} to {}", from, to) && call.has("v")) {
      call.print(fmt::format("renamed {} -> {}\n", from, to));
    }
  }
}

bool make_link(Call& call, const std::string& from, const std::string& to) {
  const auto& files = call.files;
  const bool symbolic = call.has("s");
  if (!symbolic) {
    if (!call.check(files.status(from, Follow::no).error(), "failed to access {}", quote(from))) {
      return false;
    }
    if (is_folder(files, from, Follow::no)) {
      call.report_error("{}: hard link not allowed for directory", quote_if_needed(from));
      return false;
    }
  }
  if (call.has("f") && is_present(files, to)) {
    if (is_folder(files, to, Follow::no)) {
      call.report_error("{}: cannot overwrite directory", quote_if_needed(to));
      return false;
    }
    if (files.absolute(from) == files.absolute(to)) {
      call.report_error("{} and {} are the same file", quote(from), quote(to));
      return false;
    }
    files.remove_file(to);
  }
  return call.check(symbolic ? files.make_symbolic_link(from, to) : files.make_hard_link(from, to),
                    "failed to create {} link {}", symbolic ? "symbolic" : "hard", quote(to));
}

void run_ln(Call& call) {
  call.parse(
      "s|symbolic f|force n|no-dereference r|relative v|verbose t|target-directory= "
      "T|no-target-directory");
  if (call.has("r") && !call.has("s")) call.fail("cannot do --relative without --symbolic");
  if (call.operands.size() == 1 && !call.has("t")) call.operands.emplace_back(".");
  for (auto [from, to] : transfers_of(call, call.has("n") ? Follow::no : Follow::yes)) {
    if (call.has("r")) {
      from = relative_path(resolve_loosely(call.files, from),
                           resolve_loosely(call.files, folder_name(to)));
    }
    if (make_link(call, from, to) && call.has("v")) {
      call.print(fmt::format("{} {} {}\n", quote(to), call.has("s") ? "->" : "=>", quote(from)));
    }
  }
}

}  // namespace

Models copying_models() {
  return {{"cp", run_cp}, {"mv", run_mv}, {"ln", run_ln}};
}

}  // namespace misfire::guest::utilities
