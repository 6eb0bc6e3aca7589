// A JSON file as a person wrote it, with comments, and with the place of every value for messages.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "misfire/duration.hpp"

namespace misfire {

using Tree = nlohmann::ordered_json;

inline constexpr std::size_t document_size_limit = std::size_t{16} << 20;
inline constexpr std::size_t document_depth_limit = 32;

class Document {
 public:
  // Throws InputError for bad syntax, a repeated key, or text past a limit.
  Document(std::string name, std::string text);

  const Tree& root() const { return root_; }
  // Throws an InputError that starts `name:line:column: path:`. A path reads `faults[0].on`.
  [[noreturn]] void fail(const std::string& path, std::string_view message) const;

 private:
  std::string name_;
  std::string text_;
  Tree root_;
};

std::string child_path(const std::string& path, std::string_view key);
std::string child_path(const std::string& path, std::size_t index);

// The accessors below expect validated values. An absent key is an empty object, which also
// iterates as an empty list.
const Tree& part(const Tree& object, const char* key);
Duration read_duration(const Tree& object, const char* key, Duration fallback = {});

}  // namespace misfire
