#include "harness/clients/tracer/snapshot/snapshot.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <bit>
#include <filesystem>
#include <set>

#include "harness/base/strings.hpp"
#include "harness/clients/tracer/snapshot/mappings.hpp"
#include "harness/clients/tracer/tree/filter.hpp"

namespace misfire::tracer {
namespace {

// The keeper is the parent of every snapshot and copy, and so reaps and kills them.
constexpr int as_a_sibling = CLONE_PARENT | SIGCHLD;

void check_nothing_is_pending(const Tracee& thread) {
  const auto status = read_proc(thread.proc("status"));
  for (const auto* field : {"SigPnd", "ShdPnd"}) {
    const auto signals = std::strtoull(std::string(proc_field(status, field)).c_str(), nullptr, 16);
    if (signals != 0)
      throw SnapshotError(
          fmt::format("signal {} is waiting for the client", std::countr_zero(signals) + 1));
  }
  const auto children = read_proc(thread.proc(fmt::format("task/{}/children", thread.id())));
  if (children.empty()) return;
  throw SnapshotError(
      fmt::format("the client has a child process that it has not waited for: {}",
                  printable(trim(read_proc(Tracee(std::stoi(children)).proc("comm"))))));
}

// Returns the call that it was in, as the client made it.
Syscall halt(const ProcessTree::Resting& thread, StopQueue& stops) {
  if (thread.is_stopped) return Syscall(thread.tracee);
  ptrace(PTRACE_INTERRUPT, thread.tracee.id(), nullptr, nullptr);
  stops.next(thread.tracee);
  Syscall call(thread.tracee);
  if (call.number() < 0 || !was_interrupted(call.result())) {
    throw SnapshotError(
        fmt::format("the client is halfway through a system call that {} made",
                    library_of(call.registers(), thread.tracee, mappings_of(thread.tracee))));
  }
  return thread.entry.value_or(call);
}

void kill_and_reap(pid_t traced) {
  kill(traced, SIGKILL);
  for (int status = 0; waitpid(traced, &status, __WALL) > 0 && WIFSTOPPED(status);) continue;
}

// Returns the new process, stopped.
pid_t fork_from(const Tracee& parent, Batch batch, StopQueue& stops) {
  const auto fork = batch.must(SYS_clone, as_a_sibling);
  batch.run(parent, stops);
  const Tracee child(static_cast<pid_t>(batch.result(fork)));
  stops.next(child);
  return child.id();
}

std::string parent_of(const Tracee& process) {
  return std::string(proc_field(read_proc(process.proc("status")), "PPid"));
}

}  // namespace

Snapshot::Snapshot(ProcessTree& tree, const RunContext& context, Silence silence,
                   const ServicePort::Listeners& listeners)
    : silence_(silence), memory_(tree.memory()) {
  const auto resting = tree.resting_threads();
  const auto& client = resting.front().tracee;
  StopQueue stops;
  std::vector<Syscall> calls;
  for (const auto& thread : resting) {
    check_nothing_is_pending(thread.tracee);
    calls.push_back(halt(thread, stops));
  }
  for (const auto& call : calls) threads_.emplace_back(call, threads_.empty(), stops);
  files_ = inspect_open_files(client, context, memory_.timers, listeners, stops);
  directory_ = std::filesystem::read_symlink(client.proc("cwd"));
  keep(client, memory_.threads.front().first_id != client.id(), context.view, stops);
}

void Snapshot::keep(const Tracee& client, bool is_a_copy, files::View& view, StopQueue& stops) {
  const auto& store = view.store();
  Batch preparation;
  std::vector<Word> code;
  for (const auto& [start, end, permissions, offset, name, left_out_of_forks] :
       mappings_of(client)) {
    const bool is_shared = permissions.ends_with('s');
    const bool is_writable = permissions.starts_with("rw");
    if (is_shared && store.holds(name) && !name.ends_with("(deleted)")) {
      files_.mapped.push_back({name, start, end - start, offset,
                               (permissions.starts_with('r') ? PROT_READ : 0) |
                                   (is_writable ? PROT_WRITE : 0) |
                                   (contains(permissions, "x") ? PROT_EXEC : 0)});
    } else if (is_shared && (is_writable || store.holds(name))) {
      throw SnapshotError("the client shares memory through " + steady_name(name, view));
    } else if (is_shared) {
      mapped_files_.push_back(name);
    }
    if (contains(permissions, "x") && name.starts_with('/')) code.push_back(start);
    if (left_out_of_forks) preparation.must(SYS_madvise, start, end - start, MADV_DOFORK);
  }
  process_ = fork_from(client, std::move(preparation), stops);
  const Tracee kept(process_);
  try {
    Batch batch;
    // In case the keeper is killed too.
    batch.must(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
    if (!is_a_copy) {
      const auto filter = make_filter_for_copies(code);
      const auto program = batch.place_bytes(
          {reinterpret_cast<const char*>(filter.data()), filter.size() * sizeof(sock_filter)});
      batch.must(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0,
                 batch.place(std::array<Word, 2>{filter.size(), program}));
    }
    batch.run(kept, stops);
    keeper_ = parent_of(kept);
    park(kept);
  } catch (...) {
    kill_and_reap(process_);
    throw;
  }
}

std::vector<std::string> Snapshot::files_in_use() const {
  auto paths = of_service ? of_service->files_in_use() : std::vector<std::string>{};
  paths.insert(paths.end(), mapped_files_.begin(), mapped_files_.end());
  for (const auto& file : files_.files) {
    if (file.kind == OpenFile::Kind::file) paths.push_back(file.path);
  }
  return paths;
}

std::string Snapshot::libraries_of_threads() const {
  const Tracee kept(process_);
  if (threads_.size() == 1 || parent_of(kept) != keeper_) return "";
  const auto mappings = mappings_of(kept);
  std::set<std::string> libraries;
  for (std::size_t i = 1; i < threads_.size(); ++i)
    libraries.insert(library_of(threads_[i].registers(), kept, mappings));
  return fmt::format("{}", fmt::join(libraries, ", "));
}

pid_t Snapshot::fork() const {
  const Tracee kept(process_);
  // If it has been killed, its id may be a stranger's by now.
  if (parent_of(kept) != keeper_ || !seize(kept)) throw SnapshotError("a snapshot has been killed");
  try {
    StopQueue stops;
    ptrace(PTRACE_INTERRUPT, process_, nullptr, nullptr);
    stops.next(kept);
    const auto copy = fork_from(kept, {}, stops);
    park(kept);
    return copy;
  } catch (...) {
    kill_and_reap(process_);
    throw;
  }
}

Snapshot::Revived Snapshot::revive(pid_t copy, const RunContext& context,
                                   const std::string& folder) const {
  const Tracee main(copy);
  StopQueue stops;
  memory_.timers.make_pipes_anew();
  reopen_files(files_, main, context, folder, stops);
  Batch batch;
  // A signal to its group must not reach the snapshots.
  batch.must(SYS_setpgid, 0, 0);
  batch.must(SYS_chdir, batch.place_text(directory_));
  std::vector<Batch::Call> births;
  for (std::size_t i = 1; i < threads_.size(); ++i)
    births.push_back(threads_[i].add_birth_to(batch));
  batch.run(main, stops);

  std::vector<pid_t> ids{copy};
  for (const auto birth : births) ids.push_back(static_cast<pid_t>(batch.result(birth)));
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (i > 0) stops.next(Tracee(ids[i]));
    threads_[i].restore_in(Tracee(ids[i]), i == 0, stops);
  }
  Revived revived{std::move(ids)};
  for (const auto& file : files_.files) {
    if (file.kind != OpenFile::Kind::socket) continue;
    const auto inode = revived.new_sockets[file.inode] = main.inode_of(file.number());
    if (file.state == OpenFile::State::listening) revived.listeners[inode] = file.bound_to;
  }
  return revived;
}

void Snapshot::let_run(const Revived& copy, ProcessTree& tree) const {
  tree.take_over(copy.threads, memory_, copy.new_sockets);
}

}  // namespace misfire::tracer
