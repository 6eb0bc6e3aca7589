"""What the search needs from pytest_misfire.py, which passes itself in when it loads this package.

That file must also work when it is copied alone, so the code is there. Nothing here imports it.
"""

from __future__ import annotations

from typing import Any, Protocol

Json = dict[str, Any]


class Host(Protocol):
    ProcessWorld: Any

    def program(self) -> str: ...
