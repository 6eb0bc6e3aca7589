// An OpenAPI file as a tree. Nothing in it has been validated, so any value may be of any type.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "fakes/kit/document.hpp"

namespace misfire::routes {

// Returns JSON's null if `object` is no object, or lacks the key.
const Tree& member(const Tree& object, std::string_view key);
// Returns an empty string if the member is missing or is not text.
std::string text_member(const Tree& object, const std::string& key);
// None if `object` is no object.
const Tree::object_t& members(const Tree& object);

class OpenApiFile {
 public:
  explicit OpenApiFile(const std::filesystem::path& file);

  const Tree& root() const { return root_; }
  // Follows `$ref`s. One that leads to another file, to nothing or in a circle gives null.
  const Tree& resolve(const Tree& value) const;
  [[noreturn]] void fail(std::string_view message) const;

 private:
  const Tree& target_of(const std::string& reference) const;

  std::string name_;
  Tree root_;
  mutable std::map<std::string, const Tree*> targets_;
};

}  // namespace misfire::routes
