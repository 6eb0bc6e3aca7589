// A parsed script of sed.
#pragma once

#include "fakes/guest/utilities/pattern.hpp"

namespace misfire::guest::utilities {

struct SedAddress {
  enum class Kind { line, last_line, pattern, lines_on };

  Kind kind = Kind::line;
  std::size_t line = 0;
  std::size_t step = 0;              // For FIRST~STEP.
  std::optional<Pattern> pattern{};  // Nothing for the one last used.
};

struct SedCommand {
  std::optional<SedAddress> from;
  std::optional<SedAddress> to;
  bool negated = false;
  char letter = '\0';
  std::string text;      // What a, c and i add, a label, what s puts in, or y's table.
  std::size_t jump = 0;  // The index of a block's end, or of a label.
  std::optional<Pattern> pattern;
  std::size_t number = 0;  // Which match s replaces, or the exit code of q.
  bool global = false;
  bool prints = false;
};

std::vector<SedCommand> parse_sed_script(Call& call, std::string_view script);

}  // namespace misfire::guest::utilities
