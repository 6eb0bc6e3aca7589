"""A pytest plugin: the `misfire` fixture gives each test a world of fakes of its own.

Copy this file beside your tests and put `pytest_plugins = ["pytest_misfire"]` in conftest.py.
It runs `misfire serve`, from PATH or from the variable MISFIRE.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from http.client import HTTPConnection
from typing import Any

import pytest

Json = dict[str, Any]

# Inherited settings that would send a client somewhere else than to the fakes.
REDIRECTS = re.compile(
    r"DOCKER_(CONTEXT|TLS.*|CERT_PATH|API_VERSION)|KUBERNETES_SERVICE_.*|E2B_.*|BL_REGION|.*_PROXY",
    re.IGNORECASE)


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


def redirect_kubernetes(
    kubeconfig: str, request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch
) -> None:
    """The Python client reads KUBECONFIG once, on import, and keeps the cluster that it loaded."""
    for module in list(sys.modules.values()):
        if "KUBE_CONFIG_DEFAULT_LOCATION" in getattr(module, "__dict__", ()):
            monkeypatch.setattr(module, "KUBE_CONFIG_DEFAULT_LOCATION", kubeconfig)
    if "kubernetes.config" not in sys.modules:
        return
    client = sys.modules["kubernetes.client"]
    earlier = client.Configuration.get_default_copy()
    request.addfinalizer(lambda: client.Configuration.set_default(earlier))
    sys.modules["kubernetes.config"].load_kube_config(kubeconfig)
    fake = client.Configuration.get_default_copy().host
    call_api = client.ApiClient.call_api

    def call_only_the_fake(api: Any, *arguments: Any, **keywords: Any) -> Any:
        if api.configuration.host != fake:
            pytest.fail(f"misfire: this Kubernetes client is set up for {api.configuration.host}, "
                        "which is not the fake. Make it inside the test.")
        return call_api(api, *arguments, **keywords)

    monkeypatch.setattr(client.ApiClient, "call_api", call_only_the_fake)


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
    for name in filter(REDIRECTS.fullmatch, list(os.environ)):
        monkeypatch.delenv(name)
    for name, value in {**world.env, "NO_PROXY": "*", "no_proxy": "*"}.items():
        monkeypatch.setenv(name, value)
    redirect_kubernetes(world.env["KUBECONFIG"], request, monkeypatch)
    yield world
    world.close()
