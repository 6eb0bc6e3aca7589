// What the two halves of envd's filesystem service share.
#pragma once

#include "fakes/e2b/rpc.hpp"

namespace misfire::vm::e2b {

// e2b_file_service.cpp
Json entry_json(const Service& service, const Machine& machine, Exchange& exchange,
                const std::string& path);

// e2b_watch.cpp
void stream_changes(const Context& context);
void create_watcher(const Context& context);
void take_changes(const Context& context);
void remove_watcher(const Context& context);

}  // namespace misfire::vm::e2b
