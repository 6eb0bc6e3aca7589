#include "harness/subjects/process/answer_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <thread>

#include "harness/base/input_error.hpp"
#include "harness/base/strings.hpp"

namespace misfire {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse_answer_file(const fs::path& path, std::string_view reason) {
  throw InputError(
      fmt::format("cannot use {} as the answer file: {}", printable(path.string()), reason));
}

[[noreturn]] void refuse_answer_file(const fs::path& path, std::string_view step, int error) {
  refuse_answer_file(path, fmt::format("{}: {}", step, std::generic_category().message(error)));
}

// A link to nowhere counts too.
bool name_is_taken(const fs::path& path) {
  return exists(symlink_status(path));
}

}  // namespace

AnswerFile::AnswerFile(const fs::path& path, const std::function<void()>& while_waiting)
    : path_(weakly_canonical(absolute(path).parent_path()) / path.filename()) {
  if (const auto found = status(path_); exists(found) && !is_regular_file(found))
    refuse_answer_file(path_, "it is not a plain file");
  // The client may be the one that makes the file's folder.
  auto folder = path_.parent_path();
  while (!is_directory(folder)) folder = folder.parent_path();
  lock_path_ = folder / fmt::format(".{}.misfire-lock", path_.filename().string());
  while (!try_to_lock()) {
    while_waiting();
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  auto free_name = path_.string() + ".misfire-kept";
  while (name_is_taken(free_name)) {
    leftovers_.push_back(free_name);
    free_name = fmt::format("{}.misfire-kept-{}", path_.string(), leftovers_.size() + 1);
  }
  if (name_is_taken(path_)) kept_path_ = free_name;
}

AnswerFile::~AnswerFile() {
  put_back();
  remove_lock_file();
}

bool AnswerFile::try_to_lock() {
  const int file = open(lock_path_.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
  if (file < 0) refuse_answer_file(path_, "making a lock file beside it", errno);
  lock_ = Descriptor(file);
  // Its last holder may have removed the file since it was opened.
  if (flock(file, LOCK_EX | LOCK_NB) == 0) return lock_file_is_ours();
  if (errno != EWOULDBLOCK) refuse_answer_file(path_, "locking a file beside it", errno);
  return false;
}

bool AnswerFile::lock_file_is_ours() const {
  struct stat held {};
  struct stat named {};
  return fstat(lock_.get(), &held) == 0 && lstat(lock_path_.c_str(), &named) == 0 &&
         held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

void AnswerFile::set_aside() const {
  if (!kept_path_.empty() && rename(path_.c_str(), kept_path_.c_str()) != 0)
    refuse_answer_file(path_, "moving the old one aside", errno);
}

void AnswerFile::put_back() const {
  if (kept_path_.empty()) {
    unlink(path_.c_str());
  } else if (rename(kept_path_.c_str(), path_.c_str()) != 0 && errno == EISDIR) {
    // The client made a folder there. If it has anything in it, the old file stays aside.
    if (rmdir(path_.c_str()) == 0) rename(kept_path_.c_str(), path_.c_str());
  }
}

void AnswerFile::remove_lock_file() const {
  // One with content is someone else's file of the same name.
  if (lock_file_is_ours() && lseek(lock_.get(), 0, SEEK_END) == 0) unlink(lock_path_.c_str());
}

}  // namespace misfire
