#include "fakes/vm/import_hints.hpp"

namespace misfire::vm {

ImportHints import_hints() {
  return {.phrases = {{"/e2b", "vm.exec"},
                      {"sprites", "vm.exec"},
                      {"kubectl", "vm.exec"},
                      {"kubernetes", "vm.exec"}},
          .weak_phrases = {{"websocket", "vm.exec"}},
          .websocket_operation = "vm.exec",
          .query = {{"cmd", "true"}, {"command", "true"}, {"stdout", "true"}, {"path", "/file"}}};
}

}  // namespace misfire::vm
