// HAR files. Of each entry, only the method, the URL, the status and the browser's error are read.
#include <nlohmann/json.hpp>

#include "cli/import/readers.hpp"
#include "cli/import/scan.hpp"
#include "cli/import/signatures.hpp"
#include "harness/base/input_error.hpp"
#include "harness/base/json_limits.hpp"
#include "harness/base/strings.hpp"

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

// The page or the user gave the request up, or the browser forbade it: the service did nothing.
bool is_browsers_choice(std::string_view error) {
  const auto lower = lowercase(error);
  return contains(lower, "err_aborted") || contains(lower, "binding_aborted") ||
         contains(lower, "err_blocked_by") || contains(lower, "cancel");
}

void read_error(std::string_view error, Clue& clue) {
  const Details progress = clue.status > 0 ? sign::mid_reply : 0;
  if (auto found = recognise(error)) {
    clue.symptom = found->clue.symptom;
    clue.status = found->clue.status;
    clue.details = found->clue.details | progress;
    clue.guesses = std::move(found->clue.guesses);
  } else if (!is_browsers_choice(error)) {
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
  auto target = target_at(text_of(request, "url"), method_named(text_of(request, "method")));
  if (target.path.empty() || !given.is_number()) return;
  const int status = given > 0 && given < 600 ? given.get<int>() : 0;
  auto clue = reply_clue(har_reader, number, std::move(target), status);

  // Chrome's and mitmproxy's name for it, and Playwright's.
  auto error = text_of(response, "_error");
  if (error.empty()) error = text_of(response, "_failureText");
  if (clue.symptom == Symptom::none && (status == 0 || !error.empty())) read_error(error, clue);
  clues.push_back(std::move(clue));
}

}  // namespace

bool is_har(std::string_view text) {
  for (const std::string_view token : {"{", "\"log\"", ":", "{"}) {
    text = trim(text);
    if (!text.starts_with(token)) return false;
    text.remove_prefix(token.size());
  }
  return true;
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
}

}  // namespace misfire::importer
