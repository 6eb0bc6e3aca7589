#include "fakes/guest/utilities/input.hpp"

namespace misfire::guest::utilities {

Input::Input(Call& call, std::string name, InputErrors errors)
    : call_(call), name_(std::move(name)), errors_(errors), held_(call.process.memory()) {
  if (name_ == "-") {
    file_ = call.process.descriptor(0);
    if (!file_) report_error(errors_.reading, EBADF);
    return;
  }
  auto opened = call.process.open(name_, OpenMode::read);
  file_ = *opened;
  if (!opened)
    report_error(opened.error() == EISDIR ? errors.reading : errors.opening, opened.error());
}

void Input::report_error(std::string_view format, Errno error) {
  failed_ = true;
  if (format.empty()) {
    call_.status = call_.failure;
    return;
  }
  call_.check(error, "{}",
              fmt::format(fmt::runtime(format), quote(name_), name_, quote_if_needed(name_)));
}

std::optional<FileStatus> Input::regular() const {
  if (!file_) return std::nullopt;
  const auto status = call_.process.status(file_);
  return status && status->type == FileType::regular ? std::optional(*status) : std::nullopt;
}

Task<bool> Input::fill(std::size_t most) {
  if (failed_) co_return false;
  co_await call_.flush();
  const auto bytes = co_await call_.process.read(file_, most);
  if (!bytes) report_error(errors_.reading, bytes.error());
  buffer_.erase(0, std::exchange(taken_, 0));
  buffer_ += *bytes;
  had_zero_byte_ = had_zero_byte_ || is_among('\0', *bytes);
  if (buffer_.size() > file_size_limit) call_.check_size(buffer_.size());
  // The caller has a copy of the buffer, which is taken to last as long as the input.
  held_.set(std::max(held_.bytes(), 2 * buffer_.size()));
  co_return !bytes->empty();
}

Task<bool> Input::chunk(std::string& bytes, std::size_t most) {
  if (taken_ == buffer_.size()) co_await fill(most);
  bytes.assign(buffer_, taken_, most);
  taken_ += bytes.size();
  co_return !bytes.empty();
}

Task<bool> Input::line(std::string& text, char delimiter) {
  auto end = buffer_.find(delimiter, taken_);
  while (end == std::string::npos) {
    const auto searched = buffer_.size() - taken_;
    const bool more = co_await fill();
    if (!more) break;
    end = buffer_.find(delimiter, searched);
  }
  if (taken_ == buffer_.size()) co_return false;
  whole_ = end != std::string::npos;
  text.assign(buffer_, taken_, end - taken_);
  taken_ = whole_ ? end + 1 : buffer_.size();
  co_return true;
}

Task<std::string> Input::all() {
  for (bool more = true; more;) more = co_await fill();
  buffer_.erase(0, std::exchange(taken_, 0));
  co_return std::exchange(buffer_, {});
}

Task<bool> Input::at_end() {
  if (taken_ == buffer_.size()) co_await fill();
  co_return taken_ == buffer_.size();
}

Task<> write_whole(Call& call, std::string path, std::string bytes) {
  const auto file = call.process.open(path, OpenMode::replace);
  auto error = file.error();
  if (file) error = co_await call.process.write(*file, bytes);
  call.check(error, "{}", quote_if_needed(path));
}

}  // namespace misfire::guest::utilities
