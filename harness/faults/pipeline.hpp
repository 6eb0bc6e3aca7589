// The faults on one request, in the order of the plan. The request passes through them on its way
// to the fake, and each piece of the reply on its way to the codec. What comes out is recorded.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "harness/codec/codec.hpp"
#include "harness/faults/server_control.hpp"
#include "harness/history/ledger.hpp"
#include "harness/provider/exchange.hpp"

namespace misfire {

class Effect;

class Pipeline {
 public:
  // All of these outlive the pipeline, as long as someone holds `exchange`.
  struct Parts {
    Exchange& exchange;
    ServerControl& server;
    Codec& codec;
    Ledger& ledger;
    std::size_t call = 0;
    Pipeline* outer = nullptr;  // The pipeline of the WebSocket that carries this request.
  };

  explicit Pipeline(const Parts& parts);
  ~Pipeline();

  Exchange& exchange() const { return parts_.exchange; }
  ServerControl& server() const { return parts_.server; }
  Ledger& ledger() const { return parts_.ledger; }
  std::size_t call_index() const { return parts_.call; }
  Call& call() const { return parts_.ledger.calls[parts_.call]; }
  Head& head() { return head_; }
  const std::vector<std::unique_ptr<Effect>>& effects() const { return effects_; }

  void start(std::vector<std::unique_ptr<Effect>> effects, std::function<void()> serve);
  // Offers the request to the effects from `stage` on, and then to the fake.
  void admit(std::size_t stage);
  // Hands `piece` to the effect at `stage`, or after the last one to the codec.
  void pass(std::size_t stage, Piece piece);
  void pass_reply(std::size_t stage, Response response, Framing framing);

  void set_error_frame(std::function<std::string(std::string_view)> encode);
  std::string error_frame(std::string_view message) const { return encode_error_(message); }
  // Sends wire bytes in pieces of `size`; with `merge`, regardless of how they were written.
  void set_wire_pieces(std::size_t size, bool merge);
  void flush() { parts_.codec.flush(); }
  void drop(Close how);
  void fall_silent();
  // Null unless the request came over HTTP/2.
  StreamControl* stream() const { return parts_.codec.stream(); }

  // Called once, when the head has got past every fault.
  std::function<void()> on_answer;

 private:
  void deliver(Piece piece);
  void flush_in_time();

  Parts parts_;
  std::vector<std::unique_ptr<Effect>> effects_;
  std::function<void()> serve_;
  std::function<std::string(std::string_view)> encode_error_;
  Head head_;
  bool merging_ = false;
  bool flush_scheduled_ = false;
  bool gathering_ = false;  // A reply that a fault made up, to send whole like a fake's own.
};

}  // namespace misfire
