// misfire's own requests to a real daemon, and how it reads what the daemon says.
#pragma once

#include <deque>

#include "fakes/kit/json_body.hpp"
#include "fakes/kit/traffic_observer.hpp"

namespace misfire::docker {

// The daemon judges a request, so whatever is missing or odd in one is just null here.
Json json_in(std::string_view text);
const Json& member(const Json& object, const char* name);
std::string text_in(const Json& value);
// Whether it can stand in a path as it is.
bool fits_in_a_path(std::string_view name);

// One request at a time, because a network or a volume can go only after its containers.
class RealDaemon {
 public:
  using Answered = std::function<void(int status, const Json& body)>;

  explicit RealDaemon(WorldView& world) : world_(world) {}

  void get(std::string path, Answered answered);
  // Warns if the daemon refuses. `may_be_going` is for what the daemon may be removing already.
  void remove(std::string path, bool may_be_going);
  // Once all that was asked so far is answered, unless the run has ended by then.
  void then(std::function<void()> action);

 private:
  struct Turn {
    Request request;  // With no method for `then`.
    Answered answered;
  };

  void add(Turn turn);
  void take_turns();

  WorldView& world_;
  std::deque<Turn> turns_;
};

}  // namespace misfire::docker
