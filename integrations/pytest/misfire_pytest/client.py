"""pytest under misfire. The program holds a copy of this plugin, and loads it with -p.

scenarios/suite/runners/scripted_runner.hpp says what it is asked, and scenarios/suite/dry_runs.hpp
what its marks mean. PYTEST_DONT_REWRITE
"""

# Debian's pluggy has no types, and so pytest.hookimpl has none.
# mypy: allow-untyped-decorators
from __future__ import annotations

import atexit
import json
import os
import sys
import tempfile
import warnings
from collections.abc import Generator, Iterable
from contextlib import suppress
from os import stat  # Tests often mock the module `os`.
from pathlib import Path
from typing import Any, NoReturn

import pytest
from _pytest.capture import CaptureIO
from _pytest.runner import runtestprotocol

if not __package__:
    # As `python -m pytest` would have it, with the plugin in reach.
    sys.path[0] = os.getcwd()
    sys.path.append(str(Path(__file__).parents[1]))

from misfire_pytest.claims import Claims
from misfire_pytest.names import name_of

# The user's arguments are kept for the sake of their own options. These are about the whole suite.
OF_THE_WHOLE_SUITE = {
    "misfire": False, "capture": "sys", "usepdb": False, "trace": False, "debug": None,
    "pastebin": None, "xmlpath": None, "log_file": os.devnull, "numprocesses": 0, "dist": "no",
    "tx": [], "looponfail": False, "no_cov": True, "cov_source": [], "timeout": 0, "maxfail": 0,
}
NO_SELECTION = {"keyword": "", "markexpr": "", "deselect": None, "lf": False, "failedfirst": False,
                "stepwise": False, "stepwise_skip": False}


def mark(text: str) -> None:
    with suppress(OSError, ValueError):
        stat(f"/proc/misfire-mark/{text}")


def end_with(claims: Iterable[object], status: int = 0) -> NoReturn:
    """At the session's end, other plugins would write their reports over the user's."""
    lines = "".join(json.dumps(claim) + "\n" for claim in claims)
    Path(os.environ["MISFIRE_REPORT"]).write_text(lines)
    atexit._run_exitfuncs()
    os._exit(status)


def shared_name_of(fixturedef: Any) -> str | None:
    return (None if fixturedef.scope == "function"
            else f"the fixture {fixturedef.argname} of {fixturedef.baseid}")


def describe(item: pytest.Item) -> dict[str, object]:
    fixtures = getattr(getattr(item, "_fixtureinfo", None), "name2fixturedefs", {})
    shared = (shared_name_of(fixture) for overridden in fixtures.values() for fixture in overridden)
    about: dict[str, object] = {
        "group": "pytest", "shares": list(filter(None, shared)),
        "has_own_faults": "misfire" in getattr(item, "fixturenames", ()),
        "expects_failure": bool(item.get_closest_marker("xfail"))}
    if marker := item.get_closest_marker("misfire"):
        about["opts_out"] = marker.kwargs.get("search") is False
        scenario = marker.args[0] if marker.args else marker.kwargs.get("scenario")
        if isinstance(scenario, (str, Path)):
            about["scenario_file"] = os.path.relpath(item.path.parent / scenario)
        elif scenario is not None:
            about["scenario"] = json.dumps(scenario, default=str)
    return about


class Adapter:
    def __init__(self, options: dict[str, Any], settings: dict[str, str]) -> None:
        self._options = options
        self._settings = {"misfire_fixture": "false", **settings}
        self._not_collected: list[dict[str, str]] = []

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(
        self, early_config: pytest.Config
    ) -> Generator[None, Any, None]:
        vars(early_config.known_args_namespace).update(self._options)
        # Not with -o, which a strict project refuses for a plugin that is off.
        early_config._inicache.update(self._settings)
        yield

    @pytest.hookimpl(hookwrapper=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None, Any, None]:
        vars(config.option).update(self._options, basetemp=f"{tempfile.gettempdir()}/pytest")
        # Plugins that see xdist open sockets for its workers, and those cannot be copied.
        plugins = config.pluginmanager._name2plugin
        if plugins.get("xdist"):
            plugins["xdist with no workers"] = plugins.pop("xdist")
        yield

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._not_collected.append({"call": report.nodeid, "error": report.longreprtext})


