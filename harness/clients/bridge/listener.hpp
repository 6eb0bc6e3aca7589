// A real listening socket, on loopback or in a private folder, that can stop listening and keep
// its address.
#pragma once

#include <cstdint>
#include <string>

#include "harness/clients/system/descriptor.hpp"

namespace misfire {

class Listener {
 public:
  static Listener on_loopback(std::uint16_t port = 0);
  static Listener at_path(std::string path);

  // `http://127.0.0.1:PORT` or `unix://PATH`.
  std::string url() const;
  const std::string& path() const { return path_; }
  std::uint16_t port() const { return port_; }
  // Negative while closed.
  int descriptor() const { return open_ ? socket_.get() : -1; }

  void open();
  void close(bool remove_file);
  // Empty if nobody is waiting. Throws if there is no descriptor to be had.
  Descriptor accept();
  // For a peer whose connect has returned. Under load the kernel may still be at work on it.
  Descriptor accept_expected();

 private:
  Descriptor socket_;
  std::string path_;
  std::uint16_t port_ = 0;
  bool open_ = false;
};

// Ends an accepted connection. Only TCP has a reset.
void hang_up(const Descriptor& socket, bool reset);

}  // namespace misfire
