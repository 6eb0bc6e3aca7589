// Starts ./job, and again if that fails. With an argument, it first makes marked requests.
#include <pthread.h>
#include <sys/wait.h>

#include "vendor/http.hpp"

namespace job {

template <int Which>
void* worker(void* /*nothing*/) {
  const int connection = http::open_connection();
  if (Which == 0) http::post(connection, "echo @");
  if (Which == 1) http::post(connection, "echo @");
  if (Which == 2) http::post(connection, "echo @");
  close(connection);
  return nullptr;
}

void make_marked_requests() {
  std::array<pthread_t, 60> threads{};
  for (std::size_t i = 0; i < threads.size(); ++i)
    pthread_create(&threads[i], nullptr, std::array{worker<0>, worker<1>, worker<2>}[i % 3], {});
  for (const auto thread : threads) pthread_join(thread, nullptr);
  const int kept = http::open_connection();
  const auto inlined = [&] { http::post(kept, "echo @"); };
  inlined();
  http::post(kept, "echo @");
  auto* child = popen(R"(curl -s $MISFIRE_SANDBOX_URL/process -d '{"command":"echo @"}' >&2)", "r");
  pclose(child);
  const http::EventLoop loop{"echo none"};
  loop.run();
}

struct Client {
  [[gnu::noinline]] static void run(const char* command) {
    http::post(http::open_connection(), command);  // sends
  }
};

template <class Text>
void with_retry(Text command, int attempts) {
  for (int attempt = 0; attempt < attempts; ++attempt) {
    try {
      return Client::run(command);  // retries
    } catch (const http::Lost&) {
      std::puts("lost");
    }
  }
}

[[gnu::always_inline]] inline bool inlined_run() {
  try {
    Client::run("./job");
    return true;
  } catch (const http::Lost&) {
    return false;
  }
}

}  // namespace job

int main(int count, char** /*words*/) {
  if (std::getenv("CONNECTED_ON_3") != nullptr) http::post(3, "echo @");
  while (std::getenv("BACK_OFF") != nullptr) {
    if (job::inlined_run()) return 0;  // backs off
    sleep(1);
  }
  if (count > 1) job::make_marked_requests();
  job::with_retry("./job", count + 2);  // begins
  // A fork has the breakpoints too.
  if (fork() == 0) {
    job::Client::run("true");
    _exit(0);
  }
  int status = 0;
  wait(&status);
  std::printf("%d\n", status);
  return status == 0 ? 0 : 1;
}
