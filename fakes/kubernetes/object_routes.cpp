// Get, list, create, patch and delete, for every kind of object.
#include <fmt/format.h>

#include "fakes/kubernetes/admission.hpp"
#include "fakes/kubernetes/routes.hpp"
#include "fakes/kubernetes/schema.hpp"
#include "fakes/kubernetes/selector.hpp"
#include "fakes/kubernetes/status.hpp"
#include "harness/base/json_limits.hpp"
#include "harness/base/strings.hpp"

namespace misfire::vm::kubernetes {
namespace {

std::map<Key, Object> selected(const Call& call) {
  const Selector selector(call.key, call.request());
  auto objects = call.cluster.store().objects();
  std::erase_if(objects,
                [&](const auto& entry) { return !selector.matches(entry.first, *entry.second); });
  return objects;
}

void reply_with_list(const Call& call, const std::vector<Object>& objects) {
  const auto version = call.cluster.store().version();
  if (const auto table = as_table(call, objects, version)) return call.reply(200, *table);
  auto items = Json::array();
  for (const auto& object : objects) {
    items.push_back(*object);
    items.back().erase("kind");
    items.back().erase("apiVersion");
  }
  const auto version_text = call.exchange->world().record().issue(std::to_string(version));
  call.reply(200, {{"kind", fmt::format("{}List", call.key.kind->name)},
                   {"apiVersion", call.key.kind->api_version()},
                   {"metadata", {{"resourceVersion", version_text}}},
                   {"items", std::move(items)}});
}

Json patched(Json object, const Request& request) {
  const auto type = request.header("content-type");
  if (!contains(type, "-patch+json"))
    throw NotModelled("a Kubernetes patch sent as " + printable(type));
  if (const auto over = over_json_limits(request.body))
    throw NotModelled("a request that is " + *over);
  const auto patch = Json::parse(request.body, nullptr, false);
  const bool is_a_list_of_steps = contains(type, "/json-patch");
  if (is_a_list_of_steps ? !patch.is_array() : !patch.is_object())
    throw HttpError(400, "error decoding patch");
  // For maps, which are all that may change, a strategic merge is a plain one.
  if (!is_a_list_of_steps) {
    object.merge_patch(patch);
    return object;
  }
  for (const auto& step : patch) {
    if (text_at(step, "op") == "copy") throw NotModelled("a JSON patch that copies");
  }
  try {
    return object.patch(patch);
  } catch (const Json::exception&) {
    throw HttpError(422, "the server rejected our request due to an error in our request");
  }
}

// Takes out what a patch may change.
Json take_changeable(Json& object) {
  Json taken{{"metadata", Json::object()}};
  for (const char* name : {"labels", "annotations", "ownerReferences"}) {
    if (!at(object, "metadata").contains(name)) continue;
    taken["metadata"][name] = object["metadata"][name];
    object["metadata"].erase(name);
  }
  for (const char* name : {"data", "binaryData", "stringData"}) {
    if (!object.contains(name)) continue;
    taken[name] = object[name];
    object.erase(name);
  }
  return taken;
}

void check_precondition(const Key& key, const Json& object, const char* name, const Json& wanted) {
  if (wanted.is_null() || wanted == at(at(object, "metadata"), name)) return;
  throw ApiError::conflict(key,
                           "the object has been modified; please apply your changes to the latest "
                           "version and try again");
}

Removal removal_for(const Call& call, Json options) {
  if (call.request().body.empty()) {
    options["propagationPolicy"] = call.parameter("propagationPolicy");
    if (const auto grace = call.number("gracePeriodSeconds"))
      options["gracePeriodSeconds"] = *grace;
    if (!call.parameter("orphanDependents").empty())
      options["orphanDependents"] = call.flag("orphanDependents");
  }
  auto policy = text_at(options, "propagationPolicy");
  // For the sake of old clients, a Job leaves its pods behind unless it is told otherwise.
  if (policy.empty())
    policy =
        options.value("orphanDependents", call.key.kind == &job_kind) ? "Orphan" : "Background";
  if (policy != "Orphan" && policy != "Background" && policy != "Foreground") {
    throw ApiError::invalid(call.key, "propagationPolicy",
                            fmt::format("Unsupported value: \"{}\"", policy));
  }
  return {policy == "Orphan"       ? Propagation::orphan
          : policy == "Foreground" ? Propagation::foreground
                                   : Propagation::background,
          seconds_at(options, "gracePeriodSeconds")};
}

}  // namespace

void get_object(const Call& call) {
  if (call.key.kind == &namespace_kind) {
    return call.reply(200, {{"kind", "Namespace"},
                            {"apiVersion", "v1"},
                            {"metadata", {{"name", call.key.name}}},
                            {"status", {{"phase", "Active"}}}});
  }
  const auto object = call.cluster.get(call.key);
  call.cluster.observe(*call.exchange, call.key, *object);
  const auto version = parse_integer(text_at(*object, "metadata.resourceVersion")).value();
  call.reply(200, as_table(call, {object}, version).value_or(*object));
}

// A list is never in pages: a server is free to ignore `limit`.
void list_objects(const Call& call) {
  if (call.parameter("resourceVersionMatch") == "Exact")
    throw NotModelled("a list at an exact resource version");
  std::vector<Object> objects;
  for (const auto& [key, object] : selected(call)) {
    call.cluster.observe(*call.exchange, key, *object);
    objects.push_back(object);
  }
  reply_with_list(call, objects);
}

void create_object(const Call& call) {
  auto object = read_body(call.request(), call.key.kind->name);
  const auto space = text_at(object, "metadata.namespace");
  if (!space.empty() && space != call.key.space) {
    throw HttpError(400,
                    "the namespace of the provided object does not match the namespace sent on the "
                    "request");
  }
  const auto kind = text_at(object, "kind");
  if (!kind.empty() && kind != call.key.kind->name) {
    throw HttpError(400, fmt::format("{} in version \"v1\" cannot be handled as a {}", kind,
                                     call.key.kind->name));
  }
  Key key{call.key.kind, call.key.space, text_at(object, "metadata.name")};
  call.reply(201, *call.cluster.create(std::move(key), std::move(object), *call.exchange));
}

void patch_object(const Call& call) {
  const auto& key = call.key;
  auto before = *call.cluster.get(key);
  auto after = patched(before, call.request());
  check_precondition(key, before, "resourceVersion", at(after, "metadata.resourceVersion"));
  take_changeable(before);
  auto changes = take_changeable(after);
  if (const auto others = Json::diff(before, after); !others.empty()) {
    const bool assumed = key.kind == &pod_kind && call.cluster.pod(key).was_adopted();
    throw NotModelled(fmt::format(
        "a patch to {} of a {}{}", printable(text_at(others[0], "path")), key.kind->name,
        assumed ? R"(. If the pod should not exist yet, add: "world": {"kubernetes": {"pods": []}})"
                : ""));
  }
  check_fields(changes, key.kind->name);
  after.update(changes, /*merge_objects=*/true);
  readmit(key, after);
  call.reply(200, *call.cluster.store().update(key, [&](Json& object) { object = after; }));
}

void delete_object(const Call& call) {
  const auto& key = call.key;
  const auto options = read_body(call.request(), "DeleteOptions");
  const auto removal = removal_for(call, options);
  for (const char* name : {"uid", "resourceVersion"})
    check_precondition(key, *call.cluster.get(key), name, at(at(options, "preconditions"), name));
  const auto last = call.cluster.remove(key, removal);
  if (key.kind == &pod_kind || removal.propagation != Propagation::background)
    return call.reply(200, *last);
  call.reply(
      200,
      {{"kind", "Status"},
       {"apiVersion", "v1"},
       {"metadata", Json::object()},
       {"status", "Success"},
       {"details",
        {{"name", key.name}, {"kind", key.kind->plural}, {"uid", at(*last, "metadata.uid")}}}});
}

void delete_objects(const Call& call) {
  const auto removal = removal_for(call, read_body(call.request(), "DeleteOptions"));
  std::vector<Object> objects;
  for (const auto& [key, object] : selected(call)) {
    objects.push_back(object);
    // Removing an earlier object may have removed this one too.
    if (call.cluster.store().find(key)) call.cluster.remove(key, removal);
  }
  reply_with_list(call, objects);
}

}  // namespace misfire::vm::kubernetes
