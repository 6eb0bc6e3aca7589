"""What the search needs from pytest_misfire.py, which passes itself in when it loads this package.

That file must also work when it is copied alone, so the code is there. Nothing here imports it.
"""

from __future__ import annotations

from typing import Any, Protocol

import pytest

Json = dict[str, Any]


class Host(Protocol):
    __name__: str
    ProcessWorld: Any

    def program(self) -> str: ...
    def marked_options(self, item: pytest.Item) -> Json: ...
    def uses_the_fixture(self, item: pytest.Item) -> bool: ...
