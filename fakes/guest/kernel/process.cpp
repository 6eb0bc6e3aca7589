#include "fakes/guest/kernel/process.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "fakes/guest/kernel/kernel.hpp"
#include "fakes/guest/kernel/programs.hpp"
#include "harness/base/strings.hpp"
#include "harness/provider/world_view.hpp"

namespace misfire::guest {
namespace {

constexpr std::size_t steps_for_a_fork = 4;
constexpr int not_modelled_exit = 125;

// A connection to one of the guest's own ports. That it opens is all that is known.
class OwnPort : public OpenFile {
 public:
  explicit OwnPort(WorldView& world) : world_(world) {}

  Result<std::string> read(std::size_t /*most*/, std::optional<char> /*delimiter*/) override {
    return refuse();
  }
  Result<std::size_t> write(std::string_view bytes, const Caller& /*caller*/) override {
    if (trim(bytes).empty()) return bytes.size();
    return refuse();
  }

 private:
  Failure refuse() {
    world_.record().mark_inconclusive(
        "not_modelled",
        "misfire's guest does not model talking to a port; give the command a rule");
    return {EIO};
  }

  WorldView& world_;
};

void leave_if_ended(const ProcessState& state) {
  if (state.exit) throw ProcessEnded{};
}

[[noreturn]] void end_line(ProcessState& state) {
  state.kernel.signal_each([&](const ProcessState& other) { return other.line == state.line; },
                           SIGKILL, Cause::itself);
  throw ProcessEnded{};
}

// Why a call that is not ready should give up, if it should.
Errno reason_not_to_wait(ProcessState& state, Deadline deadline) {
  if (!state.pending_signals.empty()) return EINTR;
  return deadline && *deadline <= state.process.now() ? ETIMEDOUT : 0;
}

std::optional<int> descriptor_named(std::string_view path) {
  if (path == "/dev/stdin") return 0;
  if (path == "/dev/stdout") return 1;
  if (path == "/dev/stderr") return 2;
  for (const std::string_view folder : {"/dev/fd/", "/proc/self/fd/"}) {
    if (path.starts_with(folder)) return parse_integer(path.substr(folder.size()));
  }
  return std::nullopt;
}

Task<Result<std::string>> read_some(ProcessState& state, File file, std::size_t most,
                                    std::optional<char> delimiter, Deadline deadline) {
  if (!file) co_return Failure{EBADF};
  while (true) {
    auto bytes = file->read(most, delimiter);
    if (bytes.error() != EAGAIN) {
      state.process.count_bytes(bytes->size());

      co_return bytes;
    }
    if (const auto error = reason_not_to_wait(state, deadline)) co_return Failure{error};
    file->wait_list().add(state);
    co_await state.kernel.pause(state, deadline);
  }
}

Task<Result<std::string>> read_until(ProcessState& state, File file, std::optional<char> delimiter,
                                     Deadline deadline) {
  std::string all;
  Holding held(state.process.memory());
  while (true) {
    const auto part = co_await read_some(state, file, file_size_limit, delimiter, deadline);
    if (!part) {
      if (!all.empty()) file->put_back(all);
      co_return Failure{part.error()};
    }
    all += *part;
    held.set(all.size());
    if (all.size() > file_size_limit) {
      state.process.over_limit(fmt::format("{} MiB in one string", file_size_limit >> 20));
    }
    if (part->empty() || part->back() == delimiter) co_return all;
  }
}

}  // namespace

std::size_t size_of(const Words& words) {
  std::size_t size = 0;
  for (const auto& word : words) size += sizeof(std::string) + word.size();
  return size;
}

std::size_t size_of(const Environment& environment) {
  std::size_t size = 0;
  for (const auto& entry : environment)
    size += 2 * sizeof entry + entry.first.size() + entry.second.size();
  return size;
}

const Words& Process::arguments() const {
  return state_.row.arguments;
}

Environment& Process::environment() {
  return state_.environment;
}

int Process::pid() const {
  return state_.row.pid;
}

int Process::parent_pid() const {
  return state_.row.parent;
}

const User& Process::user() const {
  return state_.caller.user;
}

void Process::set_user(User user) {
  state_.caller.user = std::move(user);
}

const std::string& Process::folder() const {
  return state_.caller.folder;
}

Errno Process::change_folder(std::string_view path) {
  auto folder = files().enter(path);
  if (folder) state_.caller.folder = std::move(*folder);
  return folder.error();
}

unsigned Process::umask() const {
  return state_.caller.umask;
}

void Process::set_umask(unsigned mask) {
  state_.caller.umask = mask & 0777;
}

const std::string& Process::host_name() const {
  return state_.kernel.tree().disk().host_name;
}

Files Process::files() {
  return {state_.kernel.tree(), state_.caller};
}

Result<File> Process::open(std::string_view path, OpenMode mode, unsigned permissions) {
  if (path == "/dev/null" && mode != OpenMode::create_new) return make_empty_device();
  if (path == "/dev/tty") {
    if (!state_.terminal) return Failure{ENXIO};
    return File(state_.terminal);
  }
  if (const auto number = descriptor_named(path)) {
    if (auto file = descriptor(*number)) return file;
    return Failure{ENOENT};
  }
  // This is how a command in a container writes to the container's log.
  if (path == "/proc/1/fd/1" || path == "/proc/1/fd/2") {
    const auto& all = state_.kernel.processes();
    const auto init = all.find(1);
    auto file = init == all.end() ? nullptr : init->second->process.descriptor(path.back() - '0');
    if (file) return file;
  }
  for (const auto& port : state_.kernel.ports()) {
    if (path == "/dev/tcp/localhost/" + port || path == "/dev/tcp/127.0.0.1/" + port)
      return File(std::make_shared<OwnPort>(state_.kernel.world()));
  }
  if (path.starts_with("/dev/tcp/") || path.starts_with("/dev/udp/")) not_modelled("networks");
  return files().open(path, mode, permissions);
}

File Process::descriptor(int number) const {
  const auto found = state_.descriptors.find(number);
  return found == state_.descriptors.end() ? nullptr : found->second;
}

void Process::set_descriptor(int number, File file) {
  if (file) {
    state_.descriptors[number] = std::move(file);
  } else {
    state_.descriptors.erase(number);
  }
}

const Descriptors& Process::descriptors() const {
  return state_.descriptors;
}

Pipe Process::pipe() {
  return make_pipe(memory());
}

File Process::file_holding(std::string bytes) {
  auto node = std::make_shared<Node>(Node{.status = {.mode = 0600}, .bytes = std::move(bytes)});
  state_.kernel.tree().count_memory(*node);
  return state_.kernel.tree().open(std::move(node), OpenMode::read, state_.caller, false);
}

bool Process::is_terminal(const File& file) const {
  return file && file->is_terminal();
}

bool Process::has_lost_reader(const File& file) const {
  return file && file->has_lost_reader();
}

Result<FileStatus> Process::status(const File& file) const {
  if (!file) return Failure{EBADF};
  return file->status();
}

Errno Process::seek(const File& file, std::size_t position) {
  return file ? file->seek(position) : EBADF;
}

Task<Result<std::string>> Process::read(File file, std::size_t most, Deadline deadline) {
  return read_some(state_, std::move(file), most, std::nullopt, deadline);
}

Task<Result<std::string>> Process::read_line(File file, char delimiter, Deadline deadline) {
  return read_until(state_, std::move(file), delimiter, deadline);
}

Task<Result<std::string>> Process::read_all(File file) {
  return read_until(state_, std::move(file), std::nullopt, {});
}

Task<Errno> Process::write(File file, std::string_view bytes) {
  if (!file) co_return EBADF;
  count_bytes(bytes.size());
  while (!bytes.empty()) {
    const auto written = file->write(bytes, state_.caller);
    // Whoever took the bytes may have killed the process, or passed a limit.
    step(0);
    if (written.error() == EAGAIN) {
      file->wait_list().add(state_);
      co_await state_.kernel.pause(state_);
    } else if (!written) {
      if (written.error() == EFBIG) end_line(state_);
      if (written.error() == EPIPE) kill(pid(), SIGPIPE);
      co_return written.error();
    }
    bytes.remove_prefix(*written);
  }
  co_return 0;
}

Task<Errno> Process::lock(File file, Lock kind, Deadline deadline) {
  if (!file) co_return EBADF;
  while (file->lock(kind) == EAGAIN) {
    const auto error = reason_not_to_wait(state_, deadline);
    if (error != 0) co_return error == ETIMEDOUT ? EWOULDBLOCK : error;
    file->wait_list().add(state_);
    co_await state_.kernel.pause(state_, deadline);
  }
  co_return 0;
}

Task<Errno> Process::wait_for_change(Deadline deadline) {
  if (const auto error = reason_not_to_wait(state_, deadline)) co_return error;
  step();
  auto& tree = state_.kernel.tree();
  auto until = tree.next_growth();
  if (deadline) until = std::min(*deadline, until.value_or(*deadline));
  tree.watchers().add(state_);
  co_await state_.kernel.pause(state_, until);
  co_return reason_not_to_wait(state_, deadline);
}

Process& Process::fork(Program program) {
  const auto& all = state_.kernel.processes();
  step(steps_for_a_fork + all.size() / 32 + state_.environment.size() / 16 +
       state_.held.bytes() / bytes_per_step / 16);
  // The ledger keeps each pid.
  memory().keep(2 * sizeof(std::string));
  const auto is_alive = [](const auto& entry) { return !entry.second->exit; };
  if (all.size() >= process_limit &&
      std::ranges::count_if(all, is_alive) >= std::ptrdiff_t{process_limit}) {
    over_limit(fmt::format("{} processes at once", process_limit));
  }
  return state_.kernel.fork(state_, std::move(program)).process;
}

Task<Result<Exit>> Process::wait(int pid, Deadline deadline) {
  while (true) {
    bool has_child = false;
    const auto& all = state_.kernel.processes();
    const auto [first, last] = pid < 0 ? std::pair(all.begin(), all.end()) : all.equal_range(pid);
    for (auto entry = first; entry != last; ++entry) {
      if (entry->second->row.parent != this->pid()) continue;
      has_child = true;
      if (const auto exit = entry->second->exit) {
        state_.kernel.reap(exit->pid);
        co_return *exit;
      }
    }
    if (!has_child) co_return Failure{ECHILD};
    if (const auto error = reason_not_to_wait(state_, deadline)) co_return Failure{error};
    co_await state_.kernel.pause(state_, deadline);
  }
}

void Process::exit(int code) {
  throw ProcessEnded{code};
}

std::vector<ProcessRow> Process::process_table() const {
  std::vector<ProcessRow> table;
  for (const auto& [pid, process] : state_.kernel.processes()) {
    if (process->exit) continue;
    state_.process.count_work(process->held.bytes() / 16);
    auto& row = table.emplace_back(process->row);
    row.user = process->caller.user;
    row.has_terminal = process->terminal != nullptr;
  }
  state_.line->is_final = false;
  return table;
}

int Process::group() const {
  return state_.row.group;
}

void Process::set_group(int group) {
  state_.row.group = group;
}

void Process::start_session() {
  state_.row.group = state_.row.session = pid();
  state_.terminal.reset();
}

void Process::set_foreground(int group) {
  if (state_.terminal) state_.terminal->set_foreground(group);
}

Errno Process::kill(int pid, int signal) {
  Errno error = ESRCH;
  const auto chosen = [&](const ProcessState& other) {
    const auto& row = other.row;
    const bool named = pid > 0     ? row.pid == pid
                       : pid == -1 ? row.pid != 1 && &other != &state_
                                   : -row.group == (pid == 0 ? -group() : pid);
    if (!named || other.exit) return false;
    const bool allowed = user().uid == 0 || user().uid == other.caller.user.uid;
    if (error != 0) error = allowed ? 0 : EPERM;
    // Nothing within its container can kill pid 1.
    return allowed && signal != 0 && !(other.is_init && signal == SIGKILL);
  };
  step(1 + state_.kernel.processes().size() / 8);
  state_.kernel.signal_each(chosen, signal, Cause::client);
  leave_if_ended(state_);
  return error;
}

OnSignal Process::on_signal(int signal) const {
  const auto found = state_.signal_actions.find(signal);
  return found == state_.signal_actions.end() ? OnSignal::take_default : found->second;
}

void Process::set_on_signal(int signal, OnSignal action) {
  state_.signal_actions[signal] = action;
  if (action != OnSignal::handle) std::erase(state_.pending_signals, signal);
}

std::optional<int> Process::take_signal() {
  auto& pending = state_.pending_signals;
  if (pending.empty()) return std::nullopt;
  const int signal = pending.front();
  pending.erase(pending.begin());
  return signal;
}

Time Process::now() const {
  return state_.kernel.tree().now();
}

Task<Errno> Process::sleep(std::optional<Duration> length) {
  Deadline deadline;
  if (length && *length <= longest_duration) deadline = now() + *length;
  // Even the shortest sleep lets others run.
  if (deadline && *deadline <= now()) co_await state_.kernel.give_way(state_);
  while (true) {
    const auto error = reason_not_to_wait(state_, deadline);
    if (error != 0) co_return error == ETIMEDOUT ? 0 : error;
    co_await state_.kernel.pause(state_, deadline);
  }
}

std::uint64_t Process::random() {
  return state_.kernel.tree().random().next();
}

std::string Process::issue(std::string text) {
  memory().keep(2 * sizeof(std::string) + text.size());
  return state_.kernel.world().record().issue(std::move(text));
}

void Process::not_modelled(std::string_view what) {
  state_.kernel.world().record().mark_inconclusive(
      "not_modelled",
      fmt::format("misfire's guest does not model {}; give the command a rule", printable(what)));
  exit(not_modelled_exit);
}

void Process::over_limit(std::string_view what) {
  state_.kernel.world().record().mark_inconclusive(
      "over_limit", fmt::format("a command passed a limit of misfire's guest: {}", what));
  end_line(state_);
}

void Process::step(std::size_t steps) {
  leave_if_ended(state_);
  if (state_.line->printed > file_size_limit)
    over_limit(fmt::format("more than {} MiB of output", file_size_limit >> 20));
  if (const auto& world = state_.kernel.world(); world.is_full()) over_limit(world.limit_passed());
  if (state_.kernel.count_steps(steps)) return;
  over_limit(fmt::format("{} steps with no time passing", step_limit));
}

void Process::count_work(std::size_t units) {
  state_.work += units;
  if (state_.work >= bytes_per_step) step(std::exchange(state_.work, 0) / bytes_per_step);
}

MemoryAccount& Process::memory() {
  return state_.kernel.world().memory();
}

void Process::count_bytes(std::size_t bytes) {
  step(1 + bytes / bytes_per_step);
}

}  // namespace misfire::guest
