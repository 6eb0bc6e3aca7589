"""How a default search grows with the length of the client's run."""

import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from conftest import MISFIRE, PYTHON
from warm import WARM, check


def cold_run(client):
    Path("plain.json").write_text('{"misfire": 1}')
    began = time.perf_counter()
    subprocess.run([MISFIRE, "run", "plain.json", "--jobs=1", "--json=report", "--",
                    *map(str, client)], check=True, stdout=subprocess.DEVNULL)
    return (time.perf_counter() - began) / json.loads(Path("report").read_text())["runs"]


def steps():
    short, long = ([PYTHON, WARM / "docker_steps.py", count] for count in (3, 30))
    (few, _, _), (many, report, _) = check(short), check(long)
    assert "at_most_once" in {finding["invariant"] for finding in report["findings"]}
    one = statistics.median(cold_run(long) for _ in range(5))
    print(f"30 steps with the docker CLI: {many / one:.1f} cold runs, and {many / few:.1f}x the "
          f"time of 3 steps ({many:.1f} s for {report['runs']} runs)", flush=True)


def requests():
    for name, style in (("stops at an error", []), ("goes on after an error", ["persist"])):
        (few, _, _), (many, report, peak) = (
            check([PYTHON, WARM / "many_requests.py", count, *style]) for count in (100, 1000))
        print(f"1,000 requests, from a client that {name}: {many / few:.1f}x the time of 100 "
              f"({many:.1f} s for {report['runs']} runs), {peak:.0f} MB at the peak", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        steps()
        requests()
