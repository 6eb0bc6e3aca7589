// One reader for each kind of evidence. Each adds its clues to `clues`.
#pragma once

#include <span>

#include "scenarios/import/clue.hpp"

namespace misfire::importer {

// Line N is at index N - 1.
using Lines = std::span<std::string_view>;

// A log's reader empties the lines that it understood, so that no failure is read twice.
void read_dockerd_log(Lines lines, Clues& clues);
void read_client_logs(Lines lines, Clues& clues);
void read_errors(Lines lines, Clues& clues);

inline constexpr std::string_view error_reader = "error text";
inline constexpr std::string_view har_reader = "HAR file";
bool is_har(std::string_view text);
void read_har(std::string_view text, Clues& clues);

// What a log shows of a reply. Most 4xx replies are ordinary answers, and so no failure.
inline Clue reply_clue(std::string_view reader, std::size_t place, Target target, int status) {
  const bool failed = (status >= 500 && status <= 599) || status == 429 || status == 408;
  target.websocket = target.websocket || status == 101;
  return {.symptom = failed ? Symptom::status : Symptom::none,
          .reader = reader,
          .place = place,
          .target = std::move(target),
          .status = status};
}

}  // namespace misfire::importer
