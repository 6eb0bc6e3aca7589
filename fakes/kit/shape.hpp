// What a JSON value must look like.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "fakes/kit/document.hpp"

namespace misfire {

struct Shape;

// Never changed once made, so copies share it. A shape is copied at each level that it is built
// into.
class ShapeParts {
 public:
  ShapeParts() = default;
  explicit ShapeParts(std::vector<Shape> parts);

  const Shape* begin() const;
  const Shape* end() const;
  const Shape& front() const { return *begin(); }

 private:
  std::shared_ptr<const std::vector<Shape>> parts_;
};

struct Shape {
  enum class Kind { flag, number, duration, text, choice, list, map, object, either, tagged, any };

  Kind kind = Kind::any;
  std::string key{};  // As a field of an object.
  std::string about{};
  bool required = false;
  std::string noun{};  // What the choices are, for messages.
  std::vector<std::string> choices{};
  std::int64_t least = 0;
  std::int64_t most = INT32_MAX;
  // The fields of an object, the options of `either` and `tagged`, or the item of a list or map.
  ShapeParts parts{};

  // This shape as a field of an object.
  Shape as(std::string name, std::string_view description) &&;
  Shape as_required(std::string name, std::string_view description) &&;
};

namespace shape {
Shape flag();
Shape number(std::int64_t least, std::int64_t most = INT32_MAX);
Shape duration();
Shape duration_or(std::string word);
Shape text();
Shape choice(std::string noun, std::vector<std::string> choices);
Shape list(Shape item, std::int64_t least = 0);
Shape map(Shape item);
Shape object(std::vector<Shape> fields);
// The options must be of different JSON types.
Shape either(std::vector<Shape> options);
// Objects whose first field is a choice of one value, which tells them apart.
Shape tagged(std::vector<Shape> options);
}  // namespace shape

// Throws an InputError for the first thing in `value` that does not fit.
void validate(const Document& document, const Tree& value, const Shape& shape,
              const std::string& path = {});

}  // namespace misfire
