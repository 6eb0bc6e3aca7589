"""The library under a user's tests. The careless functions each have one bug."""

import json
import os
import time
from http.client import HTTPConnection, HTTPException


class Refused(Exception):
    def __init__(self, status):
        self.status = status


def request(method, path, body=None):
    connection = HTTPConnection(os.environ["MISFIRE_SANDBOX_URL"].partition("//")[2], timeout=30)
    connection.request(method, path, body and json.dumps(body))
    reply = connection.getresponse()
    if reply.status != 200:
        raise Refused(reply.status)
    return reply.read().decode()


def run(command):
    return json.loads(request("POST", "/process", {"command": command, "waitForCompletion": True}))


def careless_run(command):
    try:
        return run(command)
    except (OSError, HTTPException):
        time.sleep(3600)
        return run(command)


def careless_log(command):
    pid = json.loads(request("POST", "/process", {"command": command}))["pid"]
    return request("GET", f"/process/{pid}/logs/stream").splitlines()


def log(command):
    lines = careless_log(command)
    process, = json.loads(request("GET", "/process"))
    assert process["status"] == "completed" and len(lines) == process["stdout"].count("\n")
    return lines


def must_run(command):
    if run(command)["exitCode"] != 0:
        raise RuntimeError("it failed")
