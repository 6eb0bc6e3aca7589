"""Records what a real control plane answers, in recorded.jsonl.

usage: /usr/bin/python3 tests/conformance/kubernetes/record.py FOLDER [PREFIX...]

FOLDER has etcd 3.5 or later, kube-apiserver and kube-controller-manager. They listen on loopback,
and keep their data in a temporary folder. With prefixes, only cases whose names start with one are
recorded again. Each case is played twice, and is recorded only if it gets the same answers.
"""

import contextlib
import itertools
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from control_plane import ControlPlane
from manifests import NO_SUCH_UID, data, stranger
from play import CASES, play
from recording import FILE, RESTART_CASE, read_recording, write_recording
from stand_in_node import Node

# Most of a case is waiting. Many more at once, and the controllers would fall behind.
AT_ONCE = 12
SERIAL = itertools.count()


@contextlib.contextmanager
def running_node(plane):
    node, done = Node(plane.client("default")), threading.Event()

    def tend():
        while not done.wait(0.15):
            node.tend_all()
    with ThreadPoolExecutor(1) as thread:
        tending = thread.submit(tend)
        try:
            yield
        finally:
            done.set()
        tending.result()


def await_collector(api):
    owner = stranger(apiVersion="v1", kind="Secret", uid=NO_SUCH_UID)
    api.do("POST configmaps", data(metadata={"ownerReferences": [owner]}))
    api.until_gone("configmaps/m")


def play_real(plane, name):
    api = plane.client(f"case{next(SERIAL):04}")
    api.do("POST /api/v1/namespaces", data("@"))
    play(name, api)
    api.do("DELETE jobs?propagationPolicy=Background")
    api.do("DELETE pods?gracePeriodSeconds=0")
    return api.answers


def play_twice(plane, names):
    """Gives each case's name with its two lists of answers."""
    def twice(name):
        return name, play_real(plane, name), play_real(plane, name)
    await_collector(plane.client("default"))
    with running_node(plane), ThreadPoolExecutor(AT_ONCE) as threads:
        played = list(threads.map(twice, [name for name in names if name != RESTART_CASE]))
    return played + ([twice(RESTART_CASE)] if RESTART_CASE in names else [])


def main(programs, *prefixes):
    with tempfile.TemporaryDirectory() as folder:
        with ControlPlane(Path(programs).resolve(), Path(folder)) as plane:
            plane.start()
            played = play_twice(plane, [name for name in CASES if name.startswith(prefixes or "")])
    recorded = read_recording() if FILE.exists() else {}
    doubtful = {name: f"{name} broke or varies:\n  {first}\n  {second}"
                for name, first, second in played if first != second or first[-1][0] == "broke"}
    recorded.update({name: first for name, first, _ in played if name not in doubtful})
    write_recording({name: recorded[name] for name in CASES if name in recorded})
    return "\n".join(doubtful.values()) or None


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 1 else __doc__)
