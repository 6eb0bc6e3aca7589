#include "fakes/kit/form_data.hpp"

#include "harness/base/strings.hpp"

namespace misfire {
namespace {

constexpr auto nowhere = std::string_view::npos;

// From a header such as `form-data; name="file"`. Empty if absent.
std::string parameter(std::string_view header, std::string_view name) {
  for (const auto part : split(header, ';')) {
    const auto equals = part.find('=');
    if (equals == nowhere || lowercase(trim(part.substr(0, equals))) != name) continue;
    return replace_all(trim(part.substr(equals + 1)), "\"", "");
  }
  return "";
}

// `text` starts with the line end of the boundary before it.
FormPart read_part(std::string_view text) {
  const auto head_end = text.find("\r\n\r\n");
  if (head_end == nowhere) throw HttpError(400, "error reading multipart part: malformed header");
  FormPart part{"", "", std::string(text.substr(head_end + 4))};
  for (const auto line : split(text.substr(0, head_end), '\n')) {
    if (!lowercase(line).starts_with("content-disposition:")) continue;
    part.name = parameter(line, "name");
    part.file_name = parameter(line, "filename");
  }
  return part;
}

}  // namespace

std::vector<FormPart> read_form(const Request& request) {
  const auto boundary = parameter(request.header("content-type"), "boundary");
  if (boundary.empty()) {
    throw HttpError(400,
                    "error reading multipart data: no multipart boundary param in Content-Type");
  }
  const auto delimiter = "\r\n--" + boundary;
  const auto body = "\r\n" + request.body;
  std::vector<FormPart> parts;
  for (auto at = body.find(delimiter); at != nowhere;) {
    const auto start = at + delimiter.size();
    if (body.compare(start, 2, "--") == 0) return parts;
    at = body.find(delimiter, start);
    if (at != nowhere) parts.push_back(read_part(std::string_view(body).substr(start, at - start)));
  }
  throw HttpError(400, "error reading multipart part: unexpected EOF");
}

}  // namespace misfire
