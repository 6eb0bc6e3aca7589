// A multipart/form-data body.
#pragma once

#include <string>
#include <vector>

#include "harness/provider/message.hpp"

namespace misfire {

struct FormPart {
  std::string name;
  std::string file_name;
  std::string content;
};

// Throws HttpError 400 for a body that is malformed.
std::vector<FormPart> read_form(const Request& request);

}  // namespace misfire
