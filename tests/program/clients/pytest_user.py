"""A user's tests with the misfire fixture. Two of them are meant to fail."""

import os

import httpx
import pytest


def migrate(attempts):
    for _ in range(attempts):
        try:
            return httpx.post(os.environ["MISFIRE_SANDBOX_URL"] + "/process",
                              json={"command": "./migrate.sh"})
        except httpx.TransportError:
            continue


def read_history():
    reply = httpx.get(os.environ["MISFIRE_SANDBOX_URL"] + "/filesystem//history?download=true")
    return reply.text if reply.is_success else ""


@pytest.mark.parametrize("attempts", [1, 2])
def test_migrates_at_most_once(misfire, attempts):
    misfire.arm("sandbox.exec", "lose_reply")
    migrate(attempts)
    misfire.verify()


@pytest.mark.misfire(scenario={"misfire": 1, "world": {"files": {"/history": "a\nb\n"}}})
@pytest.mark.parametrize("fault", ["rechunk", "error"])
def test_reads_the_whole_history(misfire, fault):
    misfire.baseline(read_history())
    misfire.arm("sandbox.read_file", fault)
    misfire.verify(read_history())
