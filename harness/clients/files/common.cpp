#include "harness/clients/files/common.hpp"

namespace misfire::files {

Duration real_date() {
  return std::chrono::system_clock::now().time_since_epoch();
}

void Common::copy_early(FileId file) {
  const std::lock_guard lock(mutex_);
  copied_early_.insert(file);
}

std::set<FileId> Common::copied_early() const {
  const std::lock_guard lock(mutex_);
  return copied_early_;
}

void Common::add_pipe(const std::string& path) {
  const std::lock_guard lock(mutex_);
  pipes_.insert(path);
}

std::set<std::string> Common::pipes() const {
  const std::lock_guard lock(mutex_);
  return pipes_;
}

void Common::keep_bytecode(const std::string& path, std::string content) {
  constexpr std::size_t most_bytes = std::size_t{256} << 20;
  const std::lock_guard lock(mutex_);
  if (bytecode_.contains(path) || bytecode_size_ + content.size() > most_bytes) return;
  bytecode_size_ += content.size();
  bytecode_.emplace(path, std::move(content));
}

const std::string* Common::bytecode(const std::string& path) const {
  const std::lock_guard lock(mutex_);
  const auto found = bytecode_.find(path);
  return found == bytecode_.end() ? nullptr : &found->second;
}

}  // namespace misfire::files
