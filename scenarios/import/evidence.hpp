// From a file as someone saved it to the clues in it.
#pragma once

#include "scenarios/import/clue.hpp"

namespace misfire::importer {

inline constexpr std::size_t evidence_size_limit = std::size_t{32} << 20;

// ASCII with \n line ends, and no byte-order mark or colour codes. Throws InputError for UTF-16.
std::string plain_text(std::string_view bytes);
// In the order of the evidence.
Clues read_clues(std::string_view text);

}  // namespace misfire::importer
