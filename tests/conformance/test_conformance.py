"""Holds the fake daemon's answers against a real one's. docs/contributing.md says how to run it."""

import functools
import json
import os
from pathlib import Path

import pytest
from conftest import PYTHON, Misfire
from engine_client import Engine
from engine_commands import WORLD
from play_case import CASES, RESTART_TRIGGER, RESTARTS, play_real

HERE = Path(__file__).parent
OLD, CURRENT = "1.41", "1.45"
SOCKET = os.environ.get("MISFIRE_DOCKERD_SOCKET")
CONTROL = os.environ.get("MISFIRE_DOCKERD_CONTROL", "")


@functools.cache
def recorded(version):
    answers = {}
    for line in (HERE / f"recorded-{version}.jsonl").read_text().splitlines():
        name, *answer = json.loads(line)
        answers.setdefault(name, []).append(answer)
    return answers


def record(version, name, answers):
    cases = recorded(version)
    cases[name] = answers
    (HERE / f"recorded-{version}.jsonl").write_text("".join(
        json.dumps([case, *answer], sort_keys=True) + "\n"
        for case in CASES for answer in cases.get(case, [])))


def cases_of(version):
    """The old version is held only to the answers that misfire has always given."""
    return list(recorded(OLD) if version == OLD else CASES)


def versions():
    if not SOCKET:
        return [OLD, CURRENT]
    return [Engine(SOCKET, OLD).do("GET /version").json()["ApiVersion"]]


def real_answers(version, name):
    if not SOCKET:
        return recorded(version)[name]
    if name in RESTARTS and not CONTROL:
        pytest.skip("SKIPPED because MISFIRE_DOCKERD_CONTROL is not set")
    answers = play_real(name, SOCKET, version, CONTROL)
    if os.environ.get("MISFIRE_DOCKERD_RECORD"):
        record(version, name, answers)
    return answers


def play(misfire, guest, version, names, faults=()):
    # A real guest runs the scripts, as the real daemon did.
    rules = [{"runs": "missing" not in rule, **rule} for rule in WORLD["commands"]]
    result = misfire.run([PYTHON, "-B", HERE / "play_case.py", "answers.json", version, *names],
                         "--allow-write", "answers.json", faults=faults, guest=guest,
                         world={**WORLD, "commands": rules})
    return result, json.loads((misfire.folder / "answers.json").read_text())


@pytest.fixture(scope="module")
def fake_answers(tmp_path_factory):
    """Starting a client costs far more than a case does, so the cases of one file share a run."""
    @functools.cache
    def play_file(guest, version, module):
        names = [name for name in cases_of(version) if CASES[name].__module__ == module]
        return play(Misfire(tmp_path_factory.mktemp(module)), guest, version, names)

    def answers(guest, version, name):
        if name not in RESTARTS:
            return play_file(guest, version, CASES[name].__module__)
        restart = {"on": RESTART_TRIGGER, "fault": "restart", "down": "10s", **RESTARTS[name]}
        return play(Misfire(tmp_path_factory.mktemp(name)), guest, version, [name], [restart])
    return answers


@pytest.mark.parametrize("guest", ["model", pytest.param("real", marks=pytest.mark.real_guest)])
@pytest.mark.parametrize("version, name",
                         [(version, name) for version in versions() for name in cases_of(version)])
def test_the_fake_answers_as_the_real_daemon_does(fake_answers, guest, version, name):
    expected = real_answers(version, name)
    result, answers = fake_answers(guest, version, name)
    assert answers[name] == expected, result
    assert result.status == 0, result
