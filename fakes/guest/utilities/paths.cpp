// basename, dirname, pwd, readlink, realpath, mktemp and which.
#include "fakes/guest/utilities/paths.hpp"

#include <climits>
#include <filesystem>

namespace misfire::guest::utilities {
namespace {

void run_basename(Call& call) {
  call.parse("a|multiple s|suffix=", OptionOrder::before_operands);
  call.need_operands();
  auto suffix = call.value("s").value_or("");
  if (call.options.empty() && call.operands.size() > 1) {
    if (call.operands.size() > 2) call.misused("extra operand " + quote(call.operands[2]));
    suffix = call.operands.back();
    call.operands.pop_back();
  }
  for (const auto& path : call.operands) {
    auto name = base_name(path);
    if (name != suffix && name.ends_with(suffix)) name.resize(name.size() - suffix.size());
    call.print_line(name);
  }
}

void run_dirname(Call& call) {
  call.parse("");
  call.need_operands();
  for (const auto& path : call.operands) call.print_line(folder_name(path));
}

void run_pwd(Call& call) {
  call.parse("L|logical P|physical");
  const auto choice = call.last_of({"L", "P"});
  const auto logical = call.process.environment().find("PWD");
  const bool use_logical = (choice.empty() ? !call.shell.prefix.empty() : choice == "L") &&
                           logical != call.process.environment().end() &&
                           logical->second.starts_with('/') &&
                           *call.files.real_path(logical->second) == call.process.folder();
  call.print_line(use_logical ? logical->second : call.process.folder());
}

// With -e all of it must exist, with -m none, and otherwise all but the last name.
Result<std::string> canonical_path(Call& call, const std::string& path) {
  if (call.has("m")) return resolve_loosely(call.files, path);
  if (const auto error = call.has("e") ? call.files.status(path).error() : 0) return Failure{error};
  return call.files.real_path(path);
}

void run_readlink(Call& call) {
  call.parse("f|canonicalize e|canonicalize-existing m|canonicalize-missing n|no-newline q s");
  call.need_operands();
  for (const auto& path : call.operands) {
    const auto target = call.last_of({"f", "e", "m"}).empty() ? call.files.read_link(path)
                                                              : canonical_path(call, path);
    if (!target) call.status = 1;
    if (target) call.print(call.has("n") && call.operands.size() == 1 ? *target : *target + '\n');
  }
}

void run_realpath(Call& call) {
  call.parse("e|canonicalize-existing m|canonicalize-missing s|no-symlinks q|quiet relative-to=");
  call.need_operands();
  for (const auto& path : call.operands) {
    auto real = canonical_path(call, path);
    if (!real && call.has("q")) {
      call.status = 1;
    } else if (call.check(real.error(), "{}", quote_if_needed(path))) {
      if (call.has("s")) *real = call.files.absolute(path);
      const auto base = call.value("relative-to");
      call.print_line(base ? relative_path(*real, resolve_loosely(call.files, *base)) : *real);
    }
  }
}

void run_mktemp(Call& call) {
  call.parse("d|directory u|dry-run q|quiet t p= tmpdir=? suffix=");
  if (call.operands.size() > 1) call.misused("too many templates");
  auto path = call.operands.empty() ? "tmp.XXXXXXXXXX" : call.operands[0];
  const auto end = path.rfind('X') + 1;
  const auto count = end == 0 ? 0 : end - (path.find_last_not_of('X', end - 1) + 1);
  if (count < 3) call.fail("too few X's in template {}", quote(path));
  path += call.value("suffix").value_or("");
  const auto after = path.size() - end;
  if (call.operands.empty() || !call.last_of({"t", "p", "tmpdir"}).empty()) {
    auto folder = call.value(call.last_of({"p", "tmpdir"})).value_or("");
    const auto variable = call.process.environment().find("TMPDIR");
    if (folder.empty() && variable != call.process.environment().end()) folder = variable->second;
    path = join_path(folder.empty() ? "/tmp" : folder, path);
  }
  constexpr std::string_view letters =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
  auto name = path;
  do {
    call.process.step();
    for (std::size_t index = 1; index <= count; ++index) {
      name[name.size() - after - index] = letters[call.process.random() % letters.size()];
    }
  } while (is_present(call.files, name));
  call.process.issue(base_name(name));
  const auto error = call.has("u")   ? 0
                     : call.has("d") ? call.files.make_folder(name, 0700)
                                     : call.files.open(name, OpenMode::create_new, 0600).error();
  if (error != 0 && call.has("q")) call.stop(1);
  if (call.check(error, "failed to create {} via template {}", call.has("d") ? "directory" : "file",
                 quote(path))) {
    call.print_line(name);
  }
}

void run_which(Call& call) {
  call.parse("");
  if (call.operands.empty()) call.status = 1;
  for (const auto& name : call.operands) {
    const auto path = call.process.find_command(name);
    if (path) call.print_line(*path);
    if (!path) call.status = 1;
  }
}

}  // namespace

bool is_folder(const Files& files, std::string_view path, Follow follow) {
  const auto status = files.probe(path, follow);
  return status && status->type == FileType::folder;
}

bool is_present(const Files& files, std::string_view path) {
  return static_cast<bool>(files.probe(path, Follow::no));
}

std::string resolve_loosely(const Files& files, std::string_view path) {
  if (path.size() >= PATH_MAX) return files.absolute(path);
  auto resolved = path.starts_with('/') ? "/" : files.absolute(".");
  for (const auto name : split(path, '/')) {
    const auto next = join_path(resolved, name);
    const auto real = files.real_path(next);
    resolved = real ? *real : files.absolute(next);
  }
  return resolved;
}

std::string relative_path(const std::string& path, const std::string& folder) {
  return std::filesystem::path(path).lexically_relative(folder).string();
}

Words names_in(Call& call, const std::string& folder, std::string_view action) {
  auto names = call.files.list(folder);
  call.check(names.error(), "{}{}", action, quote(folder));
  call.process.step(1 + names->size() / 16);
  return std::move(*names);
}

Models paths_models() {
  return {{"basename", run_basename}, {"dirname", run_dirname},   {"pwd", run_pwd},
          {"readlink", run_readlink}, {"realpath", run_realpath}, {"mktemp", run_mktemp},
          {"which", run_which}};
}

}  // namespace misfire::guest::utilities
