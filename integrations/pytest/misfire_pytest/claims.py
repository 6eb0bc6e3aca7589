"""Turns what a test did into lines for MISFIRE_REPORT. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import traceback
import unittest
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FrameType
from typing import Any

import pytest

CHECKS = (AssertionError, pytest.fail.Exception)
LONGEST_TEXT = 4000
SKIPPED = "misfire:skipped"


def is_test_code(frame: FrameType, item: pytest.Item) -> bool:
    path, root = Path(frame.f_code.co_filename), item.config.rootpath
    if path == item.path or path.name == "conftest.py":
        return True
    folders = set(path.relative_to(root).parts[:-1]) if path.is_relative_to(root) else set()
    named_so = any(map(path.match, item.config.getini("python_files")))
    return "site-packages" not in path.parts and (named_so or bool(folders & {"test", "tests"}))


def is_assertion_helper(frame: FrameType) -> bool:
    """Such as pytest.fail, assertEqual or a mock's assert_called."""
    return (frame.f_code.co_name.startswith("assert") or "__unittest" in frame.f_globals
            or "__tracebackhide__" in frame.f_locals or "__tracebackhide__" in frame.f_globals)


def failed_check(error: BaseException, item: pytest.Item) -> str | None:
    """What failed and where, if it is the test's own check of a result."""
    for part in getattr(error, "exceptions", ()):
        if isinstance(part, BaseException) and (text := failed_check(part, item)):
            return text
    # One that fails while an error is being handled only passes that error on.
    if not isinstance(error, CHECKS) or not isinstance(error.__context__, (*CHECKS, type(None))):
        return None
    frames = list(traceback.walk_tb(error.__traceback__))
    own = [i for i, (frame, _) in enumerate(frames) if is_test_code(frame, item)]
    if not own or not all(is_assertion_helper(frame) for frame, _ in frames[own[-1] + 1:][:1]):
        return None
    frame, line = frames[own[-1]]
    return f"{Path(frame.f_code.co_filename).name}:{line}: {str(error) or 'assert'}"


def kind_of(error: BaseException) -> str:
    """Tells errors apart without their messages, which hold ids and ports."""
    codes = [getattr(holder, name, None) for holder in (error, getattr(error, "response", None))
             for name in ("status_code", "status", "code", "errno", "returncode", "exit_status")]
    lines = [line for _, line in traceback.walk_tb(error.__traceback__)]
    numbers = [code for code in codes if isinstance(code, int)]
    earlier = error.__cause__ or error.__context__
    return f"{type(error).__name__} {numbers} at line {lines[-1:]} of {type(earlier).__name__}"


class Claims:
    """An error that the test expected starts a new call, named after the errors so far.

    So if pytest.raises caught a fault's error in place of the usual one, a check that then fails
    is in a call that the fault-free run lacks, and misfire does not count it.
    """

    def __init__(self, test: str) -> None:
        self._calls = [test]
        self._failure: dict[str, str] | None = None

    def error(self, text: str) -> None:
        self._fail("error", text)

    def skipped(self) -> None:
        self._failure = {"call": SKIPPED, "error": "the test was skipped"}

    def raised(self, error: BaseException, item: pytest.Item) -> None:
        if text := failed_check(error, item):
            self._fail("wrong", text)
        else:
            self.error(f"{type(error).__name__}: {error}".partition("\n")[0])

    def _fail(self, key: str, text: str) -> None:
        text = text[:LONGEST_TEXT].encode(errors="backslashreplace").decode()
        self._failure = self._failure or {"call": self._calls[-1], key: text}

    @contextmanager
    def noting_expected_errors(self) -> Iterator[None]:
        def noting(leave: Callable[..., bool]) -> Callable[..., bool]:
            def note_and_leave(context: Any, kind: Any, error: Any, stack: Any) -> bool:
                __tracebackhide__ = True
                if error is not None and kind_of(error) not in self._calls[-1]:
                    self._calls.append(f"{self._calls[-1]}, after {kind_of(error)}")
                return leave(context, kind, error, stack)
            return note_and_leave

        with pytest.MonkeyPatch.context() as patches:
            contexts: list[Any] = [
                pytest.raises(Exception), unittest.TestCase().assertRaises(Exception)]
            for context in contexts:
                patches.setattr(type(context), "__exit__", noting(type(context).__exit__))
            yield

    def outcome(self) -> str:
        if not self._failure:
            return "passed"
        return ("skipped" if self._failure["call"] == SKIPPED
                else "wrong" if "wrong" in self._failure else "failed")

    def lines(self) -> list[object]:
        test, *caught = self._calls
        return [self._failure] if self._failure else [
            {"call": test, "ok": ""},
            *({"call": call, "error": "", "expected": True} for call in caught)]
