#include "fakes/blaxel/entry.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "fakes/blaxel/sandbox.hpp"
#include "harness/provider/world_view.hpp"

namespace misfire::blaxel {

using namespace std::chrono_literals;

std::string_view channel_name(Channel channel) {
  return channel == Channel::out ? "stdout" : "stderr";
}

std::vector<std::string_view> pieces_read(std::string_view bytes) {
  constexpr std::size_t size = 4096;
  std::vector<std::string_view> pieces;
  pieces.reserve(bytes.size() / size + 1);
  for (std::size_t at = 0; at < bytes.size(); at += size) pieces.push_back(bytes.substr(at, size));
  return pieces;
}

Entry::Entry(WorldView& world, const Guest& guest, ExecRequest request, ProcessPtr process)
    : world_(world), guest_(guest), request_(std::move(request)), process_(std::move(process)) {
  watch_run();
}

// The sandbox keeps every entry for as long as the world lasts, so `this` stays valid.
void Entry::watch_run() {
  runs_.push_back({process_});
  process_->watch({.on_exit = [this] { run_ended(); }});
  if (!request_.keep_alive || request_.timeout == 0s) return;
  // Each run has a timer of its own, which is set just after that of a waiting request.
  world_.scheduler().after(request_.timeout + 1ms, [this, run = process_] {
    if (tailed_ && run->running()) end(Signal::kill);
  });
}

std::string Entry::text(Channel channel) const {
  std::string all;
  for (const auto& run : runs_) {
    all = all.empty() ? run.process->text(channel) : std::move(all) + run.process->text(channel);
    if (channel == Channel::out) all += run.notice;
  }
  return all;
}

void Entry::each_read(const std::function<void(Channel, std::string_view)>& take) const {
  for (const auto& run : runs_) {
    const auto& output = run.process->output();
    for (std::size_t at = 0; at < std::min(output.size(), run.pieces_read); ++at) {
      for (const auto piece : pieces_read(output[at].bytes)) take(output[at].channel, piece);
    }
  }
}

void Entry::run_ended() {
  const bool ordered = status_ == "stopped" || status_ == "killed";

  if (!tailed_) return;
  exit_code_ = process_->ended_by() ? -1 : process_->exit_code();
  completed_ = world_.now();
  if (!ordered) status_ = exit_code_ == 0 ? "completed" : "failed";
  const auto most = request_.max_restarts;
  if (status_ != "failed" || !request_.restart_on_failure ||
      (most >= 0 && restart_count_ >= most)) {
    return finish();
  }
  const auto notice =
      fmt::format("\n[Process failed with exit code {}. Attempting restart {}/{}...]\n", exit_code_,
                  ++restart_count_, most < 0 ? "unlimited" : std::to_string(most));
  runs_.back().notice = notice;
  notify(notice);
  timer_ = world_.scheduler().after(1s, [this] { restart(); });
  release_followers();
}

void Entry::restart() {
  process_ = Process::start(guest_, {.recorded = true, .restart_of = runs_[0].process->execution()},
                            request_.launch());
  status_ = "running";
  exit_code_ = 0;
  completed_.reset();
  watch_run();
}

void Entry::finish() {
  finished_ = true;
  release_followers();
}

void Entry::release_followers() {
  for (auto& follower : std::exchange(followers_, {})) follow(std::move(follower));
}

void Entry::follow(Follower follower) {
  if (finished_ || (follower.one_run && completed_)) return follower.on_finish();
  followers_.push_back(std::move(follower));
}

void Entry::notify(std::string_view notice) {
  for (const auto& follower : std::vector(followers_)) {
    if (follower.on_notice) follower.on_notice(notice);
  }
}

void Entry::report_exit() {
  if (finished_) process_->report_exit();
}

void Entry::end(Signal signal) {
  const bool gently = signal == Signal::term;
  notify(gently ? "\n[Process is being gracefully terminated]\n"
                : "\n[Process is being forcefully killed]\n");
  status_ = gently ? "stopped" : "killed";
  process_->signal(signal, Cause::client, Reach::group);
}

void Entry::server_stopped() {
  if (std::exchange(tailed_, false)) runs_.back().pieces_read = process_->output().size();
  followers_.clear();
  world_.scheduler().cancel(timer_);
}

void Entry::adopt() {
  if (finished_) return;
  if (process_->running()) return poll();
  if (status_ == "running") status_ = "failed";
  if (!completed_) {
    exit_code_ = -1;
    completed_ = world_.now();
  }
  finish();
}

void Entry::poll() {
  if (process_->running()) {
    timer_ = world_.scheduler().after(1s, [this] { poll(); });
    return;
  }
  // The new server calls every end a completion, whatever the code.
  if (status_ == "running") status_ = "completed";
  exit_code_ = process_->ended_by() ? -1 : process_->exit_code();
  completed_ = world_.now();
  finish();
}

}  // namespace misfire::blaxel
