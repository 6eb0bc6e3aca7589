// The API server's errors.
#pragma once

#include "fakes/kit/json_body.hpp"
#include "fakes/kubernetes/kinds.hpp"

namespace misfire::vm::kubernetes {

// The Status object of an error. Without `reason`, the usual one for that code.
Json failure(int status, std::string_view message, std::string_view reason = {});

// An error whose Status has details, or a reason that its code does not imply.
class ApiError : public HttpError {
 public:
  // An empty reason, and details that are null, are left out.
  ApiError(int status, const std::string& message, std::string_view reason = {}, Json details = {});

  static ApiError not_found(const Key& key);
  static ApiError already_exists(const Key& key, bool is_being_deleted);
  static ApiError forbidden(const Key& key, std::string_view why);
  static ApiError conflict(const Key& key, std::string_view why);
  static ApiError too_new(std::int64_t version, std::int64_t current);
  // Each cause has a `reason`, a `field` and a `message`.
  static ApiError invalid(const Key& key, const Json& causes);

  Json body() const;

 private:
  std::string_view reason_;
  Json details_;
};

// Names an object in a Status. `kind` is the plural in some, and the kind's own name in others.
Json details_of(const Key& key, std::string_view kind);

}  // namespace misfire::vm::kubernetes
