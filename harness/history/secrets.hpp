// Finds credentials in text, in any spelling and in pieces, and hides them. Every output goes
// through here before it is laid out or escaped for its format.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "harness/history/credentials.hpp"
#include "harness/history/secret_list.hpp"

namespace misfire {

inline constexpr std::string_view hidden_mark = "<hidden>";

// Safe to use from many threads.
class Secrets {
 public:
  explicit Secrets(SecretList list = {});

  const SecretList& list() const { return list_; }
  Secrets with(SecretList more) const;

  // Also the piece of a value that a fault or an excerpt has left.
  std::string hide(std::string_view text) const;
  // The result matches what `glob` did, with any value in place of each credential.
  std::string hide_in_glob(std::string_view glob) const;
  // Where whole values stand. In order, and apart.
  std::vector<TextSpan> find_whole(std::string_view text) const { return find(text, false); }

 private:
  struct Spelling {
    std::string text;
    bool is_base64 = false;
  };
  // Three bytes of a spelling, by which any longer piece of it is found.
  struct Start {
    std::uint32_t bytes = 0;
    std::uint32_t spelling = 0;
    std::uint32_t offset = 0;
  };

  void add_spellings(std::string_view value);
  std::vector<TextSpan> find(std::string_view text, bool pieces_too) const;
  std::vector<TextSpan> find_spellings(std::string_view text, bool pieces_too) const;

  SecretList list_;
  std::vector<Spelling> spellings_;
  std::vector<Start> starts_;  // Sorted by `bytes`.
  // NAME=VALUE, for values that are too short or common to hide anywhere else.
  std::vector<std::string> assignments_;
};

}  // namespace misfire
