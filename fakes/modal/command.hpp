// What Modal's command router keeps of one command. Its start, input, output and exit each travel
// in requests of their own, which can be made again.
#pragma once

#include <optional>
#include <vector>

#include "fakes/guest/process.hpp"
#include "harness/provider/exchange.hpp"

namespace misfire::vm::modal {

class Command {
 public:
  // Where each channel of the process goes. Nothing discards it.
  struct Wiring {
    std::optional<Channel> out = Channel::out;
    std::optional<Channel> err = Channel::err;
  };

  // The faults on `start`, if there is one, can make the router lose the command.
  Command(ProcessPtr process, Wiring wiring, Exchange* start, bool loses_all_output);
  Command(const Command&) = delete;
  Command& operator=(const Command&) = delete;

  Process& process() const { return *process_; }
  // Nothing while it runs, and -1 once it is lost.
  std::optional<int> exit_code() const { return exit_code_; }
  bool lost() const { return lost_; }
  std::string text(Channel channel) const;

  // Gives `sink` one channel from `offset` on, and then the exit, while `exchange` lasts.
  void follow(const ExchangePtr& exchange, Channel channel, std::uint64_t offset, CommandSink sink);
  void await_exit(const ExchangePtr& exchange, const std::function<void()>& action);

  // Bytes that it already has are skipped. Throws grpc::Error for a gap, or for more after the end.
  void write_input(Exchange& exchange, std::uint64_t offset, std::string_view bytes, bool ends);
  std::size_t input_size() const { return input_size_; }
  bool input_closed() const { return input_closed_; }

  bool forgotten = false;

 private:
  void take(CommandEvent event);
  void listen(const ExchangePtr& exchange, CommandSink sink);

  ProcessPtr process_;
  Wiring wiring_;
  std::vector<Output> output_;
  std::optional<int> exit_code_;
  bool lost_ = false;
  std::vector<std::pair<ExchangePtr, CommandSink>> listeners_;
  std::size_t input_size_ = 0;
  bool input_closed_ = false;
  bool input_lost_ = false;
};

}  // namespace misfire::vm::modal
