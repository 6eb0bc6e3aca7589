// A jail as its fake uses it. Each has a thread of its own, because a thread can wait only for all
// that it traces at once, and because no other thread's fork may copy the ends of its pipes.
#include <fmt/format.h>
#include <linux/close_range.h>
#include <netinet/in.h>
#include <sys/prctl.h>

#include <csignal>
#include <thread>

#include "harness/base/input_error.hpp"
#include "harness/base/strings.hpp"
#include "harness/clients/bridge/forwarding.hpp"
#include "harness/clients/run/jails.hpp"
#include "harness/clients/system/sockets.hpp"
#include "harness/clients/tracer/jail/warden.hpp"
#include "harness/history/ledger.hpp"

namespace misfire {
namespace {

using tracer::JailFiles;

template <class Work>
auto with_failures_named(const Work& work) try {
  return work();
} catch (const tracer::Unmodelled& what) {
  throw JailFailure(
      "not_simulated",
      fmt::format("in the real guest, simulated time does not cover {}", what.what()));
} catch (const files::CannotKeepPrivate&) {
  throw JailFailure("not_modelled", "a real guest cannot run a 32-bit program");
} catch (const std::system_error& error) {
  throw JailFailure(error.code().value() == ENOSPC ? "over_limit" : "not_modelled",
                    "in the real guest, misfire failed at " + printable(error.what()));
} catch (const InputError& error) {
  throw JailFailure("over_limit", "in the real guest, " + printable(error.what()));
}

class JailThread {
 public:
  JailThread() = default;
  ~JailThread() {
    errands.stop();
    thread_.join();
  }

  tracer::Errands errands;

 private:
  std::thread thread_{[this] {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, nullptr);
    // The waits between idle tests are shorter than the default slack.
    prctl(PR_SET_TIMERSLACK, 1000);
    errands.serve();
  }};
};

class ThreadedJail final : public Jail {
 public:
  ThreadedJail(WorldView& world, const JailSpec& spec, JailWatcher& watcher) : world_(world) {
    try {
      thread_.errands.run([&] {
        checked(syscall(SYS_close_range, 3, ~0U, CLOSE_RANGE_UNSHARE), "close_range");
        warden_.emplace(world, spec, watcher);
      });
    } catch (const std::system_error& error) {
      throw JailFailure("no_real_guest",
                        fmt::format("this machine does not let misfire make a real guest ({})",
                                    printable(error.what())));
    }
  }
  ~ThreadedJail() override {
    thread_.errands.run([&] { warden_.reset(); });
  }

  std::optional<Duration> run() override {
    for (;;) {
      const auto next = on_its_thread([&] { return warden_->run(std::exchange(orders_, {})); });
      std::erase_if(requests_, [](const auto& request) { return !request->open(); });
      bool moved = false;
      for (const auto& request : requests_) {
        request->acknowledge();
        moved = request->pump() || moved;
      }
      if (!moved) return next;
    }
  }

  void start(JailCommand command) override { orders_.commands.push_back(std::move(command)); }
  void signal(int pid, int signal) override { orders_.signals.emplace_back(pid, signal); }
  void release(int pid, int exit_code) override { orders_.releases.emplace_back(pid, exit_code); }

  void forward(int port, const ExchangePtr& exchange, ReplyWatcher watcher,
               std::function<void()> wake) override {
    auto socket = connect_to(port);
    // As a port's proxy does when nothing listens behind it.
    if (!socket) return exchange->reset();
    const auto& request = exchange->request();
    auto& forwarding = requests_.emplace_back(std::make_shared<Forwarding>(
        world_, Duration{}, std::move(socket), request, std::move(watcher)));
    forwarding->on_delivery(std::move(wake));
    forwarding->start(serialize_request(request, ""), exchange);
  }

  std::map<int, Member> members() override {
    return on_its_thread([&] { return warden_->tree().members(); });
  }

  std::vector<std::string> environment_of(int pid) override {
    const tracer::Tracee process(warden_->tree().outside(pid));
    const auto variables = read_proc(process.proc("environ"));
    const auto entries = split(variables, '\0');
    return {entries.begin(), entries.end()};
  }

  JailStreamPtr borrow(int pid, int descriptor) override {
    return on_its_thread([&] { return warden_->borrow(pid, descriptor); });
  }

  std::optional<JailFile> status(const std::string& path) override {
    return inside([&] { return warden_->files().status(path); });
  }
  std::string read(const std::string& path) override {
    return inside([&] { return JailFiles::read(path); });
  }
  std::vector<std::string> list(const std::string& folder) override {
    return inside([&] { return JailFiles::list(folder); });
  }
  void put(const std::string& path, const JailFile& file, const std::string* bytes) override {
    inside([&] { warden_->files().put(path, file, bytes); });
  }
  void link(const std::string& existing, const std::string& path) override {
    inside([&] { warden_->files().link(existing, path); });
  }
  void remove(const std::string& path) override {
    inside([&] { warden_->files().remove(path); });
  }

 private:
  template <class Work>
  std::invoke_result_t<Work> on_its_thread(const Work& work) {
    return with_failures_named([&] { return thread_.errands.run(work); });
  }
  template <class Work>
  std::invoke_result_t<Work> inside(const Work& work) {
    return with_failures_named([&] { return warden_->agent().run(work); });
  }

  // The socket is made in the jail's network, and then copied to this thread.
  Descriptor connect_to(int port) {
    const int theirs = inside([] {
      return checked(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), "socket");
    });
    auto ours = copy_descriptor(warden_->agent().pid(), theirs);
    inside([&] { close(theirs); });
    const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}};
    // On loopback the first call settles it, and the second tells how.
    for (int call = 0; call < 2; ++call) {
      if (connect(ours.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0)
        break;
      if (errno == ECONNREFUSED) return {};
    }
    return ours;
  }

  WorldView& world_;
  std::optional<tracer::Warden> warden_;
  JailThread thread_;
  tracer::Warden::Orders orders_;
  std::vector<std::shared_ptr<Forwarding>> requests_;
};

// For a jail that runs nothing.
class NoWatcher final : public JailWatcher {
  void on_birth(const Moment&, int, int) override {}
  ExecChoice before_exec(int, const std::vector<std::string>&) override { return {}; }
  void on_exec(const Moment&, int, std::vector<std::string>, std::string) override {}
  ExitChoice before_exit(const Moment&, int, int code) override { return {code}; }
  void on_end(const Moment&, int, int) override {}
  void on_change(const Moment&, int, const std::string&, Change) override {}
  void on_more_written(const std::string&) override {}
  void on_connect(int, bool) override {}
};

}  // namespace

std::unique_ptr<Jail> make_jail(WorldView& world, const JailSpec& spec, JailWatcher& watcher) {
  return std::make_unique<ThreadedJail>(world, spec, watcher);
}

void check_that_jails_work() try {
  Ledger ledger;
  WorldView world(ledger, {});
  NoWatcher watcher;
  ThreadedJail jail(world, {.shares = {{"/usr", {"/usr"}}}}, watcher);
  jail.start({.program = {stand_in_path, {"trial"}}});
  jail.run();
} catch (const JailFailure& failure) {
  throw InputError(failure.what());
}

}  // namespace misfire
