// The wire format of Protocol Buffers, by field number. A few dozen fields need no generated code.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace misfire::protobuf {

inline constexpr std::size_t field_limit = 100'000;

struct Field {
  std::uint64_t id = 0;
  std::uint64_t number = 0;
  std::string_view bytes{};
};

// Removes the first from `message`. Nothing if that is malformed.
std::optional<Field> take_field(std::string_view& message);

// A reader points into the bytes that it was given. A missing field reads as zero or empty; of a
// repeated one the last counts.
class Reader {
 public:
  // Throws HttpError 400 for bytes that are no message, and NotModelled past `field_limit`.
  explicit Reader(std::string_view bytes = {});

  bool has(int field) const { return last(field) != nullptr; }
  std::uint64_t number(int field) const;
  float real(int field) const;
  std::string_view bytes(int field) const;
  std::string text(int field) const { return std::string(bytes(field)); }
  Reader message(int field) const { return Reader(bytes(field)); }
  std::vector<std::string_view> all(int field) const;
  // A map of strings, or any repeated message whose first two fields are strings.
  std::map<std::string, std::string> pairs(int field) const;

 private:
  const Field* last(int field) const;

  std::vector<Field> fields_;
};

class Writer {
 public:
  Writer& number(int field, std::int64_t value);
  Writer& real(int field, double value);
  Writer& bytes(int field, std::string_view value);
  Writer& message(int field, const Writer& value) { return bytes(field, value.wire_); }

  const std::string& wire() const { return wire_; }

 private:
  std::string wire_;
};

}  // namespace misfire::protobuf
