"""What `misfire test` calls a test. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import os

import pytest


def name_of(item: pytest.Item) -> str:
    """Like its id, but from the folder that pytest was started in."""
    chain = item.listchain()
    file = max((i for i, node in enumerate(chain) if isinstance(node, pytest.File)), default=-1)
    path = os.path.relpath(item.path, item.config.invocation_params.dir)
    return "::".join([path, *(node.name for node in chain[file + 1:])])
