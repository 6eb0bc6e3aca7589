"""A user's tests, which know nothing of misfire but its marker."""

import os
import time

import library
import pytest

FAILING = {"misfire": 1, "world": {"commands": [{"match": "./job", "exit": 7}]}}


def test_careless_log():
    assert len(library.careless_log("./build.sh")) == 5


def test_careless_run():
    assert library.careless_run("./migrate.sh")["exitCode"] == 0


def test_careful_log():
    assert len(library.log("./build.sh")) == 5


@pytest.mark.parametrize("name", ["a::b [c] 'd'"])
def test_careful_run(name, tmp_path, cache):
    assert library.run("./migrate.sh")["exitCode"] == 0
    time.sleep(3600)


@pytest.mark.misfire(scenario=FAILING)
def test_careful_raises():
    with pytest.raises(Exception) as caught:
        library.must_run("./job")
    assert "it failed" in str(caught.value)


@pytest.mark.xfail(reason="ticket 12", strict=True)
def test_known_bug():
    library.careless_run("./migrate.sh")


@pytest.fixture(scope="module")
def result():
    return library.run("echo hi")


def test_plain_failure(result):
    print("what it printed")
    assert result["stdout"] == "ho"


def test_plain_skip(result):
    pytest.skip("not today")


def test_plain_unmodelled():
    with pytest.raises(library.Refused):
        library.request("GET", "/no-such-route")


@pytest.mark.misfire(scenario={"misfire": 1, "wrld": {}})
def test_plain_typo():
    pass


def test_no_fake():
    assert "own.sock" not in os.environ["DOCKER_HOST"]
    if "MISFIRE_REPORT" not in os.environ:
        with open("runs", "a") as runs:
            runs.write(".")
