"""Runs each argument on the server at JOBS_URL. It sends one key with all attempts at a request."""

import json
import os
import sys
import time
import urllib.error
import urllib.request
import uuid


def post(path, **body):
    request = urllib.request.Request(os.environ["JOBS_URL"] + path, json.dumps(body).encode(),
                                     {"Idempotency-Key": uuid.uuid4().hex})
    for _ in range(3):
        try:
            return json.load(urllib.request.urlopen(request, timeout=30))
        except urllib.error.HTTPError:
            raise
        except OSError:
            time.sleep(0.5)
    sys.exit("gave up")


session = post("/sessions")["id"]
for command in sys.argv[1:]:
    reply = post(f"/sessions/{session}/run", command=command)
    if reply["exit"] != 0:
        sys.exit("it failed")
    print(reply["out"], end="")
