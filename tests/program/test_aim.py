"""Which requests a default search gives which faults, and when it stops."""

import json
import time

import pytest
from conftest import PYTHON, ROOT, in_soak

# Runs COUNT commands from one line, and retries blindly the one that RETRIED names.
STEPS = '''
import json, os, sys, time, urllib.request

def run(command):
    body = json.dumps({"command": command, "waitForCompletion": True}).encode()
    reply = urllib.request.urlopen(os.environ["MISFIRE_SANDBOX_URL"] + "/process", body, 30)
    if json.load(reply)["exitCode"] != 0:
        sys.exit("failed")

def publish():
    run("./publish")

count, retried = sys.argv[1:]
for command in (f"./step {n}" for n in range(int(count))):
    for attempt in range(2 if command == retried else 1):
        try:
            run(command)
            break
        except OSError:
            time.sleep(5)
    else:
        sys.exit("gave up")
publish()
'''


@pytest.fixture
def steps(misfire, tmp_path):
    (tmp_path / "steps.py").write_text(STEPS)
    return lambda count, *flags, retried="": misfire(
        "check", *flags, "--", PYTHON, "steps.py", count, retried)


def coverage_of(result):
    return result.report["scenarios"][0]["coverage"]


def test_each_further_step_costs_a_lost_reply_a_failure_and_a_cut(steps):
    few, many = (coverage_of(steps(count)) for count in (2, 12))
    assert many["plans"] - few["plans"] == 3 * 10
    assert "most faults on 10 requests between others like them (--exhaustive)" in many["left_out"]


def test_a_mistake_in_one_middle_step_is_found(steps):
    result = steps(12, retried="./step 7")
    assert result.finding("at_most_once")["subject"] == "./step 7"


def test_a_hundred_steps_between_stand_for_any_number(steps):
    assert coverage_of(steps(130, "--faults=fail_command"))["plans"] == 100 + 3


def test_without_stacks_numbered_commands_are_one_class(misfire, tmp_path):
    (tmp_path / "steps.py").write_text(STEPS)
    result = misfire("check", "--faults=refuse", "--", PYTHON, "-S", "steps.py", 11, "")
    assert "most faults on 3 requests between" in result.out


def test_exhaustive_treats_every_step_alike(steps):
    one, five = (coverage_of(steps(count, "--exhaustive", "--faults=error")) for count in (1, 5))
    assert five["plans"] == 3 * one["plans"]


@pytest.mark.parametrize("glob, lines", [("publish", 1), ("./step 2", 1), ("./step *", 3),
                                         ("steps.py", 4), ("sandbox.*", 4)])
def test_only_takes_a_function_a_command_a_file_or_an_operation(steps, glob, lines):
    result = steps(3, "--faults=fail_command", "--only", glob)
    assert coverage_of(result)["grid"]["sandbox.exec"]["fail_command"]["tried"] == lines, result
    assert ("--only does not match" in result.out) == (lines < 4)


def test_an_only_that_matches_nothing_is_no_pass(steps):
    result = steps(1, "--only", "pubilsh")
    assert result.status == 3 and "--only pubilsh leaves no request" in result.out, result


def test_a_budget_ends_a_run_that_is_under_way(misfire):
    began = time.monotonic()
    result = misfire("check", "--budget=300ms", "--clock=real", "--", "sleep", "3000")
    assert result.status == 3 and "the budget ran out" in result.out, result
    assert time.monotonic() - began < 60


def incident_programs():
    """Each mistaken program of the library, with nothing said about its fault."""
    for path in sorted((ROOT / "scenarios/incidents").rglob("*.json")):
        scenario = json.loads(path.read_text())
        if "violates" in scenario.get("expect", {}) and isinstance(scenario["client"], list):
            keys = {key: scenario[key] for key in ("world", "limits", "answer") if key in scenario}
            yield path.stem, {**keys, "client": [PYTHON, *scenario["client"][1:]],
                              "workdir": str(path.parent / scenario.get("workdir", "."))}


def causes(result):
    return {(finding["invariant"], *(finding.get("site") or {}).values())
            for finding in result.report["findings"]}


@pytest.mark.parametrize("name", [name if name.startswith("01") else in_soak(name)
                                  for name, _ in incident_programs()])
def test_the_default_search_finds_each_cause_that_the_whole_one_does(misfire, name):
    scenario = misfire.scenario(**dict(incident_programs())[name])
    assert causes(misfire("check", scenario)) == causes(
        misfire("check", scenario, "--exhaustive", "--cold"))


def test_a_programs_own_lookups_get_faults_once_whichever_line_starts_it(misfire, tmp_path):
    def tried(lines):
        (tmp_path / "job.sh").write_text("set -e\n" + "".join(lines))
        grid = coverage_of(misfire("check", "--faults=refuse", "--", "bash", "job.sh"))["grid"]
        return {name: faults["refuse"]["tried"] for name, faults in grid.items()}

    lines = ["docker exec box ./a\n", "docker exec box ./b\n", "docker inspect box >&2\n"]
    one, three = tried(lines[:1]), tried(lines)
    assert three["docker.ping"] == one["docker.ping"]
    assert three["docker.exec_create"] == 2 * one["docker.exec_create"]
    # The last line's lookup is its work.
    assert three["docker.inspect"] == 2 * one["docker.inspect"]
