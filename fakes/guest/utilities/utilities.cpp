#include "fakes/guest/utilities/utilities.hpp"

#include "fakes/guest/utilities/call.hpp"

namespace misfire::guest {
namespace {

using namespace utilities;

const Model* find_model(std::string_view name) {
  static const auto by_name = [] {
    std::map<std::string_view, Model> all;
    for (const auto group :
         {attributes_models, conditions_models, copying_models, dates_models,    encodings_models,
          ends_models,       filters_models,    find_models,    folders_models,  grep_models,
          launchers_models,  listing_models,    paths_models,   printing_models, processes_models,
          sed_models,        sort_models,       streams_models, tar_models,      xargs_models}) {
      for (const auto& model : group()) all.emplace(model.name, model);
    }
    return all;
  }();
  const auto found = by_name.find(name);
  return found == by_name.end() ? nullptr : &found->second;
}

Task<> perform(const Model& model, Call& call) {
  if (model.run.index() == 0) co_return std::get<0>(model.run)(call);
  co_await std::get<1>(model.run)(call);
}

Task<int> run_model(Process& process, Words words, CallingShell shell) {
  const auto& model = *find_model(base_name(words.front()));
  Call call(process, std::move(words), model.failure, std::move(shell));
  co_return co_await call.complete(perform(model, call));
}

Task<int> run_as_program(Process& process) {
  return run_model(process, process.arguments(), {});
}

}  // namespace

Utility find_utility(std::string_view name) {
  return find_model(name) == nullptr ? nullptr : run_as_program;
}

bool is_builtin_utility(std::string_view name) {
  return is_one_of(name, {"echo", "printf", "test", "[", "pwd", "kill", "true", "false"});
}

Task<int> run_builtin_utility(Process& process, Words words, CallingShell shell) {
  return run_model(process, std::move(words), std::move(shell));
}

}  // namespace misfire::guest
