"""Runs a command in the sandbox, or follows its log, and lets any error through."""

import os
import sys

import requests

base = os.environ["MISFIRE_SANDBOX_URL"]
job = {"command": "./migrate.sh", "name": "job", "waitForCompletion": len(sys.argv) == 1}
reply = requests.post(base + "/process", json=job, timeout=20)
reply.raise_for_status()
if len(sys.argv) > 1:
    print(requests.get(base + "/process/" + job["name"] + "/logs/stream", timeout=20).text)
