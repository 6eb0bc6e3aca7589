"""Has misfire search the suite, and then reports each test or runs it as usual."""

# Debian's pluggy has no types, and so pytest.hookimpl has none.
# mypy: allow-untyped-decorators
from __future__ import annotations

import json
import os
import tempfile
from collections.abc import Generator, Sequence
from contextlib import nullcontext
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest
from _pytest.runner import runtestprotocol
from _pytest.terminal import TerminalReporter

from .host import Host
from .names import name_of
from .results import INCONCLUSIVE, Result, as_failure, search

Reports = Sequence[pytest.TestReport]

NOT_LISTED = Result("stopped", "inconclusive",
                    "misfire did not find this test, or stopped before it had listed the tests. "
                    "A test's id must be the same in every run.")
ONLY_HERE = (
    "The test touched a fake in pytest's own process, but not under misfire. Does it depend on "
    "chance, on the date, or on a test in another file?")


def tear_down_for(item: pytest.Item, nextitem: pytest.Item | None) -> pytest.TestReport:
    """Ends the fixtures of earlier tests that the next does not need, and runs none of `item`'s."""
    capture = item.config.pluginmanager.get_plugin("capturemanager")
    with capture.item_capture("teardown", item) if capture else nullcontext():
        call = pytest.CallInfo.from_call(
            lambda: item.session._setupstate.teardown_exact(nextitem), "teardown",
            reraise=KeyboardInterrupt)
    return pytest.TestReport.from_item_and_call(item, call)


class SearchPlugin:
    def __init__(self, config: pytest.Config, host: Host) -> None:
        self._config = config
        self._program = host.program()
        self._own_settings = dict(os.environ)
        self._summary = ""
        folder = tempfile.TemporaryDirectory(prefix="misfire-")
        config.add_cleanup(folder.cleanup)
        self._file = Path(folder.name, "results")
        # For the code that does run in this process: imports, and tests that touch no fake.
        self._world = host.ProcessWorld(config)

    def _search(self) -> None:
        if not self._config.option.collectonly:
            self._summary = search(self._config, self._program, self._own_settings, self._file)

    @cached_property
    def _results(self) -> dict[str, Result]:
        file = Path(getattr(self._config, "workerinput", {}).get("misfire_results", self._file))
        return {name: Result(**one) for name, one in json.loads(file.read_bytes()).items()}

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_setupnodes(self) -> None:
        self._search()
        # Each worker starts from the user's own settings.
        self._world.redirect(False)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["misfire_results"] = str(self._file)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, Any, None]:
        config = session.config
        stops = session.testsfailed and not config.option.continue_on_collection_errors
        # xdist's controller collects nothing.
        if getattr(session, "items", ()) and not stops and not hasattr(config, "workerinput"):
            self._search()
        yield

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> bool:
        item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        for report in self._reports_of(item, nextitem):
            item.ihook.pytest_runtest_logreport(report=report)
        item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        return True

    def _reports_of(self, item: pytest.Item, nextitem: pytest.Item | None) -> Reports:
        result = self._results.get(name_of(item), NOT_LISTED)
        if result.state == "opted_out":
            return runtestprotocol(item, log=False, nextitem=nextitem)
        if result.state == "untouched":
            return self._run_here(item, nextitem)
        for text in result.warnings():
            item.warn(pytest.PytestWarning(text))
        reports = result.reports(item, self._program)
        if (teardown := tear_down_for(item, nextitem)).failed:
            reports[-1] = teardown
        return reports

    def _run_here(self, item: pytest.Item, nextitem: pytest.Item | None) -> Reports:
        before = self._world.traffic()
        reports = runtestprotocol(item, log=False, nextitem=nextitem)
        if self._world.traffic() > before and all(report.passed for report in reports):
            reports[-2].outcome = "failed"
            reports[-2].longrepr = as_failure(INCONCLUSIVE + ONLY_HERE, item)
        return reports

    def pytest_terminal_summary(self, terminalreporter: TerminalReporter) -> None:
        if self._summary:
            terminalreporter.section("misfire")
            terminalreporter.write(self._summary)
