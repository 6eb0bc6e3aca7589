// The verbs that carry a container's bytes: exec, logs and cp.
#include <algorithm>

#include "fakes/guest/utilities/archive.hpp"
#include "fakes/guest/utilities/paths.hpp"
#include "fakes/guest/visit.hpp"
#include "fakes/machine/docker_cli/verbs.hpp"

namespace misfire::vm::cli {
namespace {

struct CopyEnd {
  ContainerPtr container;  // Null for the VM.
  guest::Files files;
  std::string path;
};

CopyEnd copy_end(Session& session, const std::string& word) {
  if (word == "-") session.call.not_modelled("archive on a stream");
  const auto colon = word.find(':');
  if (colon == std::string::npos || word.starts_with('/') || word.starts_with('.')) {
    return {nullptr, session.call.files, word};
  }
  const auto container = session.daemon.get(word.substr(0, colon));
  return {container, container->guest.files(), word.substr(colon + 1)};
}

}  // namespace

// A caller's own terminal already echoes and ends lines, and a second would do that again.
bool needs_terminal(Session& session, bool input) {
  auto& process = session.call.process;
  if (input && !process.is_terminal(process.descriptor(0))) {
    session.fail("the input device is not a TTY");
  }
  return !process.is_terminal(process.descriptor(1));
}

Task<> exec_in(Session& session, ContainerPtr container, bool input, bool terminal) {
  auto& call = session.call;
  if (!container->running()) {
    throw HttpError(409, fmt::format("Container {} is not running", container->id));
  }
  const bool detached = call.has("d");
  docker::ExecConfig config;
  config.argv.assign(call.operands.begin() + 1, call.operands.end());
  config.attach_stdin = input && !detached;
  config.tty = terminal && !detached && needs_terminal(session, input);
  config.environment = passed_variables(session);
  config.user = call.value("u").value_or("");
  config.working_directory = call.value("w").value_or("");
  auto launch = container->launch(config);
  if (const auto error_message = docker::runtime_error_message(container->guest, launch)) {
    // The daemon sends this as the command's output.
    call.print("OCI runtime exec failed: exec failed: " + *error_message + "\r\n");
    call.stop(126);
  }
  auto inner = Process::start(container->guest, {.caller = &call.process}, std::move(launch));
  if (!detached) call.status = co_await attend(call.process, std::move(inner), input);
}

Task<> exec(Session& session) {
  session.parse("i|interactive t|tty d|detach e|env= u|user= w|workdir= privileged",
                OptionOrder::before_operands);
  session.need_operands(2);
  auto& call = session.call;
  return exec_in(session, session.daemon.get(call.operands[0]), call.has("i"), call.has("t"));
}

Task<> print_logs(Session& session, Containers containers, bool prefixed, bool follow) {
  auto& call = session.call;
  const auto tail = parse_integer(call.value("n").value_or("")).value_or(-1);
  const bool merged = session.verb != "logs";
  std::vector<std::size_t> printed;
  std::size_t width = 0;
  for (const auto& container : containers) {
    const auto size = container->log.size();
    printed.push_back(tail < 0 ? 0 : size - std::min<std::size_t>(size, tail));
    width = std::max(width, container->config.name.size());
    if (container->running()) mark_as_changing(call.process);
  }
  for (;;) {
    bool any_new = false;
    for (std::size_t at = 0; at < containers.size(); ++at) {
      const auto& container = *containers[at];
      for (; printed[at] < container.log.size(); ++printed[at], any_new = true) {
        const auto entry = container.log[printed[at]];
        auto line = prefixed ? fmt::format("{:{}}  | ", container.config.name, width) : "";
        if (call.has("timestamps")) line += call.process.issue(rfc3339_nano(entry.at)) + ' ';
        line += entry.line;
        if (merged && !line.ends_with('\n')) line += '\n';
        merged || entry.channel == Channel::out ? call.print(line) : call.print_error(line);
      }
    }
    co_await call.flush();
    if (follow && any_new) continue;
    if (!follow || std::ranges::none_of(containers, &docker::Container::running)) co_return;
    co_await session.wait_on(containers);
  }
}

Task<> logs(Session& session) {
  session.parse("n|tail= f|follow timestamps|t");
  session.need_operands(1);
  auto& call = session.call;
  return print_logs(session, {session.daemon.get(call.operands[0])}, false, call.has("f"));
}

Task<> copy(Session& session) {
  using namespace guest::utilities;
  session.parse("q|quiet");
  session.need_operands(2);
  auto& call = session.call;
  const auto from = copy_end(session, call.operands[0]);
  const auto to = copy_end(session, call.operands[1]);
  if (!from.container == !to.container) {
    session.fail(to.container ? "copying between containers is not supported"
                              : "must specify at least one container source");
  }
  const auto need = [&](const CopyEnd& end, const std::string& path) {
    if (is_present(end.files, path)) return;
    if (!end.container)
      session.fail("lstat " + end.files.absolute(path) + ": no such file or directory");
    throw HttpError(404, fmt::format("Could not find the file {} in container {}", path,
                                     end.container->config.name));
  };
  need(from, from.path);
  const bool into = is_folder(to.files, to.path);
  const bool folder = is_folder(from.files, from.path, guest::Follow::no);
  if (!into && folder && is_present(to.files, to.path))
    session.fail("cannot copy a directory to a file");
  const auto parent = into || (!folder && to.path.ends_with('/')) ? to.path : folder_name(to.path);
  need(to, parent);
  guest::Packer packer(from.files);
  packer.add(from.path, base_name(into ? from.path : to.path));
  if (packer.too_large) call.check_size(SIZE_MAX);
  for (const auto& unread : packer.unread) call.check(unread.second, "open {}", unread.first);
  for (const auto& entry : packer.entries) {
    const guest::Unpacking how{.keep_owner = to.container != nullptr};
    call.check(guest::unpack_entry(to.files, parent, entry, how), "open {}", entry.path);
  }
  co_return;
}

Words passed_variables(Session& session) {
  auto variables = session.call.values("e");
  const auto& own = session.call.process.environment();
  for (auto& variable : variables) {
    if (const auto found = own.find(variable); found != own.end()) variable += '=' + found->second;
  }
  return variables;
}

}  // namespace misfire::vm::cli
