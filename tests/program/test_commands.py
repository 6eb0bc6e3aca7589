"""The commands, their exit statuses, and what they write."""

import json
import os

import pytest

HEALTH = 'curl -fs -m 9 "$MISFIRE_SANDBOX_URL/health" >/dev/null'
RETRIER = {"builtin": "sandbox/retries-exec"}


@pytest.mark.parametrize("arguments, words", [
    (["chekc"], 'did you mean "check"?'),
    (["check"], "name the client after --"),
    (["check", "--deth", "2", "--", "true"], 'did you mean "--depth"?'),
    (["check", "--depth", "-1", "--", "true"], "a whole number"),
    (["check", "--faults", "cut,stal", "--", "true"], 'did you mean "stall"?'),
    (["check", "--", "./not-there"], "No such file"),
    (["run", "not-there.json"], "cannot read not-there.json"),
    (["check", "python3", "deploy.py"], "put -- in front of it"),
    (["check", __file__], "put -- in front of it"),
    (["run", "."], "there is no scenario"),
    (["list", "fault"], 'did you mean "faults"?'),
])
def test_bad_arguments_get_exit_2_and_the_mend(misfire, arguments, words):
    result = misfire(*arguments)
    assert result.status == 2, result
    assert words in result.err


@pytest.mark.parametrize("topic, names", [
    ("faults", ["stale_connection", "after_bytes"]),
    ("operations", ["docker.exec_start", "sandbox.stream_logs", "vm.exec",
                    "docker.network_disconnect"]),
    ("invariants", ["polite_retry"]),
])
def test_list_prints_the_tables(misfire, topic, names):
    assert set(names) <= set(misfire("list", topic).out.split())


@pytest.mark.parametrize("script, words", [
    ("echo hello", "touched no fake"),
    (f"{HEALTH}; echo oops >&2; exit 7", "fails without any fault: exit 7: oops"),
    ('curl -s "$MISFIRE_SANDBOX_URL/nowhere"', "does not model GET /nowhere"),
    (f"{HEALTH}; yes", "more than the limit of 64 MiB"),
    (f'{HEALTH}; echo nonsense >"$MISFIRE_REPORT"', "line 1 of MISFIRE_REPORT"),
])
def test_what_proves_nothing_is_inconclusive(misfire, script, words):
    result = misfire("check", "--", "sh", "-c", script)
    assert (result.status, result.report["verdict"]) == (3, "inconclusive"), result
    assert words in result.out


def test_shrink_leaves_one_plain_fault(misfire):
    result = misfire("shrink", misfire.scenario(client=RETRIER, faults=[
        {"on": "sandbox.list", "fault": "error"},
        {"on": "sandbox.exec", "fault": "drop_request"},
        {"on": "sandbox.exec", "nth": 2, "times": 3, "fault": "cut", "close": "reset"},
        {"on": "sandbox.kill", "fault": "stall"},
    ]))
    finding = result.finding("at_most_once")
    assert finding["faults"] == [{"on": "sandbox.exec", "nth": 1, "fault": "cut"}]
    assert misfire("run", finding["replay"]).status == 1


def test_a_scenarios_own_faults_stay_in_every_plan(misfire):
    own = {"on": "sandbox.list", "nth": 1, "fault": "error"}
    result = misfire("check", misfire.scenario(client=RETRIER, faults=[own]))
    assert result.finding("at_most_once")["faults"][0] == own


def test_a_saved_finding_is_never_overwritten(misfire):
    scenario = misfire.scenario(client=RETRIER)
    saved = misfire.folder / misfire("check", scenario).finding("at_most_once")["replay"]
    assert "expect" not in json.loads(saved.read_text())
    assert misfire.folder / misfire("check", scenario).finding("at_most_once")["replay"] == saved

    saved.write_text("// mine\n" + saved.read_text())
    assert misfire.folder / misfire("check", scenario).finding("at_most_once")["replay"] != saved
    assert saved.read_text().startswith("// mine")


@pytest.mark.parametrize("flag, path", [("--out", "file/below"), ("--json", "/dev/full")])
def test_an_unwritable_place_is_an_error_that_still_prints_the_finding(misfire, flag, path):
    (misfire.folder / "file").touch()
    result = misfire("check", misfire.scenario(client=RETRIER), flag, path)
    assert result.status == 2
    assert "FAIL  at_most_once" in result.out
    assert "cannot write" in result.err


def test_the_client_runs_beside_its_scenario_and_is_not_sent_elsewhere(misfire):
    scenario = misfire.scenario("sub/s.json", client=[
        "sh", "-c", f'{HEALTH} && test -f s.json && test -z "$DOCKER_CONTEXT$http_proxy"'])
    result = misfire("run", scenario, env={**os.environ, "DOCKER_CONTEXT": "x", "http_proxy": "x"})
    assert result.status == 0, result


def test_claims_for_each_call_replace_the_exit_status(misfire):
    script = f"""
        if {HEALTH}; then lines='["a", "b"]'; else lines='["a"]'; fi
        echo '{{"call": "history", "ok": '$lines'}}' >>"$MISFIRE_REPORT"
        exit 1"""
    finding = misfire.run(script, faults=[{"on": "sandbox.health", "fault": "cut"}]).finding(
        "complete_read")
    assert 'call "history"' in finding["message"]
    assert finding["details"] == ['- "b"']


def test_an_answer_file_is_compared_and_the_old_one_kept(misfire):
    (misfire.folder / "answer.txt").write_text("mine")
    result = misfire.run(f"{HEALTH} && echo up >answer.txt; true", answer={"file": "answer.txt"},
                         faults=[{"on": "sandbox.health", "fault": "error"}])
    assert "complete_read" in result.broken
    assert (misfire.folder / "answer.txt").read_text() == "mine"


def test_an_answer_file_that_is_never_written_proves_nothing(misfire):
    result = misfire.run(f"{HEALTH} && echo up >answer.txt; true", answer={"file": "anwser.txt"},
                         faults=[{"on": "sandbox.health", "fault": "error"}])
    assert result.status == 3, result
    assert "did not write the answer file" in result.out


def test_a_glob_that_matches_nothing_is_shown_beside_the_commands(misfire):
    result = misfire.run("""curl -fs "$MISFIRE_SANDBOX_URL/process" -d '{"command": "make all"}'""",
                         world={"commands": [{"match": "make"}]},
                         faults=[{"on": "sandbox.exec", "match": "make", "fault": "error"}])
    assert 'the rule "make" matches no command, and "make all" has no rule' in result.out
    assert 'The client used sandbox.exec for "make all"' in result.out


def test_control_characters_from_the_client_do_not_reach_the_terminal(misfire):
    result = misfire.run(f"{HEALTH} && printf 'a\\033[2J\\377\\n'; true",
                         faults=[{"on": "sandbox.health", "fault": "error"}])
    assert "- a\\x1b[2J\\xff" in result.out
