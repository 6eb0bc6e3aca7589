"""`misfire test`: one search over a suite, with each runner."""

import json
import re
import shutil
import subprocess

import pytest
from conftest import CLIENTS, MISFIRE, PYTHON, ROOT, need

FAULTS = "--faults=lose_reply,exit_minus_one"
PYTEST = [PYTHON, "-m", "pytest", "suite.py"]


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    shutil.copytree(CLIENTS / "runners/python", tmp_path, dirs_exist_ok=True)
    return tmp_path


def command_for(runner, folder, request):
    shutil.copytree(CLIENTS / "runners" / runner, folder, dirs_exist_ok=True)
    if runner == "googletest":
        subprocess.run(["g++", "-g", "suite.cc", "-lgtest", "-lgtest_main", "-o", "suite"],
                       cwd=folder, check=True)
        return ["./suite"]
    if runner == "node":
        return [request.getfixturevalue("node"), "--test"]
    return PYTEST if runner == "python" else [need({"rust": "cargo"}.get(runner, runner)), "test"]


def states(result):
    return {test["name"]: test["state"] for test in result.report["scenarios"][0]["tests"]}


def reached_by(finding):
    return {re.sub(r".*(::|\.)|[Tt]est|[ _]", "", name).lower() for name in finding["tests"]}


@pytest.mark.slow
@pytest.mark.parametrize("runner", ["python", "node", "googletest", "rust", "go"])
def test_a_buggy_library_fails_and_its_fix_passes(misfire, project, request, monkeypatch, runner):
    command = command_for(runner, project, request)
    result = misfire("test", FAULTS, "--", *command)
    twice, partial = result.finding("at_most_once"), result.finding("complete_read")
    assert reached_by(twice) == {"retries"} and twice["site"]["function"].lower().endswith("run")
    assert reached_by(partial) == {"counts", "countsagain"}, result
    assert partial["message"].startswith("a check failed: ")
    assert sorted(states(result).values()) == ["searched"] * 2 + ["shared"] * 2 + ["untouched"]
    assert not re.search(r'[ \[]"/', (project / partial["replay"]).read_text())

    if runner == "python":
        monkeypatch.setenv("PATH", "/usr/bin", prepend=":")
    assert misfire("run", partial["replay"]).broken == {"complete_read"}
    monkeypatch.setenv("FIXED", "1")
    assert misfire("run", partial["replay"]).status == 0
    fixed = misfire("test", FAULTS, "--", *command)
    assert fixed.status == 0, fixed

    if runner == "googletest":
        monkeypatch.delenv("FIXED")
        (project / "CTestTestfile.cmake").write_text(
            'add_test(all "./suite" "--gtest_filter=*Retries")\nadd_test(other "true")\n')
        assert states(misfire("test", FAULTS, "--", "ctest")) == {
            "Sandbox.Retries": "searched", "other": "untouched"}


@pytest.mark.slow
@pytest.mark.slow
def test_a_value_that_is_named_like_an_error_is_still_checked(misfire, tmp_path):
    library = (CLIENTS / "runners/googletest/suite.cc").read_text().split("TEST(")[0]
    (tmp_path / "suite.cc").write_text(library + """
TEST(Lines, Count) { const int error = run("./list"); EXPECT_EQ(error, 5); }""")
    subprocess.run(["g++", "suite.cc", "-lgtest", "-lgtest_main", "-o", "suite"],
                   cwd=tmp_path, check=True)
    assert "complete_read" in misfire("test", FAULTS, "--", "./suite").broken


def test_depth_zero_says_which_tests_can_be_searched_and_what_stops_the_others(misfire, project):
    (project / "suite.py").write_text("""
import pytest, sandbox
def test_fine(): sandbox.run("./job")
def test_needs_a_rule(): assert sandbox.run("uname -m") == ["arm"]
def test_skips(): sandbox.run("./job"); pytest.skip()
def test_plain(): import sys; sys.stdout.buffer.write(bytes(range(256)))
""")
    result = misfire("test", "--depth=0", "--", *PYTEST)
    assert list(states(result).values()) == ["searchable", "stopped", "skipped", "untouched"]
    assert result.status == 3 and "got no fault:\n  suite.py::test_fine\n" in result.out, result
    assert re.search(r"Not proved: suite.py::test_needs_a_rule: .*== \['arm'\]", result.out, re.S)


@pytest.mark.slow
def test_an_expected_error_excuses_only_the_run_in_which_a_fault_stood_in_for_it(misfire, project):
    (project / "suite.py").write_text("""
import contextlib, pytest, sandbox
def must_run(command):
    with contextlib.suppress(OSError):
        if sandbox.send(command)["exitCode"] == 0: return
    raise RuntimeError("it failed")
def test_honest():
    with pytest.raises(RuntimeError): must_run("./first"); must_run("false")
def test_careless():
    with pytest.raises(RuntimeError): must_run("false")
    with contextlib.suppress(OSError): sandbox.run("./migrate")
""")
    result = misfire("test", "--faults=drop_request", "--exhaustive", "--", *PYTEST)
    assert [(finding["invariant"], finding["subject"], finding["tests"])
            for finding in result.report["findings"]] == [
        ("truthful_outcome", "./migrate", ["suite.py::test_careless"])], result


