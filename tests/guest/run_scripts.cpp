// Runs scripts in a guest, for the comparison with real bash in test_generated.py. Each line of the
// input is a script as a JSON string, and each line of the output is what came of it.
#include <fmt/format.h>

#include <iostream>
#include <nlohmann/json.hpp>

#include "tests/unit/guest_fixture.hpp"

namespace {

// One character for each byte, as in the recordings.
std::string as_text(std::string_view bytes) {
  std::string text;
  for (const unsigned char byte : bytes) {
    if (byte >= 0x80) text += static_cast<char>(0xc0 | byte >> 6);
    text += static_cast<char>(byte >= 0x80 ? byte & 0xbf : byte);
  }
  return text;
}

}  // namespace

int main() {
  using namespace misfire::guest;
  for (std::string line; std::getline(std::cin, line);) {
    Trial trial{.script = nlohmann::json::parse(line)};
    trial.environment = {{"HOME", "/work"}, {"LC_ALL", "C"}, {"PATH", "/usr/bin:/bin"}};
    const auto result = run_in_guest(trial);
    nlohmann::json answer{{"stdout", as_text(result.out)},
                          {"stderr", as_text(result.err)},
                          {"exit", result.exit.value_or(-1)},
                          {"files", nlohmann::json::object()},
                          {"inconclusive", result.inconclusive_reasons}};
    for (const auto& [path, file] : result.files) {
      const auto& status = file.status;
      answer["files"][as_text(path)] =
          status.type == FileType::folder ? fmt::format("folder {:o}", status.mode)
          : status.type == FileType::link
              ? "link " + as_text(file.bytes)
              : fmt::format("file {:o} {}", status.mode, as_text(file.bytes));
    }
    std::cout << answer << std::endl;
  }
}
