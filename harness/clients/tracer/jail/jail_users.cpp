#include "harness/clients/tracer/jail/jail_users.hpp"

#include <sys/syscall.h>

#include <algorithm>

namespace misfire::tracer {
namespace {

enum class IdCall { get_real, get_effective, get_all, set, set_two, set_all, set_for_files };

// For the user, and for the group.
constexpr std::array<std::pair<IdCall, std::array<long, 2>>, 7> id_calls{{
    {IdCall::get_real, {SYS_getuid, SYS_getgid}},
    {IdCall::get_effective, {SYS_geteuid, SYS_getegid}},
    {IdCall::get_all, {SYS_getresuid, SYS_getresgid}},
    {IdCall::set, {SYS_setuid, SYS_setgid}},
    {IdCall::set_two, {SYS_setreuid, SYS_setregid}},
    {IdCall::set_all, {SYS_setresuid, SYS_setresgid}},
    {IdCall::set_for_files, {SYS_setfsuid, SYS_setfsgid}},
}};

// -1 leaves an id as it is.
long change_ids(std::array<int, 3>& ids, const std::array<int, 3>& wanted, bool is_root) {
  const auto is_allowed = [&](int id) { return id == -1 || std::ranges::count(ids, id) > 0; };
  if (!is_root && !std::ranges::all_of(wanted, is_allowed)) return -EPERM;
  for (std::size_t i = 0; i < ids.size(); ++i) ids[i] = wanted[i] == -1 ? ids[i] : wanted[i];
  return 0;
}

long result_of(IdCall kind, const Syscall& call, std::array<int, 3>& ids, bool is_root) {
  const int first = call.int_argument(0);
  const int second = call.int_argument(1);
  switch (kind) {
    case IdCall::get_real:
      return ids[0];
    case IdCall::get_effective:
    case IdCall::set_for_files:
      return ids[1];
    case IdCall::get_all:
      for (int i = 0; i < 3; ++i) call.tracee().write(call.argument(i), ids.at(i));
      return 0;
    case IdCall::set:
      return change_ids(ids, {is_root ? first : -1, first, is_root ? first : -1}, is_root);
    case IdCall::set_two:
      return change_ids(ids, {first, second, first == -1 ? -1 : second}, is_root);
    case IdCall::set_all:
      break;
  }
  return change_ids(ids, {first, second, call.int_argument(2)}, is_root);
}

}  // namespace

std::vector<long> JailUsers::calls() {
  std::vector<long> numbers{SYS_getgroups, SYS_setgroups};
  for (const auto& [kind, pair] : id_calls) numbers.insert(numbers.end(), pair.begin(), pair.end());
  return numbers;
}

bool JailUsers::answer(Syscall& call, pid_t process) {
  const auto number = call.number();
  auto& ids = ids_[process];
  const bool is_root = ids.user[1] == 0;
  // Nobody has further groups.
  if (number == SYS_getgroups || number == SYS_setgroups) {
    call.answer(number == SYS_getgroups || is_root ? 0 : -EPERM);
    return true;
  }
  for (const auto& [kind, pair] : id_calls) {
    if (number != pair[0] && number != pair[1]) continue;
    call.answer(result_of(kind, call, number == pair[0] ? ids.user : ids.group, is_root));
    return true;
  }
  return false;
}

}  // namespace misfire::tracer
