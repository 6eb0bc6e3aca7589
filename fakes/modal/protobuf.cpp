#include "fakes/modal/protobuf.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "harness/provider/message.hpp"

namespace misfire::protobuf {
namespace {

enum WireType : unsigned { varint = 0, eight_bytes = 1, with_length = 2, four_bytes = 5 };

HttpError malformed() {
  return {400, "the request is not a Protocol Buffers message"};
}

std::string_view take(std::string_view& rest, std::uint64_t count) {
  if (count > rest.size()) throw malformed();
  const auto taken = rest.substr(0, count);
  rest.remove_prefix(count);
  return taken;
}

std::uint64_t take_varint(std::string_view& rest) {
  std::uint64_t value = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const std::uint64_t byte = static_cast<unsigned char>(take(rest, 1)[0]);
    value |= (byte & 0x7f) << shift;
    if (byte < 0x80) return value;
  }
  throw malformed();
}

std::uint64_t from_little_endian(std::string_view bytes) {
  std::uint64_t value = 0;
  for (auto byte = bytes.rbegin(); byte != bytes.rend(); ++byte)
    value = value << 8 | static_cast<unsigned char>(*byte);
  return value;
}

void add_varint(std::string& wire, std::uint64_t value) {
  for (; value >= 0x80; value >>= 7) wire += static_cast<char>(value | 0x80);
  wire += static_cast<char>(value);
}

void add_tag(std::string& wire, int field, WireType type) {
  add_varint(wire, static_cast<std::uint64_t>(field) << 3 | type);
}

}  // namespace

Reader::Reader(std::string_view bytes) {
  while (!bytes.empty()) {
    if (fields_.size() == field_limit)
      throw NotModelled(fmt::format("a message over the limit of {} fields", field_limit));
    const auto tag = take_varint(bytes);
    auto& field = fields_.emplace_back(Field{tag >> 3});
    const auto type = tag & 7;
    if (type == varint) {
      field.number = take_varint(bytes);
    } else if (type == with_length) {
      const auto length = take_varint(bytes);
      field.bytes = take(bytes, length);
    } else if (type == eight_bytes || type == four_bytes) {
      field.number = from_little_endian(take(bytes, type == eight_bytes ? 8 : 4));
    } else {
      throw malformed();
    }
    if (field.id == 0) throw malformed();
  }
}

const Reader::Field* Reader::last(int field) const {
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
  add_tag(wire_, field, varint);
  add_varint(wire_, static_cast<std::uint64_t>(value));
  return *this;
}

Writer& Writer::real(int field, double value) {
  add_tag(wire_, field, eight_bytes);
  for (int shift = 0; shift < 64; shift += 8)
    wire_ += static_cast<char>(std::bit_cast<std::uint64_t>(value) >> shift);
  return *this;
}

Writer& Writer::bytes(int field, std::string_view value) {
  add_tag(wire_, field, with_length);
  add_varint(wire_, value.size());
  wire_ += value;
  return *this;
}

}  // namespace misfire::protobuf
