#include "fakes/guest/kernel/terminal.hpp"

#include "harness/base/strings.hpp"

namespace misfire::guest {
namespace {

constexpr char control(char letter) {
  return static_cast<char>(letter ^ 0x40);
}

std::string echo_of(char key) {
  if (key == '\n') return "\r\n";
  if (key != '\t' && static_cast<unsigned char>(key) < ' ') return {'^', control(key)};
  return {key};
}

int signal_of(char key) {
  if (key == control('C')) return SIGINT;
  if (key == control('Z')) return SIGTSTP;
  return key == control('\\') ? SIGQUIT : 0;
}

}  // namespace

std::string on_terminal(std::string_view bytes) {
  return replace_all(bytes, "\n", "\r\n");
}

void Terminal::pass_through() {
  passes_through_ = true;
  if (!typed_.empty()) lines_.push_back(std::exchange(typed_, {}));
}

void Terminal::resize(int rows, int columns) {
  new_size_ = {rows, columns};
  if (passes_through_) wait_list().wake_all();
}

void Terminal::type(std::string_view keys) {
  if (passes_through_) {
    lines_.emplace_back(keys);
    return wait_list().wake_all();
  }
  std::string echo;
  for (const char key : keys) {
    if (const int signal = signal_of(key)) {
      typed_.clear();
      lines_.clear();
      wiring_.echo(std::exchange(echo, {}) + echo_of(key));
      wiring_.interrupt(foreground_, signal);
    } else {
      echo += press(key == '\r' ? '\n' : key);
    }
  }
  if (!echo.empty()) wiring_.echo(echo);
  if (!lines_.empty()) wait_list().wake_all();
}

std::string Terminal::press(char key) {
  std::string echo;
  if (key == control('?')) return erase_character();
  if (key == control('U')) {
    while (!typed_.empty()) echo += erase_character();
  } else if (key == control('W')) {
    while (typed_.ends_with(' ')) echo += erase_character();
    while (!typed_.empty() && !typed_.ends_with(' ')) echo += erase_character();
  } else if (key != control('D')) {
    typed_ += key;
    echo = echo_of(key);
  }
  if (key == '\n' || key == control('D')) lines_.push_back(std::exchange(typed_, {}));
  return echo;
}

std::string Terminal::erase_character() {
  if (typed_.empty()) return {};
  while (typed_.size() > 1 && (typed_.back() & 0xc0) == 0x80) typed_.pop_back();
  typed_.pop_back();
  return "\b \b";
}

void Terminal::end_input() {
  ended_ = true;
  wait_list().wake_all();
}

Result<std::string> Terminal::read(std::size_t most, std::optional<char> delimiter) {
  if (lines_.empty() && !ended_) return Failure{EAGAIN};
  if (lines_.empty()) return std::string();
  std::string part(first_part(lines_.front(), most, delimiter));
  if (lines_.front().erase(0, part.size()).empty()) lines_.pop_front();
  return part;
}

Result<std::size_t> Terminal::write(std::string_view bytes, const Caller& /*caller*/) {
  wiring_.show(passes_through_ ? std::string(bytes) : on_terminal(bytes));
  return bytes.size();
}

}  // namespace misfire::guest
