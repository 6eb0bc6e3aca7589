#include "fakes/guest/kernel/result.hpp"

namespace misfire::guest {

std::string_view error_text(Errno error) {
  static constexpr std::pair<Errno, std::string_view> texts[] = {
      {0, "Success"},
      {EPERM, "Operation not permitted"},
      {ENOENT, "No such file or directory"},
      {ESRCH, "No such process"},
      {EINTR, "Interrupted system call"},
      {ENXIO, "No such device or address"},
      {ENOEXEC, "Exec format error"},
      {EBADF, "Bad file descriptor"},
      {ECHILD, "No child processes"},
      {EAGAIN, "Resource temporarily unavailable"},
      {EACCES, "Permission denied"},
      {EBUSY, "Device or resource busy"},
      {EEXIST, "File exists"},
      {EXDEV, "Invalid cross-device link"},
      {ENOTDIR, "Not a directory"},
      {EISDIR, "Is a directory"},
      {EINVAL, "Invalid argument"},
      {EFBIG, "File too large"},
      {ENOSPC, "No space left on device"},
      {ESPIPE, "Illegal seek"},
      {EROFS, "Read-only file system"},
      {EPIPE, "Broken pipe"},
      {ERANGE, "Numerical result out of range"},
      {ENAMETOOLONG, "File name too long"},
      {ENOTEMPTY, "Directory not empty"},
      {ELOOP, "Too many levels of symbolic links"},
      {ETIMEDOUT, "Connection timed out"},
  };
  for (const auto& [number, text] : texts) {
    if (number == error) return text;
  }
  return "Input/output error";
}

}  // namespace misfire::guest
