"""Runs `misfire test` on this suite, and makes pytest's reports from what it says of each test."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pytest
from _pytest._code.code import ExceptionChainRepr, ReprEntry, ReprFileLocation, ReprTraceback

from .host import Json

INCONCLUSIVE = "INCONCLUSIVE  misfire could not finish a search of this test\n\n"
PHASES: list[Literal["setup", "call", "teardown"]] = ["setup", "call", "teardown"]
STRICT_XPASS = "[XPASS(strict)]"


def search(config: pytest.Config, program: str, env: dict[str, str], results: Path) -> str:
    """Writes `results`, and returns what misfire says of the whole suite."""
    invocation = config.invocation_params
    done = subprocess.run(
        [program, "test", *shlex.split(config.getoption("misfire_args")), "--test-results",
         results, "--", sys.executable, "-m", "pytest", *invocation.args],
        cwd=invocation.dir, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
        encoding="utf-8", errors="replace")
    if done.returncode not in (0, 1, 3):
        raise pytest.UsageError("misfire could not search this suite; its message is above")
    return done.stdout


def as_failure(text: str, item: pytest.Item) -> ExceptionChainRepr:
    """With no traceback, and with its first line for pytest's short summary."""
    entry = ReprEntry(text.splitlines(), None, None, None, "value")
    summary = ReprFileLocation(str(item.path), (item.location[1] or 0) + 1, text.partition("\n")[0])
    return ExceptionChainRepr([(ReprTraceback([entry], None, "value"), summary, None)])


@dataclass
class Result:
    """cli/test_results.hpp describes these."""

    state: str
    verdict: str
    text: str
    report: Json | None = None

    def warnings(self) -> list[str]:
        return list(self.report["warnings"]) if self.report and self.state == "own_faults" else []

    def reports(self, item: pytest.Item, program: str) -> list[pytest.TestReport]:
        text = self.text.rstrip()
        if shutil.which("misfire") != shutil.which(program):
            text = text.replace("Replay: misfire ", f"Replay: {shlex.quote(program)} ")
        reports = self._with_no_fault(item)
        main = reports[-2]
        strict_xpass = str(main.longrepr).startswith(STRICT_XPASS)
        ended_otherwise = [report for report in reports
                           if not report.passed and not (report is main and strict_xpass)]
        has_a_finding = self.verdict in ("fail", "known")
        if self.verdict == "pass" or ended_otherwise:
            (ended_otherwise or [main])[0].sections.append(("misfire", text))
        elif has_a_finding and (strict_xpass or hasattr(main, "wasxfail")):
            reason = str(main.longrepr).removeprefix(STRICT_XPASS).strip()
            vars(main).setdefault("wasxfail", reason)
            main.outcome, main.longrepr = "skipped", as_failure(text, item)
        elif self.verdict == "known":
            main.outcome = "skipped"
            main.longrepr = os.fspath(item.path), (item.location[1] or 0) + 1, text.splitlines()[0]
        else:
            vars(main).pop("wasxfail", None)
            heading = "" if self.verdict == "fail" else INCONCLUSIVE
            main.outcome, main.longrepr = "failed", as_failure(heading + text, item)
        return reports

    def _with_no_fault(self, item: pytest.Item) -> list[pytest.TestReport]:
        config = item.config
        reports = [config.hook.pytest_report_from_serializable(config=config, data=data)
                   for data in (self.report["reports"] if self.report else ())]
        reports = reports or [
            pytest.TestReport(item.nodeid, item.location, dict.fromkeys(item.keywords, 1),
                              "passed", None, when) for when in PHASES]
        for report in reports:
            # Its duration was in simulated time.
            report.nodeid, report.location, report.duration = item.nodeid, item.location, 0
            # JSON made a list of a skip's place and reason.
            if isinstance(vars(report)["longrepr"], list):
                file, line, why = vars(report)["longrepr"]
                report.longrepr = file, line, why
            report.user_properties.append(("misfire", self.verdict))
        return reports
