#include "harness/clients/runtimes/runtimes.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/base/files.hpp"
#include "harness/base/strings.hpp"
#include "harness/sim/random.hpp"

namespace misfire {
namespace {

// Its "NAME=VALUE", which is added with no value if it is not there.
std::string& variable(Launch& launch, const std::string& name) {
  const auto entry = std::ranges::find_if(launch.environment,
                                          [&](auto& text) { return text.starts_with(name + '='); });
  return entry == launch.environment.end() ? launch.environment.emplace_back(name + '=') : *entry;
}

void append_to_variable(Launch& launch, const std::string& name, std::string_view separator,
                        const std::string& value) {
  auto& entry = variable(launch, name);
  entry.append(entry.size() > name.size() + 1 ? separator : "").append(value);
}

void prepend_to_variable(Launch& launch, const std::string& name, const std::string& separator,
                         const std::string& value) {
  auto& entry = variable(launch, name);
  entry.insert(name.size() + 1, entry.size() > name.size() + 1 ? value + separator : value);
}

void preload_in_node(Launch& launch, std::string_view name, std::string_view script) {
  const auto path = fmt::format("{}/{}.cjs", launch.scratch, name);
  write_file(path, script);
  append_to_variable(
      launch, "NODE_OPTIONS", " ",
      fmt::format("--require \"{}\"", replace_all(replace_all(path, "\\", "\\\\"), "\"", "\\\"")));
}

void preload_in_python(Launch& launch, std::string_view script) {
  const auto folder = launch.scratch + "/python";
  write_file(folder + "/sitecustomize.py", script);
  prepend_to_variable(launch, "PYTHONPATH", ":", folder);
}

// The script loads the user's own file.
void preload_in_bash(Launch& launch, std::string_view script) {
  auto path = concat({launch.scratch, shell_adapter});
  write_file(path, script);
  // Bash expands the variable's value.
  for (const std::string_view special : {"\\", "$", "`"})
    path = replace_all(path, special, concat({"\\", special}));
  auto users = std::exchange(variable(launch, "BASH_ENV"), "BASH_ENV=" + path);
  launch.environment.push_back("MISFIRE_" + users);
}

// Node mixes more than getrandom into its seed, and takes no --random-seed from its environment.
void seed_node(Launch& launch, std::uint64_t seed) {
  constexpr std::string_view script = R"js(
const fs = require("node:fs");
const starts = `${__dirname}/node-starts`;
fs.appendFileSync(starts, ".");
let state = SEED ^ Math.imul(fs.statSync(starts).size, 0x85ebca6b);
Math.random = () => {
  state = (state + 0x9e3779b9) | 0;
  let bits = Math.imul(state ^ (state >>> 16), 0x21f0aaad);
  bits = Math.imul(bits ^ (bits >>> 15), 0x735a2d97);
  return ((bits ^ (bits >>> 15)) >>> 0) / 2 ** 32;
};
)js";
  preload_in_node(launch, "seed",
                  replace_all(script, "SEED", std::to_string(Random(seed, "node").next() >> 33)));
}

// A preload has a new path in each run, and each would leave a file in the user's compile cache.
// So the last preload turns that cache on.
void defer_node_cache(Launch& launch) {
  const auto entry = std::ranges::find_if(
      launch.environment, [](auto& text) { return text.starts_with("NODE_COMPILE_CACHE="); });
  if (entry == launch.environment.end() || entry->ends_with('=')) return;
  entry->insert(0, "MISFIRE_");
  preload_in_node(launch, "cache", R"js(
require("node:module").enableCompileCache?.(process.env.MISFIRE_NODE_COMPILE_CACHE);
)js");
}

}  // namespace

void allow_tracing(Launch& launch) {
  // LeakSanitizer needs to trace the client, which can have only one tracer.
  append_to_variable(launch, "ASAN_OPTIONS", ":", "detect_leaks=0");
}

void tune_runtimes(Launch& launch, std::uint64_t seed) {
  seed_node(launch, seed);
  defer_node_cache(launch);
  // The JVM would wake every 50 ms to write counters to a shared file, which a kill leaves behind.
  prepend_to_variable(launch, "JAVA_TOOL_OPTIONS", " ", "-XX:-UsePerfData");
}

void have_java_trust(Launch& launch, const std::string& key_store) {
  append_to_variable(launch, "JAVA_TOOL_OPTIONS", " ",
                     fmt::format("\"-Djavax.net.ssl.trustStore={}\"", key_store));
}

void have_stacks_told(Launch& launch) {
  preload_in_python(launch,
#include "stacks.py.inc"
  );
  preload_in_bash(launch,
#include "stacks.sh.inc"
  );
  preload_in_node(launch, "stacks",
#include "stacks.cjs.inc"
  );
}

void shorten_teardown(Launch& launch) {
  preload_in_python(launch,
#include "quick_exit.py.inc"
  );
  // Node would optimise fetch's HTTP parser in each copy, and wait for that before it exits.
  preload_in_node(launch, "quick", R"js(
require("node:v8").setFlagsFromString("--no-wasm-dynamic-tiering --no-wasm-tier-up");
)js");
  // With other flags it would find the user's cache stale, and write it anew for cold runs to redo.
  variable(launch, "NODE_DISABLE_COMPILE_CACHE") += "1";
}

}  // namespace misfire
