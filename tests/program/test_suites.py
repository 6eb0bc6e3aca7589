"""A user's existing tests under the search: pytest --misfire, and its like for node:test."""

import json
import os
import re
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from conftest import CLIENTS, MISFIRE, PYTHON, ROOT
from own_service import own_service

PLUGIN = ROOT / "integrations/pytest"


@pytest.fixture
def project(tmp_path, monkeypatch):
    shutil.copytree(CLIENTS / "suite", tmp_path, dirs_exist_ok=True)
    (tmp_path / "pytest_suite.py").rename(tmp_path / "test_user.py")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MISFIRE", MISFIRE)
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/own.sock")
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    return tmp_path


def outcomes_in(file):
    """By each test's name: "passed" or the kind of its other outcome, with all that was said."""
    outcomes = {}
    for case in ElementTree.parse(file).iter("testcase"):
        end = next((part for part in case if part.tag in ("failure", "error", "skipped")), None)
        said = "" if end is None else f"{end.get('type')} {end.text}"
        outcomes.setdefault(case.get("name"), []).append(
            ("passed" if end is None else end.tag, said))
    return {name: ends[0] if len(ends) == 1 else ends for name, ends in outcomes.items()}


def run_pytest(*arguments, faults="cut", load=("-p", "pytest_misfire")):
    done = subprocess.run(
        [PYTHON, "-m", "pytest", *load, "--misfire", f"--misfire-args=--faults {faults}",
         "--junitxml", "junit.xml", *arguments],
        env={**os.environ, "PYTHONPATH": str(PLUGIN)}, capture_output=True, text=True, timeout=900)
    assert done.returncode in (0, 1), done.stdout + done.stderr
    return outcomes_in("junit.xml"), done.stdout


def replay(text):
    command = re.search(r"Replay: (.*)", text)[1]
    return subprocess.run(command, shell=True, capture_output=True, text=True)


@pytest.mark.slow
def test_a_failed_assert_or_a_broken_invariant_fails_its_test_with_a_replay(project):
    outcomes, printed = run_pytest("-k", "careless or no_fake", "-p", "xdist.plugin", "-n", "2",
                                   faults="end_early,lose_reply")
    kind, text = outcomes["test_careless_log"]
    assert kind == "failure" and "a check failed: test_user.py:13: assert 1 == 5" in text
    assert "FAULT    end_early on sandbox.stream_logs" in text
    assert "FAIL  at_most_once" in outcomes["test_careless_run"][1]
    assert outcomes["test_no_fake"][0] == "passed" and (project / "runs").read_text() == "."
    assert "Tests: 2 searched, 1 touched no fake" in printed and "slower" not in printed

    assert "assert 1 == 5" in replay(text).stdout
    library = project / "library.py"
    library.write_text(library.read_text() + "\ncareless_log = (lambda real: lambda command: "
                       "[real(command), ['line'] * 5][1])(careless_log)\n")
    assert "a check failed" not in replay(text).stdout


@pytest.mark.slow
def test_honest_errors_and_true_bad_news_pass(project):
    outcomes, printed = run_pytest("-k", "careful", "-rP",
                                   faults="end_early,drop_request,fail_command,exit_minus_one")
    assert [kind for kind, _ in outcomes.values()] == ["passed"] * 3, printed
    # The library's own assert, and the test's on an exit code.
    assert "AssertionError" in printed and "assert -1 == 0" in printed


@pytest.mark.slow
def test_what_happens_with_no_fault_is_reported_as_pytest_would(project):
    outcomes, printed = run_pytest("-k", "plain or known", faults="lose_reply")
    assert outcomes["test_plain_failure"][0] == "failure" and "what it printed" in printed
    assert 'assert result["stdout"] == "ho"' in outcomes["test_plain_failure"][1]
    assert outcomes["test_plain_skip"][0] == "skipped"
    assert outcomes["test_known_bug"][0] == "skipped" and "xfail" in outcomes["test_known_bug"][1]
    assert outcomes["test_plain_unmodelled"][0] == "failure"
    assert "INCONCLUSIVE" in outcomes["test_plain_unmodelled"][1]
    assert 'did you mean "world"' in outcomes["test_plain_typo"][1]


