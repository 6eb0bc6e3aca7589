"""Generated scripts do in the guest what they do in this machine's bash, or are inconclusive.

For a longer run:  PYTHONPATH=tests python3 tests/guest/test_generated.py FIRST_SEED COUNT
"""
import json
import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from generator import generate
from record import record

BUILD = Path(os.environ.get("MISFIRE_BUILD", Path(__file__).parents[2] / "build"))


def without_lines(value: object) -> str:
    """Which line bash blames, of a command that has several, is not modelled."""
    return re.sub(r"line \d+:", "line:", json.dumps(value, sort_keys=True))


def compare(seeds: range) -> Counter[str]:
    """Prints each difference. Of standard error, it compares only whether there is any."""
    scripts = [generate(seed) for seed in seeds]
    guest = subprocess.run([BUILD / "run_scripts"], text=True, check=True, stdout=subprocess.PIPE,
                           input="".join(json.dumps(script) + "\n" for script in scripts))
    counts: Counter[str] = Counter()
    mask = os.umask(0o022)
    for seed, script, line in zip(seeds, scripts, guest.stdout.splitlines(), strict=True):
        ours = json.loads(line)
        if ours["inconclusive"]:
            counts["inconclusive"] += 1
            continue
        real = record(f"seed {seed}", script)
        different = [key for key in ("stdout", "exit", "files")
                     if without_lines(ours[key]) != without_lines(real[key])]
        if bool(ours["stderr"]) != bool(real["stderr"]):
            different.append("stderr")
        counts["different" if different else "same"] += 1
        for key in different:
            print(f"seed {seed}, {key}\n  bash:  {real[key]!r}\n  guest: {ours[key]!r}")
        if different:
            print(script)
    os.umask(mask)
    return counts


def test_generated_scripts_agree_with_bash() -> None:
    version = subprocess.check_output(["bash", "-c", "echo $BASH_VERSION"], text=True)
    if not version.startswith("5.2."):
        pytest.skip("the guest models bash 5.2")
    counts = compare(range(300))
    assert counts["different"] == 0
    assert counts["same"] >= 270


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    print(dict(compare(range(first, first + count))))
