#include "scenarios/format/json_schema.hpp"

namespace misfire {
namespace {

using Kind = Shape::Kind;

Tree schema_of(const Shape& shape);

Tree object_schema(const Shape& shape) {
  Tree schema{{"type", "object"}, {"additionalProperties", false}};
  for (const auto& field : shape.parts) {
    schema["properties"][field.key] = schema_of(field);
    if (field.required) schema["required"].push_back(field.key);
  }
  return schema;
}

// As if and then, so that an editor complains only about the option that the tag names.
Tree tagged_schema(const Shape& shape) {
  const auto& key = shape.parts.front().parts.front().key;
  Tree schema{{"type", "object"}, {"required", Tree::array({key})}};
  for (const auto& option : shape.parts) {
    const auto& tag = option.parts.front().choices.front();
    schema["properties"][key]["enum"].push_back(tag);
    Tree branch;
    branch["if"]["properties"][key]["const"] = tag;
    branch["if"]["required"].push_back(key);
    branch["then"] = schema_of(option);
    schema["allOf"].push_back(std::move(branch));
  }
  return schema;
}

Tree type_schema(const Shape& shape) {
  switch (shape.kind) {
    case Kind::flag:
      return {{"type", "boolean"}};
    case Kind::number:
      return {{"type", "integer"}, {"minimum", shape.least}, {"maximum", shape.most}};
    case Kind::duration:
      return {{"type", "string"}, {"pattern", "^ *([0-9.]+ *(h|m|s|ms|us|ns) *)+$"}};
    case Kind::text:
      return {{"type", "string"}};
    case Kind::choice: {
      const Tree named{{"enum", shape.choices}};
      // A scenario's own routes add operations.
      const Tree own{{"type", "string"}, {"pattern", "^http\\."}};
      return shape.noun == "operation" ? Tree{{"anyOf", Tree::array({named, own})}} : named;
    }
    case Kind::list:
      return {
          {"type", "array"}, {"minItems", shape.least}, {"items", schema_of(shape.parts.front())}};
    case Kind::map:
      return {{"type", "object"}, {"additionalProperties", schema_of(shape.parts.front())}};
    case Kind::object:
      return object_schema(shape);
    case Kind::tagged:
      return tagged_schema(shape);
    case Kind::either:
    case Kind::any:
      break;
  }
  auto schema = Tree::object();
  for (const auto& option : shape.parts) schema["anyOf"].push_back(schema_of(option));
  return schema;
}

Tree schema_of(const Shape& shape) {
  auto schema = type_schema(shape);
  if (!shape.about.empty()) schema["description"] = shape.about;
  return schema;
}

}  // namespace

Tree json_schema(const Shape& shape) {
  Tree schema{{"$schema", "http://json-schema.org/draft-07/schema#"},
              {"title", "misfire scenario"},
              {"allowComments", true}};
  schema.update(schema_of(shape));
  return schema;
}

}  // namespace misfire
