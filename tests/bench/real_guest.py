"""What a real guest adds to a default search, and whether its findings replay."""

import json
import os
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from conftest import MISFIRE, PYTHON
from warm import check

# Both guests can run this, so the two searches have the same plans.
SCRIPT = "echo order >> /tmp/orders; seq 50 | sort -r; echo END"
CLIENTS = {
    "docker-py": [PYTHON, "-c", f"""
import docker
box = docker.from_env().containers.get("box")
for attempt in range(2):
    output = box.exec_run(["sh", "-c", "{SCRIPT}"]).output.decode()
    if output.endswith("END\\n"):
        break
print(output)"""],
    "the docker CLI": ["sh", "-c", f"f() {{ docker exec box sh -c '{SCRIPT}'; }}; f || f"],
    "curl": ["sh", "-c", "curl -fsS -m 60 --retry 1 --retry-all-errors "
             "$MISFIRE_SANDBOX_URL/process "
             f"""-d '{{"command": "{SCRIPT}", "waitForCompletion": true}}' | grep -c END"""],
}


def replays(finding):
    hashes = Counter()
    for _ in range(100):
        subprocess.run([MISFIRE, "run", finding["replay"], "--json=replayed"],
                       stdout=subprocess.DEVNULL)
        hashes.update(again["trace_hash"]
                      for again in json.loads(Path("replayed").read_text())["findings"]
                      if again["invariant"] == finding["invariant"])
    return f"fails in {hashes.total()} of 100 replays, with {len(hashes)} trace hash"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for name, client in CLIENTS.items():
            (model, _, _), (real, report, _) = (
                check(client, f"--guest={guest}") for guest in ("model", "real"))
            print(f"{name} with a real guest: {real / model:.1f}x the time of the model's search "
                  f"({real:.1f} s for {report['runs']} runs)", flush=True)
        duplicate = next(f for f in report["findings"] if f["invariant"] == "at_most_once")
        print("its duplicate", replays(duplicate))
