// The sandbox API's handlers. api.cpp holds the table that leads to them.
#pragma once

#include <string>

#include "fakes/blaxel/sandbox.hpp"
#include "fakes/kit/json_body.hpp"
#include "harness/provider/exchange.hpp"

namespace misfire::blaxel {

struct Context {
  Sandbox& sandbox;
  const ExchangePtr& exchange;
  const Request& request;
  const std::string& id;  // The process or the file in the path.
};

// Output beyond this is cut from the front, in all but /logs and a waiting POST.
inline constexpr std::size_t short_output_limit = std::size_t{64} << 10;

// process_routes.cpp
// `unfinished` is the value of "completedAt" while there is none.
std::string entry_json(Exchange& exchange, Entry& entry, std::size_t limit,
                       std::string_view unfinished = R"("")");
ExecRequest read_exec_request(const Request& request);
bool wants_stream(const Request& request);
void exec(const Context& context, const ExecRequest& request);
// Calls one of them, unless the ports never open and the request has no timeout. With no ports to
// wait for, that is `on_open` at once.
void await_ports(const ExchangePtr& exchange, const Sandbox& sandbox, const Entry& entry,
                 const std::function<void()>& on_open,
                 const std::function<void(const std::string&)>& on_timeout);
void get_process(const Context& context);
void list_processes(const Context& context);
void process_logs(const Context& context);
void stop_process(const Context& context);
void kill_process(const Context& context);

// stream_routes.cpp
void stream_exec(const ExchangePtr& exchange, Sandbox& sandbox, Entry& entry);
void stream_logs(const Context& context);

// file_routes.cpp
void read_file(const Context& context);
void write_file(const Context& context);
void delete_file(const Context& context);
void read_tree(const Context& context);
void write_tree(const Context& context);
void delete_tree(const Context& context);

// search_routes.cpp
void find_files(const Context& context);
void search_names(const Context& context);
void search_content(const Context& context);

// system_routes.cpp
void health(const Context& context);
void upgrade(const Context& context);

}  // namespace misfire::blaxel
