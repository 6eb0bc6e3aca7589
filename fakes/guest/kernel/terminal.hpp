// A terminal in its usual mode: it echoes, hands over a line at a time, and shows LF as CRLF.
#pragma once

#include <deque>

#include "fakes/guest/kernel/open_file.hpp"

namespace misfire::guest {

class Terminal : public OpenFile {
 public:
  struct Wiring {
    std::function<void(std::string_view)> show;
    std::function<void(std::string_view)> echo;
    std::function<void(int group, int signal)> interrupt;
  };

  explicit Terminal(Wiring wiring) : wiring_(std::move(wiring)) {}

  void type(std::string_view keys);
  // From now on, reads find the end of the input.
  void end_input();
  // From now on a real terminal lies behind this one, and does its work.
  void pass_through();
  void resize(int rows, int columns);
  std::optional<std::pair<int, int>> take_new_size() { return std::exchange(new_size_, {}); }
  void set_foreground(int group) { foreground_ = group; }

  Result<std::string> read(std::size_t most, std::optional<char> delimiter) override;
  Result<std::size_t> write(std::string_view bytes, const Caller& caller) override;
  void put_back(const std::string& bytes) override { lines_.push_front(bytes); }
  FileStatus status() override { return {.type = FileType::device, .mode = 0620}; }
  bool is_terminal() const override { return true; }

 private:
  // Each returns the echo.
  std::string press(char key);
  std::string erase_character();

  Wiring wiring_;
  std::string typed_;
  std::deque<std::string> lines_;  // An empty one reads as the end of the input, once.
  bool ended_ = false;
  bool passes_through_ = false;
  std::optional<std::pair<int, int>> new_size_;
  int foreground_ = 0;
};

// Output as a terminal shows it.
std::string on_terminal(std::string_view bytes);

}  // namespace misfire::guest
