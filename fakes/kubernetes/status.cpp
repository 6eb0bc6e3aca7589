#include "fakes/kubernetes/status.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "fakes/kubernetes/object.hpp"
#include "harness/base/strings.hpp"

namespace misfire::vm::kubernetes {
namespace {

std::string usual_reason(int status) {
  if (status == 413) return "RequestEntityTooLarge";
  if (status == 422) return "Invalid";
  return status == 500 ? "InternalError" : replace_all(reason_phrase(status), " ", "");
}

}  // namespace

Json failure(int status, std::string_view message, std::string_view reason) {
  return {{"kind", "Status"},
          {"apiVersion", "v1"},
          {"metadata", Json::object()},
          {"status", "Failure"},
          {"message", message},
          {"reason", reason.empty() ? usual_reason(status) : std::string(reason)},
          {"code", status}};
}

Json details_of(const Key& key, std::string_view kind) {
  auto details = Json::object();
  if (!key.name.empty()) details["name"] = key.name;
  if (!key.kind->group.empty()) details["group"] = key.kind->group;
  if (!kind.empty()) details["kind"] = kind;
  return details;
}

ApiError::ApiError(int status, const std::string& message, std::string_view reason, Json details)
    : HttpError(status, message), reason_(reason), details_(std::move(details)) {}

ApiError ApiError::not_found(const Key& key) {
  return {404, fmt::format("{} \"{}\" not found", key.kind->qualified(), key.name), "NotFound",
          details_of(key, key.kind->plural)};
}

ApiError ApiError::already_exists(const Key& key, bool is_being_deleted) {
  return {
      409,
      fmt::format("{}{} \"{}\" already exists", is_being_deleted ? "object is being deleted: " : "",
                  key.kind->qualified(), key.name),
      "AlreadyExists", details_of(key, key.kind->plural)};
}

ApiError ApiError::forbidden(const Key& key, std::string_view why) {
  return {403, fmt::format("{} \"{}\" is forbidden: {}", key.kind->qualified(), key.name, why),
          "Forbidden", details_of(key, key.kind->plural)};
}

ApiError ApiError::conflict(const Key& key, std::string_view why) {
  return {409,
          fmt::format("Operation cannot be fulfilled on {} \"{}\": {}", key.kind->qualified(),
                      key.name, why),
          "Conflict", details_of(key, key.kind->plural)};
}

ApiError ApiError::too_new(std::int64_t version, std::int64_t current) {
  const Json cause{{"reason", "ResourceVersionTooLarge"},
                   {"message", "Too large resource version"}};
  return {504,
          fmt::format("Timeout: Too large resource version: {}, current: {}", version, current),
          "Timeout",
          {{"causes", Json::array({cause})}, {"retryAfterSeconds", 1}}};
}

ApiError ApiError::invalid(const Key& key, const Json& causes) {
  std::vector<std::string> lines;
  for (const auto& cause : causes)
    lines.push_back(concat({text_at(cause, "field"), ": ", text_at(cause, "message")}));
  auto details = details_of(key, key.kind->name);
  details["causes"] = causes;
  return {422,
          fmt::format("{}{}{} \"{}\" is invalid: {}", key.kind->name,
                      key.kind->group.empty() ? "" : ".", key.kind->group, key.name,
                      lines.size() == 1 ? lines[0] : fmt::format("[{}]", fmt::join(lines, ", "))),
          "Invalid", std::move(details)};
}

Json ApiError::body() const {
  auto body = failure(status(), what(), reason_);
  if (reason_.empty()) body.erase("reason");
  if (!details_.is_null()) body["details"] = details_;
  return body;
}

}  // namespace misfire::vm::kubernetes
