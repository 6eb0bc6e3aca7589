"""Plays one case against a real daemon, or, run as misfire's client, against the fake."""

import contextlib
import json
import os
import shlex
import subprocess
import sys
import time
from pathlib import Path

import container_cases  # noqa: F401
import stream_cases  # noqa: F401
from engine_client import CASES, Engine
from restart_cases import RESTARTS

# The scenario for a restart case strikes this operation, which those cases use for nothing else.
RESTART_TRIGGER = "docker.version"


class FaultFreeRun(Exception):
    """misfire runs its client without the restart first."""


class Fake(Engine):
    def go_down(self):
        try:
            self.do("GET /version")
        except ConnectionError:
            return
        raise FaultFreeRun

    def come_up(self):
        while True:
            try:
                return self.do("GET /_ping")
            except OSError:
                time.sleep(1)


class Real(Engine):
    def __init__(self, path, control, restart):
        super().__init__(path)
        self.control = shlex.split(control)
        self.restart = restart
        if restart and self.do("GET /info").json()["LiveRestoreEnabled"] != restart["live_restore"]:
            self.order("signal", "TERM")
            self.come_up()

    def order(self, *words):
        subprocess.run([*self.control, *words], check=True, timeout=120)

    def go_down(self):
        self.order("signal", self.restart["signal"].upper())
        # On a busy machine its other threads keep the socket open for a moment longer.
        with contextlib.suppress(OSError):
            for _ in range(100):
                self.connect().close()
                time.sleep(0.05)

    def come_up(self):
        self.order("start", *["--live-restore"] * self.restart["live_restore"])


def play(name, daemon):
    try:
        CASES[name](daemon)
    finally:
        daemon.clean_up()
    return daemon.answers


def play_real(name, path, control):
    return play(name, Real(path, control, RESTARTS.get(name)))


if __name__ == "__main__":
    try:
        answers = play(sys.argv[1], Fake(os.environ["DOCKER_HOST"].removeprefix("unix://")))
        Path(sys.argv[2]).write_text(json.dumps(answers))
    except FaultFreeRun:
        pass
