// One operation between a client and a fake, as a stream in each direction. It knows no protocol.
// Writing to one that is over does nothing.
#pragma once

#include <functional>
#include <string>

#include "harness/provider/command.hpp"
#include "harness/provider/provider.hpp"
#include "harness/provider/world_view.hpp"

namespace misfire {

class CallStream {
 public:
  using InputHandler = std::function<void(std::string_view bytes, bool text)>;

  virtual ~CallStream() = default;

  virtual WorldView& world() = 0;
  virtual bool connected() const = 0;
  // When the connection ended. The far future while it has not.
  virtual Duration gone_since() const = 0;
  // Whether the reply was sent to its end.
  virtual bool delivered() const = 0;
  // Whether a fault has withheld or changed any of it.
  virtual bool damaged() const = 0;
  // Called once, when the connection ends or goes on to another request.
  virtual void on_gone(std::function<void()> handler) = 0;

  // ---- To the client.

  virtual void send(std::string frame, bool text = false) = 0;
  // Ends a streamed reply, with the record that says how it ended if the protocol has one.
  virtual void finish(std::string final_record = {}, bool text = false) = 0;
  // Says how this stream carries an error. Call it before the stream begins.
  virtual void set_error_frame(std::function<std::string(std::string_view message)> encode) = 0;
  // Says that each frame announces its length, so that a client can tell when one is torn.
  virtual void declare_sized_frames() = 0;
  // Breaks the connection, because of a fault or of something that the client did.
  virtual void drop(Cause cause) = 0;
  // The same with a reset, for a real server that has sent one.
  virtual void reset() = 0;
  // Records what is true of something that this reply reports. See `Reading`.
  virtual void observe(Source source, std::string text, bool is_final) = 0;

  // ---- From the client.

  // What the client sends: bytes as they come, or whole messages.
  virtual void on_input(InputHandler handler) = 0;
  virtual void on_input_end(std::function<void()> handler) = 0;

  // ---- Commands and input pass through these, so that faults can act on them.

  // Call it once before starting a command that would end by itself, or any other with `endless`.
  virtual CommandStart start_command(bool endless = false) = 0;
  // Returns where to put the events that should reach `sink`.
  virtual CommandSink filter(const CommandPath& path, CommandSink sink) = 0;
  virtual ExitStatus report(ExitStatus truth) = 0;
  // How much of a file, or of the next piece of standard input, arrives.
  virtual std::size_t admit_input(std::size_t offered) = 0;

  // For a request that asks the service to restart itself.
  virtual void restart_service(const Restart& restart) = 0;
};

}  // namespace misfire
