// Replays in the guest what tests/guest/record.py recorded from real bash and GNU's utilities.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "harness/base/files.hpp"
#include "harness/base/strings.hpp"
#include "tests/unit/guest_fixture.hpp"

namespace misfire::guest {
namespace {

const std::filesystem::path recordings_folder = "tests/guest";

// A recording has one character for each byte.
std::string as_recorded(std::string_view bytes) {
  std::string text;
  for (const unsigned char byte : bytes) {
    if (byte >= 0x80) text += static_cast<char>(0xc0 | byte >> 6);
    text += static_cast<char>(byte >= 0x80 ? byte & 0xbf : byte);
  }
  return text;
}

std::map<std::string, std::string> files_as_recorded(const TrialResult& result) {
  std::map<std::string, std::string> files;
  for (const auto& [path, file] : result.files) {
    const auto& status = file.status;
    files[as_recorded(path)] = as_recorded(
        status.type == FileType::link      ? "link " + file.bytes
        : status.type == FileType::folder  ? fmt::format("folder {:o}", status.mode)
        : status.type == FileType::regular ? fmt::format("file {:o} {}", status.mode, file.bytes)
                                           : fmt::format("special {:o}", status.mode));
  }
  return files;
}

void expect_as_recorded(const nlohmann::json& recording) {
  Trial trial{recording["script"].get<std::string>()};
  SCOPED_TRACE("### " + recording["title"].get<std::string>() + '\n' + trial.script);
  trial.environment = {{"PATH", "/usr/bin:/bin"},
                       {"LC_ALL", "C"},
                       {"TZ", "UTC"},
                       {"HOME", "/work"},
                       {"TMPDIR", "/tmp"}};
  const auto result = run_in_guest(trial);
  EXPECT_EQ(result.inconclusive_reasons, Words{});
  EXPECT_EQ(as_recorded(result.out), recording["stdout"].get<std::string>());
  if (recording["stderr"].is_boolean()) {
    EXPECT_EQ(!result.err.empty(), recording["stderr"].get<bool>()) << result.err;
  } else {
    EXPECT_EQ(as_recorded(result.err), recording["stderr"].get<std::string>());
  }
  EXPECT_EQ(result.exit.value_or(-1), recording["exit"].get<int>());
  const std::map<std::string, std::string> files = recording["files"];
  EXPECT_EQ(files_as_recorded(result), files);
}

// Each script with its title line, and with no empty lines at its end.
Words scripts_written_in(const std::filesystem::path& path) {
  Words scripts;
  const auto text = read_file(path, file_size_limit);
  for (const auto line : split(text, '\n')) {
    if (line.starts_with("### ")) scripts.emplace_back();
    if (!scripts.empty()) scripts.back().append(line).push_back('\n');
  }
  for (auto& script : scripts) script.resize(script.find_last_not_of('\n') + 2);
  return scripts;
}

// Without the folder there is no test, and GoogleTest fails for that.
Words recorded_names() {
  Words names;
  std::error_code missing;
  for (const auto& file :
       std::filesystem::directory_iterator(recordings_folder / "scripts", missing)) {
    names.push_back(file.path().stem());
  }
  std::ranges::sort(names);
  return names;
}

class Recorded : public testing::TestWithParam<std::string> {};

TEST_P(Recorded, TheGuestDoesWhatBashDid) {
  const auto lines =
      read_file(recordings_folder / "recorded" / (GetParam() + ".jsonl"), file_size_limit);
  Words recorded;
  for (const auto line : split(lines, '\n')) {
    const auto recording = nlohmann::json::parse(line);
    recorded.push_back("### " + recording["title"].get<std::string>() + '\n' +
                       recording["script"].get<std::string>());
    expect_as_recorded(recording);
  }
  EXPECT_FALSE(recorded.empty());
  EXPECT_TRUE(recorded == scripts_written_in(recordings_folder / "scripts" / (GetParam() + ".txt")))
      << "the scripts have changed; run ./dev record";
}

INSTANTIATE_TEST_SUITE_P(Scripts, Recorded, testing::ValuesIn(recorded_names()),
                         [](const auto& test) { return replace_all(test.param, "-", "_"); });

}  // namespace
}  // namespace misfire::guest