class ListTests(Adapter):
    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> None:
        end_with([*self._not_collected,
                  *({"call": name_of(item), "ok": describe(item)} for item in session.items)])


class RunTests(Adapter):
    def __init__(self, tests: list[str], wants_report: bool, has_own_faults: bool) -> None:
        super().__init__({**OF_THE_WHOLE_SUITE, **NO_SELECTION}, {
            # A file in the project would be part of the test's result.
            "cache_dir": f"{tempfile.gettempdir()}/pytest-cache",
            "misfire_fixture": json.dumps(has_own_faults)})
        self._names = tests
        self._wants_report = wants_report
        self._claims = Claims(tests[0])
        self._report: list[object] = []

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> None:
        files = (os.path.abspath(name.partition("::")[0]) for name in self._names)
        session.config.args = list(dict.fromkeys(files))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> None:
        by_name = {name_of(item): item for item in session.items}
        items = [by_name[name] for name in self._names if name in by_name]
        for item, nextitem in zip(items, [*items[1:], None]):
            self._claims = Claims(name := name_of(item))
            mark(f"enter {name}")
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=nextitem)
            mark(f"end {self._claims.outcome()} {name}")
            mark(f"leave {name}")
        if not items:
            for failure in self._not_collected:
                print(failure["error"], file=sys.stderr)
            self._claims.error("there is no such test; its id must be the same in every run")
        end_with([*self._claims.lines(), *self._report], self._claims.outcome() != "passed")

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> bool:
        with self._claims.noting_expected_errors(), warnings.catch_warnings(record=True) as warned:
            reports = runtestprotocol(item, False, nextitem)
        if any(report.skipped for report in reports):
            self._claims.skipped()
        if self._wants_report:
            config = item.config
            self._report = [{"call": "misfire:report", "ok": json.dumps({
                "warnings": [str(warning.message) for warning in warned
                             if warning.category is pytest.PytestWarning],
                "reports": [config.hook.pytest_report_to_serializable(config=config, report=report)
                            for report in reports]}, default=str)}]
        return True

    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> pytest.TestReport | None:
        if call.excinfo is None or call.when == "collect":
            return None
        self._claims.raised(call.excinfo.value, item)
        if self._wants_report or call.excinfo.errisinstance(pytest.skip.Exception):
            return None
        # Formatting a traceback would take longer than the rest of the run.
        return pytest.TestReport(item.nodeid, item.location, {}, "failed", "", call.when)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, Any, None]:
        self._mark_fixture("enter", fixturedef)
        yield
        self._mark_fixture("leave", fixturedef)
        # The last finalizer to be added is the first to run.
        fixturedef.addfinalizer(lambda: self._mark_fixture("resume", fixturedef))

    def pytest_fixture_post_finalizer(self, fixturedef: Any) -> None:
        self._mark_fixture("leave", fixturedef)

    def _mark_fixture(self, verb: str, fixturedef: Any) -> None:
        if name := shared_name_of(fixturedef):
            mark(f"{verb} {name}")


def pytest_addoption(pluginmanager: pytest.PytestPluginManager) -> None:
    """This is the first hook to be called."""
    # The usual capture, by descriptor, puts up with bytes that are not UTF-8. This one must too.
    setattr(CaptureIO, "getvalue", lambda self: self.buffer.getvalue().decode(errors="replace"))
    job = json.loads(Path(os.environ.pop("MISFIRE_JOB")).read_text("utf-8"))
    pluginmanager.register(RunTests(**job) if job["tests"] else ListTests(OF_THE_WHOLE_SUITE, {}))


# The findings that the first release saved start this file with FILE NAME PYTEST_ARGUMENT...
if __name__ == "__main__":
    sys.exit(pytest.main(sys.argv[3:], [RunTests(["::".join(sys.argv[1:3])], False, False)]))
