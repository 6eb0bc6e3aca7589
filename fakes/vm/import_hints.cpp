#include "fakes/vm/import_hints.hpp"

namespace misfire::vm {

ImportHints import_hints() {
  return {.phrases = {{"/e2b", "vm.exec"},
                      {"e2b.exceptions", "vm.exec"},
                      {"e2b/sandbox", "vm.exec"},
                      {"/modal/", "vm.exec"},
                      {"modal.exception", "vm.exec"},
                      {"sprites", "vm.exec"},
                      {"kubectl cp", "vm.exec=tar *"},
                      {"kubectl exec", "vm.exec"},
                      {"kubectl logs", "vm.logs"},
                      {"/containerlogs/", "vm.logs"},
                      {"kubectl attach", "vm.attach"},
                      {"kubectl get", "vm.list"},
                      {"kubectl delete", "vm.remove"},
                      {"kubectl wait", "vm.watch"},
                      {"kubectl", "vm.exec"},
                      {"kubernetes", "vm.exec"}},
          .weak_phrases =
              {{"websocket", "vm.exec"},
               {"error from server", "vm.exec"},
               {"the server was unable", "vm.exec"},
               {"connect to the server", "vm.exec"},
               {"connection to the server", "vm.exec"},
               {"sandbox was not found", "vm.exec"},
               // Modal's client speaks gRPC. E2B's puts the words of Rust's TLS in Python's errors.
               {"grpclib", "vm.exec"},
               {"protocolerror: peer closed connection without sending tls", "vm.exec"}},
          .websocket_operation = "vm.exec",
          .query = {{"cmd", "true"}, {"command", "true"}, {"stdout", "true"}, {"path", "/file"}}};
}

}  // namespace misfire::vm
