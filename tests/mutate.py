"""Checks the checker: breaks one invariant or fault at a time, and wants a test to fail.

It builds one copy of the tree in which the variable MUTANT picks what is broken. A broken fault
still says that it fired, so only a test of what it does can notice.
"""

import ast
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
            ledger_.firings.push_back(
                {world_.record().stamp(), armed.index, false, pipeline.call_index()});
            continue;
        }""",
        "armed.kind->at_time(": "mutant(armed.fault.fault) || ",
        "const auto duration =": "if (mutant(fault.fault)) continue;",
    },
    "faults/kinds/overrun.cpp": {"target.does_work": '!mutant("overrun/by_default") && '},
    "judge/invariant.cpp": {"invariant.check(evidence": "if (!mutant(invariant.name)) "},
    "judge/reference.cpp": {"varying == varying_.end()": 'mutant("at_most_once/noise") || '},
    "judge/starts.cpp": {
        "start.program != nullptr && !start": '!mutant("at_most_once/one_command") && ',
        "index == all.size() && !by": '!mutant("at_most_once/by_content") && ',
    },
    "judge/invariants/at_most_once.cpp": {
        "evidence.has_new_names": '!mutant("at_most_once/look_alike") && '},
    "judge/guest_files.cpp": {
        "vouched_for && ": '!mutant("at_most_once/append") && ',
        "baseline.content == made.content": 'mutant("truthful_outcome/content") || ',
    },
    "judge/answers.cpp": {
        "baseline != actual &&\n": '!mutant("complete_read/reordered") && ',
        "difference_.repeats_data && !": '!mutant("complete_read/repeated") && ',
        "!model_.is_data(line)) {": 'mutant("complete_read/missing") || ',
        "delivery->content == Content::scenario": '!mutant("complete_read/added") && ',
        "judge_growth();": 'if (!mutant("complete_read/grown")) ',
    },
    "judge/invariants/truthful_outcome.cpp": {
        "pair.fault_free->ok || ": 'mutant("truthful_outcome/should_fail") || ',
        "starts.falls_short()": '!mutant("truthful_outcome/too_few_starts") && ',
        "const auto& start = ": 'if (mutant("truthful_outcome/unfinished")) return {};',
        "count <= 0": 'mutant("truthful_outcome/never_created") || ',
    },
    "judge/invariants/no_leak.cpp": {
        "!resource->removed": '!mutant("no_leak/resource") && ',
        "is_removed(seed)": '!mutant("no_leak/not_removed") && ',
        "const auto& orphan": 'if (mutant("no_leak/process")) continue;',
    },
    "judge/invariants/bounded_time.cpp": {
        "judgement.violations.push_back":
            'if (!mutant(hung ? "bounded_time/hang" : "bounded_time/endless")) '},
    "judge/invariants/polite_retry.cpp": {
        "failures[i].at - ": 'mutant("polite_retry/hammering") || ',
        "call->asked.at + 5ms": '!mutant("polite_retry/too_early") && ',
        "told && call->permanent_error": '!mutant("polite_retry/permanent") && ',
    },
    "judge/invariants/recovers.cpp": {
        "success_demanded(evidence.rules": '!mutant("recovers/succeeds") && ',
        "covers(survival, fault": '!mutant("recovers/survives") && ',
    },
}
# The tests that look at what faults do, quickest first.
PYTEST = [PYTHON, "-m", "pytest", "-xq", "-p", "no:cacheprovider", "-m", "not soak"]
QUICKEST = ["build/misfire_tests", "--gtest_fail_fast",
            "--gtest_filter=Faults.*:AtMostOnce.*:BoundedTime.*:CompleteRead.*:FalseAlarms.*:"
            "NoLeak.*:PoliteRetry.*:TruthfulOutcome.*"]
STAGES = [
    ["build/misfire_tests", "--gtest_fail_fast",
     "--gtest_filter=-Each/*:Determinism.*:*Clients.*:Search.TheCorrect*:Search.Skipping*"],
    [*PYTEST, "tests/program/test_own_api.py", "tests/program/test_sandbox_client.py",
     "tests/program/test_vm_clients.py", "tests/program/test_docker_clients.py"],
    [*PYTEST, "tests/program/test_judge.py", "tests/program/test_process_tree.py",
     "tests/program/test_http2.py", "tests/program/test_https.py", "tests/program/test_proof.py",
     "tests/program/test_races.py"],
]


def with_mutants(name):
    text = (ROOT / "harness" / name).read_text()
    for code, guard in EDITS[name].items():
        assert text.count(code) == 1, f"{name} has changed: {code!r} is not there exactly once"
        text = text.replace(code, guard + code)
    return text


def build():
    listed = subprocess.check_output(["git", "ls-files", "-co", "--exclude-standard"], cwd=ROOT)
    for name in listed.decode().splitlines():
        (COPY / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(ROOT / name, COPY / name)
    for name in EDITS:
        (COPY / "harness" / name).write_text(SWITCH + with_mutants(name))
    if not (COPY / "tests/node_modules").exists():
        (COPY / "tests/node_modules").symlink_to(ROOT / "tests/node_modules")
    subprocess.run(["./dev", "build", "misfire_tests"], cwd=COPY, check=True)


def mutants():
    tables = "".join(subprocess.check_output([COPY / "build/misfire", "list", topic], text=True)
                     for topic in ("invariants", "faults"))
    return re.findall(r"(?m)^\w+", tables) + re.findall(r'"(\w+/\w+)"', str(list(EDITS.values())))


def likeliest_tests(mutant):
    """Those that name it. They come first, which saves most of the time."""
    name = f'"{mutant.partition("/")[0]}"'
    tests = [f"{file}::{test.name}"
             for stage in STAGES[1:] for file in stage[len(PYTEST):]
             for text in [(COPY / file).read_text()] for test in ast.parse(text).body
             if isinstance(test, ast.FunctionDef) and test.name.startswith("test_")
             and name in "".join(text.splitlines()[test.lineno - 1:test.end_lineno])]
    return [[*PYTEST, *tests]] if tests else []


def failing_test(mutant):
    env = {**os.environ, "MUTANT": mutant, "MISFIRE_BUILD": str(COPY / "build")}
    for stage in [QUICKEST, *likeliest_tests(mutant), *STAGES]:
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
