"""What the search needs from pytest_misfire.py, which hands it over when it loads this package.

That file must also work when it is copied alone, so the code is there. Nothing here imports it.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import pytest

Json = dict[str, Any]


class ProcessWorld(Protocol):
    def redirect(self, to_fakes: bool) -> None: ...
    def traffic(self) -> int: ...


class Host(NamedTuple):
    program: Callable[[], str]
    marked_options: Callable[[pytest.Item], Json]
    uses_the_fixture: Callable[[pytest.Item], bool]


_host: Host


def set_host(host: Host) -> None:
    global _host
    _host = host


def program() -> str:
    return _host.program()


def marked_options(item: pytest.Item) -> Json:
    return _host.marked_options(item)


def uses_the_fixture(item: pytest.Item) -> bool:
    return _host.uses_the_fixture(item)