@pytest.mark.slow
def test_a_client_that_conftest_made_first_never_reaches_the_users_service(project):
    (project / "conftest.py").write_text(
        'import os\nEARLY = os.environ["DOCKER_HOST"]\npytest_plugins = ["pytest_misfire"]\n')
    (project / "test_user.py").write_text("""
import conftest, library
def test_usual(): pass
def test_early():
    if "own.sock" in conftest.EARLY: open("reached", "w")
    assert not library.run("true")
def test_never_started(): pass
""")
    outcomes, _ = run_pytest("-x", load=())
    assert [kind for kind, _ in outcomes.values()] == ["passed", "failure"]
    assert not (project / "reached").exists()


@pytest.mark.slow
def test_a_test_that_touches_a_fake_only_after_another_is_no_pass(project):
    (project / "test_user.py").write_text("""
import library
work = []
def test_first(): work.append("true")
def test_second(): [library.run(command) for command in work]
""")
    outcomes, _ = run_pytest()
    assert outcomes["test_first"][0] == "passed" and "not alone" in outcomes["test_second"][1]


@pytest.fixture
def hits(monkeypatch):
    with own_service() as (address, paths):
        monkeypatch.setenv("OWN_SERVICE", address)
        yield paths


@pytest.mark.slow
def test_only_tests_that_stay_away_from_the_fakes_run_for_real(project, hits):
    outcomes, printed = run_pytest("pytest_risky.py", faults="drop_request")
    assert hits == ["/opted-out"]
    assert (project / "real").read_text().splitlines() == [
        "plain set up", "usual", "usual failure", "plain torn down"]
    failed = {name for name, (kind, _) in outcomes.items() if kind != "passed"}
    assert failed == {"test_refused_first", "test_hangs", "test_usual_failure"}, printed
    assert "INCONCLUSIVE" in outcomes["test_hangs"][1]
    assert f"which refused {os.environ['OWN_SERVICE']}" in printed
    assert "2 touched no fake, 1 only had a connection refused" in printed
    assert "lose_reply on sandbox.exec #1 never fired" in printed


@pytest.mark.slow
def test_a_test_that_skips_for_a_refusal_on_import_does_not_run_for_real(project, hits):
    (project / "test_user.py").write_text("""
import os, pytest, socket, pytest_risky
host, port = os.environ["OWN_SERVICE"].split(":")
with socket.socket() as probe: DOWN = probe.connect_ex((host, int(port)))
@pytest.mark.skipif(DOWN, reason="it is down")
def test_pays(): pytest_risky.charge("paid"); pytest_risky.touch()
def test_usual(): pytest_risky.act("usual")
""")
    outcomes, _ = run_pytest()
    assert outcomes["test_pays"][0] == "skipped" and hits == []
    assert (project / "real").read_text() == "usual\n"


@pytest.mark.slow
def test_one_start_of_pytest_sorts_all_the_tests_that_touch_no_fake(project, monkeypatch):
    (project / "test_user.py").write_text(
        "import pytest\n@pytest.mark.parametrize('n', range(30))\ndef test_n(n): assert n != 7")
    monkeypatch.setenv("API_KEY", "misfire")
    assert "1 failed, 29 passed" in run_pytest(faults="cut --verbose --json r.json")[1]
    assert json.loads((project / "r.json").read_text())["runs"] == 1


@pytest.mark.parametrize("code, is_a_check", [
    ("assert 1 == 2", True),
    ("pytest.fail('no')", True),
    ("with pytest.raises(KeyError): pass", True),
    ("unittest.TestCase().assertEqual(1, 2)", True),
    ("mock.Mock().assert_called()", True),
    ("library_assert()", False),
    ("{}['key']", False),
    ("pytest.skip()", False),
    ("with pytest.raises(KeyError, match='other'): {}['key']", False),
    ("try: {}['key']\nexcept KeyError: pytest.fail('it raised')", False),
])
def test_only_the_tests_own_check_is_one(request, monkeypatch, code, is_a_check):
    monkeypatch.setattr(sys, "path", [*sys.path, str(PLUGIN)])
    from misfire_pytest.claims import failed_check
    names = {}
    exec(compile("import pytest, unittest\nfrom unittest import mock\n"
                 "def library_assert(): assert False", "/library.py", "exec"), names)
    with pytest.raises(BaseException) as caught:
        exec(compile(code, "/test_user.py", "exec"), names)
    assert bool(failed_check(caught.value, request.node)) == is_a_check


