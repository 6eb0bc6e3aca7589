// The real servers of a run, for a provider that passes its requests on: the scenario's service,
// and each upstream.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "harness/history/facts.hpp"
#include "harness/provider/provider.hpp"

namespace misfire {

// Callbacks that see what a real server answers, before any fault does.
struct ReplyWatcher {
  // If it is set, a reply is waited for even when the client has left, unless it is a stream.
  std::function<void(const Response& head)> on_head{};
  // A stream's pieces are joined in the body. It is not `whole` if the client left it first.
  std::function<void(const Response& reply, bool whole)> on_end{};
};

class RealServers {
 public:
  virtual ~RealServers() = default;

  // Sends the exchange's request to that provider's server, and answers it as the server does.
  virtual void forward(std::string_view provider, const ExchangePtr& exchange,
                       ReplyWatcher watcher) = 0;
  // A request of misfire's own. If no whole reply comes, `on_end` gets one with the status 0.
  virtual void ask(std::string_view provider, const Request& request, ReplyWatcher watcher) = 0;
};

// The processes of the scenario's service.
class ServiceControl {
 public:
  virtual ~ServiceControl() = default;

  virtual void signal_server(int signal) = 0;
  virtual void kill_commands() = 0;
  // Whatever is left of the server is killed first.
  virtual void start_again(bool in_an_empty_folder) = 0;
};

// What a program that really runs is to the judge.
struct RealCommand {
  enum class Kind {
    program,  // Only the start is a fact. What the program does in turn is not looked at.
    utility,  // Judged by the files that it changes and the programs that it starts.
    session,  // A shell that waits for commands, and so is part of the server.
  };
  Kind kind = Kind::program;
  ProgramStart start{};  // The command here has `sudo` and `sh -c` taken off.
};

}  // namespace misfire
