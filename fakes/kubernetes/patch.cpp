#include "fakes/kubernetes/patch.hpp"

#include <algorithm>

#include "fakes/kubernetes/body.hpp"
#include "fakes/kubernetes/status.hpp"
#include "harness/base/strings.hpp"

namespace misfire::vm::kubernetes {
namespace {

[[noreturn]] void refuse_step() {
  throw ApiError(422, "the server rejected our request due to an error in our request", "Invalid",
                 Json::object());
}

// The server's library is laxer than RFC 6902. It counts a negative index from the end, and takes
// a missing value or key for null, except to remove it.
void take_step(Json& object, Json step) {
  // A tilde that escapes nothing stands for itself.
  step["path"] = replace_all(
      replace_all(replace_all(text_at(step, "path"), "~", "~0"), "~00", "~0"), "~01", "~1");
  const Json::json_pointer path(text_at(step, "path"));
  if (path.empty()) throw NotModelled("a JSON patch of a whole object");
  const auto& parent = object.at(path.parent_pointer());
  if (!parent.is_structured()) refuse_step();
  const auto action = text_at(step, "op");
  if (action == "copy") throw NotModelled("a JSON patch that copies");
  // Each move could make an object deeper, without bound.
  if (action == "move" && object.at(Json::json_pointer(text_at(step, "from"))).is_structured())
    throw NotModelled("a JSON patch that moves a map or a list");
  step.emplace("value", nullptr);
  if (const auto index = parse_integer(path.back()); parent.is_array() && index && *index < 0) {
    const auto size = static_cast<std::int64_t>(parent.size()) + (action == "add" ? 1 : 0);
    step["path"] = (path.parent_pointer() / std::to_string(size + *index)).to_string();
  }
  const bool is_missing = parent.is_object() && !parent.contains(path.back());
  if (is_missing && action == "test" && step["value"].is_null()) return;
  if (is_missing && action == "replace") step["op"] = "add";
  object.patch_inplace(Json::array({step}));
}

void take_steps(Json& object, const Json& steps) {
  constexpr std::size_t deepest_path = 30;
  constexpr std::size_t most_steps = 10'000;
  if (steps.size() > most_steps) throw HttpError(413, "a JSON patch may have 10000 steps");
  if (!std::all_of(steps.begin(), steps.end(), [](const Json& step) { return step.is_object(); }))
    throw HttpError(400, "error decoding patch: a step is not an object");
  try {
    for (const auto& step : steps) {
      if (split(text_at(step, "path"), '/').size() > deepest_path) refuse_step();
      take_step(object, step);
    }
  } catch (const Json::exception&) {
    refuse_step();
  }
}

}  // namespace

Json patched(Json object, const Request& request) {
  const auto type = media_type(request);
  if (type.starts_with("application/apply-patch")) throw NotModelled("server-side apply");
  const bool is_steps = type == "application/json-patch+json";
  const bool is_strategic = type == "application/strategic-merge-patch+json";
  if (!is_steps && !is_strategic && type != "application/merge-patch+json")
    throw ApiError(415, "the body is no sort of patch", "UnsupportedMediaType", Json::object());
  const auto patch = parse_json(body_of(request));
  if (is_steps ? !patch.is_array() : !patch.is_object())
    throw HttpError(400, "error decoding patch");
  if (is_steps) {
    take_steps(object, patch);
  } else if (is_strategic) {
    merge_strategically(object, patch);
  } else {
    object.merge_patch(patch);
  }
  return object;
}

}  // namespace misfire::vm::kubernetes
