#include "cli/progress.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <utility>

#include "cli/publisher.hpp"
#include "harness/history/secrets.hpp"

namespace misfire {

using namespace std::chrono_literals;

constexpr const char* erase_line = "\r\x1b[K";

Progress::Progress(std::optional<Duration> budget)
    : budget_(budget), terminal_(is_terminal(STDERR_FILENO)) {}

Progress::~Progress() {
  if (terminal_ && shown_) std::fputs(erase_line, stderr);
}

void Progress::say(std::string_view line) const {
  std::fputs(fmt::format("{}misfire: {}\n", terminal_ ? erase_line : "",
                         Secrets(secrets_in_environment()).hide(line))
                 .c_str(),
             stderr);
}

void Progress::show(std::size_t done, std::size_t total, std::string_view what) {
  const auto now = elapsed();
  if (std::exchange(what_, what) != what) first_ = {now, done};
  if (terminal_ ? shown_ && now - *shown_ < 100ms : now - shown_.value_or(0s) < 15s) return;
  if (!terminal_ && done == first_.second && done < total) return;
  shown_ = now;
  // The cold runs before the first plan say nothing of what a plan costs.
  const auto [since, done_before] = done > first_.second ? first_ : Count{};
  auto left = (now - since) / static_cast<Duration::rep>(done - done_before) *
              static_cast<Duration::rep>(total - done);
  if (budget_) left = std::clamp<Duration>(*budget_ - now, 0s, left);
  const auto status = fmt::format("{}/{} {}, about {}s left", done, total, what,
                                  std::chrono::ceil<std::chrono::seconds>(left).count());
  constexpr std::size_t width = 24;
  const auto line = terminal_ ? fmt::format("{}[{:<{}}] {}", erase_line,
                                            std::string(width * done / total, '#'), width, status)
                              : fmt::format("misfire: {}\n", status);
  std::fputs(line.c_str(), stderr);
}

}  // namespace misfire
