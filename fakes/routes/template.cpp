#include "fakes/routes/template.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "fakes/routes/addresses.hpp"
#include "harness/base/strings.hpp"

namespace misfire::routes {
namespace {

bool is_letter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

bool is_unreserved(char c) {
  return is_letter(c) || (c >= '0' && c <= '9') || c == '_' || c == '-' || c == '.';
}

// The name in the placeholder that `text` starts with. Empty if it starts with none.
std::string_view leading_name(std::string_view text) {
  if (text.size() < 3 || text[0] != '{' || !is_letter(text[1])) return {};
  const auto end = std::find_if_not(text.begin() + 1, text.end(), is_unreserved);
  if (end == text.end() || *end != '}') return {};
  return {text.begin() + 1, end};
}

std::string substitute(std::string_view pattern,
                       const std::function<std::string(std::string_view)>& text_for) {
  std::string text;
  while (!pattern.empty()) {
    const auto quoted = pattern[0] == '{' ? leading_name(pattern.substr(1)) : "";
    if (!quoted.empty() && pattern.substr(quoted.size() + 3).starts_with('}')) {
      text += pattern.substr(1, quoted.size() + 2);
      pattern.remove_prefix(quoted.size() + 4);
    } else if (const auto name = leading_name(pattern); !name.empty()) {
      text += text_for(name);
      pattern.remove_prefix(name.size() + 2);
    } else {
      text += pattern[0];
      pattern.remove_prefix(1);
    }
  }
  return text;
}

Data look_up(std::string_view name, const Data& values) {
  const auto path = name.starts_with("header.") ? lowercase(name) : std::string(name);
  const auto* value = &values;
  for (const auto key : split(path, '.')) {
    if (value->is_array()) {
      if (key == "length") return value->size();
      const auto size = static_cast<std::int64_t>(value->size());
      const auto index = parse_integer(key).value_or(size);
      if (index < -size || index >= size) return nullptr;
      value = &(*value)[static_cast<std::size_t>(index < 0 ? index + size : index)];
      continue;
    }
    const auto found = value->find(std::string(key));
    if (found == value->end()) return nullptr;
    value = &*found;
  }
  return *value;
}

bool is_only_a_placeholder(std::string_view text) {
  const auto name = leading_name(text);
  return !name.empty() && name.size() + 2 == text.size();
}

}  // namespace

std::string text_of(std::string_view placeholder, const Data& values) {
  const auto value = look_up(placeholder, values);
  if (placeholder != "items") return plain_text(value);
  std::string text;
  for (const auto& item : value) text += record_text(item);
  return text;
}

bool is_placeholder_name(std::string_view name) {
  return !name.empty() && is_letter(name[0]) && std::ranges::all_of(name, is_unreserved) &&
         !contains(name, ".");
}

std::vector<std::string> placeholders_in(const Data& pattern) {
  std::vector<std::string> names;
  if (pattern.is_string()) {
    substitute(pattern.get<std::string>(),
               [&](std::string_view name) { return names.emplace_back(name); });
  }
  if (!pattern.is_structured()) return names;
  for (const auto& part : pattern) {
    const auto more = placeholders_in(part);
    names.insert(names.end(), more.begin(), more.end());
  }
  return names;
}

std::string fill_text(std::string_view pattern, const Data& values) {
  return substitute(pattern, [&](std::string_view name) { return text_of(name, values); });
}

std::string fill_header(std::string_view pattern, const Data& values) {
  return substitute(pattern, [&](std::string_view name) {
    if (find_address(name) != nullptr) return text_of(name, values);
    std::string encoded;
    for (const char c : text_of(name, values)) {
      encoded += is_unreserved(c) ? std::string(1, c)
                                  : fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
    return encoded;
  });
}

Data fill_json(const Data& pattern, const Data& values) {
  if (pattern.is_string()) {
    const auto& text = pattern.get_ref<const std::string&>();
    if (is_only_a_placeholder(text)) return look_up(leading_name(text), values);
    return fill_text(text, values);
  }
  auto filled = pattern;
  if (filled.is_structured()) {
    for (auto& part : filled) part = fill_json(part, values);
  }
  return filled;
}

Data fill_command(const std::string& pattern, const Data& values) {
  if (is_only_a_placeholder(pattern)) return fill_json(pattern, values);
  return substitute(pattern, [&](std::string_view name) {
    const auto text = text_of(name, values);
    if (!text.empty() && std::ranges::all_of(text, is_unreserved)) return std::string(text);
    return concat({"'", replace_all(text, "'", R"('\'')"), "'"});
  });
}

Data as_pattern(Data value) {
  if (value.is_structured()) {
    for (auto& part : value) part = as_pattern(std::move(part));
  }
  if (!value.is_string()) return value;
  std::string pattern;
  for (std::string_view text = value.get_ref<const std::string&>(); !text.empty();) {
    const auto name = leading_name(text);
    pattern += name.empty() ? std::string(1, text[0]) : concat({"{{", name, "}}"});
    text.remove_prefix(name.empty() ? 1 : name.size() + 2);
  }
  return pattern;
}

std::string json_text(const Data& value) {
  return value.dump(-1, ' ', false, Data::error_handler_t::replace);
}

std::string plain_text(const Data& value) {
  return value.is_null() ? "" : value.is_string() ? value.get<std::string>() : json_text(value);
}

std::string record_text(const Data& record) {
  return record.is_string() ? record.get<std::string>() : json_text(record) + '\n';
}

}  // namespace misfire::routes
