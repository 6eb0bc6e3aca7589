#include "fakes/kubernetes/status.hpp"

#include <fmt/format.h>

#include "harness/base/strings.hpp"

namespace misfire::vm::kubernetes {

Json failure(int status, std::string_view message, std::string_view reason) {
  const auto default_reason =
      status == 500 ? "InternalError" : replace_all(reason_phrase(status), " ", "");
  return {{"kind", "Status"},
          {"apiVersion", "v1"},
          {"metadata", Json::object()},
          {"status", "Failure"},
          {"message", message},
          {"reason", reason.empty() ? std::string_view(default_reason) : reason},
          {"code", status}};
}

ApiError::ApiError(int status, const std::string& message, std::string_view reason, const Key& key)
    : HttpError(status, message),
      reason_(reason),
      details_{{"name", key.name}, {"kind", key.kind->plural}} {
  if (!key.kind->group.empty()) details_["group"] = key.kind->group;
}

ApiError ApiError::not_found(const Key& key) {
  return {404, fmt::format("{} \"{}\" not found", key.kind->qualified(), key.name), "NotFound",
          key};
}

ApiError ApiError::already_exists(const Key& key, bool is_being_deleted) {
  return {
      409,
      fmt::format("{}{} \"{}\" already exists", is_being_deleted ? "object is being deleted: " : "",
                  key.kind->qualified(), key.name),
      "AlreadyExists", key};
}

ApiError ApiError::conflict(const Key& key, std::string_view why) {
  return {409,
          fmt::format("Operation cannot be fulfilled on {} \"{}\": {}", key.kind->qualified(),
                      key.name, why),
          "Conflict", key};
}

ApiError ApiError::invalid(const Key& key, const std::string& path, const std::string& why) {
  ApiError error{
      422,
      fmt::format("{}{}{} \"{}\" is invalid: {}: {}", key.kind->name,
                  key.kind->group.empty() ? "" : ".", key.kind->group, key.name, path, why),
      "Invalid", key};
  error.details_["kind"] = key.kind->name;
  error.details_["causes"].push_back({{"field", path}, {"message", why}});
  return error;
}

Json ApiError::body() const {
  auto body = failure(status(), what(), reason_);
  body["details"] = details_;
  return body;
}

}  // namespace misfire::vm::kubernetes
