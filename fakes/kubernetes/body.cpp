#include "fakes/kubernetes/body.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "fakes/kit/protobuf.hpp"
#include "fakes/kubernetes/schema.hpp"
#include "harness/base/base64.hpp"
#include "harness/base/json_limits.hpp"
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
  if (type == "number" || type == "long") return static_cast<std::int64_t>(whole.number);
  if (type == "flag" || type == "off") return whole.number != 0;
  if (type == "quantity") return field_numbered(whole.bytes, 1).bytes;
  if (type == "port") {
    const bool is_name = field_numbered(whole.bytes, 1).number != 0;
    return decode(field_numbered(whole.bytes, is_name ? 3 : 2), is_name ? "text" : "number");
  }
  if (type == "time") return {};  // The server sets each of these itself.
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
    } else {
      object[field->name] = decode(wire, field->type);
    }
  }
  return object;
}

Json parse_body(const Request& request, std::string_view message) {
  constexpr std::string_view protobuf_magic{"k8s\0", 4};
  const auto body = body_of(request);
  const auto type = media_type(request);
  if (body.empty()) return Json::object();
  if (type.empty() || type == "application/json") {
    auto object = parse_json(body);
    if (object.is_null()) return Json::object();
    if (!object.is_object()) throw HttpError(400, "couldn't get version/kind: not a JSON object");
    return object;
  }
  if (type == "application/vnd.kubernetes.protobuf") {
    if (!body.starts_with(protobuf_magic)) refuse_protobuf();
    return decode(field_numbered(body.substr(protobuf_magic.size()), 2), message);
  }
  if (contains(type, "yaml") || contains(type, "cbor"))
    throw NotModelled("a Kubernetes object sent as " + printable(type));
  throw HttpError(415, "the body of the request was in an unknown format");
}

}  // namespace

std::string_view body_of(const Request& request) {
  constexpr std::size_t largest_body = std::size_t{3} << 20;
  if (request.body.size() > largest_body)
    throw HttpError(413, fmt::format("Request entity too large: limit is {}", largest_body));
  return request.body;
}

std::string media_type(const Request& request) {
  const auto header = request.header("content-type");
  return lowercase(trim(header.substr(0, header.find(';'))));
}

Json parse_json(std::string_view text) {
  if (const auto over = over_json_limits(text)) throw NotModelled("a request that is " + *over);
  auto value = Json::parse(text, nullptr, false);
  if (!value.is_discarded()) return value;
  // Go mends bad UTF-8 and lone surrogates, which this parser refuses.
  auto plain = replace_all(replace_all(text, "\\ud", "\\u0"), "\\uD", "\\u0");
  std::ranges::replace_if(
      plain, [](unsigned char byte) { return byte > 127; }, '?');
  if (Json::accept(plain)) throw NotModelled("JSON with text that is not Unicode");
  return value;
}

Json read_body(const Request& request, std::string_view message) {
  auto object = parse_body(request, message);
  check_fields(object, message);
  return object;
}

}  // namespace misfire::vm::kubernetes
