// A warning, or a reason why a run proves nothing.
#pragma once

#include <string>
#include <vector>

namespace misfire {

struct Remark {
  std::string code;  // For programs. docs/ci.md lists the codes, and they do not change.
  std::string text;  // For people.

  bool operator==(const Remark& other) const { return text == other.text; }
  auto operator<=>(const Remark& other) const { return text <=> other.text; }
};

template <class Remarks>
std::vector<std::string> texts_of(const Remarks& remarks) {
  std::vector<std::string> texts;
  texts.reserve(remarks.size());
  for (const auto& remark : remarks) texts.push_back(remark.text);
  return texts;
}

}  // namespace misfire
