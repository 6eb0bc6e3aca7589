"""A user's tests, most of which would do harm in the runner's own process."""

import functools
import os
import subprocess
import threading
from contextlib import suppress
from urllib.request import urlopen

import library
import pytest


def act(name):
    """Leaves a trace of each run that is not under misfire."""
    if "MISFIRE_REPORT" not in os.environ:
        with open("real", "a") as file:
            print(name, file=file)


def charge(name):
    urlopen(f"http://{os.environ['OWN_SERVICE']}/{name}", b"")


def touch():
    return library.request("GET", "/process")


@pytest.fixture(scope="module")
def plain():
    act("plain set up")
    yield
    act("plain torn down")


@pytest.fixture(scope="session")
def shared():
    act("shared")
    return touch()


@pytest.fixture(scope="session")
def sweeper():
    act("sweeper")
    yield
    touch()


@functools.cache
def cached():
    act("cached")
    return touch()


def test_usual(plain):
    act("usual")


@pytest.mark.parametrize("nth", [1, 2])
def test_shared_fixture(shared, nth):
    act("shared fixture")


def test_sweeps(request):
    request.getfixturevalue("sweeper")


@pytest.mark.parametrize("nth", [1, 2])
def test_cache(nth):
    cached()


def test_child_process():
    act("child process")
    subprocess.run("curl -sf $MISFIRE_SANDBOX_URL/process", shell=True, check=True)


def test_refused_first():
    charge("refused")
    touch()


def test_refused_again_and_quietly():
    with suppress(OSError):
        charge("quietly")
        touch()


def test_hangs():
    act("hangs")
    threading.Event().wait(None if "MISFIRE_REPORT" in os.environ else 0)


def test_chooses_its_faults(misfire):
    act("chooses")
    misfire.arm("sandbox.exec", "lose_reply")


@pytest.mark.misfire(search=False)
def test_opts_out():
    charge("opted-out")


def test_usual_failure():
    act("usual failure")
    assert 1 == 2


def test_last():
    act("last")
    touch()
