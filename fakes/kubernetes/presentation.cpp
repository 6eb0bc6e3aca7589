#include "fakes/kubernetes/presentation.hpp"

#include "fakes/kubernetes/spelling.hpp"
#include "fakes/kubernetes/table.hpp"
#include "harness/base/strings.hpp"

namespace misfire::vm::kubernetes {
namespace {

constexpr const char* meta_version = "meta.k8s.io/v1";

bool wants_metadata(const Call& call) {
  return contains(call.request().header("accept"), "as=PartialObjectMetadata");
}

Json outline_of(const Json& object) {
  return {{"kind", "PartialObjectMetadata"},
          {"apiVersion", meta_version},
          {"metadata", at(object, "metadata")}};
}

Json empty_table(const Call& call, const Json& metadata) {
  return {{"kind", "Table"},
          {"apiVersion", meta_version},
          {"metadata", metadata},
          {"columnDefinitions", columns_of(*call.key.kind)},
          {"rows", Json::array()}};
}

Json row_of(const Call& call, const Json& object) {
  const auto included = call.parameter("includeObject");
  return {{"cells", cells_of(*call.key.kind, object, call.exchange->world().now())},
          {"object", included == "Object" ? object
                     : included == "None" ? Json()
                                          : outline_of(object)}};
}

}  // namespace

void check_presentation(const Call& call) {
  const auto included = call.parameter("includeObject");
  if (wants_table(call) && !included.empty() && !is_among(included, "None Metadata Object"))
    throw HttpError(400, "includeObject must be None, Metadata or Object");
}

void check_accepted(const Request& request) {
  const auto accepted = request.header("accept");
  if (!accepted.empty() && !contains(accepted, "application/json") && !contains(accepted, "/*"))
    throw NotModelled("a Kubernetes reply as " + printable(accepted));
}

bool wants_table(const Call& call) {
  return contains(call.request().header("accept"), "as=Table");
}

Json presented(const Call& call, const Json& object) {
  if (!wants_table(call)) return wants_metadata(call) ? outline_of(object) : object;
  auto table = empty_table(call, {{"resourceVersion", at(object, "metadata.resourceVersion")}});
  table["rows"].push_back(row_of(call, object));
  return table;
}

Json presented_list(const Call& call, const std::map<Key, Object>& objects, const Json& metadata) {
  if (wants_table(call)) {
    auto table = empty_table(call, metadata);
    for (const auto& [key, object] : objects) table["rows"].push_back(row_of(call, *object));
    return table;
  }
  const bool is_partial = wants_metadata(call);
  auto items = Json::array();
  for (const auto& [key, object] : objects) {
    auto& item = items.emplace_back(presented(call, *object));
    if (is_partial) continue;
    item.erase("kind");
    item.erase("apiVersion");
  }
  return {{"kind", concat({is_partial ? "PartialObjectMetadata" : call.key.kind->name, "List"})},
          {"apiVersion", is_partial ? meta_version : call.key.kind->api_version()},
          {"metadata", metadata},
          {"items", std::move(items)}};
}

}  // namespace misfire::vm::kubernetes
