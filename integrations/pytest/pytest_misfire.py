"""A pytest plugin: the `misfire` fixture gives each test a world of fakes of its own.

Copy this file beside your tests and put `pytest_plugins = ["pytest_misfire"]` in conftest.py.
It runs `misfire serve`, from PATH or from the variable MISFIRE.
"""

import json
import os
import shlex
import subprocess
from collections.abc import Iterator
from http.client import HTTPConnection
from typing import Any

import pytest

Json = dict[str, Any]


def call(address: str, method: str, path: str, body: Json | None = None) -> Json:
    connection = HTTPConnection(address, timeout=60)
    try:
        connection.request(method, path, json.dumps(body or {}))
        response = connection.getresponse()
        reply: Json = json.load(response)
    finally:
        connection.close()
    if response.status >= 400:
        raise ValueError(f"misfire: {reply['error']}")
    return reply


class World:
    def __init__(self, address: str, options: Json) -> None:
        made = call(address, "POST", "/worlds", options)
        self._address = address
        self._path = f"/worlds/{made['id']}"
        self.env: dict[str, str] = made["env"]

    def _call(self, method: str, action: str, body: Json | None = None) -> Json:
        return call(self._address, method, self._path + action, body)

    def arm(self, on: str, fault: str, **more: Any) -> None:
        """Arms a fault, with the keys of a scenario. Write `for` as `for_`."""
        keys = {key.rstrip("_"): value for key, value in more.items()}
        self._call("POST", "/faults", {"faults": [{"on": on, "fault": fault, **keys}]})

    def advance(self, duration: str) -> None:
        self._call("POST", "/clock", {"advance": duration})

    def baseline(self, answer: object = "") -> None:
        """Keeps what has happened as the fault-free run, with its answer, and starts over."""
        self._call("POST", "/baseline", {"ok": answer})

    def reset(self) -> None:
        self._call("POST", "/reset")

    def ledger(self) -> Json:
        return self._call("GET", "/ledger")

    def verify(self, answer: object = "", error: object = None) -> None:
        """Fails the test unless every invariant held, given the client's answer or its error."""
        claim = {"ok": answer} if error is None else {"error": str(error)}
        verdict = self._call("POST", "/verdict", claim)
        if verdict["verdict"] != "pass":
            pytest.fail(verdict["text"], pytrace=False)

    def close(self) -> None:
        self._call("DELETE", "")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "misfire(scenario, clock): what the test's world starts as")


@pytest.fixture(scope="session")
def misfire_server() -> Iterator[str]:
    """The HOST:PORT of the control API."""
    command = [os.environ.get("MISFIRE", "misfire"), "serve"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            words = shlex.split(server.stdout.readline() if server.stdout else "")
            if not words:
                raise RuntimeError("misfire serve did not start")
            yield words[1].partition("http://")[2]
        finally:
            server.terminate()


@pytest.fixture
def misfire(
    misfire_server: str, request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch
) -> Iterator[World]:
    """A fresh world. Its addresses are in os.environ for the length of the test."""
    marker = request.node.get_closest_marker("misfire")
    world = World(misfire_server, dict(marker.kwargs) if marker else {})
    for name in ("DOCKER_CONTEXT", "DOCKER_TLS_VERIFY", "DOCKER_CERT_PATH"):
        monkeypatch.delenv(name, raising=False)
    for name, value in {**world.env, "NO_PROXY": "*", "no_proxy": "*"}.items():
        monkeypatch.setenv(name, value)
    yield world
    world.close()
