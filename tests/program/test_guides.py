"""The guides' files and commands work as shown.

A code block that follows a line ending in `NAME`: is that file. In a console block, each line after
a command must be part of what the command prints.
"""

import os
import re
import subprocess

import pytest
from conftest import BUILD, ROOT

pytestmark = pytest.mark.slow

BLOCK = re.compile(r"(?:`(?P<file>[\w.-]+)`:\n\n)?```(?P<kind>\w*)\n(?P<text>.*?)```", re.S)


@pytest.mark.parametrize("guide", ["write-a-scenario.md", "reproduce-an-incident.md",
                                   "own-server.md", "judge.md", "findings.md",
                                   pytest.param("real-guest.md", marks=pytest.mark.real_guest)])
def test_a_guide_works_as_shown(tmp_path, guide):
    env = {**os.environ, "PATH": f"{BUILD}:/usr/bin:/bin:{os.environ['PATH']}"}
    commands = 0
    for block in BLOCK.finditer((ROOT / "docs" / guide).read_text()):
        if block["file"]:
            (tmp_path / block["file"]).write_text(block["text"])
        if block["kind"] != "console":
            continue
        for step in re.split(r"^\$ ", block["text"], flags=re.M)[1:]:
            command, *shown = step.splitlines()
            printed = subprocess.run(command, shell=True, cwd=tmp_path, env=env, text=True,
                                     stdout=subprocess.PIPE, stderr=subprocess.STDOUT).stdout
            assert all(line in printed for line in shown), f"$ {command}\n{printed}"
            commands += 1
    assert commands > 0


def test_the_cpp_page_shows_the_tests_that_are_compiled():
    shown = re.search(r"```cpp\n(const char.*?)```", (ROOT / "docs/cpp.md").read_text(), re.S)[1]
    assert shown in (ROOT / "tests/unit/first_test.cpp").read_text()
    assert shown.count("\n") <= 20
