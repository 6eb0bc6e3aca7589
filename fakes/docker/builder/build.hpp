// One run of the classic builder. Each step makes an image from the one before, and RUN does so in
// a container.
#pragma once

#include <deque>

#include "fakes/docker/dockerfile/settings.hpp"
#include "fakes/docker/routes.hpp"

namespace misfire::docker::builder {

struct BuildOrder {
  Dockerfile dockerfile{};
  guest::Snapshot context{};
  std::vector<ImageName> names{};
  std::map<std::string, std::string> arguments{};
  Words cache_sources{};  // If there are any, only the steps that made these images are reused.
  ContainerConfig step_container{};  // What each step's container starts out as.
  bool quiet = false;
  bool uses_cache = true;
  bool pulls = false;
  std::optional<Platform> platform{};
  bool removes_containers = true;
  bool removes_failed_container = false;
};

class Build : public std::enable_shared_from_this<Build> {
 public:
  Build(const Context& context, BuildOrder order);

  // Goes on until it ends or has to wait.
  void advance();

 private:
  using Arguments = std::map<std::string, std::optional<std::string>>;

  struct Stage {
    std::string name;
    ImagePtr image;  // So far. One with no id is `scratch`.
    Settings settings{};
    Arguments arguments{};
  };

  // build.cpp
  void attempt(const std::function<void()>& work);
  bool take_next();
  void end_stage();
  void succeed();
  void fail(const std::string& message, int exit_code = 0);
  void show(std::string line);
  void say(const std::string& text) { show(stream_line(text)); }
  static std::string stream_line(const std::string& text);
  // Returns null if a pull of the image has begun. The instruction is tried again after the pull.
  ImagePtr image_or_stage(const std::string& reference, const Instruction& instruction);
  Words values_of(const Arguments& declared) const;
  Expander expander() const;
  bool may_reuse(const Image& step) const;

  // steps.cpp
  void perform(const Instruction& instruction);
  void begin_stage(const Instruction& instruction);
  std::string declare(const Instruction& instruction, Arguments& into, const Expander& expand);
  void change_settings(const Instruction& instruction);
  void copy(const Instruction& instruction);
  void run(const Instruction& instruction);
  void await_command(const std::string& made_by);
  void watch_client(const ContainerPtr& container);
  void end_command(const std::string& made_by);
  bool is_cached(const std::string& made_by);
  void create_container(Words command, const Words& variables);
  void remove_container();
  void commit(std::string made_by, const Guest* changed);
  Stage& stage() { return stages_.back(); }

  Daemon& daemon_;
  Images& images_;
  ExchangePtr exchange_;
  ApiVersion api_;
  BuildOrder order_;
  Arguments outer_arguments_;  // Declared before the first FROM.
  std::set<std::string> declared_;
  std::set<std::string> pulled_;
  std::vector<Stage> stages_;
  std::size_t steps_begun_ = 0;
  std::deque<Instruction> rest_of_step_;
  ContainerPtr container_;
  Words held_back_;  // A quiet build shows these only if it fails.
  bool waiting_ = false;
  bool over_ = false;
};

}  // namespace misfire::docker::builder
