// A command's redirections, which last as long as this object.
#pragma once

#include "fakes/guest/shell/state.hpp"

namespace misfire::guest::shell {

class Redirections {
 public:
  explicit Redirections(Shell& shell) : shell_(shell), input_redirected_(shell.input_redirected) {}
  Redirections(const Redirections&) = delete;
  ~Redirections();

  // Says why, if one fails.
  Task<bool> apply(const std::vector<Redirection>& redirections);
  // Makes them permanent, as for `exec`.
  void keep() { saved_.clear(); }

 private:
  // Each gives the reason why it failed, or nothing.
  Task<std::string> apply_one(const Redirection& redirection);
  std::string duplicate(const Redirection& redirection, int number, const std::string& target);
  std::string open(std::string_view operation, int number, const std::string& path);
  void replace(int number, File file);

  Shell& shell_;
  Descriptors saved_;
  bool input_redirected_;
};

}  // namespace misfire::guest::shell
