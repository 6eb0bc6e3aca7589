#include "harness/clients/ssh/libssh.hpp"

#include <dlfcn.h>

#include "harness/base/input_error.hpp"
#include "harness/base/strings.hpp"

namespace misfire {
namespace {

void* unless_missing(void* found) {
  if (found == nullptr) throw InputError(concat({"SSH needs libssh 0.10 or later: ", dlerror()}));
  return found;
}

Libssh loaded_libssh() {
  void* library = unless_missing(dlopen("libssh.so.4", RTLD_NOW));
  const auto find = [library]<class Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(unless_missing(dlsym(library, name)));
  };
  Libssh all;
  find(all.new_session, "ssh_new");
  find(all.free_session, "ssh_free");
#define MISFIRE_FIND(name) find(all.name, "ssh_" #name);
  MISFIRE_LIBSSH_FUNCTIONS(MISFIRE_FIND)
#undef MISFIRE_FIND
  return all;
}

}  // namespace

const Libssh& libssh() {
  static const Libssh functions = linked_libssh != nullptr ? linked_libssh() : loaded_libssh();
  return functions;
}

}  // namespace misfire
