#include "harness/clients/system/proc_files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/syscall.h>

#include <array>

#include "harness/base/strings.hpp"
#include "harness/clients/system/descriptor.hpp"

namespace misfire {

std::string read_proc(const std::string& path) {
  const auto file = opened(open(path.c_str(), O_RDONLY | O_CLOEXEC), "reading /proc");
  std::string text;
  std::array<char, 8192> block;  // NOLINT: filled by the read
  for (ssize_t count = 0; (count = ::read(file.get(), block.data(), block.size())) > 0;) {
    text.append(block.data(), static_cast<std::size_t>(count));
  }
  return text;
}

std::string_view proc_field(std::string_view text, std::string_view name) {
  const auto start = text.find(fmt::format("\n{}:", name));
  if (start == std::string_view::npos) return {};
  text.remove_prefix(start + name.size() + 2);
  return trim(text.substr(0, text.find('\n')));
}

Descriptor copy_descriptor(pid_t process, int number) {
  const auto handle = opened(static_cast<int>(syscall(SYS_pidfd_open, process, 0)), "pidfd_open");
  return opened(static_cast<int>(syscall(SYS_pidfd_getfd, handle.get(), number, 0)), "pidfd_getfd");
}

}  // namespace misfire
