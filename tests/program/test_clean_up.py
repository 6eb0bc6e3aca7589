"""However a run ends, no child and no socket is left."""

import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from conftest import MISFIRE

# It leaves a daemon in a session of its own that ignores SIGTERM. Both write down their pids.
CLIENT = """
    setsid sh -c 'trap "" TERM; echo $$ >>pids; while :; do sleep 1000; done' >/dev/null 2>&1 &
    curl -s "$MISFIRE_SANDBOX_URL/process"
    while [ ! -s pids ]; do :; done
    echo $$ >>pids
"""


def eventually(condition):
    for _ in range(3000):
        if condition():
            return True
        time.sleep(0.01)
    return False


def pids(folder):
    path = folder / "pids"
    return path.read_text().split() if path.exists() else []


def nothing_is_left(folder):
    alive = [pid for pid in pids(folder) if Path("/proc", pid).exists()]
    return not alive and not list((folder / "tmp").iterdir())


def start(folder, clock, script):
    (folder / "tmp").mkdir()
    return subprocess.Popen(
        [MISFIRE, "check", "--faults", "cut", "--clock", clock, "--", "sh", "-c", script],
        cwd=folder, env={**os.environ, "TMPDIR": str(folder / "tmp")}, stdout=subprocess.PIPE)


@pytest.mark.parametrize("clock", ["real", "simulated"])
def test_a_daemon_does_not_outlive_its_run(tmp_path, clock):
    start(tmp_path, clock, CLIENT).communicate(timeout=120)
    assert len(pids(tmp_path)) >= 2
    assert nothing_is_left(tmp_path)


@pytest.mark.parametrize("clock", ["real", "simulated"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_nothing_behind(tmp_path, clock, number):
    process = start(tmp_path, clock, CLIENT + "while :; do :; done")
    assert eventually(lambda: len(pids(tmp_path)) == 2)
    process.send_signal(number)
    output = process.communicate(timeout=60)[0]
    if number == signal.SIGKILL:
        assert eventually(lambda: nothing_is_left(tmp_path))
    else:
        assert (process.returncode, b"interrupted" in output) == (3, True)
        assert nothing_is_left(tmp_path)
