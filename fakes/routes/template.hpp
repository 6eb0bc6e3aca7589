// Text and JSON with `{placeholders}`. `{{name}}` stands for the literal text `{name}`.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace misfire::routes {

// Keys keep the order in which the scenario wrote them.
using Data = nlohmann::ordered_json;

bool is_placeholder_name(std::string_view name);
// The names in a text, or in every string value of some JSON.
std::vector<std::string> placeholders_in(const Data& pattern);

// In `values`, "body.user.name" is a path through objects, and "body.list.0" or "body.list.-1" one
// through a list. What is absent is null, or no text.
std::string fill_text(std::string_view pattern, const Data& values);
// Values are percent-encoded, so that none can end the header or change a URL in it. A fake's
// address stays as it is.
std::string fill_header(std::string_view pattern, const Data& values);
// A string that is one placeholder and no more becomes the value, whatever its type.
Data fill_json(const Data& pattern, const Data& values);
// One placeholder alone is the command, as text or as a list of words. Among other text, each value
// is quoted as one word for a shell.
Data fill_command(const std::string& pattern, const Data& values);
std::string text_of(std::string_view placeholder, const Data& values);

// The pattern that gives `value` as it is.
Data as_pattern(Data value);

std::string json_text(const Data& value);
// Text as it is, null as nothing, and anything else as JSON.
std::string plain_text(const Data& value);
// Text as it is, and anything else as a line of JSON.
std::string record_text(const Data& record);

}  // namespace misfire::routes
