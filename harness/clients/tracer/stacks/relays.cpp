#include "harness/clients/tracer/stacks/relays.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/stat.h>

#include <algorithm>

#include "harness/base/strings.hpp"
#include "harness/history/frames.hpp"

namespace misfire::tracer {
namespace {

// A socket is often bound under one name, and then linked or moved to another.
std::string identity_of_socket(const std::string& path) {
  struct stat status {};
  if (!path.starts_with('/') || stat(path.c_str(), &status) != 0) return path;
  return fmt::format("{}:{}", status.st_dev, status.st_ino);
}

}  // namespace

void Relays::on_listen(pid_t process, std::size_t program) {
  if (const auto path = bound_.extract(process))
    listeners_[identity_of_socket(path.mapped())] = program;
}

std::optional<std::size_t> Relays::listener_at(const std::string& path) const {
  const auto found = listeners_.find(identity_of_socket(path));
  return found == listeners_.end() ? std::nullopt : std::optional(found->second);
}

void Relays::on_visit(std::size_t relay, pid_t process, Stack stack, std::size_t moment) {
  visits_.push_back({relay, process, std::move(stack), moment});
}

void Relays::on_end(pid_t process, std::size_t moment) {
  for (auto& visit : visits_) {
    if (visit.process == process) visit.until = std::min(visit.until, moment);
  }
}

std::optional<Stack> Relays::caller_of(const Call& call, std::size_t relay,
                                       std::size_t moment) const {
  std::vector<const Stack*> callers;
  for (const auto& visit : visits_) {
    if (visit.relay == relay && visit.from <= moment && moment < visit.until)
      callers.push_back(&visit.stack);
  }
  if (callers.empty()) return std::nullopt;
  const auto names_it = [&](const Stack* caller) {
    return contains(fmt::format("{}", fmt::join(caller->command_line, " ")), call.command);
  };
  if (std::ranges::any_of(callers, names_it)) std::erase_if(callers, std::not_fn(names_it));
  const auto has_the_same_lines = [&](const Stack* other) {
    return std::ranges::equal(other->frames, callers.back()->frames, {}, line_of, line_of);
  };
  return std::ranges::all_of(callers, has_the_same_lines) ? *callers.back() : Stack{};
}

}  // namespace misfire::tracer
