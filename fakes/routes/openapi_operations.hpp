// The operations of an OpenAPI file, in one form whichever version it has.
#pragma once

#include <string>
#include <vector>

#include "fakes/routes/openapi_file.hpp"

namespace misfire::routes {

struct ApiOperation {
  std::string id{};  // The operationId, if there is one.
  std::string method{};
  std::string base{};  // The server's path, with no slash at its end.
  std::string path{};  // As the file spells it, with no query.
  std::vector<std::string> headers{};
  std::vector<std::string> query{};
  Tree request{};                       // A sample of its JSON body.
  std::vector<std::string> required{};  // Fields of that body.

  // The first successful reply that the file describes.
  int status = 200;
  std::string content_type{};  // Empty for a reply with no body.
  Tree reply{};                // A sample of the body, or of one record of a stream.
};

std::vector<ApiOperation> operations_in(const OpenApiFile& file);

bool is_json_type(std::string_view content_type);
bool is_stream_type(std::string_view content_type);

}  // namespace misfire::routes
