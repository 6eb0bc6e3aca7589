// The API server's errors.
#pragma once

#include "fakes/kit/json_body.hpp"
#include "fakes/kubernetes/kinds.hpp"

namespace misfire::vm::kubernetes {

// The Status object of an error. Without `reason`, the usual one for that code.
Json failure(int status, std::string_view message, std::string_view reason = {});

// An error whose Status names the object, or has a reason that its code does not imply.
class ApiError : public HttpError {
 public:
  static ApiError not_found(const Key& key);
  static ApiError already_exists(const Key& key, bool is_being_deleted);
  static ApiError conflict(const Key& key, std::string_view why);
  static ApiError invalid(const Key& key, const std::string& path, const std::string& why);

  Json body() const;

 private:
  ApiError(int status, const std::string& message, std::string_view reason, const Key& key);

  std::string_view reason_;
  Json details_;
};

}  // namespace misfire::vm::kubernetes
