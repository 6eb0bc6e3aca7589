#include "fakes/guest/utilities/children.hpp"

namespace misfire::guest::utilities {
namespace {

// Returns only if it fails.
Task<int> exec_or_report_error(Process& process, std::string caller, Words command,
                               std::string_view wording) {
  const auto error = co_await process.exec(command);
  const auto message = fmt::format(
      "{}: {}: {}\n", caller, fmt::format(fmt::runtime(wording), quote(command[0]), command[0]),
      error_text(error == EISDIR ? EACCES : error));
  co_await process.print_error(message);
  co_return error == ENOENT ? 127 : 126;
}

}  // namespace

Task<> become(Call& call, Words command, std::string_view wording) {
  co_await call.flush();
  call.status = co_await exec_or_report_error(call.process, call.name, std::move(command), wording);
}

Process& start_child(Call& call, Words command, std::string_view wording) {
  return call.process.fork(
      [caller = call.name, command = std::move(command), wording](Process& child) {
        return exec_or_report_error(child, caller, command, wording);
      });
}

Task<Exit> run_child(Call& call, Words command, std::string_view wording) {
  co_await call.flush();
  const int pid = start_child(call, std::move(command), wording).pid();
  const auto exit = co_await call.process.wait(pid);
  co_return *exit;
}

}  // namespace misfire::guest::utilities
