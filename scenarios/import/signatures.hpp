// The errors of HTTP, WebSocket, gRPC and Docker clients, and what each says about the wire.
#pragma once

#include "scenarios/import/clue.hpp"

namespace misfire::importer {

struct Recognised {
  int rank = 0;  // Of two strings in one chain of errors, the lower says more.
  Clue clue;     // With no reader, place or target. With no symptom, it is not a fault's doing.
  Details shared = 0;  // What holds for every error in its chain.
};

std::optional<Recognised> recognise(std::string_view line);

}  // namespace misfire::importer
