#include "fakes/routes/openapi_sample.hpp"

#include <algorithm>
#include <array>
#include <optional>

namespace misfire::routes {
namespace {

constexpr int deepest_sample = 8;
// With what lies around it, an example must be within a scenario's limit.
constexpr int deepest_example = 12;
constexpr std::size_t longest_schema_chain = 64;
constexpr std::size_t size_of_a_value = 16;

std::string text_in_format(std::string_view format) {
  constexpr std::array<std::pair<std::string_view, const char*>, 10> texts{
      {{"date-time", "2020-01-01T00:00:00Z"},
       {"date", "2020-01-01"},
       {"time", "00:00:00Z"},
       {"uuid", "00000000-0000-4000-8000-000000000000"},
       {"uri", "http://example.test/"},
       {"url", "http://example.test/"},
       {"email", "user@example.test"},
       {"ipv4", "192.0.2.1"},
       {"ipv6", "2001:db8::1"},
       {"byte", "dGV4dA=="}}};
  for (const auto& [name, text] : texts) {
    if (name == format) return text;
  }
  return "text";
}

std::string type_of(const Tree& schema) {
  for (const auto& type : member(schema, "type")) {
    if (type.is_string() && type != "null") return type.get<std::string>();
  }
  if (schema.contains("properties") || schema.contains("additionalProperties")) return "object";
  return schema.contains("items") ? "array" : "";
}

// Schemas refer to each other, so a small file can describe a huge value. Every step is paid for.
class Sampler {
 public:
  Sampler(const OpenApiFile& file, std::size_t size) : file_(file), left_(size) {}

  bool exhausted() const { return left_ == 0; }

  // An example that is too large is passed over.
  bool affords(const Tree& example) {
    const auto before = left_;
    if (pay_for(example, deepest_example)) return true;
    left_ = before / 2;
    return false;
  }

  // Null for a schema that says nothing, or that is already being made.
  Tree make(const Tree& given, int depth) {
    const auto& schema = file_.resolve(given);
    if (!pay(0) || !schema.is_object() || open_.size() >= longest_schema_chain ||
        std::ranges::count(open_, &schema) > 0) {
      return nullptr;
    }
    if (const auto* stated = stated_value(schema); stated != nullptr && affords(*stated))
      return *stated;
    open_.push_back(&schema);
    auto value = of_type(schema, depth);
    for (const auto& part : member(schema, "allOf")) {
      if (exhausted()) break;
      combine(value, make(part, depth));
    }
    for (const char* key : {"oneOf", "anyOf"}) combine(value, first_of(member(schema, key), depth));
    open_.pop_back();
    return value;
  }

 private:
  bool pay(std::size_t bytes) {
    left_ -= std::min(left_, bytes + size_of_a_value);
    return !exhausted();
  }

  bool pay_for(const Tree& value, int depth) {
    if (depth < 0 || !pay(value.is_string() ? value.get_ref<const std::string&>().size() : 0))
      return false;
    return std::ranges::all_of(members(value),
                               [&](const auto& field) { return pay(field.first.size()); }) &&
           (!value.is_structured() ||
            std::all_of(value.begin(), value.end(),
                        [&](const Tree& part) { return pay_for(part, depth - 1); }));
  }

  static const Tree* stated_value(const Tree& schema) {
    for (const char* key : {"const", "example", "default"}) {
      if (const auto& value = member(schema, key); !value.is_null()) return &value;
    }
    for (const char* key : {"examples", "enum"}) {
      if (const auto& list = member(schema, key); list.is_array() && !list.empty())
        return &list.front();
    }
    return nullptr;
  }

  static void combine(Tree& value, Tree more) {
    if (value.is_object() && more.is_object()) return value.update(more);
    if (!more.is_null()) value = std::move(more);
  }

  Tree first_of(const Tree& options, int depth) {
    for (const auto& option : options) {
      if (auto value = make(option, depth); !value.is_null() || exhausted()) return value;
    }
    return nullptr;
  }

  Tree of_type(const Tree& schema, int depth) {
    const auto type = type_of(schema);
    if (type == "object") return depth > 0 ? object_of(schema, depth) : Tree::object();
    if (type == "array") {
      auto item = depth > 0 ? make(member(schema, "items"), depth - 1) : Tree();
      return item.is_null() ? Tree::array() : Tree::array({std::move(item)});
    }
    if (type == "boolean") return true;
    if (type == "string" || type == "file") return text_in_format(text_member(schema, "format"));
    if (type != "integer" && type != "number") return nullptr;
    const auto& least = member(schema, "minimum");
    return least.is_number() && least > 0 ? least : Tree(0);
  }

  Tree object_of(const Tree& schema, int depth) {
    auto object = Tree::object();
    const auto& required = member(schema, "required");
    for (const auto& [name, property] : members(member(schema, "properties"))) {
      if (!pay(name.size())) break;
      const bool needed = std::find(required.begin(), required.end(), name) != required.end();
      // A client would take a success that has one of these for a failure.
      const bool is_error = name == "error" || name == "errors";
      if (member(file_.resolve(property), "writeOnly") == true || (is_error && !needed)) continue;
      auto value = make(property, depth - 1);
      if (needed || !value.is_null()) object[name] = std::move(value);
    }
    return object;
  }

  const OpenApiFile& file_;
  std::size_t left_;
  std::vector<const Tree*> open_;
};

}  // namespace

Tree sample_of(const OpenApiFile& file, const Tree& media, std::size_t size) {
  const auto& named = members(member(media, "examples"));
  const auto& example = named.empty() ? member(media, "example")
                                      : member(file.resolve(named.front().second), "value");
  const auto& schema = member(media, media.contains("itemSchema") ? "itemSchema" : "schema");
  return sample_of(file, example, schema, size);
}

Tree sample_of(const OpenApiFile& file, const Tree& example, const Tree& schema, std::size_t size) {
  if (!example.is_null() && Sampler(file, size).affords(example)) return example;
  // A shallow value with all its fields serves a client better than half of a deep one.
  for (int depth = deepest_sample;; depth /= 2) {
    Sampler sampler(file, size);
    auto value = sampler.make(schema, depth);
    if (!sampler.exhausted() || depth == 1) return value;
  }
}

}  // namespace misfire::routes