@pytest.mark.slow
def test_shards_and_known_findings_are_of_the_whole_suite(misfire, project):
    for shard in range(2):
        report = misfire("test", FAULTS, f"--shard={shard}/2", "--", *PYTEST).report
        (project / f"{shard}.report").write_text(json.dumps(report))
    merged = misfire("merge", "0.report", "1.report", "--known=known.json", "--accept")
    assert {"at_most_once", "complete_read"} <= merged.broken
    assert list(states(merged).values()).count("searched") == 2

    # Another test now stands for the same class, and the test with the retry is not selected.
    done = subprocess.run(
        [*PYTEST, "-p", "pytest_misfire", "--misfire", "-rs", "-k", "again",
         f"--misfire-args=--known known.json {FAULTS}"], cwd=project, capture_output=True,
        text=True, env={"PYTHONPATH": ROOT / "integrations/pytest", "MISFIRE": MISFIRE,
                        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})
    assert done.returncode == 0 and "1 skipped" in done.stdout, done.stdout + done.stderr
    assert "KNOWN  sandbox.py" in done.stdout and "no longer" not in done.stdout


@pytest.mark.slow
def test_the_files_of_a_node_suite_share_one_search(misfire, project, request, monkeypatch):
    command = command_for("node", project, request)
    monkeypatch.setenv("MISFIRE", MISFIRE)
    monkeypatch.setenv("MISFIRE_ARGS", "--faults=exit_minus_one --json=suite.json")
    done = subprocess.run([command[0], "--import", ROOT / "integrations/node/search.mjs", "--test"],
                          cwd=project, capture_output=True, text=True)
    report = json.loads((project / "suite.json").read_text())
    assert len(report["scenarios"][0]["tests"]) == 5
    assert "This test reaches the finding that first.test.mjs::counts shows" in done.stdout


@pytest.mark.slow
@pytest.mark.parametrize("runner", ["python", "node"])
def test_a_finding_that_the_first_release_saved_from_a_suite_replays(
        misfire, project, request, runner):
    program = command_for(runner, project, request)[0]
    plugins = ROOT / "integrations"
    words = {"python": ["-B", plugins / "pytest/misfire_pytest/client.py", "suite.py",
                        "test_retries", "-p", "pytest_misfire", "--misfire"],
             "node": ["--import", plugins / "node/search.mjs",
                      f"--test-reporter={plugins}/node/search/client.mjs", "second.test.mjs",
                      "--misfire-test", "retries", 0]}[runner]
    result = misfire.run([program, *map(str, words)],
                         faults=[{"on": "sandbox.exec", "fault": "lose_reply"}])
    assert result.broken == {"at_most_once"}, result


@pytest.mark.parametrize("command, message", [
    (["build/tests"], "there is no program at build/tests"),
    (["make", "test"], "make test is no test runner that misfire knows"),
    ([*PYTEST, "--no-such-flag"], "unrecognized arguments: --no-such-flag"),
])
def test_a_command_that_lists_no_tests_is_refused(misfire, project, command, message):
    result = misfire("test", "--", *command)
    assert result.status == 2 and message in result.err, result


@pytest.mark.slow
def test_a_test_whose_name_changes_is_not_called_harmless(misfire, project):
    (project / "suite.py").write_text("""
import os, pytest, sandbox
def test_plain(): pass
def test_other(): pass
@pytest.mark.parametrize("pid", [os.getpid()])
def test_named_by_chance(pid): sandbox.run("./job")
""")
    result = misfire("test", "--", *PYTEST)
    assert result.status == 3 and "its id must be the same in every run" in result.out, result


@pytest.mark.slow
def test_a_runner_that_is_not_on_path_is_named_for_a_replay_and_a_secret_is_not(
        misfire, project, tmp_path_factory, monkeypatch):
    python = tmp_path_factory.mktemp("elsewhere") / "python-of-its-own"
    python.symlink_to(PYTHON)
    monkeypatch.setenv("API_TOKEN", "hunter2hunter2")
    (project / "suite.py").write_text("""
import os, pytest, sandbox
@pytest.mark.parametrize("token", [os.environ["API_TOKEN"]])
def test_retries(token): sandbox.run("./migrate", attempts=2)
""")
    result = misfire("test", "--faults=lose_reply", "--", python, *PYTEST[1:])
    finding = result.finding("at_most_once")
    saved = (project / finding["replay"]).read_text()
    assert str(python) not in saved and "hunter2" not in saved + result.out + str(result.report)
    assert misfire("run", finding["replay"], *finding["replay_flags"]).broken == {"at_most_once"}
