#include "fakes/routes/openapi_operations.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "fakes/routes/openapi_sample.hpp"
#include "harness/base/strings.hpp"

namespace misfire::routes {
namespace {

constexpr std::size_t operation_limit = 5000;
constexpr std::size_t path_length_limit = 2000;
constexpr std::size_t parameter_limit = 1000;
// The draft must fit in a scenario, however many operations there are.
constexpr std::size_t size_of_all_samples = document_size_limit / 2;
constexpr std::size_t size_of_one_sample = std::size_t{32} << 10;

constexpr std::array<std::pair<const char*, const char*>, 7> api_methods{{{"get", "GET"},
                                                                          {"head", "HEAD"},
                                                                          {"post", "POST"},
                                                                          {"put", "PUT"},
                                                                          {"patch", "PATCH"},
                                                                          {"delete", "DELETE"},
                                                                          {"options", "OPTIONS"}}};

std::string path_of_server(const Tree& server) {
  auto url = text_member(server, "url");
  for (const auto& [name, variable] : members(member(server, "variables"))) {
    const auto& given = member(variable, "default");
    const auto value = given.is_number() ? given.dump() : text_member(variable, "default");
    if (url.size() > path_length_limit || value.size() > path_length_limit) break;
    url = replace_all(url, concat({"{", name, "}"}), value);
  }
  if (url.starts_with("./")) return url.substr(1);
  const auto scheme = url.find("//");
  const auto first = url.substr(0, url.find('/'));
  const bool has_host =
      scheme != std::string::npos || first.find_first_of(".:{") != std::string::npos;
  if (!has_host) return url;
  const auto start = url.find('/', scheme == std::string::npos ? 0 : scheme + 2);
  return start == std::string::npos ? "" : url.substr(start);
}

// JSON if it is on offer. Empty if nothing is.
std::string preferred_type(const std::vector<std::string>& offered) {
  const auto json = std::ranges::find_if(offered, is_json_type);
  if (json != offered.end()) return *json;
  const auto stream = std::ranges::find_if(offered, is_stream_type);
  return stream != offered.end() ? *stream : offered.empty() ? "" : offered.front();
}

std::vector<std::string> keys_in(const Tree& object) {
  std::vector<std::string> keys;
  for (const auto& field : members(object)) keys.push_back(field.first);
  return keys;
}

std::vector<std::string> texts_in(const Tree& list) {
  std::vector<std::string> texts;
  for (const auto& text : list) {
    if (text.is_string()) texts.push_back(text.get<std::string>());
  }
  return texts;
}

// To leave an operation out would give a draft that only looks complete.
const Tree& required_part(const OpenApiFile& file, const std::string& path, const Tree& given) {
  const auto& found = file.resolve(given);
  if (found.is_null() && given.contains("$ref")) {
    file.fail(fmt::format(R"({} refers to "{}", which is not in this file; bundle it first)",
                          printable(path), printable(text_member(given, "$ref"))));
  }
  return found;
}

struct Listed {
  const std::string& path;
  const Tree& item;
  const char* method;
  const Tree& operation;
};

class OperationReader {
 public:
  OperationReader(const OpenApiFile& file, const Listed& listed, std::size_t sample_size)
      : file_(file), listed_(listed), sample_size_(sample_size) {}

  ApiOperation read() {
    result_.id = text_member(listed_.operation, "operationId");
    result_.method = listed_.method;
    result_.base = base();
    result_.path = listed_.path.substr(0, listed_.path.find_first_of("?#"));
    if (!result_.path.starts_with('/')) result_.path.insert(0, "/");
    if (result_.base.size() + result_.path.size() > path_length_limit) {
      file_.fail(fmt::format("the path {} is over the limit of {} characters",
                             printable(result_.base + result_.path, 60), path_length_limit));
    }
    read_parameters(member(listed_.item, "parameters"));
    read_parameters(member(listed_.operation, "parameters"));
    const auto& bodies = member(file_.resolve(member(listed_.operation, "requestBody")), "content");
    if (const auto type = preferred_type(keys_in(bodies)); is_json_type(type))
      read_request(member(bodies, type));
    read_response(first_success());
    return std::move(result_);
  }

