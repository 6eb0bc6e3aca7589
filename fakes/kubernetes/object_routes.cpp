// Get, list, create, patch and delete, for every kind of object.
#include <fmt/format.h>

#include "fakes/kubernetes/admission.hpp"
#include "fakes/kubernetes/body.hpp"
#include "fakes/kubernetes/listing.hpp"
#include "fakes/kubernetes/patch.hpp"
#include "fakes/kubernetes/place.hpp"
#include "fakes/kubernetes/presentation.hpp"
#include "fakes/kubernetes/schema.hpp"
#include "fakes/kubernetes/status.hpp"

namespace misfire::vm::kubernetes {
namespace {

void check_write_options(const Call& call, std::string_view kind) {
  constexpr std::size_t longest_manager = 128;
  validate_options(kind, call.options(), [&](const Place& options) {
    options["fieldValidation"].one_of("Ignore Strict Warn");
    if (options["fieldManager"].text().size() > longest_manager)
      options["fieldManager"].refuse(Flaw::too_long);
    if (kind == "PatchOptions" && options["force"])
      options["force"].refuse(Flaw::forbidden, "it is only for server-side apply");
  });
}

void check_kind(const Json& object, const Kind& kind) {
  const auto name = object.value("kind", std::string(kind.name));
  const auto version = object.value("apiVersion", kind.api_version());
  if (name != kind.name || version != kind.api_version()) {
    throw HttpError(400, fmt::format("{} in version \"{}\" cannot be handled as a {}", name,
                                     version, kind.name));
  }
}

void check_namespace(const Json& object, const Key& key) {
  const auto space = text_at(object, "metadata.namespace");
  if (!space.empty() && space != key.space)
    throw HttpError(400, "the namespace of the object does not match that of the request");
}

// Every namespace exists, if it can.
void demand_namespace(const std::string& name) {
  if (!spelling::dns_label.fits(name)) throw ApiError::not_found({&namespace_kind, "", name});
}

// A body that does not decode gets 400, but the result of a patch gets 422.
void check_patched_fields(Json& object, const Kind& kind) {
  try {
    check_fields(object, kind.name);
    check_kind(object, kind);
  } catch (const HttpError& error) {
    constexpr Kind nameless{};
    validate({&nameless}, {},
             [&](const Place& whole) { whole["patch"].refuse(Flaw::invalid, error.what()); });
  }
}

// The query counts only if there is no body.
Json delete_options(const Call& call) {
  Json options;
  try {
    options = read_body(call.request(), "DeleteOptions");
  } catch (const HttpError& error) {
    if (error.status() != 400) throw;
    throw ApiError(500, error.what());
  }
  if (options.value("kind", "DeleteOptions") != "DeleteOptions")
    throw ApiError(500, "the body of a deletion must be DeleteOptions");
  if (call.request().body.empty()) {
    if (const auto policy = call.parameter("propagationPolicy"); !policy.empty())
      options["propagationPolicy"] = policy;
    for (const char* name : {"uid", "resourceVersion"}) {
      // For a collection, the version is that of the list.
      if (!call.key.name.empty() && !call.parameter(name).empty())
        options["preconditions"][name] = call.parameter(name);
    }
    if (const auto grace = call.number("gracePeriodSeconds"))
      options["gracePeriodSeconds"] = *grace;
    if (!call.parameter("orphanDependents").empty())
      options["orphanDependents"] = call.flag("orphanDependents");
  }
  validate_options("DeleteOptions", options, [](const Place& given) {
    given["propagationPolicy"]
        .one_of("Foreground Background Orphan")
        .demand(given.count_of("propagationPolicy orphanDependents") < 2,
                "not together with orphanDependents");
  });
  return options;
}

Removal removal_in(const Json& options) {
  Removal removal;
  const auto policy = text_at(options, "propagationPolicy");
  const auto& orphans = at(options, "orphanDependents");
  if (policy == "Orphan" || orphans == true) removal.propagation = Propagation::orphan;
  if (policy == "Background" || orphans == false) removal.propagation = Propagation::background;
  if (policy == "Foreground") removal.propagation = Propagation::foreground;
  removal.grace = seconds_at(options, "gracePeriodSeconds");
  if (number_at(options, "gracePeriodSeconds") < 0) removal.grace = as_seconds(1);
  return removal;
}

void check_preconditions(const Key& key, const Json& object, const Json& options) {
  struct Precondition {
    const char* field;
    std::string_view name;
    std::string_view suspicion;
  };
  for (const auto& [field, name, suspicion] :
       {Precondition{"uid", "UID", "deleted and then recreated"},
        Precondition{"resourceVersion", "ResourceVersion", "modified"}}) {
    const auto& wanted = member(at(options, "preconditions"), field);
    const auto& found = member(at(object, "metadata"), field);
    if (wanted.is_null() || wanted == found) continue;
    // Unlike other conflicts, this one has the kind's own name.
    const Kind kind{key.kind->name, key.kind->name, key.kind->group};
    throw ApiError::conflict(
        {&kind, key.space, key.name},
        fmt::format("the {0} in the precondition ({1}) does not match the {0} in record ({2}). The "
                    "object might have been {3}",
                    name, text_at(wanted, ""), text_at(found, ""), suspicion));
  }
}

Object remove_with(const Call& call, const Key& key, const Json& options) {
  check_preconditions(key, *call.cluster.get(key), options);
  return call.cluster.remove(key, removal_in(options));
}

}  // namespace

void get_object(const Call& call) {
  demand_version(call.cluster.store(), version_asked_for(call));
  if (call.key.kind == &namespace_kind) {
    demand_namespace(call.key.name);
    return call.reply(200, presented(call, call.cluster.store().namespace_named(call.key.name)));
  }
  const auto object = call.cluster.get(call.key);
  call.cluster.observe(*call.exchange, call.key, *object);
  call.reply(200, presented(call, *object));
}

void list_objects(const Call& call) {
  const auto page = page_for(call);
  for (const auto& [key, object] : page.objects) call.cluster.observe(*call.exchange, key, *object);
  call.reply(200, presented_list(call, page.objects, page.metadata));
}

void create_object(const Call& call) {
  check_write_options(call, "CreateOptions");
  if (call.request().body.empty()) throw HttpError(400, "the request has no body");
  auto object = read_body(call.request(), call.key.kind->name);
  check_kind(object, *call.key.kind);
  check_namespace(object, call.key);
  demand_namespace(call.key.space);
  Key key{call.key.kind, call.key.space, text_at(object, "metadata.name")};
  const auto created = call.cluster.create(std::move(key), std::move(object), *call.exchange);
  call.reply(201, presented(call, *created));
}

void patch_object(const Call& call) {
  const auto& key = call.key;
  check_write_options(call, "PatchOptions");
  const auto before = call.cluster.get(key);
  auto after = patched(*before, call.request());
  try {
    check_patched_fields(after, *key.kind);
    check_namespace(after, key);
    admit_change(key, *before, after);
  } catch (const NotModelled& what) {
    if (key.kind != &pod_kind || !call.cluster.pod(key).was_adopted()) throw;
    throw NotModelled(
        what.what() +
        std::string(
            R"(. If the pod should not exist yet, add: "world": {"kubernetes": {"pods": []}})"));
  }
  const auto stored = call.cluster.store().update(key, [&](Json& object) { object = after; });
  call.reply(200, presented(call, *stored));
}

void delete_object(const Call& call) {
  const auto& key = call.key;
  const auto options = delete_options(call);
  const auto last = remove_with(call, key, options);
  const bool remains = call.cluster.store().find(key) != nullptr;
  // Only the old way to ask for no orphans is told that the deletion is not over.
  const int status = remains && at(options, "orphanDependents") == false ? 202 : 200;
  if (key.kind == &pod_kind || remains) return call.reply(status, presented(call, *last));
  auto details = details_of(key, key.kind->plural);
  details["uid"] = at(*last, "metadata.uid");
  call.reply(200, {{"kind", "Status"},
                   {"apiVersion", "v1"},
                   {"metadata", Json::object()},
                   {"status", "Success"},
                   {"details", details}});
}

void delete_objects(const Call& call) {
  const auto page = page_for(call);
  const auto options = delete_options(call);
  for (const auto& [key, object] : page.objects) {
    // Removing an earlier object may have removed this one too.
    if (call.cluster.store().find(key)) remove_with(call, key, options);
  }
  call.reply(200, presented_list(call, page.objects, page.metadata));
}

}  // namespace misfire::vm::kubernetes
