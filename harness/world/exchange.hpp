// One request and its reply. A fake writes the reply here in pieces; each piece passes through the
// faults that struck this request, and what is left is framed and sent.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "harness/service/provider.hpp"
#include "harness/sim/link.hpp"

namespace misfire {

class Effect;
class Server;
class Session;

struct Piece {
  enum class Kind { head, data, final_record, end };
  Kind kind = Kind::data;
  std::string bytes{};
  bool text = false;         // A WebSocket text message.
  std::size_t withheld = 0;  // Bytes that the framing announces but that never come.
};

class Exchange : public std::enable_shared_from_this<Exchange> {
 public:
  // Records the call, lets the planned faults strike, and has the fake serve what gets through.
  static void begin(Session& session, Request request, Route route, Exchange* outer = nullptr);

  Exchange(Session& session, Request request, Exchange* outer);
  ~Exchange();

  // ---- For fakes. Writing to an exchange that is over does nothing.

  const Request& request() const { return request_; }
  World& world() { return world_; }
  bool connected() const { return session_ != nullptr; }
  // When the connection ended. The far future while it has not.
  Duration gone_since() const { return gone_since_; }

  void reply(Response response, Framing framing = Framing::sized);
  // Starts a streamed reply, and sends its head at once.
  void open(Response head, Framing framing);
  void send(std::string frame, bool text = false);
  // Ends a streamed reply, with the record that says how it ended if the protocol has one.
  void finish(std::string final_record = {}, bool text = false);
  // Says how this stream carries an error, for `inband_error`. Call it before `open`.
  void set_error_frame(std::function<std::string(std::string_view message)> encode);
  // Breaks the connection.
  void drop(Close how);

  // What the client sends after an upgrade: bytes as they come, or whole WebSocket messages.
  void on_input(std::function<void(std::string_view bytes, bool text)> handler);
  void on_input_end(std::function<void()> handler);
  // Serves another operation that arrived as a message on this WebSocket.
  void nest(Route route);

  // The planned fault of this kind that struck this request, for faults that each protocol
  // conveys in its own way. The fake calls `conveyed` when it acts on one, with
  // whether the reply is then less than the truth.
  const Fault* struck_by(std::string_view kind) const;
  void conveyed(const Fault& fault, bool spoils = true);
  // Records what is true of something that this reply reports. See `Reading`.
  void observe(std::string source, std::string text, bool settled);

  // ---- For effects and the session.

  Call& call();
  std::size_t call_index() const { return call_; }
  Server& server() { return server_; }
  // Lets the fake serve a request that an effect held back, even if its client has gone.
  void serve();
  // Empty if the stream cannot carry an error.
  std::string error_frame(std::string_view message) const;
  Response& head() { return head_; }
  void set_framing(Framing framing) { framing_ = framing; }
  // Sends wire bytes in pieces of `size`; with `merge`, regardless of how they were written.
  void set_wire_pieces(std::size_t size, bool merge);
  // Hands `piece` to the effect at `stage`, or after the last one to the wire.
  void pass(std::size_t stage, Piece piece);
  void pass_reply(std::size_t stage, Response response, Framing framing);
  void flush();
  void take_input(std::string& input);
  void end_input();
  void detach();

 private:
  struct Upgraded;

  void fail(int status, std::string_view message);
  void emit(Piece piece);
  void transmit(Piece piece);
  void write(std::string bytes);
  void take_messages(std::string& input);

  Session* session_;
  Server& server_;
  World& world_;
  Exchange* outer_;
  Request request_;
  std::function<void(const ExchangePtr&)> serve_;
  std::function<std::string(std::string_view)> encode_error_;
  Duration gone_since_ = Duration::max();
  std::size_t call_ = 0;
  std::vector<std::unique_ptr<Effect>> effects_;
  Response head_;
  Framing framing_ = Framing::sized;
  std::size_t body_size_ = 0;
  bool opened_ = false;
  bool finished_ = false;
  std::string unsent_;
  std::size_t wire_piece_size_ = 0;
  bool merge_pieces_ = false;
  bool gathering_ = false;  // A reply that a fault made up, to send whole like a fake's own.
  std::unique_ptr<Upgraded> upgraded_;
};

}  // namespace misfire
