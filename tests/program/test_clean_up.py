"""However a run ends, no child and no socket is left."""

import resource
import signal
import subprocess
from pathlib import Path

import pytest
from conftest import MISFIRE, eventually

# It leaves a daemon in a session of its own that ignores SIGTERM. Both write down their pids.
CLIENT = """
    setsid sh -c 'trap "" TERM; echo $$ >>pids; while :; do sleep 1000; done' >/dev/null 2>&1 &
    curl -s "$MISFIRE_SANDBOX_URL/process"
    while [ ! -s pids ]; do :; done
    echo "${MISFIRE_REPORT%/*}" >>folders
    echo $$ >>pids
"""


def pids(folder):
    path = folder / "pids"
    return path.read_text().split() if path.exists() else []


def nothing_is_left(folder):
    alive = [pid for pid in pids(folder) if Path("/proc", pid).exists()]
    folders = (folder / "folders").read_text().splitlines()
    return not alive and not any(Path(scratch).exists() for scratch in folders)


def start(folder, clock, script):
    return subprocess.Popen(
        [MISFIRE, "check", "--faults", "cut", "--clock", clock, "--allow-write", folder, "--",
         "sh", "-c", script], cwd=folder, stdout=subprocess.PIPE)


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


@pytest.mark.unsanitized
@pytest.mark.parametrize("clock", ["real", "simulated"])
def test_with_few_descriptors_it_passes_or_says_that_it_ran_out(misfire, clock):
    scenario = misfire.scenario(client=["sh", "-c", 'curl -fs "$MISFIRE_SANDBOX_URL/health" | cat'])
    statuses = set()
    for limit in range(10, 32):
        done = subprocess.run(
            [MISFIRE, "run", scenario, "--clock", clock], capture_output=True, text=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit)),
            timeout=60)
        assert done.returncode == 0 or "Too many open files" in done.stderr, (limit, done)
        statuses.add(done.returncode)
    assert statuses == {0, 2}
