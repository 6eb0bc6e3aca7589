// Which version of the cluster a read asks for, and one page of a list.
#pragma once

#include "fakes/kubernetes/routes.hpp"

namespace misfire::vm::kubernetes {

struct Page {
  std::map<Key, Object> objects;
  Json metadata;
};

// Throws HttpError for options that a list, or a watch, may not have together.
void check_list_options(const Call& call, bool is_watch);
// The `resourceVersion` of a get or a watch: zero for any. Throws ApiError if it is no number.
std::int64_t version_asked_for(const Call& call);
// Throws ApiError for a version that is still to come.
void demand_version(const Store& store, std::int64_t version);
Page page_for(const Call& call);

}  // namespace misfire::vm::kubernetes
