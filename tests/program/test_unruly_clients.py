"""A client that misbehaves gets a clear verdict, and leaves nothing running."""

import resource
import signal
from pathlib import Path

import pytest
from conftest import REAL_FILES, in_soak

HEALTH = 'curl -fs -m 9 "$MISFIRE_SANDBOX_URL/health" >/dev/null'
ERROR = [{"on": "sandbox.health", "fault": "error"}]
# A daemon in a session of its own, which only SIGKILL ends.
DAEMON = """
    rm -f up; setsid sh -c 'trap "" TERM HUP; echo $$ >>pids; : >up; exec sleep 99999' &
    until [ -e up ]; do :; done; echo $$ >>pids; echo "${MISFIRE_REPORT%/*}" >>folders
"""
PASS, FAIL, INCONCLUSIVE = 0, 1, 3


UNRULY = [
    (f"{HEALTH}; kill -SEGV $$", INCONCLUSIVE, "fails without any fault: killed by SIGSEGV"),
    (f"{HEALTH} || kill -SEGV $$", PASS, "every invariant held"),
    (f"{HEALTH} || kill -KILL 0", PASS, "every invariant held"),
    (f"{HEALTH} || kill -STOP $$", FAIL, "bounded_time"),
    (f"{HEALTH} || yes", INCONCLUSIVE, "printed more than the limit"),
    (f"{HEALTH} || yes >&2", FAIL, "bounded_time"),
    (f"exec <&- >&- 2>&-; {HEALTH} && sleep 0.1", PASS, "every invariant held"),
    (f"{HEALTH} || exec >&-; echo answer; true", FAIL, "an empty answer"),
    (f"trap '' TERM INT HUP; {HEALTH} || while :; do sleep 1; done", FAIL, "bounded_time"),
    (f'{HEALTH} || mkfifo "$MISFIRE_REPORT"', INCONCLUSIVE, "not a plain file"),
    ('curl -sm 9 "https${MISFIRE_SANDBOX_URL#http}"', INCONCLUSIVE, "world.hosts"),
    (r"""curl -sm 9 -X "$(printf 'GET\377')" "$MISFIRE_VM_URL" """, INCONCLUSIVE,
     "vm could not read the client"),
]


# On the real clock a finding takes seconds to confirm, so one of them is enough for each commit.
@pytest.mark.parametrize("clock, script, status, words", [
    in_soak(clock, *case) if clock == "real" and case[1] == FAIL and "-STOP" not in case[0]
    else (clock, *case) for clock in ["simulated", "real"] for case in UNRULY])
def test_an_unruly_client(misfire, clock, script, status, words):
    limits = {"time": "5s", "busy": "1s"} if words == "bounded_time" else {}
    scenario = misfire.scenario(client=["sh", "-c", DAEMON + script], faults=ERROR, limits=limits)
    result = misfire("run", scenario, "--clock", clock, REAL_FILES)
    assert result.status == status and words in result.out, result
    pids = (misfire.folder / "pids").read_text().split()
    assert len(pids) >= 2 and not [pid for pid in pids if Path("/proc", pid).exists()]
    folders = (misfire.folder / "folders").read_text().splitlines()
    assert folders and not any(Path(scratch).exists() for scratch in folders)


def test_a_disk_that_fills_up_leaves_no_half_file_and_still_prints_the_finding(misfire):
    def allow_only_tiny_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (64, 64))

    scenario = misfire.scenario(client={"builtin": "sandbox/retries-exec"})
    result = misfire("check", scenario, "--out", "out", preexec_fn=allow_only_tiny_files)
    assert result.status == 2 and "FAIL  at_most_once" in result.out
    assert "cannot write out/at_most_once" in result.err
    assert not result.report and not list((misfire.folder / "out").iterdir())
