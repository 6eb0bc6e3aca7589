// Joins a process to a request. Its start, input and events go through the exchange, so that faults
// can act on them in the same way for every protocol.
#pragma once

#include <functional>

#include "fakes/guest/process.hpp"
#include "harness/provider/exchange.hpp"

namespace misfire {

struct Relay {
  std::function<void(Channel, std::string_view)> output;
  std::function<void(int code)> exit;
  // For a protocol that can lose its transport to a command, which goes on.
  std::function<void()> lost{};
  bool loses_all_output = false;
  // False if output travels as JSON text, which cannot hold half a character.
  bool splits_characters = true;
};

void relay(const ExchangePtr& exchange, const ProcessPtr& process, Relay relay);

// Starts `launch` in answer to `exchange`, or only seems to if a fault says that it never ran. A
// service with no transport between it and its commands can lose one only by its death.
enum class Loss { of_transport, by_death };
ProcessPtr start_for(const ExchangePtr& exchange, const Guest& guest, LaunchSpec launch,
                     Loss loss = Loss::of_transport);
// For a service that has asked the exchange already, and has work that is not worth recording.
ProcessPtr start_for(const ExchangePtr& exchange, const Guest& guest, LaunchSpec launch, Loss loss,
                     const CommandStart& start, bool recorded);

// As much of a file's content as arrives.
std::string stored_part(Exchange& exchange, std::string content);
// Returns what a protocol passes each piece of standard input to.
std::function<void(std::string_view)> stdin_writer(const ExchangePtr& exchange,
                                                   const ProcessPtr& process);

// Records that a reply reports the process's output, as it stands now.
void observe_output(Exchange& exchange, const Process& process);

}  // namespace misfire
