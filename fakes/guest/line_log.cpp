#include "fakes/guest/line_log.hpp"

#include <algorithm>

namespace misfire {

void LineLog::add(Channel channel, std::string_view line, Duration now) {
  constexpr std::size_t block_size = 4096;
  auto* last = blocks_.empty() ? nullptr : &blocks_.back();
  const auto next = last == nullptr ? now : last->at + Duration(size_ - last->first);
  if (last != nullptr && now <= next && last->channel == channel && last->lines.ends_with('\n') &&
      last->lines.size() + line.size() <= block_size) {
    last->lines += line;
  } else {
    if (last != nullptr) last->lines.shrink_to_fit();
    blocks_.push_back({size_, std::max(now, next), channel, std::string(line)});
  }
  ++size_;
}

void LineLog::truncate(std::size_t size) {
  if (size >= size_) return;
  seek(size);
  blocks_[cursor_.block].lines.resize(cursor_.offset);
  blocks_.resize(cursor_.block + (cursor_.offset > 0 ? 1 : 0));
  size_ = size;
  cursor_ = {};
}

void LineLog::seek(std::size_t index) const {
  const auto next = cursor_.block + 1;
  if (index < cursor_.index || (next < blocks_.size() && index >= blocks_[next].first)) {
    const auto block = std::ranges::upper_bound(blocks_, index, {}, &Block::first) - 1;
    cursor_ = {block->first, static_cast<std::size_t>(block - blocks_.begin()), 0};
  }
  for (; cursor_.index < index; ++cursor_.index)
    cursor_.offset = blocks_[cursor_.block].lines.find('\n', cursor_.offset) + 1;
}

LineLog::Entry LineLog::operator[](std::size_t index) const {
  seek(index);
  const auto& block = blocks_[cursor_.block];
  const auto rest = std::string_view(block.lines).substr(cursor_.offset);
  return {block.channel, rest.substr(0, std::min(rest.find('\n'), rest.size()) + 1),
          block.at + Duration(index - block.first)};
}

std::string LineLog::text(std::size_t count, std::optional<Channel> only) const {
  std::string all;
  if (count == 0 || size_ == 0) return all;
  seek(size_ - std::min(count, size_));
  std::size_t most = 0;
  for (auto at = cursor_.block; at < blocks_.size(); ++at) most += blocks_[at].lines.size();
  all.reserve(most);
  for (auto at = cursor_.block; at < blocks_.size(); ++at) {
    if (only.value_or(blocks_[at].channel) == blocks_[at].channel)
      all.append(blocks_[at].lines, at == cursor_.block ? cursor_.offset : 0);
  }
  return all;
}

}  // namespace misfire
