#include "fakes/blaxel/import_hints.hpp"

namespace misfire::blaxel {
namespace {

// Blaxel's gateway puts /WORKSPACE/sandboxes/NAME in front of a sandbox's own paths.
std::vector<std::string_view> paths_behind_gateway(std::string_view path, bool named) {
  constexpr std::string_view gateway = "/sandboxes/";
  // Any service may have such paths as those of the control plane.
  if (!named && path.starts_with("/v0/")) return {};
  const auto start = path.find(gateway);
  if (!named || start == std::string_view::npos) return {path};
  const auto own = path.find('/', start + gateway.size());
  if (own == std::string_view::npos) return {path};
  return {path, path.substr(own)};
}

}  // namespace

ImportHints import_hints() {
  return {.phrases = {{"blaxel", "sandbox.exec"}, {"daytona", "sandbox.exec"}},
          .names = {"blaxel", ".bl.run"},
          .paths = paths_behind_gateway};
}

}  // namespace misfire::blaxel
