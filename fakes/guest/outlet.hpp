// The pipe by which a command's output leaves the guest. Its reader takes each write at once.
#pragma once

#include <functional>
#include <utility>

#include "fakes/guest/kernel/open_file.hpp"

namespace misfire {

class Outlet final : public guest::OpenFile {
 public:
  Outlet(std::function<void(std::string_view)> sink, std::function<void()> on_last_close)
      : sink_(std::move(sink)), on_last_close_(std::move(on_last_close)) {}
  ~Outlet() override { on_last_close_(); }

  void close_reader() { has_reader_ = false; }
  bool has_lost_reader() override { return !has_reader_; }
  bool leaves_the_guest() const override { return true; }

  guest::Result<std::size_t> write(std::string_view bytes, const guest::Caller&) override {
    if (!has_reader_) return guest::Failure{EPIPE};
    sink_(bytes);
    return bytes.size();
  }

 private:
  std::function<void(std::string_view)> sink_;
  std::function<void()> on_last_close_;
  bool has_reader_ = true;
};

}  // namespace misfire
