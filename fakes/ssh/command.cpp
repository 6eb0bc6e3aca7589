#include "fakes/ssh/command.hpp"

#include <algorithm>
#include <array>

#include "fakes/guest/utilities/builtins.hpp"
#include "harness/provider/ssh_channel.hpp"

namespace misfire::vm::ssh {
namespace {

constexpr std::array signals_that_a_client_may_send{SIGHUP,  SIGINT,  SIGKILL, SIGQUIT,
                                                    SIGTERM, SIGUSR1, SIGUSR2};
// sshd has one name for all others.
constexpr std::array signals_with_names{SIGABRT, SIGALRM, SIGFPE,  SIGHUP,  SIGILL,
                                        SIGINT,  SIGKILL, SIGPIPE, SIGQUIT, SIGSEGV,
                                        SIGTERM, SIGUSR1, SIGUSR2};

std::string status_frame(const Process& process, int exit_code) {
  if (!process.ended_by())
    return channel_frame(ChannelFrame::exit_status, std::to_string(exit_code));
  const int signal = static_cast<int>(*process.ended_by());
  const bool has_name = std::ranges::count(signals_with_names, signal) > 0;
  return channel_frame(ChannelFrame::exit_signal,
                       has_name ? guest::signal_name(signal) : "SIG@openssh.com");
}

Relay frames_for(const ExchangePtr& channel, Process& process) {
  const auto output = [channel](Channel stream, std::string_view bytes) {
    const auto kind = stream == Channel::out ? ChannelFrame::output : ChannelFrame::error_output;
    channel->send(channel_frame(kind, bytes));
  };
  const auto exit = [channel, output, &process](int code) {
    if (!process.has_open_output()) return channel->finish(status_frame(process, code));
    // A job in the background has the command's output, and so holds the channel open.
    channel->send(status_frame(process, code));
    process.watch_after_exit(output, [channel, &process] {
      observe_output(*channel, process);
      channel->finish();
    });
  };
  return {.output = output, .exit = exit, .lost = [channel] { channel->finish(); }};
}

void pass_input(const ExchangePtr& channel, const ProcessPtr& process, bool has_terminal) {
  channel->on_input(
      [process, write = stdin_writer(channel, process)](std::string_view bytes, bool is_a_signal) {
        if (!is_a_signal) return write(bytes);
        for (const int signal : signals_that_a_client_may_send) {
          if (guest::signal_name(signal) == bytes)
            process->signal(Signal{signal}, Cause::client, Reach::group);
        }
      });
  // A terminal has no end of input to pass on.
  if (!has_terminal) channel->on_input_end([process] { process->close_stdin(); });
}

void hang_up_when_gone(Exchange& channel, const ProcessPtr& process) {
  // A close takes a moment to reach sshd, so what takes no time has been done by then.
  static constexpr std::chrono::milliseconds delay(1);
  channel.on_gone([&channel, process] {
    if (!process->running() && !process->has_open_output()) return;
    channel.world().scheduler().after(delay, [process, gone = channel.shared_from_this()] {
      process->hang_up(gone->damaged() ? Cause::fault : Cause::client);
    });
  });
}

}  // namespace

void serve_command(Fleet& fleet, Machine& machine, const LaunchSpec& launch,
                   const ExchangePtr& channel) {
  // Before the reply opens, since a fault on the reply may end the exchange.
  const auto job = fleet.start(channel, machine, launch);
  channel->open({}, Framing::channel);
  fleet.follow(channel, machine, *job, frames_for(channel, *job->process));
  pass_input(channel, job->process, launch.tty);
  hang_up_when_gone(*channel, job->process);
}

}  // namespace misfire::vm::ssh
