"""Runs a command in the sandbox, or follows its log, and lets any error through."""

import os
import sys

import httpx

base = os.environ["MISFIRE_SANDBOX_URL"]
with httpx.Client(timeout=20) as http:
    job = {"command": "./migrate.sh", "name": "job", "waitForCompletion": len(sys.argv) == 1}
    reply = http.post(f"{base}/process", json=job)
    reply.raise_for_status()
    if len(sys.argv) > 1:
        print(http.get(f"{base}/process/{job['name']}/logs/stream").text)
