"""Runs COUNT commands, one request each. It stops at an error, or with "persist" goes on."""

import os
import sys

import httpx

failures = 0
with httpx.Client(base_url=os.environ["MISFIRE_SANDBOX_URL"]) as client:
    for step in range(int(sys.argv[1])):
        try:
            reply = client.post("/process", json={"command": f"./step {step}",
                                                  "waitForCompletion": True})
            reply.raise_for_status()
            if reply.json()["exitCode"] != 0:
                raise RuntimeError(f"step {step} failed")
            print(reply.json()["stdout"])
        except Exception:
            if sys.argv[2:] != ["persist"]:
                raise
            failures += 1
sys.exit(failures > 0)