@pytest.mark.parametrize("line, fault, status", [
    ({"call": "read", "wrong": "half of it"}, "drop_request", 1),
    ({"call": "an extra check", "wrong": "half of it"}, "drop_request", 1),
    ({"call": "read", "error": "a check failed: half of it"}, "drop_request", 0),
    ({"call": "read", "wrong": "half of it"}, "fail_command", 0),
    ({"call": "read", "wrong": "half of it"}, "exit_minus_one", 0),
])
def test_a_client_can_report_that_its_own_check_failed(misfire, line, fault, status):
    usual = """echo '{"call": "read", "ok": 1}' >>$MISFIRE_REPORT"""
    result = misfire.run(
        f"""curl -s $MISFIRE_SANDBOX_URL/process -d '{{"command": "./job",
              "waitForCompletion": true}}' | grep -q '"exitCode": *0' && {usual} && exit
            {usual if line["call"] != "read" else ""}
            echo '{json.dumps(line)}' >>$MISFIRE_REPORT""",
        faults=[{"on": "sandbox.exec", "fault": fault}])
    assert result.status == status, result
    assert ("FAIL  complete_read: a check failed: half of it" in result.out) == bool(status)


@pytest.mark.parametrize("command", ["./job", "seq 5"])
@pytest.mark.parametrize("library, check, status", [
    ("", 'code == 0 and lines == 5', 0),
    ("", 'lines == 5', 1),
    ("assert code <= 0", 'lines == 5', 1),
])
def test_a_lost_exit_code_excuses_only_a_check_that_looks_at_it(
        misfire, command, library, check, status):
    client = f"""import json, os, library
done = library.run({command!r})
code, lines = done["exitCode"], done["stdout"].count("\\n")
{library}
claim = {{"ok": ""}} if {check} else {{"wrong": "expected -1 < 5"}}
json.dump({{"call": "test", **claim}}, open(os.environ["MISFIRE_REPORT"], "w"))"""
    result = misfire.run([PYTHON, "-S", "-c", client], env={"PYTHONPATH": str(CLIENTS / "suite")},
                         faults=[{"on": "sandbox.exec", "fault": "exit_minus_one"}])
    assert result.status == status, result


@pytest.mark.slow
def test_node_tests_are_searched(project, node, monkeypatch):
    monkeypatch.setenv("MISFIRE_ARGS", "--faults end_early,drop_request")
    subprocess.run([node, "--import", ROOT / "integrations/node/search.mjs", "--test",
                    "--test-reporter=junit", "--test-reporter-destination=junit.xml",
                    "node-suite.mjs"], timeout=900)
    outcomes = outcomes_in("junit.xml")
    kind, text = outcomes["is whole"]
    assert kind == "failure" and "FAULT    end_early on sandbox.stream_logs" in text
    assert "a check failed: node-suite.mjs:28" in replay(text).stdout
    assert outcomes["a failure is an error"][0] == "passed"
    assert [kind for kind, _ in outcomes["twin"]] == ["passed", "skipped"]
    assert "ran as usual" in (project / "junit.xml").read_text()
    assert "not alone" in outcomes["needs the last"][1]
    assert outcomes["unmodelled"][0] == "failure" and "INCONCLUSIVE" in outcomes["unmodelled"][1]


@pytest.mark.slow
def test_nodes_hooks_run_for_real_only_for_tests_that_do(project, node, hits, monkeypatch):
    monkeypatch.setenv("MISFIRE_ARGS", "--faults drop_request")
    subprocess.run([node, "--import", ROOT / "integrations/node/search.mjs", "--test",
                    "--test-reporter=junit", "--test-reporter-destination=junit.xml",
                    "node-risky.mjs"], timeout=900)
    assert hits == ["/opted-out"]
    assert (project / "real").read_text().splitlines() == [
        "plain before", "one", "two", "plain after"]
    outcomes = outcomes_in("junit.xml")
    assert [name for name, (kind, _) in outcomes.items() if kind != "passed"] == ["refused first"]
    assert f"which refused {os.environ['OWN_SERVICE']}" in outcomes["refused first"][1]
