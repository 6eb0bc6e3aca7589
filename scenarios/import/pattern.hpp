// RE2 over string views. It takes time linear in the text, whatever the evidence holds.
#pragma once

#include <re2/re2.h>
#include <re2/set.h>

#include <algorithm>
#include <array>
#include <deque>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace misfire::importer {

// The whole match, then each group. A group that took no part is empty.
using Groups = std::array<std::string_view, 6>;

class Pattern : public RE2 {
 public:
  explicit Pattern(std::string_view pattern) : RE2(std::string(pattern), Latin1) {}

  bool in(std::string_view text) const { return PartialMatch({text.data(), text.size()}, *this); }

  std::optional<Groups> find(std::string_view text) const {
    std::array<re2::StringPiece, Groups().size()> pieces;
    if (!Match({text.data(), text.size()}, 0, text.size(), UNANCHORED, pieces.data(),
               NumberOfCapturingGroups() + 1)) {
      return std::nullopt;
    }
    Groups groups;
    std::ranges::transform(pieces, groups.begin(),
                           [](auto piece) { return std::string_view(piece.data(), piece.size()); });
    return groups;
  }

  // Finds the next match, and moves `text` past it.
  std::optional<Groups> take(std::string_view& text) const {
    const auto groups = find(text);
    if (groups) text.remove_prefix((*groups)[0].data() + (*groups)[0].size() - text.data());
    return groups;
  }
};

// Many patterns, which ignore case and are all tried in one pass.
class PatternTable {
 public:
  // Each row has a `pattern`.
  explicit PatternTable(const auto& rows) {
    for (const auto& row : rows) {
      const auto& added = patterns_.emplace_back("(?i)" + std::string(row.pattern));
      if (set_.Add(added.pattern(), nullptr) < 0) throw std::logic_error(added.error());
    }
    if (!set_.Compile()) throw std::logic_error("a table of patterns is too large");
  }

  // The rows that match, in the table's order.
  std::vector<int> rows_in(std::string_view text) const {
    std::vector<int> rows;
    set_.Match({text.data(), text.size()}, &rows);
    std::ranges::sort(rows);
    return rows;
  }

  const Pattern& operator[](int row) const { return patterns_[row]; }

 private:
  std::deque<Pattern> patterns_;
  RE2::Set set_{RE2::Latin1, RE2::UNANCHORED};
};

}  // namespace misfire::importer
