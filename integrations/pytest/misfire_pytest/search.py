"""Runs `misfire check` with one test as its client, and makes pytest's reports from the result."""

from __future__ import annotations

import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pytest
from _pytest._code.code import ExceptionChainRepr, ReprEntry, ReprFileLocation, ReprTraceback
from pytest_misfire import Json, marked_options, program

from . import client

INCONCLUSIVE = "INCONCLUSIVE  misfire could not finish a search of this test\n\n"
PHASES: list[Literal["setup", "call", "teardown"]] = ["setup", "call", "teardown"]
STRICT_XPASS = "[XPASS(strict)]"
# A test's asserts stand in for its answer, so the first is no cause for worry.
NOT_FOR_TESTS = re.compile(
    r"^Warning: nothing that the client prints.*\n|^::.*\n| If that is intended, add: .*", re.M)
# Beside a finding, the honest errors are only in the way.
HONEST_ERRORS = re.compile(r"^(Gave up on one|Errors that the client).*\n(  .*\n)*", re.M)


def as_failure(text: str, item: pytest.Item) -> ExceptionChainRepr:
    """With no traceback, and with its first line for pytest's short summary."""
    entry = ReprEntry(text.splitlines(), None, None, None, "value")
    summary = ReprFileLocation(str(item.path), (item.location[1] or 0) + 1, text.partition("\n")[0])
    return ExceptionChainRepr([(ReprTraceback([entry], None, "value"), summary, None)])


@dataclass
class Search:
    first_run: list[pytest.TestReport]  # The fault-free one. Empty if the test did not get to run.
    verdict: str  # misfire's, or "untouched".
    text: str
    seconds: float

    @property
    def needed(self) -> bool:
        return self.verdict != "untouched"

    def reports(self, item: pytest.Item) -> list[pytest.TestReport]:
        reports = self.first_run or [
            pytest.TestReport(item.nodeid, item.location, dict.fromkeys(item.keywords, 1),
                              "passed", None, when) for when in PHASES]
        main = reports[-2]
        for report in reports:
            report.nodeid, report.location = item.nodeid, item.location
            # JSON made a list of a skip's place and reason.
            if isinstance(vars(report)["longrepr"], list):
                file, line, why = vars(report)["longrepr"]
                report.longrepr = file, line, why
            report.duration = self.seconds if report is main else 0
            report.user_properties.append(("misfire", self.verdict))
        strict_xpass = str(main.longrepr).startswith(STRICT_XPASS)
        ended_otherwise = [report for report in reports
                           if not report.passed and not (report is main and strict_xpass)]
        if self.verdict == "pass" or ended_otherwise:
            (ended_otherwise or [main])[0].sections.append(("misfire", self.text))
        elif self.verdict == "fail" and (strict_xpass or hasattr(main, "wasxfail")):
            reason = str(main.longrepr).removeprefix(STRICT_XPASS).strip()
            vars(main).setdefault("wasxfail", reason)
            main.outcome, main.longrepr = "skipped", as_failure(self.text, item)
        else:
            vars(main).pop("wasxfail", None)
            heading = "" if self.verdict == "fail" else INCONCLUSIVE
            main.outcome, main.longrepr = "failed", as_failure(heading + self.text, item)
        return reports


class Searcher:
    def __init__(self, config: pytest.Config, env: dict[str, str], before_conftest: bool) -> None:
        self._config = config
        self._env = {name: value for name, value in env.items() if name != "GITHUB_STEP_SUMMARY"}
        # Otherwise a conftest.py loads it, perhaps by another name.
        self._loads_plugin = ["-p", "pytest_misfire"] if before_conftest else []

    def search(self, item: pytest.Item) -> Search:
        # pytest-timeout's limit is for one run of a test.
        if hasattr(self._config.hook, "pytest_timeout_cancel_timer"):
            self._config.hook.pytest_timeout_cancel_timer(item=item)
        start = time.perf_counter()
        with tempfile.TemporaryDirectory(prefix="misfire-") as name:
            folder = Path(name)
            try:
                command = [program(), "check", *self._scenario(item, folder), *self._flags(item),
                           "--json", str(folder / "report"), "--", *self._client(item)]
            except (OSError, TypeError, ValueError) as error:
                return Search([], "inconclusive", f"misfire: {error}", 0)
            done = subprocess.run(
                command, cwd=self._config.invocation_params.dir, stdin=subprocess.DEVNULL,
                env={**self._env, client.FIRST_RUN: str(folder / "first-run")},
                capture_output=True, encoding="utf-8", errors="replace")
            first_run = [self._config.hook.pytest_report_from_serializable(
                config=self._config, data=data) for data in read(folder / "first-run") or ()]
            verdict = verdict_in(read(folder / "report"), done.returncode, bool(first_run))
        text = NOT_FOR_TESTS.sub("", done.stdout) + done.stderr
        if verdict != "pass":
            text = HONEST_ERRORS.sub("", text)
        if shutil.which("misfire") != shutil.which(program()):
            text = text.replace("Replay: misfire ", f"Replay: {shlex.quote(program())} ")
        return Search(first_run, verdict, text.rstrip(), time.perf_counter() - start)

    def _scenario(self, item: pytest.Item, folder: Path) -> list[str]:
        scenario = marked_options(item).get("scenario")
        if scenario is None:
            return []
        file = folder / "scenario.json"
        file.write_text(scenario if isinstance(scenario, str) else json.dumps(scenario), "utf-8")
        return [str(file)]

    def _flags(self, item: pytest.Item) -> list[str]:
        workers = getattr(self._config, "workerinput", {}).get("workercount", 1)
        defaults = {"--out": f"misfire-findings/{folder_name(item.nodeid)}",
                    "--jobs": str(min(256, max(1, len(os.sched_getaffinity(0)) // workers)))}
        flags = shlex.split(self._config.getoption("misfire_args"))
        given = {flag.partition("=")[0] for flag in flags}
        return flags + [f"{flag}={value}" for flag, value in defaults.items() if flag not in given]

    def _client(self, item: pytest.Item) -> list[str]:
        invocation = self._config.invocation_params
        return [sys.executable, "-B", client.__file__, os.path.relpath(item.path, invocation.dir),
                client.name_in_file(item), *self._loads_plugin, *invocation.args]


def read(file: Path) -> Json | None:
    return json.loads(file.read_text("utf-8")) if file.exists() else None


def verdict_in(report: Json | None, status: int, test_ran: bool) -> str:
    if report is None or status not in (0, 1, 3):
        return "inconclusive"
    doubts = report["scenarios"][0]["doubts"]
    if test_ran and any(doubt.startswith("the client touched no fake") for doubt in doubts):
        return "untouched"
    return str(report["verdict"])


def folder_name(nodeid: str) -> str:
    name = re.sub(r"[^A-Za-z0-9_.-]+", "-", nodeid).strip("-.")
    digest = hashlib.sha256(name.encode()).hexdigest()
    return name if len(name) <= 120 else f"{name[:110]}-{digest[:8]}"
