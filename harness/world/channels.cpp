#include "harness/world/channels.hpp"

#include <utility>

#include "harness/world/reply.hpp"
#include "harness/world/session.hpp"
#include "harness/world/world.hpp"

namespace misfire {

void Channels::receive(std::string& input) {
  const auto events = std::exchange(input, {});
  std::string_view rest = events;
  while (const auto event = SshEvent::take(rest)) {
    if (open_ && !is_silent_) take(*event);
  }
  input = rest;
}

void Channels::take(const SshEvent& event) {
  using enum SshEvent::Kind;
  switch (event.kind) {
    case host:
      host_ = event.bytes;
      return;
    case user:
      user_ = event.bytes;
      return;
    case unmodelled:
      session_.server().not_modelled(NotModelled(std::string(event.bytes)));
      return;
    case terminal:
    case variable:
    case exec:
    case shell:
    case subsystem:
      return take(event, channels_[event.channel]);
    default:
      // The client may not know yet that the channel has closed.
      if (const auto found = channels_.find(event.channel); found != channels_.end())
        take(event, found->second);
  }
}

void Channels::take(const SshEvent& event, Channel& channel) {
  using enum SshEvent::Kind;
  switch (event.kind) {
    case terminal:
      channel.request.headers.emplace_back("terminal", event.bytes);
      return;
    case variable: {
      const auto name = event.bytes.substr(0, event.bytes.find('='));
      channel.request.query.emplace_back(
          name, event.bytes.substr(std::min(event.bytes.size(), name.size() + 1)));
      return;
    }
    case exec:
      return start(event, channel, "exec");
    case shell:
      return start(event, channel, "shell");
    case subsystem:
      return start(event, channel, "subsystem");
    case data:
    case signal:
      channel.input += event.encoded();
      return pass_input(event.channel);
    case end_of_data:
      channel.input_ended = true;
      return pass_input(event.channel);
    case close:
      return forget(event.channel);
    default:
      return;
  }
}

void Channels::start(const SshEvent& event, Channel& channel, std::string kind) {
  if (channel.exchange) return;
  auto request = std::exchange(channel.request, {});
  request.over_ssh = true;
  request.method = "SSH";
  request.path = std::move(kind);
  request.body = event.bytes;
  request.headers.emplace_back("host", host_);
  request.headers.emplace_back("user", user_);
  auto& server = session_.server();
  Route route;
  try {
    route = server.provider().route(request);
  } catch (const NotModelled& error) {
    server.not_modelled(error);
    send(SshEvent{SshEvent::Kind::refuse, event.channel}.encoded());
    return forget(event.channel);
  }
  Reply::begin(session_, event.channel, std::move(request), std::move(route));
}

void Channels::adopt(ChannelId channel, std::shared_ptr<Reply> exchange) {
  channels_.at(channel).exchange = std::move(exchange);
}

void Channels::pass_input(ChannelId id) {
  const auto found = channels_.find(id);
  const auto exchange = found == channels_.end() ? nullptr : found->second.exchange;
  if (!exchange || !exchange->takes_input()) return;
  // The exchange may end, and take the channel with it.
  auto input = std::exchange(found->second.input, {});
  const bool has_ended = found->second.input_ended;
  exchange->take_input(input);
  if (has_ended) exchange->end_input();
}

std::vector<std::shared_ptr<Reply>> Channels::exchanges() const {
  std::vector<std::shared_ptr<Reply>> all;
  for (const auto& [id, channel] : channels_) {
    if (!channel.exchange) continue;
    all.insert(all.end(), channel.exchange->nested().begin(), channel.exchange->nested().end());
    all.push_back(channel.exchange);
  }
  return all;
}

void Channels::release() {
  open_ = false;
  while (!channels_.empty()) {
    const auto channel = channels_.extract(channels_.begin());
    if (channel.mapped().exchange) channel.mapped().exchange->detach();
  }
}

void Channels::send(std::string events) {
  if (open_ && !is_silent_) session_.send(std::move(events));
}

void Channels::forget(ChannelId channel) {
  const auto closed = channels_.extract(channel);
  if (!closed || !closed.mapped().exchange) return;
  auto& exchange = *closed.mapped().exchange;
  for (const auto& inner : exchange.nested()) {
    // The channel was cut short under it.
    if (exchange.damaged()) inner->lose_connection();
    inner->note_close();
  }
  exchange.note_close();
  exchange.detach();
}

void Channels::damage_all() {
  for (const auto& exchange : exchanges()) exchange->lose_connection();
}

void Channels::sever(Close how) {
  damage_all();
  session_.close(how);
}

void Channels::fall_silent() {
  damage_all();
  send(SshEvent{SshEvent::Kind::silence}.encoded());
  is_silent_ = true;
}

}  // namespace misfire
