"""Decides for each test whether it is searched or run as usual, and reports it."""

# Debian's pluggy has no types, and so pytest.hookimpl has none.
# mypy: allow-untyped-decorators
from __future__ import annotations

import os
from collections.abc import Sequence

import pytest
from _pytest.runner import runtestprotocol
from _pytest.terminal import TerminalReporter

from .probe import Probe
from .search import Search, Searcher

Reports = Sequence[pytest.TestReport]

ONLY_AFTER_OTHERS = (
    "The test touches a fake after the other tests, but not alone. Does it depend on an earlier "
    "test, or on a thread that one left running?")


class SearchPlugin:
    def __init__(self, config: pytest.Config, before_conftest: bool) -> None:
        self._searcher = Searcher(config, dict(os.environ), before_conftest)
        self._probe = Probe(config)
        self._before_conftest = before_conftest
        self._searched = 0
        self._others = 0

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> bool:
        item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        for report in self._reports_of(item, nextitem):
            item.ihook.pytest_runtest_logreport(report=report)
        item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        return True

    def _reports_of(self, item: pytest.Item, nextitem: pytest.Item | None) -> Reports:
        fixtures = set(getattr(item, "fixturenames", ()))
        if "misfire" in fixtures:
            return runtestprotocol(item, log=False, nextitem=nextitem)
        search = None
        # A conftest.py that came first may have made a client of the user's own service.
        if (not self._before_conftest or item.get_closest_marker("misfire")
                or fixtures & self._probe.touching_fixtures):
            search = self._searcher.search(item)
        run = self._probe.run(item, nextitem, hold_back=bool(search and search.needed))
        if run.touched_in:
            search = search or self._searcher.search(item)
        if search and not search.needed and run.touched_in - {"teardown"}:
            search = Search(search.first_run, "inconclusive", ONLY_AFTER_OTHERS, search.seconds)
        if not search or not search.needed:
            return run.reports
        reports = search.reports(item)
        # It may be of a fixture that only earlier tests used.
        if run.reports[-1].failed and not run.stopped and "teardown" not in run.touched_in:
            reports[-1] = run.reports[-1]
        return reports

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "setup":
            searched = "misfire" in dict(report.user_properties)
            self._searched += searched
            self._others += not searched

    def pytest_terminal_summary(self, terminalreporter: TerminalReporter) -> None:
        if self._searched + self._others == 0:
            return
        terminalreporter.write_line(
            f"misfire: {self._searched} of {self._searched + self._others} tests ran under misfire"
            + ("" if self._searched else "; none touched a fake, so no fault was tried"))
