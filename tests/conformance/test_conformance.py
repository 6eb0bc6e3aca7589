"""Holds the fake daemon's answers against a real one's. docs/docker.md says how to run it."""

import json
import os
from pathlib import Path

import pytest
from conftest import PYTHON
from engine_commands import WORLD
from play_case import CASES, RESTART_TRIGGER, RESTARTS, play_real

HERE = Path(__file__).parent
RECORDED = HERE / "recorded.jsonl"
SOCKET = os.environ.get("MISFIRE_DOCKERD_SOCKET")
CONTROL = os.environ.get("MISFIRE_DOCKERD_CONTROL", "")


def recorded():
    answers = {}
    for line in RECORDED.read_text().splitlines():
        name, *answer = json.loads(line)
        answers.setdefault(name, []).append(answer)
    return answers


def record(name, answers):
    cases = {**recorded(), name: answers}
    RECORDED.write_text("".join(
        json.dumps([case, *answer], sort_keys=True) + "\n"
        for case in CASES for answer in cases.get(case, [])))


def real_answers(name):
    if not SOCKET:
        return recorded()[name]
    if name in RESTARTS and not CONTROL:
        pytest.skip("SKIPPED because MISFIRE_DOCKERD_CONTROL is not set")
    answers = play_real(name, SOCKET, CONTROL)
    if os.environ.get("MISFIRE_DOCKERD_RECORD"):
        record(name, answers)
    return answers


@pytest.mark.parametrize("name", CASES)
def test_the_fake_answers_as_the_real_daemon_does(misfire, name):
    expected = real_answers(name)
    restart = {"on": RESTART_TRIGGER, "fault": "restart", "down": "10s"}
    result = misfire.run(
        [PYTHON, "-B", HERE / "play_case.py", name, "answers.json"], world=WORLD,
        faults=[{**restart, **RESTARTS[name]}] if name in RESTARTS else [])
    assert result.status == 0, result
    assert json.loads((misfire.folder / "answers.json").read_text()) == expected
