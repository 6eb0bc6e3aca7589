// chmod, chown, chgrp, touch, truncate and sync.
#include <algorithm>

#include "fakes/guest/utilities/dates.hpp"
#include "fakes/guest/utilities/paths.hpp"

namespace misfire::guest::utilities {
namespace {

using FileVisitor = std::function<void(const std::string& path, const FileStatus& status)>;

// With -R it goes on into folders, and follows no link there.
void visit_tree(Call& call, const std::string& path, Follow follow, const FileVisitor& visit) {
  const auto status = call.files.status(path, follow);
  if (!status && call.has("f")) {
    call.status = 1;
  } else if (status.error() == ENOENT && call.name == "chmod" && is_present(call.files, path)) {
    call.report_error("cannot operate on dangling symlink {}", quote(path));
  } else if (call.check(status.error(), "cannot access {}", quote(path))) {
    visit(path, *status);
    if (status->type != FileType::folder || !call.has("R")) return;
    for (const auto& name : names_in(call, path)) {
      visit_tree(call, join_path(path, name), Follow::no, visit);
    }
  }
}

std::string take_first_operand(Call& call) {
  call.need_operands();
  auto first = call.operands.front();
  call.operands.erase(call.operands.begin());
  call.need_operands("operand after " + quote(first));
  return first;
}

void run_chmod(Call& call) {
  // A mode such as -x looks like an option.
  std::optional<std::string> mode;
  const auto dashed = std::ranges::find_if(call.operands, [](const auto& word) {
    return word == "--" || (word.starts_with('-') && is_among(word[1], "rwxXst"));
  });
  if (dashed != call.operands.end() && *dashed != "--") {
    mode = *dashed;
    call.operands.erase(dashed);
  }
  call.parse("R|recursive f|silent|quiet");
  if (!mode) mode = take_first_operand(call);
  call.need_operands();
  if (!apply_mode(*mode, 0, false, 0)) call.misused("invalid mode: " + quote(*mode));
  for (const auto& operand : call.operands) {
    visit_tree(call, operand, Follow::yes, [&](const std::string& path, const FileStatus& status) {
      if (status.type == FileType::link) return;
      const bool folder = status.type == FileType::folder;
      const auto bits = *apply_mode(*mode, status.mode, folder, call.process.umask());
      call.check(call.files.set_mode(path, bits), "changing permissions of {}", quote(path));
    });
  }
}

void run_chown(Call& call) {
  call.parse("R|recursive h|no-dereference f|silent|quiet");
  const auto owner = (call.name == "chgrp" ? ":" : "") + take_first_operand(call);
  const auto colon = std::min(owner.find(':'), owner.size());
  const auto id_of = [](const std::string& name) {
    return static_cast<int>(parse_integer(name).value_or(assume_user(name).uid));
  };
  std::optional<int> uid;
  std::optional<int> gid;
  if (colon > 0) uid = id_of(owner.substr(0, colon));
  if (colon < owner.size()) gid = colon + 1 == owner.size() ? uid : id_of(owner.substr(colon + 1));
  const auto follow = call.has("h") || call.has("R") ? Follow::no : Follow::yes;
  for (const auto& operand : call.operands) {
    visit_tree(call, operand, follow, [&](const std::string& path, const FileStatus& /*status*/) {
      call.check(call.files.set_owner(path, uid, gid, follow), "changing {} of {}",
                 uid ? "ownership" : "group", quote(path));
    });
  }
}

Time time_to_touch(Call& call) {
  if (const auto date = call.value("d")) {
    if (call.has("r")) call.not_modelled("option -d with -r");
    return parse_date(call, *date);
  }
  if (const auto stamp = call.value("t")) {
    if (stamp->size() != 12 && stamp->size() != 15) call.not_modelled("time " + *stamp);
    const auto two = [&](std::size_t at) {
      return at < stamp->size() ? stamp->substr(at, 2) : "0";
    };
    return parse_date(call, fmt::format("{}{}-{}-{} {}:{}:{}", two(0), two(2), two(4), two(6),
                                        two(8), two(10), two(13)));
  }
  const auto reference = call.value("r");
  if (!reference) return call.process.now();
  const auto status = call.files.status(*reference);
  if (!call.check(status.error(), "failed to get attributes of {}", quote(*reference)))
    call.stop(1);
  return status->modified;
}

void run_touch(Call& call) {
  call.parse("a m c|no-create h|no-dereference d|date= r|reference= t=");
  call.need_operands("file operand");
  const auto time = time_to_touch(call);
  const auto follow = call.has("h") ? Follow::no : Follow::yes;
  for (const auto& path : call.operands) {
    if (!call.files.probe(path, follow)) {
      if (call.has("c")) continue;
      const auto error = call.has("h") ? ENOENT : call.files.open(path, OpenMode::append).error();
      if (!call.check(error, "cannot touch {}", quote(path))) continue;
    }
    if (call.has("a") && !call.has("m")) continue;  // A guest keeps no times of access.
    call.check(call.files.set_modified(path, time, follow), "cannot touch {}", quote(path));
  }
}

void run_truncate(Call& call) {
  call.parse("s|size= c|no-create");
  const auto given = call.value("s");
  if (!given) call.misused("you must specify either '--size' or '--reference'");
  call.need_operands("file operand");
  std::string_view text = *given;
  const auto sign = take_while(text, "+-");
  const auto size = parse_size(text);
  if (!size || sign.size() > 1) call.not_modelled("size " + *given);
  if (sign != "-") call.check_size(*size);
  for (const auto& path : call.operands) {
    if (call.has("c") && !call.files.status(path)) continue;
    const auto error = call.files.open(path, OpenMode::append).error();
    if (!call.check(error, "cannot open {} for writing", quote(path))) continue;
    const auto old = static_cast<std::int64_t>(call.files.status(path)->size);
    const auto wanted = sign.empty() ? *size : sign == "+" ? old + *size : old - *size;
    call.check(call.files.resize(path, std::max<std::int64_t>(wanted, 0)), "failed to truncate {}",
               quote(path));
  }
}

void run_sync(Call& call) {
  call.parse("d|data f|file-system");
  for (const auto& path : call.operands) {
    call.check(call.files.status(path).error(), "error opening {}", quote(path));
  }
}

// The bits that letters such as "rX" or "u" stand for, for everyone.
unsigned permission_bits(std::string_view letters, unsigned mode, bool folder) {
  unsigned bits = 0;
  for (const char letter : letters) {
    if (letter == 'r') bits |= 0444U;
    if (letter == 'w') bits |= 0222U;
    if (letter == 'x' || (letter == 'X' && (folder || (mode & 0111U) != 0))) bits |= 0111U;
    if (letter == 's') bits |= 06000U;
    if (letter == 't') bits |= 01000U;
    const auto who = std::string_view("ogu").find(letter);
    if (who != std::string_view::npos) bits |= ((mode >> (3 * who)) & 7U) * 0111U;
  }
  return bits;
}

}  // namespace

std::optional<unsigned> apply_mode(std::string_view mode, unsigned old, bool folder,
                                   unsigned umask) {
  const unsigned kept = folder ? 06000U : 0;  // Unless they are named.
  if (is_number(mode)) {
    const auto digits = mode.size();
    const auto bits = take_number(mode, 8);
    if (!mode.empty() || *bits > 07777) return std::nullopt;
    return static_cast<unsigned>(*bits) | (digits < 5 ? old & kept : 0);
  }
  do {
    unsigned who = 0;
    for (const char letter : take_while(mode, "ugoa")) {
      who |= letter == 'u' ? 04700U : letter == 'g' ? 02070U : letter == 'o' ? 01007U : 07777U;
    }
    if (mode.empty() || !is_among(mode[0], "+-=")) return std::nullopt;
    while (!mode.empty() && is_among(mode[0], "+-=")) {
      const char operation = mode[0];
      mode.remove_prefix(1);
      const auto bits =
          permission_bits(take_while(mode, "rwxXstugo"), old, folder) & (who != 0 ? who : ~umask);
      if (operation == '=') old &= ~(who != 0 ? who : 07777U) | kept;
      old = operation == '-' ? old & ~bits : old | bits;
    }
  } while (take_prefix(mode, ","));
  return mode.empty() ? std::optional(old) : std::nullopt;
}

std::string mode_letters(const FileStatus& status) {
  std::string letters(1, "-dlcp"[static_cast<int>(status.type)]);
  for (unsigned bit = 0; bit < 9; ++bit) {
    letters += (status.mode & (0400U >> bit)) != 0 ? "rwx"[bit % 3] : '-';
  }
  for (unsigned who = 0; who < 3; ++who) {
    auto& letter = letters[3 * who + 3];
    if ((status.mode & (04000U >> who)) != 0) letter = (letter == 'x' ? "sst" : "SST")[who];
  }
  return letters;
}

Models attributes_models() {
  return {{"chmod", run_chmod}, {"chown", run_chown},       {"chgrp", run_chown},
          {"touch", run_touch}, {"truncate", run_truncate}, {"sync", run_sync}};
}

}  // namespace misfire::guest::utilities
