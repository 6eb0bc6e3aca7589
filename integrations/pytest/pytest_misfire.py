"""A pytest plugin. The `misfire` fixture gives a test a world of fakes of its own, and `--misfire`
searches each test for faults that break it.

The wheel installs all of it. For the fixture alone, copy this file beside your tests and put
`pytest_plugins = ["pytest_misfire"]` in conftest.py.
"""

# Debian's pluggy has no types, and so pytest.hookimpl has none.
# mypy: allow-untyped-decorators
from __future__ import annotations

import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from http.client import HTTPConnection
from importlib import metadata
from pathlib import Path
from typing import Any

import pytest

Json = dict[str, Any]

# Inherited settings that would send a client somewhere else than to the fakes.
REDIRECTS = re.compile(
    r"DOCKER_(CONTEXT|TLS.*|CERT_PATH|API_VERSION)|KUBERNETES_SERVICE_.*|E2B_.*|BL_REGION|.*_PROXY",
    re.IGNORECASE)


def program() -> str:
    """The one in the variable MISFIRE, or else the wheel's, or else the one on PATH."""
    if "MISFIRE" in os.environ:
        return os.environ["MISFIRE"]
    installed = (file for wheel in metadata.distributions(name="misfire")
                 for file in wheel.files or () if file.name == "misfire")
    return next((os.path.abspath(file.locate()) for file in installed), "misfire")


@contextmanager
def serving() -> Iterator[str]:
    """Runs `misfire serve`, and gives the HOST:PORT of its control API."""
    with subprocess.Popen([program(), "serve"], stdout=subprocess.PIPE, text=True) as server:
        try:
            words = shlex.split(server.stdout.readline() if server.stdout else "")
            if not words:
                raise RuntimeError("misfire serve did not start")
            yield words[1].partition("http://")[2]
        finally:
            server.terminate()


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
        self._unverified = False
        self._mistakes: list[str] = []

    def _call(self, method: str, action: str, body: Json | None = None) -> Json:
        return call(self._address, method, self._path + action, body)

    def arm(self, on: str, fault: str, **more: Any) -> None:
        """Arms a fault, with the keys of a scenario. Write `for` as `for_`."""
        keys = {key.rstrip("_"): value for key, value in more.items()}
        self._call("POST", "/faults", {"faults": [{"on": on, "fault": fault, **keys}]})
        self._unverified = True

    def advance(self, duration: str) -> None:
        self._call("POST", "/clock", {"advance": duration})

    def baseline(self, answer: object = "") -> None:
        """Keeps what has happened as the fault-free run, with its answer, and starts over."""
        self._call("POST", "/baseline", {"ok": answer})

    def reset(self) -> None:
        self._note_mistakes()
        self._call("POST", "/reset")

    def ledger(self) -> Json:
        return self._call("GET", "/ledger")

    def verify(self, answer: object = "", error: object = None) -> None:
        """Fails the test unless every invariant held, given the client's answer or its error."""
        claim = {"ok": answer} if error is None else {"error": str(error)}
        verdict = self._call("POST", "/verdict", claim)
        self._unverified = False
        if verdict["verdict"] != "pass":
            pytest.fail(verdict["text"], pytrace=False)

    def _note_mistakes(self) -> None:
        """verify() would have failed on a fault that never fired."""
        if self._unverified:
            self._mistakes.append("a fault was armed, but verify() was not called after it")
            self._mistakes += [f"{armed['fault']} never fired"
                               for armed in self.ledger()["faults"] if not armed["fired"]]
        self._unverified = False

    def close(self) -> list[str]:
        """Deletes the world, and returns what the test left unproved."""
        self._note_mistakes()
        self._call("DELETE", "")
        return self._mistakes


def redirect(env: dict[str, str], patches: pytest.MonkeyPatch) -> None:
    """Sends this process's clients to the world that has these variables."""
    for name in filter(REDIRECTS.fullmatch, list(os.environ)):
        patches.delenv(name)
    for name, value in {"NO_PROXY": "*", "no_proxy": "*", **env}.items():
        patches.setenv(name, value)
    # The Kubernetes client reads KUBECONFIG once, on import.
    for module in list(sys.modules.values()):
        if "KUBE_CONFIG_DEFAULT_LOCATION" in getattr(module, "__dict__", ()):
            patches.setattr(module, "KUBE_CONFIG_DEFAULT_LOCATION", env["KUBECONFIG"])


def guard_kubernetes(
    kubeconfig: str, request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch
) -> None:
    """The Python client keeps the cluster that it loaded."""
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


def marked_options(item: pytest.Item) -> Json:
    """The marker's keywords. A scenario's file, named from the test's folder, becomes its text."""
    marker = item.get_closest_marker("misfire")
    options = dict(marker.kwargs) if marker else {}
    if marker and marker.args:
        options["scenario"] = marker.args[0]
    if isinstance(options.get("scenario"), (str, Path)):
        options["scenario"] = (item.path.parent / options["scenario"]).read_text("utf-8-sig")
    return options


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("misfire")
    group.addoption("--misfire", action="store_true",
                    help="search each test that touches a fake for faults that break it")
    group.addoption("--misfire-args", default="", metavar="FLAGS",
                    help="more flags for each search, as in --misfire-args='--budget 20s'")


def start_searching(config: pytest.Config, before_conftest: bool) -> None:
    if config.pluginmanager.has_plugin("misfire-search"):
        return
    try:
        from misfire_pytest.plugin import SearchPlugin
    except ModuleNotFoundError as error:
        raise pytest.UsageError(
            "--misfire needs the folder misfire_pytest beside pytest_misfire.py; "
            "the wheel installs both") from error
    config.pluginmanager.register(SearchPlugin(config, before_conftest), "misfire-search")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    if early_config.known_args_namespace.misfire:
        start_searching(early_config, before_conftest=True)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "misfire(scenario, clock): what the test's world starts as")
    if config.getoption("misfire", False):
        start_searching(config, before_conftest=False)


@pytest.fixture(scope="session")
def misfire_server() -> Iterator[str]:
    """The HOST:PORT of the control API."""
    with serving() as address:
        yield address


PASSED = pytest.StashKey[bool]()


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, Any, None]:
    outcome = yield
    item.stash[PASSED] = outcome.excinfo is None


@pytest.fixture
def misfire(
    misfire_server: str, request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch
) -> Iterator[World]:
    """A fresh world. Its addresses are in os.environ for the length of the test."""
    item = request.node
    world = World(misfire_server, marked_options(item))
    redirect(world.env, monkeypatch)
    guard_kubernetes(world.env["KUBECONFIG"], request, monkeypatch)
    yield world
    mistakes = world.close()
    # A test that failed had no chance to verify.
    if mistakes and item.stash.get(PASSED, False):
        item.warn(pytest.PytestWarning("misfire: " + "; ".join(mistakes)))
