// The fuzz targets without a fuzzer: their samples, every input that once broke one, and a few
// hundred seeded changes to those.
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>

#include "harness/base/files.hpp"
#include "tests/fuzz/targets.hpp"

namespace misfire::fuzz {
namespace {

namespace fs = std::filesystem;

class Parser : public testing::TestWithParam<Target> {
 protected:
  static std::vector<fs::path> inputs() {
    const fs::directory_iterator folder(fs::path("tests/fuzz/inputs") / GetParam().name);
    std::vector<fs::path> paths(begin(folder), end(folder));
    std::ranges::sort(paths);
    return paths;
  }

  static std::string read(const fs::path& path) { return read_file(path, 1 << 20); }
};

TEST_P(Parser, UnderstandsItsSamplesAndSurvivesWhatOnceBrokeIt) {
  for (const auto& path : inputs()) {
    bool understood = false;
    EXPECT_NO_THROW(understood = GetParam().run(read(path))) << path;
    EXPECT_TRUE(understood || path.filename().string().starts_with("broke-")) << path;
  }
}

TEST_P(Parser, SurvivesChangedInputs) {
  const auto below = [](std::size_t bound) {
    return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<std::size_t>(0, bound));
  };
  const auto paths = inputs();
  EXPECT_TRUE(rc::check([&] {
    auto bytes = read(paths[below(paths.size())]);
    for (auto changes = 1 + below(3); changes > 0; --changes) {
      const auto moved = bytes.substr(below(bytes.size() + 1), below(40));
      const auto noise = *rc::gen::resize(3, rc::gen::arbitrary<std::string>());
      bytes.replace(below(bytes.size() + 1), below(8), below(2) == 0 ? moved : noise);
    }
    GetParam().run(bytes);
  }));
}

INSTANTIATE_TEST_SUITE_P(Each, Parser, testing::ValuesIn(targets()),
                         [](const auto& entry) { return std::string(entry.param.name); });

}  // namespace
}  // namespace misfire::fuzz
