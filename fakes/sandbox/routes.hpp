// The sandbox API's handlers. api.cpp holds the table that leads to them.
#pragma once

#include <string>

#include "fakes/guest/json_body.hpp"
#include "fakes/sandbox/sandbox.hpp"
#include "harness/wire/exchange.hpp"

namespace misfire::sandbox {

struct Context {
  Sandbox& sandbox;
  const ExchangePtr& exchange;
  const Request& request;
  const std::string& id;  // The process or the file in the path.
};

struct ExecRequest {
  std::string command;
  std::string name;
  std::string working_directory;
  bool wait = false;
  bool keep_alive = false;
  Duration timeout{};
};

// process_routes.cpp
ExecRequest read_exec_request(const Request& request);
void exec(const Context& context, const ExecRequest& request);
void get_process(const Context& context);
void list_processes(const Context& context);
void process_logs(const Context& context);
void stream_logs(const Context& context);
void stop_process(const Context& context);
void kill_process(const Context& context);

// file_routes.cpp
void read_file(const Context& context);
void write_file(const Context& context);

}  // namespace misfire::sandbox
