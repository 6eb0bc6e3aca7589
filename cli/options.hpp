// The command line.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace misfire {

struct Options {
  std::string command;
  std::vector<std::string> files;
  std::vector<std::string> client;
  std::string topic;

  std::string json;
  std::string junit;
  std::string sarif;
  std::string html;
  std::string test_results;  // For a plugin.
  std::string known;
  bool accept = false;
  std::string out = "misfire-findings";
  bool out_was_given = false;
  std::optional<std::uint64_t> seed;
  std::string clock;
  std::optional<bool> has_real_guest;
  std::vector<std::string> allow;
  std::vector<std::string> allow_write;
  std::vector<std::string> sources;
  std::string keep_files;
  std::vector<std::pair<std::string, std::string>> upstreams;  // Addresses by provider.
  std::string openapi;
  std::string error_file;
  bool verbose = false;
  std::size_t depth = 1;
  std::size_t random = 0;
  std::vector<std::string> faults;
  std::vector<std::string> only;
  bool exhaustive = false;
  bool cold = false;
  bool survive = false;
  bool strict = false;
  bool rerun = false;
  std::optional<std::size_t> required_coverage;  // In per cent.
  std::size_t jobs = 1;
  std::size_t shard = 0;
  std::size_t shards = 1;
  std::optional<std::chrono::nanoseconds> budget;
  std::string listen = "0";
};

// The options, or else the exit status after help or a complaint has been printed.
std::variant<Options, int> parse_options(std::vector<std::string> arguments);

}  // namespace misfire
