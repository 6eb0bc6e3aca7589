"""Runs tests in pytest's own process, to learn which of them touch a fake.

The process's clients are sent to a world with no faults. A test that leaves that world alone has
had its usual run. One that does not is stopped, since its sleeps would take real time here.
"""

# Debian's pluggy has no types, and so pytest.hookimpl has none.
# mypy: allow-untyped-decorators
from __future__ import annotations

import json
import os
import signal
import threading
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from http.client import HTTPConnection
from typing import Any

import pytest
from _pytest.runner import runtestprotocol
from pytest_misfire import Json, program, redirect, serving

# Tests and other plugins use the common ones.
STOP_SIGNAL = signal.SIGRTMAX - 3
SECONDS_BETWEEN_LOOKS = 0.2


def proxies_but_for_loopback() -> dict[str, str]:
    """A test that touches no fake may need its proxy."""
    env = {name: value for name, value in os.environ.items() if name.lower().endswith("_proxy")}
    direct = env.get("no_proxy") or env.get("NO_PROXY", "")
    direct = direct if direct == "*" else f"127.0.0.1,localhost,{direct}".rstrip(",")
    return {**env, "no_proxy": direct, "NO_PROXY": direct}


@dataclass
class Run:
    hold_back: bool
    reports: list[pytest.TestReport] = field(default_factory=list)
    touched_in: set[str] = field(default_factory=set)  # Of "setup", "call" and "teardown".
    stopped: bool = False


class Probe:
    def __init__(self, config: pytest.Config) -> None:
        self.touching_fixtures: set[str] = set()  # Those that outlive a test.
        self._run: Run | None = None
        self._to_stop = Run(hold_back=False)
        self._calling = threading.Event()
        self._ended = threading.Event()
        self._lock = threading.Lock()
        stack = ExitStack()
        config.add_cleanup(stack.close)
        try:
            address = stack.enter_context(serving())
        except OSError as error:
            raise pytest.UsageError(f"--misfire cannot run {program()}: {error.strerror}. Put it "
                                    "on PATH, or name it in the variable MISFIRE") from error
        # Opened once and now, before a test can mock sockets.
        self._control = stack.enter_context(closing(HTTPConnection(address, timeout=60)))
        env = {**self._world()["env"], **proxies_but_for_loopback()}
        redirect(env, stack.enter_context(pytest.MonkeyPatch.context()))
        self._seen = 0
        if threading.current_thread() is threading.main_thread():
            stack.enter_context(self._watching())
        config.pluginmanager.register(self, "misfire-probe")

    def run(self, item: pytest.Item, nextitem: pytest.Item | None, hold_back: bool) -> Run:
        """A test that is held back only tears down what the next does not need."""
        self._seen = self._traffic()
        run = self._run = Run(hold_back)
        try:
            run.reports = runtestprotocol(item, log=False, nextitem=nextitem)
        finally:
            self._run = None
        return run

    def _world(self) -> Json:
        with self._lock:
            self._control.request("GET", "/worlds/default")
            world: Json = json.load(self._control.getresponse())
            return world

    def _traffic(self) -> int:
        """A request that is not modelled shows only as a connection."""
        world = self._world()
        return int(world["requests"] + world["connections"])

    def _note_traffic(self, phase: str) -> None:
        traffic = self._traffic()
        if self._run and traffic > self._seen:
            self._run.touched_in.add(phase)
        self._seen = traffic

    @contextmanager
    def _watching(self) -> Iterator[None]:
        earlier = signal.signal(STOP_SIGNAL, self._stop_the_test)
        watcher = threading.Thread(target=self._watch, name="misfire", daemon=True)
        watcher.start()
        yield
        self._ended.set()
        watcher.join()
        signal.signal(STOP_SIGNAL, earlier)

    def _watch(self) -> None:
        while not self._ended.wait(SECONDS_BETWEEN_LOOKS):
            run, seen = self._run, self._seen
            if run and self._calling.is_set() and self._traffic() > seen:
                self._to_stop = run
                signal.pthread_kill(threading.main_thread().ident or 0, STOP_SIGNAL)

    def _stop_the_test(self, *_: object) -> None:
        if self._calling.is_set() and self._run is self._to_stop:
            self._calling.clear()
            self._to_stop.stopped = True
            pytest.skip("misfire searches it")

    def pytest_runtest_setup(self) -> None:
        if self._run and self._run.hold_back:
            pytest.skip("misfire searches it")

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, Any, None]:
        before = self._traffic() if fixturedef.scope != "function" else None
        yield
        if before is not None and self._traffic() > before:
            self.touching_fixtures.add(fixturedef.argname)

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self) -> Generator[None, Any, None]:
        self._calling.set()
        yield
        self._calling.clear()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
        self._note_traffic(call.when)
        yield
