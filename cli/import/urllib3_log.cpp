// urllib3 logs each reply's head, and each retry after a broken connection.
#include "cli/import/readers.hpp"
#include "cli/import/scan.hpp"
#include "cli/import/signatures.hpp"

namespace misfire::importer {
namespace {

constexpr std::string_view urllib3_reader = "urllib3 log";

// http://host:80 "POST /path HTTP/1.1" 502 17
bool read_urllib3_reply(std::string_view line, std::size_t number, Clues& clues) {
  const auto request = after(after(line, "://"), " ");
  const auto status = status_between(after(request, " HTTP/").substr(0, 10), "\" ", "");
  if (!status) return false;
  auto target = find_target(request);
  if (target.method.empty()) return false;
  clues.push_back(reply_clue(urllib3_reader, number, std::move(target), *status));
  return true;
}

// Retrying (Retry(total=2, ...)) after connection broken by 'ERROR': /path
bool read_retry(std::string_view line, std::size_t number, Clues& clues) {
  const auto error = after(line, "after connection broken by '");
  auto found = recognise(error);
  if (!found) return false;
  auto& clue = clues.emplace_back(std::move(found->clue));
  clue.reader = urllib3_reader;
  clue.place = number;
  clue.target = target_at(after(error, ")': "));
  return true;
}

}  // namespace

void read_urllib3_log(Lines lines, Clues& clues) {
  for (std::size_t i = 0; i < lines.size(); ++i) {
    if (read_retry(lines[i], i + 1, clues) || read_urllib3_reply(lines[i], i + 1, clues))
      lines[i] = {};
  }
}

}  // namespace misfire::importer
