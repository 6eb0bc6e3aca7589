// The error strings of HTTP, WebSocket and Docker clients, and what each says about the wire.
#pragma once

#include "cli/import/clue.hpp"

namespace misfire::importer {

struct Recognised {
  std::size_t rank = 0;  // Of two strings in one chain of errors, the lower says more.
  Clue clue;             // With no reader, place or target yet.
};

std::optional<Recognised> recognise(std::string_view line);

}  // namespace misfire::importer
