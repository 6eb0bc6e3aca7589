"""The search: its speed on two cores, its growth, its order, and what skipping plans costs."""

import json
import os
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from conftest import MISFIRE, PYTHON, ROOT


@dataclass
class Search:
    report: dict
    seconds: float
    megabytes: float

    @property
    def coverage(self):
        return self.report["scenarios"][0]["coverage"]

    @property
    def findings(self):
        return [(f["invariant"], f["cause"], f["faults"]) for f in self.report["findings"]]


def check(scenario, *flags):
    Path("scenario.json").write_text(json.dumps({"misfire": 1, **scenario}))
    began = time.perf_counter()
    # A process forked from Python would count Python's memory as its own.
    subprocess.run(
        ["/usr/bin/time", "-qf%M", "-opeak", MISFIRE, "check", "scenario.json", "--json=report",
         *map(str, flags)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    took = time.perf_counter() - began
    return Search(json.loads(Path("report").read_text()), took, int(Path("peak").read_text()) / 1e3)


def jobs():
    for name, client, depth in (("in process", {"builtin": "container/careful"}, 2),
                                ("a shell script", [str(ROOT / "examples/deploy-careful.sh")], 1)):
        ratios = []
        for _ in range(9):
            one, two = (check({"client": client}, "--depth", depth, "--jobs", n) for n in (1, 2))
            ratios.append(one.seconds / two.seconds)
        print(f"--jobs 2, {name}: {statistics.median(ratios):.2f}x the speed of --jobs 1")


def growth():
    last = None
    for plans in (5_000, 50_000, 500_000):
        search = check({"client": {"builtin": "history/careful"}}, "--depth", 0, "--random", plans)
        longer = f", {search.seconds / last.seconds:.1f}x the time" if last else ""
        print(f"{plans} random plans: {search.report['runs']} runs, "
              f"{search.megabytes:.1f} MB at the peak{longer}")
        last = search


def incidents():
    """Each client of the library that makes a mistake, with nothing said about the fault."""
    seen = []
    for path in sorted((ROOT / "scenarios/incidents").rglob("*.json")):
        scenario = json.loads(path.read_text())
        expect = scenario.get("expect", {})
        if "violates" not in expect:
            continue
        client = scenario["client"]
        bare = {
            **{key: scenario[key] for key in ("world", "limits", "answer") if key in scenario},
            "client": [PYTHON, *client[1:]] if isinstance(client, list) else client,
            "workdir": str(path.parent / scenario.get("workdir", ".")),
            "expect": {key: expect[key] for key in ("succeeds", "survives") if key in expect},
        }
        if bare not in seen:
            seen.append(bare)
            yield path.stem, bare


def order_and_skipping():
    rows = []
    print(f"{'':<44}{'first':>6}{'random':>8}{'shuffled':>9}{'runs':>6}{'skipping':>9}")
    for name, scenario in incidents():
        whole, skipping = check(scenario, "--exhaustive"), check(scenario)
        assert whole.findings == skipping.findings, f"skipping changed the findings of {name}"
        plans = whole.coverage["plans"]
        grid = whole.coverage["grid"]
        hits = sum(cell["broke"] for row in grid.values() for cell in row.values())
        # The place in the whole order, and the exact means for uniform draws from the same plans.
        until = (0, 0, 0) if hits == 0 else (
            whole.report["findings"][0]["rank"][1] + 1, plans / hits, (plans + 1) / (hits + 1))
        rows.append((*until, whole.report["runs"], skipping.report["runs"]))
        print("{:<44}{:>6}{:>8.1f}{:>9.1f}{:>6}{:>9}".format(name, *rows[-1]), flush=True)
    first, drawn, shuffled, all_runs, runs = map(sum, zip(*rows))
    print(f"{len(rows)} searches, {sum(row[0] > 0 for row in rows)} with a finding")
    print(f"plans until the first finding: {first}, which is {first / drawn:.2f}x uniform random "
          f"plans ({drawn:.0f}) and {first / shuffled:.2f}x a shuffled order ({shuffled:.0f})")
    print(f"skipping: the same findings in {runs} runs, {runs / all_runs:.2f}x of {all_runs}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        jobs()
        growth()
        order_and_skipping()
