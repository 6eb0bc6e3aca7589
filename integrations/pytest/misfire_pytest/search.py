"""Runs `misfire check` with tests as its client, and makes pytest's reports from the result."""

from __future__ import annotations

import hashlib
import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import pytest
from _pytest._code.code import ExceptionChainRepr, ReprEntry, ReprFileLocation, ReprTraceback

from .host import Host, Json
from .marks import JOB, key_of_test, name_in_file

CLIENT = Path(__file__).with_name("client.py")
INCONCLUSIVE = "INCONCLUSIVE  misfire could not finish a search of this test\n\n"
REFUSED = (
    "This test ran only under misfire, which {}. It may have gone on to touch a fake. Let it "
    "through with --misfire-args='--allow HOST:PORT', or have it run as usual with "
    "@pytest.mark.misfire(search=False).")
PHASES: list[Literal["setup", "call", "teardown"]] = ["setup", "call", "teardown"]
STRICT_XPASS = "[XPASS(strict)]"
# A test's asserts stand in for its answer, and a test that fails is no scenario's to expect.
NOT_FOR_TESTS = {"answer_ignores_data", "expect_failure"}


def as_failure(text: str, item: pytest.Item) -> ExceptionChainRepr:
    """With no traceback, and with its first line for pytest's short summary."""
    entry = ReprEntry(text.splitlines(), None, None, None, "value")
    summary = ReprFileLocation(str(item.path), (item.location[1] or 0) + 1, text.partition("\n")[0])
    return ExceptionChainRepr([(ReprTraceback([entry], None, "value"), summary, None)])


@dataclass
class Search:
    first_run: list[pytest.TestReport]  # The fault-free one. Empty if the test did not get to run.
    verdict: str  # misfire's, or "untouched", "refused" or "fixture" if there was no search.
    text: str
    seconds: float = 0
    warnings: list[str] = field(default_factory=list)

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
        if self.verdict not in ("fail", "inconclusive") or ended_otherwise:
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


@dataclass
class Check:
    """What one `misfire check` came to."""

    verdict: str
    text: str
    events: list[Json]  # Of the fault-free run, without its end.


def is_contact(event: Json) -> bool:
    return bool(event["actor"] == "client")


def is_refusal(event: Json) -> bool:
    return bool(event["actor"] == "guard")


@contextmanager
def receiving(path: str) -> Iterator[Json]:
    """Listens there, and fills in the first message that arrives."""
    message: Json = {}

    def receive() -> None:
        with suppress(OSError):
            while True:
                with listener.accept()[0] as connection, suppress(ValueError):
                    arrived = json.loads(b"".join(iter(lambda: connection.recv(1 << 16), b"")))
                    message.update(message or arrived)

    with socket.socket(socket.AF_UNIX) as listener:
        listener.settimeout(None)
        listener.bind(path)
        listener.listen()
        thread = threading.Thread(target=receive, name="misfire", daemon=True)
        thread.start()
        try:
            yield message
        finally:
            listener.shutdown(socket.SHUT_RDWR)
            thread.join()


