"""A user's tests with the misfire fixture. The first two get a warning, and the last fails."""

import os
from contextlib import suppress
from urllib.request import urlopen

import pytest


def lose_a_reply(misfire):
    misfire.arm("sandbox.exec", "lose_reply")
    with suppress(OSError):
        urlopen(os.environ["MISFIRE_SANDBOX_URL"] + "/process", b'{"command": "true"}')


def test_never_fires(misfire):
    misfire.arm("sandbox.exec", "lose_reply")


def test_never_verifies(misfire):
    lose_a_reply(misfire)


@pytest.mark.misfire(scenario="world.json")
def test_verifies(misfire):
    lose_a_reply(misfire)
    misfire.verify()


def test_fails_first(misfire):
    lose_a_reply(misfire)
    assert False
