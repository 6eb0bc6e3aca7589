"""One test as a client of misfire: client.py FILE NAME [PYTEST_ARGUMENT...]

Saved findings name this file and these arguments. With FILE and NAME empty, it rehearses the tests
of a job instead. It is one process, so that misfire can copy it.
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
from collections.abc import Generator
from pathlib import Path
from typing import Any, NoReturn

import pytest
from _pytest.runner import runtestprotocol

if not __package__:
    # As `python -m pytest` would have it, with the plugin in reach.
    sys.path[0] = os.getcwd()
    sys.path.append(str(Path(__file__).parents[1]))

from misfire_pytest.claims import Claims
from misfire_pytest.marks import (
    JOB, WHOLE_RUN, Marks, key_of, key_of_test, name_in_file, send_to_runner)

# The user's arguments are kept for the sake of their own options. These are about the whole suite.
OVERRIDDEN = {
    "misfire": False, "capture": "sys", "keyword": "", "markexpr": "", "deselect": None,
    "lf": False, "failedfirst": False, "stepwise": False, "stepwise_skip": False,
    "usepdb": False, "trace": False, "debug": None, "pastebin": None, "xmlpath": None,
    "log_file": os.devnull, "numprocesses": 0, "dist": "no", "tx": [], "looponfail": False,
    "no_cov": True, "cov_source": [], "timeout": 0,
}


def end_now(status: int) -> NoReturn:
    """At the session's end, other plugins would write their reports over the user's."""
    atexit._run_exitfuncs()
    os._exit(status)


def plain_report(item: pytest.Item, call: pytest.CallInfo[None]) -> pytest.TestReport | None:
    """Formatting a traceback would take longer than the rest of the run."""
    if call.excinfo is None or call.when == "collect":
        return None
    return pytest.TestReport(item.nodeid, item.location, {}, "failed", "", call.when)


class Client:
    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(
        self, early_config: pytest.Config
    ) -> Generator[None, Any, None]:
        vars(early_config.known_args_namespace).update(OVERRIDDEN)
        yield

    @pytest.hookimpl(hookwrapper=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None, Any, None]:
        vars(config.option).update(OVERRIDDEN, basetemp=f"{tempfile.gettempdir()}/pytest")
        yield


class Rehearsal(Client):
    """Runs tests in the runner's order, and marks where each test and shared fixture begins."""

    def __init__(self, files: list[str], keys: list[str]) -> None:
        self._files = files
        self._keys = keys
        self._marks = Marks()

    def pytest_collection(self, session: pytest.Session) -> bool:
        session.perform_collect(self._files)
        return True

    def pytest_runtestloop(self, session: pytest.Session) -> None:
        by_key = {key_of_test(item): item for item in session.items}
        items = [by_key[key] for key in self._keys if key in by_key]
        for item, nextitem in zip(items, [*items[1:], None]):
            self._marks.send("enter", key_of_test(item))
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=nextitem)
            self._marks.send("leave", key_of_test(item))
        self._marks.send("leave", WHOLE_RUN)
        # A failure keeps misfire from searching this run.
        end_now(1)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> bool:
        if not all(report.passed for report in runtestprotocol(item, False, nextitem)):
            self._marks.send("stumble", key_of_test(item))
        return True

    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> pytest.TestReport | None:
        return plain_report(item, call)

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
        if fixturedef.scope != "function":
            self._marks.send(verb, key_of(fixturedef.baseid, fixturedef.argname))


class OneTest(Client):
    """With `runner`, it sends pytest's reports to that socket, and is not searched."""

    def __init__(self, file: str, name: str, runner: str | None) -> None:
        self._file = os.path.abspath(file)
        self._name = name
        self._claims = Claims(f"{file}::{name}")
        self._runner = runner

    def pytest_collection(self, session: pytest.Session) -> bool:
        session.perform_collect([self._file])
        return True

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            print(report.longreprtext, file=sys.stderr)
            self._claims.error("its file could not be collected")

    def pytest_runtestloop(self, session: pytest.Session) -> None:
        item = next((item for item in session.items if name_in_file(item) == self._name), None)
        if item is None:
            self._claims.error("there is no such test; its id must be the same in every run")
        else:
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=None)
        if self._runner:
            self._claims.error("this run is not to be searched")
        end_now(self._claims.write(Path(os.environ["MISFIRE_REPORT"])))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> bool:
        with self._claims.noting_expected_errors(), warnings.catch_warnings(record=True) as warned:
            reports = runtestprotocol(item, log=False)
        if self._runner:
            config = item.config
            send_to_runner(self._runner, {
                "warnings": [str(warning.message) for warning in warned
                             if warning.category is pytest.PytestWarning],
                "reports": [config.hook.pytest_report_to_serializable(config=config, report=report)
                            for report in reports]})
        return True

    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> pytest.TestReport | None:
        if call.excinfo:
            self._claims.raised(call.excinfo.value, item)
        return None if self._runner else plain_report(item, call)


def main(file: str, name: str, *given: str) -> int:
    job = json.loads(Path(os.environ.pop(JOB)).read_text("utf-8")) if JOB in os.environ else {}
    arguments = list(given)
    end = arguments.index("--") if "--" in arguments else len(arguments)
    arguments[end:end] = ["-o", f"cache_dir={tempfile.gettempdir()}/pytest-cache",
                          "-o", f"misfire_fixture={'true' if job.get('fixture') else 'false'}"]
    client = OneTest(file, name, job.get("runner")) if file else Rehearsal(**job)
    return pytest.main(arguments, plugins=[client])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
