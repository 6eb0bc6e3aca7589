// A file that a utility reads from start to end. "-" is standard input.
#pragma once

#include "fakes/guest/utilities/call.hpp"

namespace misfire::guest::utilities {

// How a utility words its errors. {0} is the name in quotes, {1} the bare name, and {2} has
// quotes if it needs them. An empty one is silent.
struct InputErrors {
  std::string_view opening = "{2}";
  std::string_view reading = "{2}";
};

class Input {
 public:
  // If the file cannot be opened or read, the call prints an error and the input ends.
  Input(Call& call, std::string name, InputErrors errors = {});

  bool is_open() const { return file_ != nullptr; }
  bool failed() const { return failed_; }
  const File& file() const { return file_; }
  const std::string& name() const { return name_; }
  // The input's status, if it is a regular file.
  std::optional<FileStatus> regular() const;

  // Each first writes what the call has printed, if it has to read. False at the end.
  Task<bool> chunk(std::string& bytes, std::size_t most = 65536);
  Task<bool> line(std::string& text, char delimiter = '\n');  // Without the delimiter.
  Task<std::string> all();
  // Whether the latest line had its delimiter.
  bool line_was_whole() const { return whole_; }
  // In all that was read so far, which may be ahead of the latest line.
  bool had_zero_byte() const { return had_zero_byte_; }
  // Waits to see whether there is more.
  Task<bool> at_end();

 private:
  void report_error(std::string_view format, Errno error);
  Task<bool> fill(std::size_t most = 65536);

  Call& call_;
  std::string name_;
  InputErrors errors_;
  File file_;
  std::string buffer_;
  Holding held_;
  std::size_t taken_ = 0;
  bool whole_ = true;
  bool failed_ = false;
  bool had_zero_byte_ = false;
};

// Replaces a file's content, or prints an error.
Task<> write_whole(Call& call, std::string path, std::string bytes);

}  // namespace misfire::guest::utilities
