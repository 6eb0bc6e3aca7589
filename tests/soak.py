"""Looks for false timeouts and hangs, bad copies and unstable traces while every core is busy."""

import argparse
import collections
import itertools
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from conftest import MISFIRE, PYTHON, Misfire
from program import error_pairs, https_clients, runtimes

JITTERY_RETRIER = """
import os, random, time, urllib.request
for attempt in range(3):
    try:
        urllib.request.urlopen(os.environ["MISFIRE_SANDBOX_URL"] + "/process",
                               b'{"command": "./migrate.sh", "waitForCompletion": true}', 60)
        break
    except OSError:
        time.sleep(2 ** attempt + random.random())
"""


def run(keys, command="run", *flags):
    with tempfile.TemporaryDirectory() as folder:
        misfire = Misfire(Path(folder))
        return misfire(command, misfire.scenario(**keys), *flags)


def soak(runs):
    """Each reply comes 10 ms before or after its timeout, so one false jump changes the outcome."""
    cases = [(name, after) for name in runtimes.RUNTIMES for after in (2.99, 3.01)]
    chosen = list(itertools.islice(itertools.cycle(cases), runs))
    scenarios = [runtimes.scenario(name, 3, after) for name, after in chosen]
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(run, scenarios))
    wrong = [(case, result) for case, result in zip(chosen, results) if result.status != 0]
    for case, result in wrong:
        print(case, result)
    print(f"{len(wrong)} wrong outcomes in {runs} scenarios of {len(runtimes.RUNTIMES)} runtimes")
    return not wrong


def warm_soak(runs):
    """Each reply comes 10 ms before the timeout, and then a search adds its own faults."""
    cold, made, wrong = {}, 0, 0
    for name in itertools.cycle(runtimes.RUNTIMES):
        if made >= runs:
            break
        keys = {**runtimes.scenario(name, 3, 2.99), "expect": {}}
        keys["faults"][0]["times"] = "always"
        flags = ["check", "--exhaustive", "--depth", 0, "--random", 25]
        warm = run(keys, *flags)
        if name not in cold:
            cold[name] = run(keys, *flags, "--cold")
        if warm.essence != cold[name].essence or warm.status not in (0, 1):
            wrong += 1
            print(name, warm, cold[name])
        if "slower" not in warm.err:
            made += warm.report["scenarios"][0]["coverage"]["plans"]
    print(f"{wrong} searches differ from a cold one, in {made} warm runs")
    return not wrong


def replay(replays):
    keys = {"client": [PYTHON, "-c", JITTERY_RETRIER],
            "faults": [{"on": "sandbox.exec", "fault": "lose_reply", "times": 2}]}
    results = [run(keys) for _ in range(replays)]
    hashes = collections.Counter(result.report["trace_hash"] for result in results)
    print(f"trace hashes in {replays} replays of one finding: {json.dumps(hashes)}")
    return len(hashes) == 1 and all("at_most_once" in result.broken for result in results)


def https(replays):
    """A blind retry to a hard-wired name is caught in each runtime, always with one trace."""
    stable = True
    for name, client in {**https_clients.SCRIPTS, **https_clients.compiled()}.items():
        keys = {"client": client, "world": https_clients.WORLD,
                "faults": [https_clients.LOST_REPLY]}
        results = [run(keys) for _ in range(replays)]
        hashes = collections.Counter(
            result.report["trace_hash"] for result in results if "at_most_once" in result.broken)
        print(f"{name} over HTTPS, hashes of the finding in {replays} runs: {json.dumps(hashes)}")
        stable = stable and list(hashes.values()) == [replays]
    return stable


def errors():
    """From each client's error back to a fault on the same operation, and from no other error."""
    found = wrong = 0
    with tempfile.TemporaryDirectory() as folder:
        misfire = Misfire(Path(folder))
        for client, on, fault in error_pairs.PAIRS:
            error = error_pairs.error_under(misfire, client, on, fault)
            error = error_pairs.as_in_production(error)
            result = error_pairs.reproduce(misfire, client, error)
            if result.status == 0 and f" on {on} " in result.out:
                found += 1
            else:
                print(client, on, fault, error, result)
        for client, error in zip(["requests", "curl", "fetch", "httpx", "docker"],
                                 error_pairs.UNRELATED):
            wrong += error_pairs.reproduce(misfire, client, error).status != 3
    print(f"{found} of {len(error_pairs.PAIRS)} errors were reproduced, and {wrong} of "
          f"{len(error_pairs.UNRELATED)} unrelated ones")
    return found >= 18 and not wrong


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--replays", type=int, default=100)
    parser.add_argument("--only", nargs="+", metavar="PART",
                        default=["time", "warm", "replay", "https", "errors"])
    options = parser.parse_args()
    parts = {"time": lambda: soak(options.runs), "warm": lambda: warm_soak(options.runs),
             "replay": lambda: replay(options.replays), "https": lambda: https(20),
             "errors": errors}
    subprocess.run([MISFIRE, "--version"], check=True)
    # Each burner ends by itself when this process does.
    burn = f"while kill -0 {os.getpid()}; do :; done"
    burners = [subprocess.Popen(["sh", "-c", burn]) for _ in os.sched_getaffinity(0)]
    try:
        checks = [parts[name]() for name in options.only]
        return 0 if all(checks) else 1
    finally:
        for burner in burners:
            burner.kill()
            burner.wait()


if __name__ == "__main__":
    sys.exit(main())
