#include "tests/fuzz/targets.hpp"

#include <algorithm>

#include "fakes/guest/shell/parser.hpp"
#include "fakes/guest/utilities/archive.hpp"
#include "fakes/kit/form_data.hpp"
#include "harness/base/input_error.hpp"
#include "harness/clients/asio/in_process.hpp"
#include "harness/clients/system/scratch.hpp"
#include "harness/codec/websocket.hpp"
#include "harness/report/json.hpp"
#include "harness/report/markup.hpp"
#include "harness/report/sarif.hpp"
#include "harness/report/terminal.hpp"
#include "scenarios/clients/builtins.hpp"
#include "scenarios/import/drafts.hpp"
#include "scenarios/import/evidence.hpp"
#include "scenarios/runner/runner.hpp"
#include "tests/fuzz/stored_files.hpp"

namespace misfire::fuzz {
namespace {

// One that is accepted must also run and be reported.
bool scenario(std::string_view bytes) {
  Scenario parsed;
  try {
    parsed = parse_scenario("input", std::string(bytes), clients::builtin_names());
  } catch (const InputError&) {
    return false;
  }
  if (parsed.builtin.empty()) return true;
  parsed.limits.requests = std::min<std::size_t>(100, parsed.limits.requests.value_or(100));
  write_every_report({Runner(parsed, in_process(clients::builtin(parsed.builtin))).run()});
  return true;
}

// Every draft must be a valid scenario.
bool evidence(std::string_view bytes) {
  std::vector<importer::Draft> drafts;
  try {
    const auto text = importer::plain_text(bytes);
    importer::Operations operations(text);
    for (const auto& failure : gather_failures(importer::read_clues(text), operations)) {
      const auto variants = draft(failure, operations.routes(), {}).variants;
      drafts.insert(drafts.end(), variants.begin(), variants.end());
    }
  } catch (const InputError&) {
    return false;
  }
  for (const auto& draft : drafts) parse_scenario(draft.name, draft.text);
  return !drafts.empty();
}

std::vector<std::string> messages_in(std::string_view bytes, std::size_t piece_size) {
  websocket::Decoder decoder;
  std::vector<std::string> messages;
  std::string input;
  try {
    for (std::size_t at = 0; at < bytes.size(); at += piece_size) {
      input += bytes.substr(at, piece_size);
      while (auto message = decoder.decode(input)) messages.push_back(std::move(message->payload));
    }
  } catch (const HttpError&) {
  }
  return messages;
}

// WebSocket frames, a tar archive, or a multipart form.
bool frames(std::string_view bytes) {
  const auto messages = messages_in(bytes, bytes.size());
  if (messages != messages_in(bytes, 1)) throw std::logic_error("the pieces changed the messages");
  Request form;
  form.headers = {{"content-type", "multipart/form-data; boundary=edge"}};
  form.body = bytes;
  try {
    return !messages.empty() || !guest::read_archive(bytes).entries.empty() ||
           !read_form(form).empty();
  } catch (const HttpError&) {
    return false;
  } catch (const NotModelled&) {
    return false;
  }
}

// Reads as the shell does: here-documents are parsed when they are used.
void parse_documents(const guest::shell::Node& node) {
  for (const auto& redirection : node.redirections) {
    if (redirection.expands) guest::shell::Parser(*redirection.document).document();
  }
  for (const auto& child : node.children) parse_documents(*child);
}

// How many command lines there are, or nothing if one is refused.
std::optional<int> command_lines(std::string_view bytes, bool more_may_come) {
  guest::shell::Parser parser(bytes, 1, more_may_come);
  int count = 0;
  try {
    for (; const auto line = parser.next_line(); ++count) parse_documents(*line);
  } catch (const guest::shell::ParseError&) {
    return std::nullopt;
  }
  return count;
}

// What is complete as it arrives on standard input must mean the same in a file.
bool shell(std::string_view bytes) {
  const auto whole = command_lines(bytes, false);
  const auto arriving = command_lines(bytes, true);
  if (arriving && arriving != whole) throw std::logic_error("the source changed the commands");
  return whole.has_value();
}

}  // namespace

void write_every_report(const std::vector<Outcome>& outcomes) {
  for (const auto& outcome : outcomes) {
    render(outcome);
    github_annotations(outcome, {});
  }
  json_report(outcomes);
  html_report(outcomes);
  junit_report(outcomes);
  github_summary(outcomes);
  sarif_report(outcomes, {}, "0");
}

std::string unused_path(const std::string& name) {
  static const Scratch scratch;
  auto path = scratch.path() + '/' + name;
  std::filesystem::remove(path);
  return path;
}

const std::vector<Target>& targets() {
  static const std::vector<Target> table{
      {"scenario", scenario},
      {"log", evidence},
      {"har", evidence},
      {"docker", [](std::string_view bytes) { return converse("docker", bytes); }},
      {"sandbox", [](std::string_view bytes) { return converse("sandbox", bytes); }},
      {"vm", [](std::string_view bytes) { return converse("vm", bytes); }},
      {"http", [](std::string_view bytes) { return converse("http", bytes); }},
      {"http2", [](std::string_view bytes) { return converse("sandbox", bytes); }},
      {"grpc", [](std::string_view bytes) { return converse("vm", bytes); }},
      {"sftp", [](std::string_view bytes) { return converse("vm", bytes); }},
      {"frames", frames},
      {"shell", shell},
      {"report", shard_report},
      {"known", known_findings},
      {"openapi", openapi},
      {"real_docker", [](std::string_view bytes) { return converse("docker", bytes, true); }},
      {"real_http", [](std::string_view bytes) { return converse("http", bytes, true); }},
  };
  return table;
}

}  // namespace misfire::fuzz
