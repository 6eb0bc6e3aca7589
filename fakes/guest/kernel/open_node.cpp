// An open file, folder or device of the tree.
#include <algorithm>

#include "fakes/guest/kernel/file_tree.hpp"

namespace misfire::guest {
namespace {

class OpenNode : public OpenFile {
 public:
  OpenNode(FileTree& tree, NodePtr node, OpenMode mode, std::uint64_t number)
      : tree_(tree), node_(std::move(node)), mode_(mode), number_(number) {}
  ~OpenNode() override { unlock(); }

  Result<std::string> read(std::size_t most, std::optional<char> delimiter) override {
    if (mode_ != OpenMode::read && mode_ != OpenMode::update) return Failure{EBADF};
    if (node_->is(FileType::folder)) return Failure{EISDIR};
    if (node_->is(FileType::device)) return read_device(most, delimiter);
    std::string part(first_part(unread(), most, delimiter));
    position_ += part.size();
    return part;
  }

  Result<std::size_t> write(std::string_view bytes, const Caller& caller) override {
    using Kind = FileChange::Kind;
    if (mode_ == OpenMode::read) return Failure{EBADF};
    if (node_->is(FileType::device) && node_->bytes == "full") return Failure{ENOSPC};
    if (node_->is(FileType::device)) return bytes.size();
    tree_.catch_up(*node_);
    auto& content = node_->bytes;
    if (mode_ == OpenMode::append) position_ = content.size();
    if (!tree_.has_room_for(position_ + bytes.size())) return Failure{EFBIG};
    const bool at_end = position_ == content.size();
    content.resize(std::max(content.size(), position_));
    content.replace(position_, bytes.size(), bytes);
    position_ += bytes.size();
    node_->status.modified = tree_.now();
    if (!bytes.empty() && !node_->paths.empty())
      tree_.announce(FileEvent::written, node_->paths[0]);
    if (at_end) {
      const auto kind = mode_ == OpenMode::append ? Kind::appended : Kind::extended;
      tree_.record(*node_, kind, bytes, caller, number_);
    } else {
      tree_.record(*node_, Kind::replaced, content, caller, number_);
    }
    return bytes.size();
  }

  Errno seek(std::size_t position) override {
    if (!node_->is(FileType::regular)) return ESPIPE;
    if (position > SIZE_MAX / 2) return EINVAL;
    position_ = position;
    return 0;
  }

  Errno lock(Lock kind) override {
    unlock();
    if (kind == Lock::none) return 0;
    const bool conflicts = std::ranges::any_of(node_->locks, [&](const auto& held) {
      return kind == Lock::exclusive || held.second == Lock::exclusive;
    });
    if (conflicts) return EAGAIN;
    node_->locks[number_] = kind;
    return 0;
  }

  FileStatus status() override { return tree_.status_of(*node_); }

  WaitList& wait_list() override { return tree_.watchers(); }
  std::optional<std::string_view> rest() override {
    if (!node_->is(FileType::regular)) return std::nullopt;
    return unread();
  }

 private:
  std::string_view unread() {
    tree_.catch_up(*node_);
    return std::string_view(node_->bytes).substr(std::min(position_, node_->bytes.size()));
  }

  std::string read_device(std::size_t most, std::optional<char> delimiter) {
    constexpr std::size_t longest_read = std::size_t{1} << 20;
    const auto& name = node_->bytes;
    const bool random = name.ends_with("random");
    if (!random && name != "zero" && name != "full") return {};
    std::string bytes(std::min(most, delimiter ? bytes_per_step : longest_read), '\0');
    for (std::size_t at = 0; random && at < bytes.size();) {
      auto bits = tree_.random().next();
      for (int i = 0; i < 8 && at < bytes.size(); ++i, bits >>= 8) {
        bytes[at++] = static_cast<char>(bits);
      }
    }
    bytes.resize(first_part(bytes, most, delimiter).size());
    return bytes;
  }

  void unlock() {
    if (node_->locks.erase(number_) != 0) tree_.wake_watchers();
  }

  FileTree& tree_;
  NodePtr node_;
  OpenMode mode_;
  std::uint64_t number_;
  std::size_t position_ = 0;
};

}  // namespace

File FileTree::open(NodePtr node, OpenMode mode, const Caller& caller, bool created) {
  const auto number = ++last_open_file_;
  if (node->is(FileType::regular) && (created || mode == OpenMode::replace)) {
    if (!created) announce(FileEvent::written, node->paths[0]);
    std::string().swap(node->bytes);
    node->growing = nullptr;
    node->grows = node->from_image = false;
    node->status.modified = now();
    const auto kind =
        mode == OpenMode::append ? FileChange::Kind::appended : FileChange::Kind::replaced;
    record(*node, kind, {}, caller, number);
  }
  return std::make_shared<OpenNode>(*this, std::move(node), mode, number);
}

}  // namespace misfire::guest
