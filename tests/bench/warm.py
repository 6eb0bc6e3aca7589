"""Whole default searches with warm starts, each against another search from the same minute."""

import json
import os
import select
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from conftest import CLIENTS, MISFIRE, PYTHON, ROOT

WARM = CLIENTS / "warm"


def megabytes_below(pid):
    """Of a whole process tree. A page that several processes share counts once."""
    try:
        own = Path(f"/proc/{pid}/smaps_rollup").read_text().split("Pss:")[1].split()[0]
        children = [child for thread in Path(f"/proc/{pid}/task").iterdir()
                    for child in (thread / "children").read_text().split()]
    except (OSError, IndexError):
        return 0
    return int(own) / 1e3 + sum(map(megabytes_below, children))


def check(client, *flags):
    """Its seconds, its report and its peak memory."""
    began, peak = time.perf_counter(), 0
    search = subprocess.Popen([MISFIRE, "check", "--json=report", *flags, "--", *map(str, client)],
                              stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    ended = os.pidfd_open(search.pid)
    while not select.select([ended], [], [], 1)[0]:
        peak = max(peak, megabytes_below(search.pid))
    took = time.perf_counter() - began
    os.close(ended)
    assert search.wait() in (0, 1)
    return took, json.loads(Path("report").read_text()), peak


def against_cold():
    for name, client in (("docker-py", [PYTHON, WARM / "docker_exec.py"]),
                         ("httpx with asyncio", [PYTHON, WARM / "httpx_async.py"]),
                         ("Node's fetch", ["node", WARM / "fetch.mjs"]),
                         ("the e2b SDK", ["node", CLIENTS / "vm/e2b-migrate.mjs"]),
                         ("a shell script", [ROOT / "examples/deploy-careful.sh"])):
        warm, report, _ = check(client)
        cold, cold_report, _ = check(client, "--cold")
        assert report["scenarios"][0]["coverage"] == cold_report["scenarios"][0]["coverage"]
        print(f"{name}: {warm / cold:.2f}x the time of --cold "
              f"({warm:.1f} s and {cold:.1f} s for {report['runs']} runs)", flush=True)


def writing():
    clients = [PYTHON, WARM / "docker_exec.py"], [PYTHON, WARM / "docker_exec_with_files.py"]
    ratios = [check(clients[1])[0] / check(clients[0])[0] for _ in range(5)]
    print(f"a client that writes files: {statistics.median(ratios):.2f}x the time of one that "
          "writes none", flush=True)


def jobs():
    client = [PYTHON, WARM / "many_requests.py", 30]
    ratios = [check(client, "--jobs=1")[0] / check(client, "--jobs=2")[0] for _ in range(3)]
    print(f"--jobs 2, a warm Python client: {statistics.median(ratios):.2f}x the speed of --jobs 1")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        against_cold()
        writing()
        jobs()
