"""What simulated time costs a child program, as ratios and times from one run of this script."""

import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from conftest import MISFIRE, PYTHON
from program import runtimes

CLIENT = """
import os, httpx
client = httpx.Client()
if url := os.environ.get("MISFIRE_SANDBOX_URL"):
    client.get(url + "/process")
"""


def seconds(*argv):
    start = time.perf_counter()
    subprocess.run(argv, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def main(folder):
    scenario, report = folder / "scenario.json", folder / "report.json"

    def timed(keys):
        scenario.write_text(json.dumps({"misfire": 1, **keys}))
        took = seconds(MISFIRE, "run", scenario, "--json", report)
        return took, json.loads(report.read_text())["runs"]

    ratios = []
    for _ in range(21):
        bare = seconds(PYTHON, "-c", CLIENT)
        took, runs = timed({"client": [PYTHON, "-c", CLIENT]})
        ratios.append(took / runs / bare)
    print(f"one run of a Python client: {statistics.median(ratios):.2f}x its bare start-up")

    print("real seconds for `misfire run` with 600 s of sleep and timeout, both runs included:")
    for name in runtimes.RUNTIMES:
        times = [timed(runtimes.scenario(name, 300, None))[0] for _ in range(3)]
        print(f"  {name:<12}{statistics.median(times):.2f}")


if __name__ == "__main__":
    os.environ.pop("MISFIRE_SANDBOX_URL", None)
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
