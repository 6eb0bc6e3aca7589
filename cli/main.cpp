#include <fmt/format.h>

#include <csignal>
#include <system_error>

#include "cli/commands.hpp"
#include "harness/base/input_error.hpp"
#include "harness/history/secrets.hpp"

namespace {

// A signal handler can reach nothing else.
std::atomic<bool> interrupted = false;

void handle_signals() {
  struct sigaction stop {};
  stop.sa_handler = [](int) { interrupted = true; };
  // The second one ends misfire at once, and each client's keeper cleans up.
  stop.sa_flags = static_cast<int>(SA_RESETHAND) | SA_RESTART;
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction inherited {};
    sigaction(number, nullptr, &inherited);
    if (number != SIGHUP || inherited.sa_handler != SIG_IGN) sigaction(number, &stop, nullptr);
  }
  // If it were left ignored, children would vanish before they could be waited for.
  signal(SIGCHLD, SIG_DFL);
  // The supervisor reads it from a descriptor.
  sigset_t child_signal;
  sigemptyset(&child_signal);
  sigaddset(&child_signal, SIGCHLD);
  sigprocmask(SIG_BLOCK, &child_signal, nullptr);
}

int dispatch(const misfire::Options& options) {
  if (options.command == "list") return misfire::list(options);
  if (options.command == "import") return misfire::import_evidence(options);
  if (options.command == "schema") return misfire::print_schema();
  if (options.command == "merge") return misfire::merge(options);
  handle_signals();
  if (options.command == "serve") return misfire::serve(options, interrupted);
  if (options.command == "test") return misfire::test_suite(options, interrupted);
  if (options.command == "init") return misfire::init(options, interrupted);
  if (options.command == "reproduce") return misfire::reproduce(options, interrupted);
  return misfire::test_client(options, interrupted);
}

void print_error(std::string_view message, const std::vector<std::string>& arguments) {
  auto secrets = misfire::secrets_in_environment();
  misfire::note_arguments(arguments, secrets);
  std::fflush(stdout);
  std::fputs(fmt::format("misfire: {}\n", misfire::Secrets(secrets).hide(message)).c_str(), stderr);
}

}  // namespace

int main(int argc, char** argv) {
  namespace status = misfire::exit_status;
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const auto fail_with = [&](int exit_status, std::string_view message) {
    print_error(message, arguments);
    return exit_status;
  };
  try {
    const auto parsed = misfire::parse_options(arguments);
    const auto* options = std::get_if<misfire::Options>(&parsed);
    return options == nullptr ? std::get<int>(parsed) : dispatch(*options);
  } catch (const misfire::InputError& error) {
    return fail_with(status::bad_input, error.what());
  } catch (const std::system_error& error) {
    // The machine said no: a full disk, no more descriptors, a folder that cannot be read.
    return fail_with(status::bad_input, error.what());
  } catch (const std::bad_alloc&) {
    return fail_with(status::bad_input, "out of memory; fewer --jobs need less");
  } catch (const std::exception& error) {
    return fail_with(status::bug,
                     fmt::format("this is a bug in misfire; please report it: {}", error.what()));
  }
}
