// The steps of a build in order, and what its client is told.
#include "fakes/docker/builder/build.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "fakes/docker/pull.hpp"
#include "harness/base/strings.hpp"

namespace misfire::docker::builder {
namespace {

// A build may be given the proxy variables without an ARG that declares them.
bool is_proxy_setting(const std::string& name) {
  static const auto names = split("all_proxy ftp_proxy http_proxy https_proxy no_proxy", ' ');
  return std::ranges::count(names, lowercase(name)) > 0;
}

}  // namespace

Build::Build(const Context& context, BuildOrder order)
    : daemon_(context.daemon),
      images_(context.daemon.images()),
      exchange_(context.exchange),
      api_(context.api),
      order_(std::move(order)) {
  for (const auto& name : order_.names) images_.expect(name);
  exchange_->set_error_frame(error_line);
  if (!order_.quiet) exchange_->open(head(200, "application/json"), Framing::chunked);
}

void Build::attempt(const std::function<void()>& work) {
  try {
    work();
  } catch (const Reworded& error) {
    fail(error.in(api_).what());
  } catch (const HttpError& error) {
    fail(error.what());
  } catch (const NotModelled& error) {
    const auto message = fmt::format("misfire's fake docker does not model {}", error.what());
    exchange_->world().record().mark_inconclusive("not_modelled", message);
    fail(message);
  }
}

void Build::advance() {
  waiting_ = false;
  attempt([&] {
    // The daemon gives up a build whose client has gone.
    while (!waiting_ && !over_ && exchange_->connected()) {
      if (rest_of_step_.empty() && !take_next()) return succeed();
      if (!exchange_->connected()) return;
      const auto instruction = std::move(rest_of_step_.front());
      rest_of_step_.pop_front();
      perform(instruction);
    }
  });
}

bool Build::take_next() {
  const auto& all = order_.dockerfile.instructions;
  const bool is_last = steps_begun_ == all.size();
  if (!stages_.empty()) {
    say(fmt::format(" ---> {}\n", stage().image->short_id()));
    if (is_last || all[steps_begun_].verb == "from") end_stage();
  }
  if (is_last) return false;
  rest_of_step_.push_back(all[steps_begun_++]);
  say(fmt::format("Step {}/{} : {}", steps_begun_, all.size(), rest_of_step_.back().text));
  say("\n");
  return true;
}

void Build::end_stage() {
  const auto& id = stage().image->id;
  if (!id.empty() && api_.at_least(30)) show(progress_line({{"aux", {{"ID", id}}}}));
}

void Build::succeed() {
  Words unused;
  for (const auto& entry : order_.arguments) {
    if (!declared_.contains(entry.first) && !is_proxy_setting(entry.first))
      unused.push_back(entry.first);
  }
  if (!unused.empty()) {
    say(fmt::format("[Warning] One or more build-args [{}] were not consumed\n",
                    fmt::join(unused, " ")));
  }
  if (stage().image->id.empty()) return fail("No image was generated. Is your Dockerfile empty?");
  over_ = true;
  const auto& image = stage().image;
  images_.hand_over(image, order_.names);
  if (order_.quiet) {
    exchange_->open(head(200, "application/json"), Framing::chunked);
    return exchange_->finish(stream_line(image->id + '\n'));
  }
  auto last = fmt::format("Successfully built {}\n", image->short_id());
  for (const auto& name : order_.names)
    say(std::exchange(last, fmt::format("Successfully tagged {}\n", name.text())));
  exchange_->finish(stream_line(last));
}

void Build::fail(const std::string& message, int exit_code) {
  over_ = true;
  if (order_.removes_failed_container) remove_container();
  if (order_.quiet) exchange_->open(head(200, "application/json"), Framing::chunked);
  for (auto& line : held_back_) exchange_->send(std::move(line));
  Json detail{{"message", message}};
  if (exit_code != 0) detail["code"] = exit_code;
  exchange_->finish(progress_line({{"errorDetail", detail}, {"error", message}}));
}

std::string Build::stream_line(const std::string& text) {
  return progress_line({{"stream", text}});
}

void Build::show(std::string line) {
  order_.quiet ? held_back_.push_back(std::move(line)) : exchange_->send(std::move(line));
}

ImagePtr Build::image_or_stage(const std::string& reference, const Instruction& instruction) {
  const auto named = std::ranges::find(stages_, lowercase(reference), &Stage::name);
  if (named != stages_.end()) return named->image;
  if (reference == "scratch") return std::make_shared<const Image>();
  auto image = images_.find(reference);
  if (image && (!order_.pulls || pulled_.contains(reference)))
    return order_.platform ? images_.for_platform(image, *order_.platform) : image;
  pulled_.insert(reference);
  rest_of_step_.push_front(instruction);
  waiting_ = true;
  const auto self = shared_from_this();
  run_pull(
      images_, exchange_, ImageName::parse(reference),
      [self](std::string line) { self->show(std::move(line)); },
      [self](std::string line) {
        self->show(std::move(line));
        self->exchange_->world().scheduler().soon([self] { self->advance(); });
      });
  return nullptr;
}

Words Build::values_of(const Arguments& declared) const {
  std::map<std::string, std::string> values;
  for (const auto& [name, value] : order_.arguments) {
    if (declared.contains(name) || is_proxy_setting(name)) values[name] = value;
  }
  for (const auto& [name, value] : declared) {
    const auto outer = outer_arguments_.find(name);
    const auto& fallback = value || outer == outer_arguments_.end() ? value : outer->second;
    if (fallback) values.emplace(name, *fallback);
  }
  Words variables;
  variables.reserve(values.size());
  for (const auto& [name, value] : values) variables.push_back(fmt::format("{}={}", name, value));
  return variables;
}

Expander Build::expander() const {
  auto variables = field<Words>(stages_.back().settings.config, "Env");
  for (auto& argument : values_of(stages_.back().arguments))
    variables.push_back(std::move(argument));
  return {std::move(variables), order_.dockerfile.escape};
}

bool Build::may_reuse(const Image& step) const {
  const auto is_made_from_it = [&](const std::string& reference) {
    try {
      const auto source = images_.find_known(reference);
      return source && images_.descends_from(*source, step.id);
    } catch (const HttpError&) {
      return false;  // The daemon passes over a source that it cannot find.
    }
  };
  return step.is_step && (order_.cache_sources.empty() ||
                          std::ranges::any_of(order_.cache_sources, is_made_from_it));
}

}  // namespace misfire::docker::builder
