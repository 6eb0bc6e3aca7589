"""Decides for each test whether it runs under misfire or as usual, and reports it."""

# Debian's pluggy has no types, and so pytest.hookimpl has none.
# mypy: allow-untyped-decorators
from __future__ import annotations

import tempfile
from collections import Counter
from collections.abc import Generator, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import pytest
from _pytest.runner import runtestprotocol
from _pytest.terminal import TerminalReporter

from .host import Host
from .marks import key_of_test
from .rehearsal import is_safe_after, safe_keys, safe_keys_with_other_workers
from .search import INCONCLUSIVE, Search, Searcher, as_failure

Reports = Sequence[pytest.TestReport]

ONLY_AFTER_OTHERS = (
    "The test touches a fake, is refused a connection or hangs after the other tests, but not "
    "alone. Does it depend on an earlier test, or on a thread that one left running?")
NO_FAULT = "; none touched a fake, so no fault was tried"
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
        self._host = host
        self._searcher = Searcher(config, host)
        self._safe: set[str] = set()
        self._ran_here: list[pytest.Item] = []
        self._verdicts: Counter[object] = Counter()
        self._folder = tempfile.TemporaryDirectory(prefix="misfire-")
        config.add_cleanup(self._folder.cleanup)
        # For the code that does run in this process: imports, and tests that touch no fake.
        self._world = host.ProcessWorld(config)

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_setupnodes(self) -> None:
        """Each worker starts from the user's own settings."""
        self._world.redirect(False)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["misfire_folder"] = self._folder.name

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, Any, None]:
        option = session.config.option
        stops = session.testsfailed and not option.continue_on_collection_errors
        # xdist's controller collects nothing.
        items = list(filter(self._is_rehearsed, getattr(session, "items", ())))
        if worker := getattr(session.config, "workerinput", None):
            self._safe = safe_keys_with_other_workers(
                items, self._searcher, Path(worker["misfire_folder"]),
                int(worker["workerid"].removeprefix("gw")), worker["workercount"])
        elif not option.collectonly and not stops:
            self._safe = safe_keys(items, self._searcher)
        yield

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> bool:
        item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        for report in self._reports_of(item, nextitem):
            item.ihook.pytest_runtest_logreport(report=report)
        item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        return True

    def _is_rehearsed(self, item: pytest.Item) -> bool:
        """A marker or the fixture asks for another world than the rehearsal's."""
        return not item.get_closest_marker("misfire") and not self._host.uses_the_fixture(item)

    def _reports_of(self, item: pytest.Item, nextitem: pytest.Item | None) -> Reports:
        marker = item.get_closest_marker("misfire")
        if (marker and marker.kwargs.get("search") is False
                and not self._host.uses_the_fixture(item)):
            return runtestprotocol(item, log=False, nextitem=nextitem)
        if key_of_test(item) in self._safe:
            return self._run_here(item, nextitem)
        # pytest-timeout's limit is for one run of a test.
        if hasattr(item.config.hook, "pytest_timeout_cancel_timer"):
            item.config.hook.pytest_timeout_cancel_timer(item=item)
        search = self._searcher.search(item)
        if search.verdict == "untouched":
            if is_safe_after(self._ran_here, item, self._searcher):
                return self._run_here(item, nextitem)
            search = Search(search.first_run, "inconclusive", ONLY_AFTER_OTHERS, search.seconds)
        for text in search.warnings:
            item.warn(pytest.PytestWarning(text))
        reports = search.reports(item)
        if (teardown := tear_down_for(item, nextitem)).failed:
            reports[-1] = teardown
        return reports

    def _run_here(self, item: pytest.Item, nextitem: pytest.Item | None) -> Reports:
        self._ran_here.append(item)
        before = self._world.traffic()
        reports = runtestprotocol(item, log=False, nextitem=nextitem)
        if self._world.traffic() > before and all(report.passed for report in reports):
            reports[-2].outcome = "failed"
            reports[-2].longrepr = as_failure(INCONCLUSIVE + ONLY_HERE, item)
        return reports

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "setup":
            self._verdicts[dict(report.user_properties).get("misfire")] += 1

    def pytest_terminal_summary(self, terminalreporter: TerminalReporter) -> None:
        tests = sum(self._verdicts.values())
        under_misfire, refused = tests - self._verdicts[None], self._verdicts["refused"]
        if tests:
            terminalreporter.write_line(
                f"misfire: {under_misfire} of {tests} tests ran under misfire"
                + (f"; {refused} of those because a connection was refused" if refused else "")
                + ("" if under_misfire > refused else NO_FAULT))
