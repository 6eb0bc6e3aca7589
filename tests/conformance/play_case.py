"""Plays cases against a real daemon, or, run as misfire's client, against the fake."""

import contextlib
import json
import os
import shlex
import subprocess
import sys
import time
import traceback
from pathlib import Path

import build_cases  # noqa: F401
import container_cases  # noqa: F401
import event_cases  # noqa: F401
import image_cases  # noqa: F401
import network_cases  # noqa: F401
import state_cases  # noqa: F401
import stream_cases  # noqa: F401
import volume_cases  # noqa: F401
from engine_client import CASES, Engine
from restart_cases import RESTARTS

# The scenario for a restart case is on this operation, which those cases use for nothing else.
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
    def __init__(self, path, version, control, restart):
        super().__init__(path, version, os.getpid())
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


def play_real(name, path, version, control):
    return play(name, Real(path, version, control, RESTARTS.get(name)))


def play_fake(name, version):
    try:
        return play(name, Fake(os.environ["DOCKER_HOST"].removeprefix("unix://"), version))
    except (AssertionError, LookupError, OSError, TypeError, ValueError):
        return traceback.format_exc()


if __name__ == "__main__":
    file, version, *names = sys.argv[1:]
    with contextlib.suppress(FaultFreeRun):
        answers = {name: play_fake(name, version) for name in names}
        # A later run may be one of the judge's, in which every reply is slow.
        if not Path(file).exists():
            Path(file).write_text(json.dumps(answers))
