#include "fakes/guest/real/images.hpp"

#include <elf.h>
#include <fmt/format.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "fakes/guest/real/unpack.hpp"
#include "harness/base/files.hpp"
#include "harness/base/input_error.hpp"
#include "harness/base/strings.hpp"
#include "harness/sim/random.hpp"

namespace misfire::guest {
namespace {

namespace fs = std::filesystem;

fs::path image_cache() {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return fs::path(value == nullptr ? "" : value);
  };
  auto cache = variable("XDG_CACHE_HOME");
  if (!cache.is_absolute()) cache = variable("HOME") / ".cache";
  if (!cache.is_absolute()) throw InputError("set HOME or XDG_CACHE_HOME, to say where it can go");
  fs::create_directories(cache / "misfire/images");
  return fs::canonical(cache / "misfire/images");
}

// Another process may be doing the same, so the folder appears whole or not at all.
fs::path unpacked(const fs::path& archive) {
  const auto version =
      fmt::format("{} {} {}", fs::canonical(archive).string(), fs::file_size(archive),
                  fs::last_write_time(archive).time_since_epoch().count());
  auto folder = image_cache() / fmt::format("{:016x}", stable_hash(version));
  if (exists(folder)) return folder;
  auto draft = folder.string() + ".XXXXXX";
  if (mkdtemp(draft.data()) == nullptr)
    throw std::system_error(errno, std::generic_category(), draft);
  const std::unique_ptr<const char, void (*)(const char*)> removed(draft.c_str(), [](auto path) {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  });
  unpack_image(archive, draft);
  std::error_code already_there;
  fs::rename(draft, folder, already_there);
  return folder;
}

bool is_for_another_processor(const fs::path& root) {
  for (const char* folder : {"usr/bin", "bin", "."}) {
    std::error_code none;
    if (fs::is_symlink(root / folder, none)) continue;
    for (const auto& entry : fs::directory_iterator(root / folder, none)) {
      Elf64_Ehdr header{};
      if (entry.is_symlink() || !entry.is_regular_file()) continue;
      std::ifstream(entry.path()).read(reinterpret_cast<char*>(&header), sizeof header);
      if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) == 0) return header.e_machine != EM_X86_64;
    }
  }
  return false;
}

void read_image_config(const fs::path& file, RealImage& image) {
  const auto all = nlohmann::json::parse(read_file(file, image_config_limit));
  image.is_foreign = image.is_foreign || all.value("architecture", "amd64") != "amd64";
  auto config = all.value("config", nlohmann::json());
  if (config.is_null()) return;
  const auto words = [&](const char* key) {
    return config[key].is_null() ? std::vector<std::string>{} : config[key].get<Pieces>();
  };
  image.config = config.dump();
  image.environment = words("Env");
  image.entrypoint = words("Entrypoint");
  image.command = words("Cmd");
}

}  // namespace

RealImage machine_image() {
  RealImage image{"*"};
  for (const char* path : {"/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc/alternatives",
                           "/etc/ld.so.cache", "/etc/os-release"}) {
    if (std::error_code none; fs::exists(path, none)) image.shares[path] = path;
  }
  return image;
}

RealImage load_image(std::string glob, const fs::path& source) try {
  if (!exists(source)) throw InputError("there is no such folder or file");
  const auto cached = is_directory(source) ? fs::path() : unpacked(source);
  const auto root = cached.empty() ? fs::canonical(source) : cached / "root";
  RealImage image{std::move(glob), {{"/", root}}, is_for_another_processor(root)};
  if (!cached.empty() && exists(cached / "config.json"))
    read_image_config(cached / "config.json", image);
  return image;
} catch (const std::exception& error) {
  throw InputError(fmt::format("cannot use the image {}: {}", printable(source.string()),
                               printable(error.what())));
}

}  // namespace misfire::guest
