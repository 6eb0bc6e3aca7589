#include "fakes/guest/read_spec.hpp"

namespace misfire {
namespace {

Shape pieces() {
  using namespace shape;
  return either({text(), list(text())});
}

Pieces read_pieces(const Tree& object, const char* key) {
  if (!object.contains(key)) return {};
  return object[key].is_string() ? Pieces{object[key].get<std::string>()}
                                 : object[key].get<Pieces>();
}

CommandRule read_rule(const Tree& rule) {
  return {.match = rule.value("match", ""),
          .out = read_pieces(rule, "stdout"),
          .err = read_pieces(rule, "stderr"),
          .exit = rule.value("exit", 0),
          .takes = read_duration(rule, "takes"),
          .repeatable = rule.value("repeatable", false),
          .ignores_term = rule.value("ignores_term", false),
          .missing = rule.value("missing", false),
          .one_command = rule.value("one_command", false),
          .forever = rule.value("takes", "") == "forever",
          .optional = rule.value("optional", false),
          .image = rule.value("image", ""),
          .files = rule.value("files", std::map<std::string, std::string>{}),
          .runs = rule.value("runs", false)};
}

}  // namespace

Shape files_shape() {
  using namespace shape;
  const auto growing =
      object({pieces().as_required("content", "the pieces that the file grows by"),
              duration().as("takes", "how long it grows, from the start of the run")});
  return map(either({text(), growing})).as("files", "files by path");
}

std::vector<Shape> guest_keys() {
  using namespace shape;
  const auto command = object({
      text().as("match", "a glob on the command, without sudo and sh -c"),
      text().as("image", "a glob on the image; with no `match`, this is the image's own command"),
      pieces().as("stdout", "text, or pieces spread evenly over `takes`"),
      pieces().as("stderr", "text, or pieces spread evenly over `takes`"),
      number(0, 255).as("exit", "the exit code; 0 by default"),
      duration_or("forever").as("takes", "how long it runs; no time by default"),
      map(text()).as("files", "what it has written if it exits 0, by path"),
      flag().as("optional", "success does not depend on it"),
      flag().as("repeatable", "it has no side effects, so it may run twice"),
      flag().as("one_command", "all that it matches is one command, so two of them are a repeat"),
      flag().as("missing", "there is no such executable"),
      flag().as("ignores_term", "only SIGKILL ends it"),
      flag().as("runs",
                "a real guest runs it all the same; the rule then only says how to judge it"),
  });
  return {list(command).as("commands", "what commands do; the first match wins"), files_shape(),
          map(text()).as("images",
                         "for a real guest, a folder or an archive for each glob on an image")};
}

FileSpecs read_files(const Tree& files) {
  FileSpecs specs;
  for (const auto& [path, file] : files.items()) {
    specs[path] = file.is_string()
                      ? FileSpec{{file.get<std::string>()}}
                      : FileSpec{read_pieces(file, "content"), read_duration(file, "takes")};
  }
  return specs;
}

GuestSpec read_guest_spec(const Document& scenario, const Tree& world) {
  GuestSpec spec{{}, read_files(part(world, "files"))};
  for (const auto& rule : part(world, "commands")) {
    if (!rule.contains("match") && !rule.contains("image")) {
      scenario.fail(child_path("world.commands", spec.commands.size()),
                    R"("match" is missing: a glob on the command, unless the rule has an "image")");
    }
    spec.commands.push_back(read_rule(rule));
  }
  return spec;
}

}  // namespace misfire
