// An error as a program printed it, taken apart into its messages and its stack frames.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace misfire {

struct PrintedFrame {
  std::string folder;
  std::string file;
  std::string function;
  std::string line;
  std::string code{};  // Python prints the line under its frame.
  std::size_t stack = 0;
};

struct PrintedLine {
  std::string whole;
  std::string message;  // Without what a logger put around it.
};

struct PrintedError {
  std::vector<PrintedLine> lines;
  std::vector<PrintedFrame> frames;  // Each stack from its innermost frame.
};

PrintedError read_printed_error(std::string_view text);

bool names_an_exception(const std::string& line);
// Those with no digit in them.
std::vector<std::string_view> words_in_line(std::string_view line);

}  // namespace misfire
