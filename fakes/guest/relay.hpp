// Carries a process's output and exit to a reply. Faults that act on a command's output, and not on
// the frames around it, are applied here for every protocol.
#pragma once

#include <functional>

#include "fakes/guest/process.hpp"
#include "harness/world/exchange.hpp"

namespace misfire {

struct Relay {
  std::function<void(Channel, std::string_view)> output;
  std::function<void(int code)> exit;
  // Conveys `exit_minus_one`, in a protocol where that is a lost transport and the command goes on.
  std::function<void()> lost{};
  bool loses_all_output = false;
  // False if output travels as JSON text, which cannot hold half a character.
  bool splits_characters = true;
};

void relay(const ExchangePtr& exchange, const ProcessPtr& process, Relay relay);

// Starts `script` in answer to `exchange`, or only seems to if a fault says that it never ran.
ProcessPtr start_for(const ExchangePtr& exchange, std::string_view provider, Script script);

// Applies `overrun`. `start_for` does this too.
Script as_struck(Exchange& exchange, Script script);

// Applies `short_write` to the content of a file.
std::string stored_part(Exchange& exchange, std::string content);
// Applies it to standard input: returns what a protocol passes each piece of that to.
std::function<void(std::string_view)> stdin_writer(const ExchangePtr& exchange,
                                                   const ProcessPtr& process);

// How much output gets through an `exit_minus_one`.
std::size_t kept_bytes(const Fault& fault, const Script& script);

// Records that a reply reports the process's output, as it stands now.
void observe_output(Exchange& exchange, const Process& process);

}  // namespace misfire
