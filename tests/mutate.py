"""Checks the checker: breaks one invariant or fault at a time, and wants a test to fail.

It builds one copy of the tree in which the variable MUTANT picks what is broken. A broken fault
still says that it fired, so only a test of what it does can notice.
"""

import os
import re
import shutil
import subprocess
import sys

from conftest import PYTHON, ROOT

COPY = ROOT / "build-mutate"
SWITCH = """#ifndef MUTANT_SWITCH
#define MUTANT_SWITCH
#pragma GCC diagnostic ignored "-Wmisleading-indentation"
#pragma GCC diagnostic ignored "-Wdangling-else"
#include <cstdlib>
#include <string_view>
[[maybe_unused]] static bool mutant(std::string_view name) {
  const char* chosen = std::getenv("MUTANT");
  return chosen != nullptr && name == chosen;
}
#endif
"""
# In each file of the harness: some code, and what goes in front of it.
EDITS = {
    "faults/injector.cpp": {
        "effects.push_back(": """if (mutant(armed.fault.fault)) {
            world_.ledger().firings.push_back(
                {world_.stamp(), armed.index, false, exchange.call_index()});
            continue;
        }""",
        "armed.kind->at_time(": "mutant(armed.fault.fault) || ",
        "const auto duration =": "if (mutant(fault.fault)) continue;",
    },
    "invariants/invariant.cpp": {"if (auto violation =": "if (mutant(invariant.name)) continue;"},
    "invariants/at_most_once.cpp": {
        "starts.fault_free.size() < 2": 'mutant("at_most_once/one_of_several") || '},
    "invariants/comparison.cpp": {
        "execution.same_as.empty()": 'mutant("at_most_once/one_command") || '},
    "text/tokens.cpp": {
        "!is_digit(text.front())": 'mutant("at_most_once/timestamp") || ',
        "before.empty()": 'mutant("at_most_once/attempt") || ',
    },
    "faults/command_faults.cpp": {
        "command == nullptr": 'mutant("exit_minus_one/unheard") || ',
        "command != nullptr": '!mutant("overrun/by_default") && ',
    },
    "invariants/answers.cpp": {
        "common != expected": '!mutant("complete_read/reordered") && ',
        "echoes(line, expected);": '!mutant("complete_read/repeated") && ',
        "return difference;\n    difference.reordered":
            'if (mutant("complete_read/missing")) return {}; else ',
    },
    "invariants/truthful_outcome.cpp": {
        "!pair.fault_free->ok": '!mutant("truthful_outcome/should_fail") && ',
        "starts.falls_short()": '!mutant("truthful_outcome/too_few_starts") && ',
        "const auto* unfinished": 'if (mutant("truthful_outcome/unfinished")) continue;',
        "stored->second.size() <": '!mutant("truthful_outcome/short_write") && ',
        "count > 0": '!mutant("truthful_outcome/never_created") && ',
    },
    "invariants/no_leak.cpp": {
        "!resource->removed": '!mutant("no_leak/resource") && ',
        "std::ranges::find(removed, seed)": '!mutant("no_leak/not_removed") && ',
        "const auto* orphan": 'if (mutant("no_leak/process")) continue;',
    },
    "invariants/bounded_time.cpp": {
        "return Violation": 'if (mutant(hung ? "bounded_time/hang" : "bounded_time/endless"))'
                            " return std::nullopt;"},
    "invariants/polite_retry.cpp": {
        "failures[i].at - ": 'mutant("polite_retry/hammering") || ',
        "call->asked.at + 5ms": '!mutant("polite_retry/too_early") && ',
        "told && call->permanent_error": '!mutant("polite_retry/permanent") && ',
    },
    "invariants/recovers.cpp": {
        "success_demanded(evidence.rules": '!mutant("recovers/succeeds") && ',
        "covers(survival, fault": '!mutant("recovers/survives") && ',
    },
}
# The tests that look at what faults do, quickest first.
PYTEST = [PYTHON, "-m", "pytest", "-xq", "-p", "no:cacheprovider"]
STAGES = [
    ["build/misfire_tests", "--gtest_fail_fast",
     "--gtest_filter=-Each/*:Determinism.*:*Clients.*:Search.TheCorrect*:Search.Skipping*"],
    [*PYTEST, "tests/program/test_own_api.py", "tests/program/test_sandbox_client.py",
     "tests/program/test_vm_clients.py", "tests/program/test_docker_clients.py"],
]


def build():
    listed = subprocess.check_output(["git", "ls-files", "-co", "--exclude-standard"], cwd=ROOT)
    for name in listed.decode().splitlines():
        (COPY / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(ROOT / name, COPY / name)
    for name, edits in EDITS.items():
        text = (ROOT / "harness" / name).read_text()
        for code, guard in edits.items():
            if text.count(code) != 1:
                sys.exit(f"{name} has changed: {code!r} is not there exactly once")
            text = text.replace(code, guard + code)
        (COPY / "harness" / name).write_text(SWITCH + text)
    if not (COPY / "tests/node_modules").exists():
        (COPY / "tests/node_modules").symlink_to(ROOT / "tests/node_modules")
    subprocess.run(["./dev", "build", "misfire_tests"], cwd=COPY, check=True)


def mutants():
    tables = "".join(subprocess.check_output([COPY / "build/misfire", "list", topic], text=True)
                     for topic in ("invariants", "faults"))
    return re.findall(r"(?m)^\w+", tables) + re.findall(r'"(\w+/\w+)"', str(list(EDITS.values())))


def failing_test(mutant):
    env = {**os.environ, "MUTANT": mutant, "MISFIRE_BUILD": str(COPY / "build")}
    for stage in STAGES:
        done = subprocess.run(stage, cwd=COPY, env=env, capture_output=True, errors="replace")
        if done.returncode != 0:
            named = re.search(r"FAILED[ \]]+(\S+)", done.stdout)
            return named[1] if named else f"{stage[0]} ended with {done.returncode}"
    return None


def main():
    build()
    if failure := failing_test(""):
        sys.exit(f"with nothing broken, {failure} fails")
    results = {}
    for mutant in sys.argv[1:] or mutants():
        results[mutant] = failing_test(mutant)
        print(f"{mutant:<34}{results[mutant] or 'NO TEST FAILS'}", flush=True)
    print(f"{sum(map(bool, results.values()))} of {len(results)} were caught")
    sys.exit(not all(results.values()))


if __name__ == "__main__":
    main()
