#include "fakes/kit/shape.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "harness/base/strings.hpp"
#include "harness/base/time.hpp"

namespace misfire {

using Kind = Shape::Kind;

ShapeParts::ShapeParts(std::vector<Shape> parts)
    : parts_(std::make_shared<const std::vector<Shape>>(std::move(parts))) {}

const Shape* ShapeParts::begin() const {
  return parts_ ? parts_->data() : nullptr;
}

const Shape* ShapeParts::end() const {
  return parts_ ? parts_->data() + parts_->size() : nullptr;
}

Shape Shape::as(std::string name, std::string_view description) && {
  key = std::move(name);
  about = description;
  return std::move(*this);
}

Shape Shape::as_required(std::string name, std::string_view description) && {
  required = true;
  return std::move(*this).as(std::move(name), description);
}

namespace shape {
Shape flag() {
  return {Kind::flag};
}
Shape number(std::int64_t least, std::int64_t most) {
  return {.kind = Kind::number, .least = least, .most = most};
}
Shape duration() {
  return {Kind::duration};
}
Shape duration_or(std::string word) {
  return {.kind = Kind::duration, .choices = {std::move(word)}};
}
Shape text() {
  return {Kind::text};
}
Shape choice(std::string noun, std::vector<std::string> choices) {
  return {.kind = Kind::choice, .noun = std::move(noun), .choices = std::move(choices)};
}
Shape list(Shape item, std::int64_t least) {
  return {.kind = Kind::list, .least = least, .parts = ShapeParts({std::move(item)})};
}
Shape map(Shape item) {
  return {.kind = Kind::map, .parts = ShapeParts({std::move(item)})};
}
Shape object(std::vector<Shape> fields) {
  return {.kind = Kind::object, .parts = ShapeParts(std::move(fields))};
}
Shape either(std::vector<Shape> options) {
  return {.kind = Kind::either, .parts = ShapeParts(std::move(options))};
}
Shape tagged(std::vector<Shape> options) {
  return {.kind = Kind::tagged, .parts = ShapeParts(std::move(options))};
}
}  // namespace shape

namespace {

bool has_type_of(const Tree& value, const Shape& shape) {
  switch (shape.kind) {
    case Kind::flag:
      return value.is_boolean();
    case Kind::number:
      return value.is_number_integer();
    case Kind::duration:
    case Kind::text:
    case Kind::choice:
      return value.is_string();
    case Kind::list:
      return value.is_array();
    case Kind::map:
    case Kind::object:
    case Kind::tagged:
      return value.is_object();
    case Kind::either:
      return std::ranges::any_of(shape.parts,
                                 [&](const Shape& option) { return has_type_of(value, option); });
    case Kind::any:
      break;
  }
  return true;
}

std::string expectation(const Shape& shape) {
  switch (shape.kind) {
    case Kind::flag:
      return "true or false";
    case Kind::number:
      if (shape.least == shape.most) return std::to_string(shape.least);
      return fmt::format("a whole number from {} to {}", shape.least, shape.most);
    case Kind::duration:
      return R"(a duration of up to a year, such as "250ms", "3s" or "10m")" +
             (shape.choices.empty() ? "" : fmt::format(R"(, or "{}")", shape.choices[0]));
    case Kind::choice:
      if (shape.choices.size() <= 4)
        return fmt::format("\"{}\"", fmt::join(shape.choices, "\" or \""));
      return "text";
    case Kind::text:
      return "text";
    case Kind::list:
      return shape.least > 0 ? "a list that is not empty" : "a list";
    case Kind::either: {
      std::vector<std::string> options;
      for (const auto& option : shape.parts) options.push_back(expectation(option));
      return fmt::format("{}", fmt::join(options, ", or "));
    }
    default:
      return "an object";
  }
}

bool in_range(const Tree& value, const Shape& shape) {
  if (shape.kind == Kind::duration) {
    const auto text = value.get<std::string>();
    return parse_duration(text) || std::ranges::count(shape.choices, text) > 0;
  }
  if (shape.kind == Kind::list) return std::ssize(value) >= shape.least;
  if (shape.kind != Kind::number) return true;
  if (value.is_number_unsigned() && value.get<std::uint64_t>() > INT64_MAX) return false;
  return value.get<std::int64_t>() >= shape.least && value.get<std::int64_t>() <= shape.most;
}

std::vector<std::string> keys_of(const ShapeParts& fields) {
  std::vector<std::string> keys;
  keys.reserve(fields.end() - fields.begin());
  for (const auto& field : fields) keys.push_back(field.key);
  return keys;
}

void validate_object(const Document& document, const Tree& value, const Shape& shape,
                     const std::string& path) {
  for (const auto& [key, item] : value.items()) {
    const auto field = std::ranges::find(shape.parts, key, &Shape::key);
    if (field == shape.parts.end()) {
      const auto keys = keys_of(shape.parts);
      document.fail(child_path(path, key),
                    fmt::format("{} (the keys here are {})", unknown_name("key", key, keys),
                                fmt::join(keys, ", ")));
    }
    validate(document, item, *field, child_path(path, key));
  }
  for (const auto& field : shape.parts) {
    if (field.required && !value.contains(field.key)) {
      document.fail(path, fmt::format("\"{}\" is missing: {}", field.key, field.about));
    }
  }
}

void validate_tagged(const Document& document, const Tree& value, const Shape& shape,
                     const std::string& path) {
  Shape tag = shape.parts.front().parts.front();
  tag.choices.clear();
  for (const auto& option : shape.parts) {
    const auto& name = option.parts.front().choices.front();
    if (value.contains(tag.key) && value[tag.key] == name)
      return validate(document, value, option, path);
    tag.choices.push_back(name);
  }
  if (value.contains(tag.key)) validate(document, value[tag.key], tag, child_path(path, tag.key));
  // The tag is missing, or its key is misspelt.
  std::vector<Shape> all_fields;
  for (const auto& option : shape.parts) {
    for (const auto& field : option.parts) {
      if (std::ranges::find(all_fields, field.key, &Shape::key) == all_fields.end()) {
        all_fields.push_back(field.key == tag.key ? tag : Shape{.key = field.key});
      }
    }
  }
  validate(document, value, shape::object(std::move(all_fields)), path);
}

}  // namespace

void validate(const Document& document, const Tree& value, const Shape& shape,
              const std::string& path) {
  if (!has_type_of(value, shape) || !in_range(value, shape)) {
    document.fail(
        path, fmt::format("expected {}, not {}", expectation(shape), printable(value.dump(), 60)));
  }
  if (shape.kind == Kind::choice &&
      std::ranges::count(shape.choices, value.get<std::string>()) == 0) {
    document.fail(path, unknown_name(shape.noun, value.get<std::string>(), shape.choices));
  }
  if (shape.kind == Kind::object) validate_object(document, value, shape, path);
  if (shape.kind == Kind::tagged) validate_tagged(document, value, shape, path);
  if (shape.kind == Kind::either) {
    const auto fits = [&](const Shape& option) { return has_type_of(value, option); };
    validate(document, value, *std::ranges::find_if(shape.parts, fits), path);
  }
  if (shape.kind == Kind::list) {
    for (std::size_t i = 0; i < value.size(); ++i)
      validate(document, value[i], shape.parts.front(), child_path(path, i));
  }
  if (shape.kind == Kind::map) {
    for (const auto& [key, item] : value.items())
      validate(document, item, shape.parts.front(), child_path(path, key));
  }
}

}  // namespace misfire
