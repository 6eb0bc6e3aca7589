// Request bodies. Go clients, kubectl among them, send protobuf, and take JSON in return.
#include <fmt/format.h>

#include <algorithm>

#include "fakes/kit/protobuf.hpp"
#include "fakes/kubernetes/schema.hpp"
#include "harness/base/base64.hpp"
#include "harness/base/strings.hpp"

namespace misfire::vm::kubernetes {
namespace {

using WireField = protobuf::Field;

[[noreturn]] void refuse_protobuf() {
  throw HttpError(400, "proto: the body is malformed");
}

WireField next_field(std::string_view& bytes) {
  const auto field = protobuf::take_field(bytes);
  if (!field) refuse_protobuf();
  return *field;
}

WireField field_numbered(std::string_view bytes, std::uint64_t number) {
  while (!bytes.empty()) {
    if (const auto field = next_field(bytes); field.id == number) return field;
  }
  return {};
}

Json decode(const WireField& whole, std::string_view type) {
  if (type == "text") return whole.bytes;
  if (type == "bytes") return base64_encode(whole.bytes);
  if (type == "number") return static_cast<std::int64_t>(whole.number);
  if (type == "flag") return whole.number != 0;
  auto object = Json::object();
  const auto& fields = fields_of(type);
  for (auto rest = whole.bytes; !rest.empty();) {
    const auto wire = next_field(rest);
    const auto field = std::ranges::find(fields, wire.id, &Field::number);
    // Go writes a plain field even when nobody has set it.
    const bool is_set = wire.number != 0 || !wire.bytes.empty();
    if (field == fields.end() && is_set)
      throw NotModelled(fmt::format("protobuf field {} of a Kubernetes {}", wire.id, type));
    if (field == fields.end() || field->type.empty()) continue;
    if (field->shape == Field::Shape::embedded) {
      object.update(decode(wire, field->type));
    } else if (field->shape == Field::Shape::list) {
      object[field->name].push_back(decode(wire, field->type));
    } else if (field->shape == Field::Shape::map) {
      object[field->name][field_numbered(wire.bytes, 1).bytes] =
          decode(field_numbered(wire.bytes, 2), field->type);
    } else if (is_set || field->type != "text") {
      object[field->name] = decode(wire, field->type);
    }
  }
  return object;
}

}  // namespace

Json read_body(const Request& request, std::string_view message) {
  constexpr std::size_t largest_body = std::size_t{3} << 20;
  constexpr std::string_view protobuf_magic{"k8s\0", 4};
  const std::string_view body = request.body;
  if (body.size() > largest_body)
    throw HttpError(413, fmt::format("Request entity too large: limit is {}", largest_body));
  const auto type = request.header("content-type");
  if (body.empty() || type.empty() || type.starts_with("application/json")) {
    auto object = parse_object(body, "couldn't get version/kind");
    check_fields(object, message);
    return object;
  }
  if (type.starts_with("application/vnd.kubernetes.protobuf")) {
    if (!body.starts_with(protobuf_magic)) refuse_protobuf();
    return decode(field_numbered(body.substr(protobuf_magic.size()), 2), message);
  }
  if (contains(type, "yaml") || contains(type, "cbor"))
    throw NotModelled("a Kubernetes object sent as " + printable(type));
  throw HttpError(415, "the body of the request was in an unknown format");
}

}  // namespace misfire::vm::kubernetes
