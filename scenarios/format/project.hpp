// How a saved finding finds its project and its scenario, wherever in the project it is moved to.
#pragma once

#include <array>
#include <filesystem>

#include "fakes/kit/document.hpp"

namespace misfire {

// What a scenario takes from the one that it extends.
inline constexpr std::array shared_keys{"env", "service", "world", "answer", "limits"};

// The folder in which `file` is found: the nearest from `folder` up, or else from this folder up.
std::filesystem::path find_project(const std::string& file, const std::filesystem::path& folder);

// `path` as seen from `folder`.
std::string path_from(const std::filesystem::path& folder, const std::filesystem::path& path);

}  // namespace misfire
