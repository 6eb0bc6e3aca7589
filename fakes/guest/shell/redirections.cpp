#include "fakes/guest/shell/redirections.hpp"

#include <fmt/format.h>

#include "fakes/guest/shell/expansion.hpp"
#include "harness/base/strings.hpp"

namespace misfire::guest::shell {

Redirections::~Redirections() {
  for (auto& [number, file] : saved_) shell_.process->set_descriptor(number, std::move(file));
  shell_.input_redirected = input_redirected_;
}

Task<bool> Redirections::apply(const std::vector<Redirection>& redirections) {
  for (const auto& each : redirections) {
    const auto problem = co_await apply_one(each);
    if (problem.empty()) continue;
    co_await report_error(shell_, problem);
    co_return false;
  }
  co_return true;
}

Task<std::string> Redirections::apply_one(const Redirection& redirection) {
  const auto& operation = redirection.operation;
  int number = redirection.descriptor;
  const bool named = !redirection.variable.empty();
  if (named && redirection.target.source == "-") {
    const auto held = parse_integer(text_of(shell_, redirection.variable));
    if (!held) co_return redirection.variable + ": ambiguous redirect";
    shell_.process->set_descriptor(static_cast<int>(*held), nullptr);
    co_return "";
  }
  if (named) number = 10;
  while (named && shell_.process->descriptor(number)) ++number;
  std::string problem;
  if (operation == "<<<") {
    auto text = co_await expand_text(shell_, redirection.target);
    replace(number, shell_.process->file_holding(std::move(text) + '\n'));
  } else if (redirection.document) {
    auto text = *redirection.document;
    if (redirection.expands) text = co_await expand_document(shell_, *redirection.document);
    charge(shell_, text.size());
    replace(number, shell_.process->file_holding(std::move(text)));
  } else {
    Words fields;
    if (shell_.on("posix")) {
      auto text = co_await expand_text(shell_, redirection.target);
      fields.push_back(std::move(text));
    } else {
      Fields split;
      co_await expand_fields(shell_, redirection.target, split);
      expand_paths(shell_, split, fields);
    }
    if (fields.size() != 1) co_return redirection.target.source + ": ambiguous redirect";
    problem = operation.ends_with('&') ? duplicate(redirection, number, fields[0])
                                       : open(operation, number, fields[0]);
  }
  if (named && problem.empty()) {
    saved_.erase(number);
    assign(shell_, {redirection.variable}, std::to_string(number));
  }
  co_return problem;
}

std::string Redirections::duplicate(const Redirection& redirection, int number,
                                    const std::string& target) {
  if (target == "-") {
    replace(number, nullptr);
    return "";
  }
  const bool moves = target.ends_with('-');
  const auto digits = target.substr(0, target.size() - (moves ? 1 : 0));
  if (!is_number(digits) || digits.size() > 9) {
    if (redirection.operation == ">&" && number == 1) return open("&>", 1, target);
    return target + ": ambiguous redirect";
  }
  const int source = std::stoi(digits);
  const auto file = shell_.process->descriptor(source);
  if (!file) return fmt::format("{}: {}", redirection.target.source, error_text(EBADF));
  if (moves) replace(source, nullptr);
  replace(number, file);
  return "";
}

std::string Redirections::open(std::string_view operation, int number, const std::string& path) {
  auto& process = *shell_.process;
  if (shell_.on("noclobber") && among(operation, {">", "&>"})) {
    if (const auto status = process.files().status(path);
        status && status->type == FileType::regular) {
      return path + ": cannot overwrite existing file";
    }
  }
  const auto mode = operation == "<"            ? OpenMode::read
                    : operation == "<>"         ? OpenMode::update
                    : operation.ends_with(">>") ? OpenMode::append
                                                : OpenMode::replace;
  const auto file = process.open(path, mode);
  if (!file) return fmt::format("{}: {}", path, error_text(file.error()));
  replace(number, *file);
  if (operation[0] == '&') replace(2, *file);
  return "";
}

void Redirections::replace(int number, File file) {
  saved_.try_emplace(number, shell_.process->descriptor(number));
  shell_.process->set_descriptor(number, std::move(file));
  if (number == 0) shell_.input_redirected = true;
}

}  // namespace misfire::guest::shell
