#include "fakes/kit/protobuf.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "harness/provider/message.hpp"

namespace misfire::protobuf {

std::optional<Field> take_field(std::string_view& message) {
  using enum protozero::pbf_wire_type;
  try {
    protozero::pbf_reader reader(message.data(), message.size());
    if (!reader.next()) return std::nullopt;
    Field field{reader.tag()};
    if (reader.wire_type() == length_delimited) {
      const auto view = reader.get_view();
      field.bytes = {view.data(), view.size()};
    } else {
      field.number = reader.wire_type() == varint    ? reader.get_uint64()
                     : reader.wire_type() == fixed64 ? reader.get_fixed64()
                                                     : reader.get_fixed32();
    }
    message.remove_prefix(message.size() - reader.length());
    return field;
  } catch (const protozero::exception&) {
    return std::nullopt;
  }
}

Reader::Reader(std::string_view bytes) {
  while (!bytes.empty()) {
    if (fields_.size() == field_limit)
      throw NotModelled(fmt::format("a message over the limit of {} fields", field_limit));
    const auto field = take_field(bytes);
    if (!field) throw HttpError(400, "the request is not a Protocol Buffers message");
    fields_.push_back(*field);
  }
}

const Field* Reader::last(int field) const {
  const auto found = std::ranges::find(fields_.rbegin(), fields_.rend(),
                                       static_cast<std::uint64_t>(field), &Field::id);
  return found == fields_.rend() ? nullptr : &*found;
}

std::uint64_t Reader::number(int field) const {
  const auto* found = last(field);
  return found == nullptr ? 0 : found->number;
}

float Reader::real(int field) const {
  return std::bit_cast<float>(static_cast<std::uint32_t>(number(field)));
}

std::string_view Reader::bytes(int field) const {
  const auto* found = last(field);
  return found == nullptr ? std::string_view() : found->bytes;
}

std::vector<std::string_view> Reader::all(int field) const {
  std::vector<std::string_view> values;
  for (const auto& candidate : fields_) {
    if (candidate.id == static_cast<std::uint64_t>(field)) values.push_back(candidate.bytes);
  }
  return values;
}

std::map<std::string, std::string> Reader::pairs(int field) const {
  std::map<std::string, std::string> values;
  for (const auto entry : all(field)) {
    const Reader pair(entry);
    values[pair.text(1)] = pair.bytes(2);
  }
  return values;
}

Writer& Writer::number(int field, std::int64_t value) {
  protozero::pbf_writer(wire_).add_int64(field, value);
  return *this;
}

Writer& Writer::real(int field, double value) {
  protozero::pbf_writer(wire_).add_double(field, value);
  return *this;
}

Writer& Writer::bytes(int field, std::string_view value) {
  protozero::pbf_writer(wire_).add_bytes(field, value.data(), value.size());
  return *this;
}

}  // namespace misfire::protobuf
