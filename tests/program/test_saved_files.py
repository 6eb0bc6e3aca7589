"""When findings are saved, and how searches share a known-findings file."""

import fcntl
import json
import subprocess

import pytest
from conftest import MISFIRE, eventually

RETRY = """x() { curl -fsS -m 30 "$MISFIRE_SANDBOX_URL/process" \
  -d '{"command": "%s", "waitForCompletion": true}' >/dev/null; }; x || x"""


def test_run_saves_its_findings_only_with_out(misfire):
    faults = [{"on": "sandbox.exec", "fault": "lose_reply"}]
    assert "replay" not in misfire.run(RETRY % "./pay", faults=faults).finding("at_most_once")
    assert not (misfire.folder / "misfire-findings").exists()
    found = misfire.run(RETRY % "./pay", "--out", "kept", faults=faults).finding("at_most_once")
    assert found["replay"].startswith("kept/")
    assert misfire("run", found["replay"]).report["trace_hash"] == found["trace_hash"]


def start_accepting(misfire, command):
    return subprocess.Popen(
        [MISFIRE, "check", "--faults", "lose_reply", "--known", "known/file.json", "--accept",
         "--", "sh", "-c", RETRY % command], cwd=misfire.folder, stdout=subprocess.DEVNULL)


def subjects_in(file):
    return sorted(entry["subject"] for entry in json.loads(file.read_text())["known"])


@pytest.mark.parametrize("exists", [False, True])
def test_searches_that_accept_at_once_lose_and_repeat_nothing(misfire, exists):
    if exists:
        misfire.scenario("known/file.json", known=[])
    commands = [f"./job-{number}" for number in range(4)]
    searches = [start_accepting(misfire, command) for command in commands * 2]
    assert [search.wait() for search in searches] == [0] * 8
    file, = (misfire.folder / "known").iterdir()
    assert subjects_in(file) == commands


def test_accept_waits_for_the_lock_and_adds_to_what_its_holder_wrote(misfire):
    file = misfire.scenario("known/file.json", known=[])
    with file.open() as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        search = start_accepting(misfire, "./late")

        def is_waiting():
            with open("/proc/locks") as locks:
                return any("->" in line and f" {search.pid} " in line for line in locks)

        assert eventually(lambda: search.poll() is not None or is_waiting())
        entry = {"invariant": "no_leak", "cause": "docker.create", "subject": "./early"}
        misfire.scenario("next.json", known=[entry]).replace(file)
    assert search.wait() == 0
    assert subjects_in(file) == ["./early", "./late"]
