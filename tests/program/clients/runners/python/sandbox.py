"""With FIXED set, `run` checks the exit code and does not retry."""

import json
import os
from urllib.request import urlopen


def send(command):
    body = json.dumps({"command": command, "waitForCompletion": True}).encode()
    return json.load(urlopen(os.environ["MISFIRE_SANDBOX_URL"] + "/process", body, 30))


def run(command, attempts=1):
    for left in reversed(range(1 if "FIXED" in os.environ else attempts)):
        try:
            done = send(command)
            break
        except OSError:
            if not left:
                raise
    if done["exitCode"] != 0 and "FIXED" in os.environ:
        raise RuntimeError("it failed")
    return done["stdout"].splitlines()