 private:
  std::string base() const {
    auto path = text_member(file_.root(), "basePath");
    for (const auto* level : {&file_.root(), &listed_.item, &listed_.operation}) {
      const auto& servers = member(*level, "servers");
      if (servers.is_array() && !servers.empty()) path = path_of_server(servers.front());
    }
    path = '/' + path.substr(0, path.find_first_of("?#"));
    if (path.starts_with("//")) path.erase(0, 1);
    return path.substr(0, path.find_last_not_of('/') + 1);
  }

  void read_parameters(const Tree& parameters) {
    if (parameters.size() > parameter_limit) {
      file_.fail(fmt::format("{} is over the limit of {} parameters", printable(listed_.path),
                             parameter_limit));
    }
    const Tree* body = nullptr;
    for (const auto& given : parameters) {
      const auto& parameter = file_.resolve(given);
      const auto& place = member(parameter, "in");
      const auto name = text_member(parameter, "name").substr(0, 100);
      if (place == "header") result_.headers.push_back(name);
      if (place == "query") result_.query.push_back(name);
      if (place == "body") body = &parameter;
    }
    if (body != nullptr) read_request(*body);
  }

  void read_request(const Tree& media) {
    result_.request = sample_of(file_, media, sample_size_);
    const auto& required = member(file_.resolve(member(media, "schema")), "required");
    for (const auto& name : keys_in(result_.request)) {
      if (std::find(required.begin(), required.end(), name) != required.end())
        result_.required.push_back(name);
    }
  }

  // "default" most often describes errors, so it counts only if it is alone.
  const Tree& first_success() {
    const auto& responses = member(listed_.operation, "responses");
    for (const char kind : {'2', '3'}) {
      for (const auto& [code, response] : members(responses)) {
        if (code.size() != 3 || code[0] != kind) continue;
        result_.status = static_cast<int>(parse_integer(code).value_or((kind - '0') * 100));
        return file_.resolve(response);
      }
    }
    return file_.resolve(member(responses, responses.size() == 1 ? "default" : ""));
  }

  void read_response(const Tree& response) {
    if (result_.method == "HEAD" || result_.status == 204 || result_.status == 304) return;
    auto& type = result_.content_type;
    if (const auto& content = member(response, "content"); content.is_object()) {
      type = preferred_type(keys_in(content));
      result_.reply = sample_of(file_, member(content, type), sample_size_);
      return;
    }
    // Swagger 2 keeps the types with the operation, and one example for each with the response.
    const auto& examples = member(response, "examples");
    const auto& own = member(listed_.operation, "produces");
    type = preferred_type(texts_in(own.is_null() ? member(file_.root(), "produces") : own));
    if (!members(examples).empty()) type = preferred_type(keys_in(examples));
    if (!response.contains("schema") && examples.empty() && !is_stream_type(type))
      return type.clear();
    if (type.empty()) type = "application/json";
    result_.reply =
        sample_of(file_, member(examples, type), member(response, "schema"), sample_size_);
  }

  const OpenApiFile& file_;
  const Listed& listed_;
  std::size_t sample_size_;
  ApiOperation result_;
};

}  // namespace

bool is_stream_type(std::string_view content_type) {
  const auto type = lowercase(content_type);
  return std::ranges::any_of(
      std::array{"text/event-stream", "ndjson", "jsonl", "json-seq", "stream+json"},
      [&](const char* word) { return contains(type, word); });
}

bool is_json_type(std::string_view content_type) {
  return (contains(lowercase(content_type), "json") && !is_stream_type(content_type)) ||
         content_type == "*/*";
}

std::vector<ApiOperation> operations_in(const OpenApiFile& file) {
  std::vector<Listed> all;
  for (const auto& [path, given] : members(member(file.root(), "paths"))) {
    if (path.starts_with("x-")) continue;
    const auto& item = required_part(file, path, given);
    for (const auto& [key, method] : api_methods) {
      const auto& operation = required_part(file, path, member(item, key));
      if (operation.is_object()) all.push_back({path, item, method, operation});
    }
  }
  if (all.empty()) file.fail(R"(it has no operation under "paths")");
  if (all.size() > operation_limit)
    file.fail(fmt::format("it is over the limit of {} operations", operation_limit));
  const auto sample_size = std::min(size_of_one_sample, size_of_all_samples / all.size());
  std::vector<ApiOperation> operations;
  operations.reserve(all.size());
  for (const auto& listed : all)
    operations.push_back(OperationReader(file, listed, sample_size).read());
  return operations;
}

}  // namespace misfire::routes