class Searcher:
    def __init__(self, config: pytest.Config, host: Host) -> None:
        self._config = config
        self._host = host
        self._env = dict(os.environ)
        self._env.pop("GITHUB_STEP_SUMMARY", None)

    def rehearse(self, items: Sequence[pytest.Item]) -> Check:
        job = {"files": list(dict.fromkeys(str(item.path) for item in items)),
               "keys": [key_of_test(item) for item in items]}
        return self._check(None, job)

    def search(self, item: pytest.Item) -> Search:
        """Runs the test alone under misfire, and searches it if it touches a fake."""
        start = time.perf_counter()
        search = self._search(item)
        search.seconds = time.perf_counter() - start
        return search

    def _search(self, item: pytest.Item) -> Search:
        # A socket's path must be short, which one under TMPDIR may not be.
        parent = None if len(os.fsencode(tempfile.gettempdir())) < 60 else "/tmp"
        with tempfile.TemporaryDirectory(prefix="misfire-", dir=parent) as folder:
            job = {"runner": f"{folder}/runner", "fixture": self._host.uses_the_fixture(item)}
            with receiving(f"{folder}/runner") as sent:
                alone = self._check(item, job, "--allow", f"{folder}/runner")
        first_run = [self._config.hook.pytest_report_from_serializable(
            config=self._config, data=data) for data in sent.get("reports", ())]
        refusals = ", ".join(dict.fromkeys(e["text"] for e in alone.events if is_refusal(e)))
        if not first_run:
            return Search([], "inconclusive", alone.text)
        if self._host.uses_the_fixture(item):
            return Search(first_run, "fixture", refusals, warnings=sent["warnings"])
        if any(map(is_contact, alone.events)):
            check = self._check(item, None)
            return Search(first_run, check.verdict, check.text)
        if refusals:
            return Search(first_run, "refused", REFUSED.format(refusals))
        return Search(first_run, "untouched", "")

    def _check(self, item: pytest.Item | None, job: Json | None, *flags: str) -> Check:
        with tempfile.TemporaryDirectory(prefix="misfire-") as name:
            folder = Path(name)
            try:
                command = [self._host.program(), "check", *self._scenario(item, folder),
                           *self._flags(item), *flags, "--json", str(folder / "report"), "--",
                           *self._client(item)]
            except (OSError, TypeError, ValueError) as error:
                return Check("inconclusive", f"misfire: {error}", [])
            (folder / "job").write_text(json.dumps(job), "utf-8")
            done = subprocess.run(
                command, cwd=self._config.invocation_params.dir, stdin=subprocess.DEVNULL,
                env={**self._env, JOB: str(folder / "job")} if job else self._env,
                capture_output=True, encoding="utf-8", errors="replace")
            report = read(folder / "report") if done.returncode in (0, 1, 3) else None
        verdict = report["verdict"] if report else "inconclusive"
        # Beside a finding, the honest errors are only in the way.
        left_out = NOT_FOR_TESTS | (set() if verdict == "pass" else {"loud_failures"})
        sections = report["scenarios"][0]["sections"] if report else []
        text = "".join(one["text"] for one in sections if one["code"] not in left_out) + done.stderr
        if shutil.which("misfire") != shutil.which(command[0]):
            text = text.replace("Replay: misfire ", f"Replay: {shlex.quote(command[0])} ")
        events = report["scenarios"][0]["fault_free_timeline"][:-1] if report else []
        return Check(verdict, text.rstrip(), events)

    def _scenario(self, item: pytest.Item | None, folder: Path) -> list[str]:
        # The fixture takes the scenario to a world of its own.
        if item is None or self._host.uses_the_fixture(item):
            return []
        scenario = self._host.marked_options(item).get("scenario")
        if scenario is None:
            return []
        file = folder / "scenario.json"
        file.write_text(scenario if isinstance(scenario, str) else json.dumps(scenario), "utf-8")
        return [str(file)]

    def _flags(self, item: pytest.Item | None) -> list[str]:
        workers = getattr(self._config, "workerinput", {}).get("workercount", 1)
        defaults = {"--out": f"misfire-findings/{folder_name(item.nodeid if item else '')}",
                    "--jobs": str(min(256, max(1, len(os.sched_getaffinity(0)) // workers)))}
        flags = shlex.split(self._config.getoption("misfire_args"))
        given = {flag.partition("=")[0] for flag in flags}
        return flags + [f"{flag}={value}" for flag, value in defaults.items() if flag not in given]

    def _client(self, item: pytest.Item | None) -> list[str]:
        invocation = self._config.invocation_params
        test = ["", ""]
        if item:
            test = [os.path.relpath(item.path, invocation.dir), name_in_file(item)]
        return [sys.executable, "-B", str(CLIENT), *test, "-p", self._host.__name__,
                *invocation.args]


def read(file: Path) -> Json | None:
    return json.loads(file.read_text("utf-8")) if file.exists() else None


def folder_name(nodeid: str) -> str:
    name = re.sub(r"[^A-Za-z0-9_.-]+", "-", nodeid).strip("-.")
    digest = hashlib.sha256(name.encode()).hexdigest()
    return name if len(name) <= 120 else f"{name[:110]}-{digest[:8]}"
