#include "fakes/kubernetes/volumes.hpp"

#include <utility>

#include "fakes/guest/kernel/kernel.hpp"

namespace misfire::vm::kubernetes {

Volumes::Volumes(const Store& store, const Json& pod) {
  for (const auto& spec : at(pod, "spec.volumes")) {
    auto& volume = volumes_[text_at(spec, "name")];
    const bool is_secret = spec.contains("secret");
    const auto& source = at(spec, is_secret ? "secret" : "configMap");
    if (source.is_null()) continue;
    volume.is_writable = false;
    const Key key{is_secret ? &secret_kind : &config_map_kind, text_at(pod, "metadata.namespace"),
                  text_at(source, is_secret ? "secretName" : "name")};
    const auto entries = entries_of(store, key, flag_at(source, "optional"));
    const auto mode = number_at(source, "defaultMode", 0644);
    for (const auto& item : at(source, "items")) {
      const auto entry = entries.find(text_at(item, "key"));
      if (entry == entries.end() && flag_at(source, "optional")) continue;
      if (entry == entries.end())
        throw MissingInput("references non-existent key: " + text_at(item, "key"));
      volume.files[text_at(item, "path")] = {
          entry->second, static_cast<unsigned>(number_at(item, "mode", mode) & 0777)};
    }
    if (!at(source, "items").empty()) continue;
    for (const auto& [name, bytes] : entries)
      volume.files[name] = {bytes, static_cast<unsigned>(mode & 0777)};
  }
}

void Volumes::mount(const Guest& guest, const Json& container) {
  auto& tree = guest.kernel().tree();
  for (const auto& mount : at(container, "volumeMounts")) {
    auto& volume = volumes_.at(text_at(mount, "name"));
    const auto root = absolute_path(text_at(mount, "mountPath"));
    const auto part = text_at(mount, "subPath");
    if (volume.is_writable) {
      if (std::exchange(volume.was_mounted, true)) throw NotModelled("an emptyDir mounted twice");
      if (const auto folder = tree.assume_folder(root, {})) folder->status.mode = 0777;
    }
    for (const auto& [name, file] : volume.files) {
      if (!part.empty() && name != part) continue;
      const auto path = part.empty() ? absolute_path(guest::path_in(root, name)) : root;
      tree.assume_folder(absolute_path(path + "/.."), {});
      const auto place = tree.locate(path, {}, guest::Follow::no);
      if (!place || place->node) throw NotModelled("a volume over a file");
      const auto node = tree.add(*place, guest::FileType::regular, file.mode, {});
      node->bytes = file.bytes;
    }
  }
}

}  // namespace misfire::vm::kubernetes
