// Reading and editing an object whose types `check_fields` has vouched for. What is absent is
// empty.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "fakes/kit/json_body.hpp"
#include "fakes/kubernetes/kinds.hpp"
#include "misfire/duration.hpp"

namespace misfire::vm::kubernetes {

inline constexpr const char* orphan_finalizer = "orphan";
inline constexpr const char* foreground_finalizer = "foregroundDeletion";
// Keeps a pod until its Job has counted it.
inline constexpr const char* job_finalizer = "batch.kubernetes.io/job-tracking";
inline constexpr const char* job_uid_label = "batch.kubernetes.io/controller-uid";

// For a key that may have dots in it. Null if it is not there.
const Json& member(const Json& object, std::string_view key);
// `path` is like "metadata.name". Null, which iterates as an empty list, if it is not there.
const Json& at(const Json& object, std::string_view path);
std::string text_at(const Json& object, std::string_view path);
std::int64_t number_at(const Json& object, std::string_view path, std::int64_t fallback = 0);
bool flag_at(const Json& object, std::string_view path);
std::optional<Duration> seconds_at(const Json& object, std::string_view path);

// Never so long that the clock would overflow.
Duration as_seconds(std::int64_t count);
// Nothing unless it is RFC 3339.
std::optional<Duration> read_time(const std::string& text);

bool has_item(const Json& list, const Json& item);
// For an object, or a reference to one.
bool is_of_kind(const Json& object, const Kind& kind);
bool is_being_deleted(const Json& object);
bool has_finalizer(const Json& object, std::string_view name);
// Removes from a list in the metadata, and removes the list if that leaves it empty.
void erase_from_metadata(Json& object, const char* list,
                         const std::function<bool(const Json&)>& goes);
void drop_finalizer(Json& object, std::string_view name);
// The init containers of a pod's spec, and then the others.
std::vector<Json*> containers_in(Json& spec);
// The labels that tie a pod to this Job.
std::map<std::string, std::string> labels_of_job(const Json& job);

}  // namespace misfire::vm::kubernetes
