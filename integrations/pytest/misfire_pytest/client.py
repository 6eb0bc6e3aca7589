"""One test as a client of misfire: client.py FILE NAME [PYTEST_ARGUMENT...]

It is one process that writes only in $TMPDIR, so that misfire can copy it. Saved findings name
this file and these arguments.
"""

# Debian's pluggy has no types, and so pytest.hookimpl has none.
# mypy: allow-untyped-decorators
from __future__ import annotations

import atexit
import json
import os
import sys
import tempfile
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest
from _pytest.runner import runtestprotocol

if not __package__:
    # As `python -m pytest` would have it, with the plugin in reach.
    sys.path[0] = os.getcwd()
    sys.path.append(str(Path(__file__).parents[1]))

from misfire_pytest.claims import Claims

# Names a file for pytest's reports of the first run, which has no fault.
FIRST_RUN = "MISFIRE_FIRST_RUN"

# The user's arguments are kept for the sake of their own options. These are about the whole suite.
OVERRIDDEN = {
    "misfire": False, "capture": "sys", "keyword": "", "markexpr": "", "deselect": None,
    "lf": False, "failedfirst": False, "stepwise": False, "stepwise_skip": False,
    "usepdb": False, "trace": False, "debug": None, "pastebin": None, "xmlpath": None,
    "log_file": os.devnull, "numprocesses": 0, "dist": "no", "tx": [], "looponfail": False,
    "no_cov": True, "cov_source": [], "timeout": 0,
}


def name_in_file(item: pytest.Item) -> str:
    chain = item.listchain()
    file = max(i for i, node in enumerate(chain) if isinstance(node, pytest.File))
    return "::".join(node.name for node in chain[file + 1:])


class OneTest:
    def __init__(self, file: str, name: str) -> None:
        self._file = os.path.abspath(file)
        self._name = name
        self._claims = Claims(f"{file}::{name}")
        first_run = os.environ.pop(FIRST_RUN, "")
        self._first_run = None if not first_run or os.path.exists(first_run) else Path(first_run)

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
        failed = self._claims.write(Path(os.environ["MISFIRE_REPORT"]))
        # At the session's end, other plugins would write their reports over the user's.
        atexit._run_exitfuncs()
        os._exit(failed)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> bool:
        with self._claims.noting_expected_errors():
            reports = runtestprotocol(item, log=False)
        if self._first_run:
            config = item.config
            self._first_run.write_text(json.dumps(
                [config.hook.pytest_report_to_serializable(config=config, report=report)
                 for report in reports], default=str), "utf-8")
        return True

    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> pytest.TestReport | None:
        if call.excinfo is None or call.when == "collect":
            return None
        self._claims.raised(call.excinfo.value, item)
        if self._first_run:
            return None
        # Formatting a traceback would take longer than the rest of the run.
        return pytest.TestReport(item.nodeid, item.location, {}, "failed", "", call.when)


if __name__ == "__main__":
    cache = f"cache_dir={tempfile.gettempdir()}/pytest-cache"
    arguments = sys.argv[3:]
    end = arguments.index("--") if "--" in arguments else len(arguments)
    arguments[end:end] = ["-o", cache]
    sys.exit(pytest.main(arguments, plugins=[OneTest(*sys.argv[1:3])]))
