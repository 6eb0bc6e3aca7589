"""One search over a suite, against the search of one of its tests, and a property over Beast."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from conftest import BUILD, CLIENTS, MISFIRE, PYTHON

KINDS = ['sandbox.run("./job {n}")', 'assert len(sandbox.run("./list {n}")) == 5',
         'assert sandbox.run("echo {n}") == ["{n}"]', 'sandbox.run("./migrate {n}", attempts=2)']


def search(*arguments):
    """Its seconds, and what it found."""
    began = time.perf_counter()
    subprocess.run([MISFIRE, "test", "--json=report", *arguments], stdout=subprocess.DEVNULL,
                   stderr=subprocess.DEVNULL)
    took = time.perf_counter() - began
    return took, {(finding["invariant"], finding["mistake"], finding["site"]["function"])
                  for finding in json.loads(Path("report").read_text())["findings"]}


def suite():
    shutil.copy(CLIENTS / "runners/python/sandbox.py", ".")
    Path("test_many.py").write_text("import sandbox\n" + "".join(
        f"def test_{n}():\n    {KINDS[n % len(KINDS)].format(n=n)}\n" for n in range(50)))
    pytest = ["--", PYTHON, "-m", "pytest"]
    whole, found = search(*pytest)
    separate = [search(*pytest, f"test_many.py::test_{n}") for n in range(len(KINDS))]
    assert found == set.union(*(own for _, own in separate))
    one = sum(took for took, _ in separate) / len(separate)
    print(f"50 tests: {whole / one:.1f}x the time of one of them ({whole:.1f} s), with the same "
          f"{len(found)} findings as their separate searches")


def cases():
    printed = subprocess.run([BUILD / "example_properties"], check=True, capture_output=True,
                             text=True).stdout
    for name, took in re.findall(r"OK \] Sandbox\.(\w+Never\w+) \((\d+) ms", printed):
        print(f"{name}: {100_000 / int(took):.0f} cases a second")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        suite()
        cases()
