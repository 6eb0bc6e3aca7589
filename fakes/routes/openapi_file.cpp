#include "fakes/routes/openapi_file.hpp"

#include <fmt/format.h>

#include "fakes/routes/yaml.hpp"
#include "harness/base/files.hpp"
#include "harness/base/input_error.hpp"
#include "harness/base/json_limits.hpp"
#include "harness/base/strings.hpp"
#include "harness/provider/message.hpp"

namespace misfire::routes {
namespace {

const Tree& no_value() {
  static const Tree null;
  return null;
}

std::string version_in(const Tree& root, const std::string& key) {
  const auto& version = member(root, key);
  return version.is_number() ? version.dump() : text_member(root, key);
}

}  // namespace

const Tree& member(const Tree& object, std::string_view key) {
  const auto found = object.find(key);
  return found == object.end() ? no_value() : *found;
}

std::string text_member(const Tree& object, const std::string& key) {
  const auto& value = member(object, key);
  return value.is_string() ? value.get<std::string>() : "";
}

const Tree::object_t& members(const Tree& object) {
  static const Tree::object_t none;
  return object.is_object() ? object.get_ref<const Tree::object_t&>() : none;
}

OpenApiFile::OpenApiFile(const std::filesystem::path& file) : name_(file.string()) {
  auto text = read_file(file, document_size_limit);
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  const bool named_yaml = file.extension() == ".yaml" || file.extension() == ".yml";
  if (trim(text).starts_with('{') && (!named_yaml || Tree::accept(text))) {
    if (const auto over = over_json_limits(text)) fail("it is " + *over);
    try {
      root_ = Tree::parse(text);
    } catch (const Tree::exception& error) {
      const std::string_view what = error.what();
      fail(printable(what.substr(what.find("] ") + 2), 300));
    }
  } else {
    root_ = parse_yaml(name_, text);
  }
  if (!version_in(root_, "openapi").starts_with('3') &&
      !version_in(root_, "swagger").starts_with('2')) {
    fail(R"(not an OpenAPI file: expected "openapi": "3.x" or "swagger": "2.0" at the top)");
  }
}

void OpenApiFile::fail(std::string_view message) const {
  throw InputError(fmt::format("{}: {}", name_, message));
}

const Tree& OpenApiFile::target_of(const std::string& reference) const {
  const auto [known, is_new] = targets_.try_emplace(reference, &no_value());
  if (!is_new || !reference.starts_with("#/")) return *known->second;
  try {
    known->second = &root_.at(Tree::json_pointer(percent_decoded(reference.substr(1))));
  } catch (const Tree::exception&) {
    return no_value();
  } catch (const HttpError&) {
    return no_value();
  }
  return *known->second;
}

const Tree& OpenApiFile::resolve(const Tree& value) const {
  constexpr int longest_chain = 32;
  const auto* reached = &value;
  for (int step = 0; step < longest_chain; ++step) {
    const auto& reference = member(*reached, "$ref");
    if (!reference.is_string()) return *reached;
    reached = &target_of(reference.get_ref<const std::string&>());
  }
  return no_value();
}

}  // namespace misfire::routes
