"""Tells a real API server what a scheduler and a kubelet would, and runs nothing."""

import re
import time

from api_client import MERGE
from manifests import SCRIPT


class Node:
    def __init__(self, api):
        self.api = api
        self.started = {}
        self.signalled = {}

    def tend_all(self):
        for pod in self.api.do("GET /api/v1/pods?resourceVersion=0")["items"]:
            self.tend(pod)

    def tend(self, pod):
        metadata, phase = pod["metadata"], pod["status"]["phase"]
        uid, now = metadata["uid"], time.monotonic()
        path = "/api/v1/namespaces/{namespace}/pods/{name}".format(**metadata)
        grace = metadata.get("deletionGracePeriodSeconds")
        script = re.fullmatch(SCRIPT.format(r"(\d+)", r"(\d+)"),
                              pod["spec"]["containers"][0]["command"][-1])
        seconds, code = map(int, script.groups()) if script else (0, 0)
        if "nodeName" not in pod["spec"]:
            self.api.send(f"POST {path}/binding", {
                "metadata": {"name": metadata["name"]}, "target": {"name": "node-1"}}).read()
        elif phase == "Pending":
            self.started[uid] = now
            self.report(path, pod, "Running", {"running": {}})
        elif phase != "Running":
            if grace:
                self.api.send("DELETE " + path, {
                    "gracePeriodSeconds": 0, "preconditions": {"uid": uid}}).read()
        elif now >= self.started[uid] + seconds:
            self.end(path, pod, code)
        # As pid 1, the shell ignores SIGTERM.
        elif grace is not None and now >= self.signalled.setdefault(uid, now) + grace:
            self.end(path, pod, 137)

    def end(self, path, pod, code):
        self.report(path, pod, "Failed" if code else "Succeeded", {"terminated": {
            "exitCode": code, "reason": "Error" if code else "Completed",
            "finishedAt": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())}})

    def report(self, path, pod, phase, state):
        ready = phase == "Running"
        self.api.send(f"PATCH {path}/status", {
            "metadata": {"uid": pod["metadata"]["uid"]},
            "status": {"phase": phase, "podIP": "10.244.0.2",
                       "conditions": [{"type": "Ready", "status": str(ready)}],
                       "containerStatuses": [
                           {"name": one["name"], "image": one["image"], "ready": ready,
                            "state": state} for one in pod["spec"]["containers"]]},
        }, kind=MERGE).read()
