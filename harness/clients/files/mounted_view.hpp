// The private view, as a fake's bind mounts read it.
#pragma once

#include "harness/clients/files/view.hpp"
#include "harness/provider/host_files.hpp"

namespace misfire::files {

class MountedView final : public HostFiles {
 public:
  explicit MountedView(View& view) : view_(view) {}

  std::optional<File> find(const std::string& path) override {
    const auto place = view_.resolve(path, Follow::no);
    struct statx status {};
    if (place.lookup_error() != 0 || view_.status(place.entry, status) != 0) return std::nullopt;
    return File{in_older_form(status), place.entry.real};
  }

  std::vector<std::string> list(const std::string& folder) override {
    const auto place = view_.resolve(folder, Follow::yes);
    std::vector<std::string> names;
    if (!place.entry.is_folder()) return names;
    for (auto& listed : view_.list(place.entry, 0, SIZE_MAX)) {
      if (listed.name != "." && listed.name != "..") names.push_back(std::move(listed.name));
    }
    return names;
  }

  std::string follow_links(const std::string& path) override {
    auto found = view_.resolve(path, Follow::yes).entry.path;
    return found.empty() ? path : found;
  }

  std::vector<std::string> changed_paths() override { return view_.changed_paths(); }

 private:
  View& view_;
};

}  // namespace misfire::files
