// HAR files. Of each entry, only the method, the URL, the status and the browser's error are read.
#include <nlohmann/json.hpp>

#include "harness/base/input_error.hpp"
#include "harness/base/json_limits.hpp"
#include "harness/base/strings.hpp"
#include "scenarios/import/pattern.hpp"
#include "scenarios/import/readers.hpp"
#include "scenarios/import/signatures.hpp"
#include "scenarios/import/targets.hpp"

namespace misfire::importer {
namespace {

using Json = nlohmann::json;

const Json& member(const Json& object, const char* key) {
  static const Json nothing;
  return object.contains(key) ? object[key] : nothing;
}

std::string_view text_of(const Json& object, const char* key) {
  const auto* text = member(object, key).get_ptr<const std::string*>();
  return text == nullptr ? std::string_view() : *text;
}

void read_error(std::string_view error, Clue& clue) {
  // The page or the user gave the request up, or the browser forbade it: the service did nothing.
  static const Pattern browsers_choice("(?i)(?:err|binding)_aborted|err_blocked_by|cancel");
  const Details progress = clue.status > 0 ? sign::mid_reply : 0;
  if (auto found = recognise(error); found && found->clue.symptom != Symptom::none) {
    clue.symptom = found->clue.symptom;
    clue.status = found->clue.status;
    clue.details = found->clue.details | progress;
    clue.guesses = std::move(found->clue.guesses);
  } else if (!browsers_choice.in(error)) {
    clue.symptom = Symptom::closed;
    clue.details = progress;
    clue.guesses.emplace_back(
        error.empty() ? "that the connection closed; the entry has no reply and no reason"
                      : "that the connection closed; misfire does not know the entry's error");
  }
}

void read_entry(const Json& entry, std::size_t number, Clues& clues) {
  const auto& request = member(entry, "request");
  const auto& response = member(entry, "response");
  const auto& given = member(response, "status");
  const auto url = text_of(request, "url");
  auto target = target_at(url, method_named(text_of(request, "method")));
  if (target.path.empty() && !url.starts_with("http")) return;
  if (target.path.empty()) target.path = "/";
  const auto code =
      given.is_number() ? given : Json(parse_integer(text_of(response, "status")).value_or(0));
  const int status = code > 0 && code < 600 ? code.get<int>() : 0;
  auto clue = reply_clue(har_reader, number, std::move(target), status);

  // Each program that writes HAR files has its own name and place for it.
  std::string_view error;
  for (const auto* key : {"_error", "_failureText", "_errorMessage", "_errorText"}) {
    if (error.empty()) error = text_of(response, key);
    if (error.empty()) error = text_of(entry, key);
  }
  if (clue.symptom == Symptom::none && (status == 0 || !error.empty())) read_error(error, clue);
  clues.push_back(std::move(clue));
}

}  // namespace

bool is_har(std::string_view text) {
  static const Pattern start(R"(^\s*\{\s*"log"\s*:\s*\{)");
  return start.in(text);
}

void read_har(std::string_view text, Clues& clues) {
  if (const auto over = over_json_limits(text)) throw InputError("it is " + *over);
  // The parser's own message would quote the file.
  const auto document = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (document.is_discarded()) {
    throw InputError("it starts like a HAR file, but is not valid JSON; was it cut short?");
  }
  const auto& entries = member(member(document, "log"), "entries");
  if (!entries.is_array()) throw InputError("it starts like a HAR file, but has no log.entries");
  for (std::size_t i = 0; i < entries.size(); ++i) read_entry(entries[i], i + 1, clues);
  // Most 4xx replies are ordinary answers, unless nothing else can be why the file was saved.
  if (std::ranges::any_of(clues, [](auto& clue) { return clue.symptom != Symptom::none; })) return;
  for (auto& clue : clues) {
    if (clue.status >= 400) clue.symptom = Symptom::status;
  }
}

}  // namespace misfire::importer
