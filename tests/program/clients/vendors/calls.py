"""calls.py CODE [succeed]: runs the code with the helpers below, and appends `got` to "seen"."""

import json
import os
import sys
import time
from urllib.error import HTTPError
from urllib.request import Request, urlopen

BLAXEL = os.environ["BL_API_URL"] + "/sandboxes"
SPRITES = os.environ["MISFIRE_VM_URL"] + "/v1/sprites"
E2B = os.environ["E2B_SANDBOX_URL"]
IN_SANDBOX = {"E2b-Sandbox-Id": "s"}


def request(method, url, body, headers):
    return Request(url, None if body is None else json.dumps(body).encode(), headers, method=method)


def ask(method, url, body=None, **headers):
    """Returns the status, and the reply as JSON or else as text."""
    try:
        reply = urlopen(request(method, url, body, headers))
    except HTTPError as error:
        reply = error
    text = reply.read().decode()
    try:
        return reply.status, json.loads(text)
    except ValueError:
        return reply.status, text


def blaxel(name, query="", **runtime):
    return ask("POST", BLAXEL + query, {"metadata": {"name": name}, "spec": {"runtime": runtime}})


def sh(url, command):
    order = {"command": command, "waitForCompletion": True}
    return ask("POST", url + "/process", order)[1].get("stdout")


def interpreter(method, path, body=None):
    return ask(method, E2B + path, body, **IN_SANDBOX)


def cell(code, **options):
    lines = interpreter("POST", "/execute", {"code": code, **options})[1].splitlines()
    first, *records, last = map(json.loads, lines)
    assert all(line.isascii() for line in lines)
    assert last == {"type": "end_of_execution"}
    seen = {"count": first["execution_count"]}
    for record in records:
        text = record.get("text") or f"{record['name']}: {record['value']}"
        seen[record["type"]] = seen.get(record["type"], "") + text
    return seen


got = []
exec(sys.argv[1], {**globals(), "time": time})
with open("seen", "a") as seen:
    print(json.dumps(got), file=seen)
sys.exit(0 if sys.argv[2:] else 1)
