"""A run lasts as long as the client's whole tree has work to do, in a folder of its own."""

import os
import subprocess
from pathlib import Path

import pytest
from conftest import PYTHON

HEALTH = 'curl -fs -m 9 "$MISFIRE_SANDBOX_URL/health" >/dev/null'
both_clocks = pytest.mark.parametrize("clock", ["simulated", "real"])


@both_clocks
def test_output_that_passes_through_another_process_is_whole(misfire, clock):
    script = f"""exec > >(while read -r line; do sleep 0.05; echo "[log] $line"; done | tee log)
                 {HEALTH}; echo one; echo two"""
    result = misfire.run(["bash", "-c", script], "--clock", clock,
                         expect={"answer": "?log? one\n?log? two\n"})
    assert result.status == 0 and "killed" not in result.out, result


@pytest.mark.parametrize("clock, delay, arrives", [
    ("simulated", 25, True), ("simulated", 35, False), ("real", 0.1, True),
])
def test_work_in_the_background_arrives_if_it_is_due_soon(misfire, clock, delay, arrives):
    script = f"{HEALTH}; (sleep {delay}; {HEALTH}) >/dev/null 2>&1 &"
    result = misfire.run(script, "--clock", clock,
                         expect={"attempts": [{"on": "sandbox.health", "count": 1 + arrives}]})
    assert result.status == 0, result


@both_clocks
def test_a_slow_reply_to_a_background_process_is_waited_for(misfire, clock):
    result = misfire.run(f"({HEALTH} && echo done) &", "--clock", clock,
                         expect={"answer": "done\n"},
                         faults=[{"on": "sandbox.health", "fault": "delay_reply", "by": "1.3s"}])
    assert result.status == 0, result


@pytest.mark.parametrize("daemon, limits, seconds", [
    ("sleep 1000", {}, 0),
    ("while :; do sleep 7; done", {}, 28),
    ("while :; do sleep 7; done", {"time": "10s"}, 7),
])
def test_a_daemon_is_no_hang(misfire, daemon, limits, seconds):
    result = misfire.run(f"{HEALTH}; {daemon} &", limits=limits)
    assert result.status == 0, result
    assert result.report["simulated_seconds"] == pytest.approx(seconds, abs=0.5)


@pytest.mark.slow
def test_a_background_process_that_never_pauses_is_killed_and_named(misfire):
    result = misfire.run(f"{HEALTH}; while :; do :; done &")
    assert result.status == 0 and "left a process that kept computing" in result.out, result


@both_clocks
def test_each_run_has_an_empty_temporary_folder_whose_name_is_masked(misfire, clock):
    script = f"""{HEALTH}; echo $TMPDIR $TMP $TEMP $(ls -A $TMPDIR); mktemp >>made"""
    result = misfire.run(script, "--clock", clock, "--allow-write", "made",
                         faults=[{"on": "sandbox.health", "fault": "error"}],
                         answer={"ignore_files": ["made"]},
                         expect={"answer": " ".join(["$MISFIRE_FOLDER/tmp"] * 3) + "\n"})
    assert result.status == 0, result
    made = (misfire.folder / "made").read_text().split()
    assert len(set(made)) == len(made) >= 2 and not any(Path(path).exists() for path in made)


def test_a_socket_fits_in_the_temporary_folder_however_long_the_users_is(misfire):
    long = misfire.folder / ("x" * 100)
    long.mkdir()
    code = """import os, socket, urllib.request
urllib.request.urlopen(os.environ["MISFIRE_SANDBOX_URL"] + "/health")
socket.socket(socket.AF_UNIX).bind(os.environ["TMPDIR"] + "/" + "s" * 47)"""
    result = misfire("run", misfire.scenario(client=[PYTHON, "-c", code]),
                     env={**os.environ, "TMPDIR": long})
    assert result.status == 0, result


SIGNAL = {"on": "sandbox.health", "fault": "signal_child"}


@pytest.mark.parametrize("signal, status", [("KILL", 137), ("TERM", 143)])
def test_signal_child_strikes_only_the_process_that_asked(misfire, signal, status):
    script = f"sleep 5 & {HEALTH}; echo $? >&2; wait $! && echo bystander >&2; exit 1"
    result = misfire.run(f"{HEALTH}; {{ {script}; }} 2>seen", "--allow-write", "seen",
                         faults=[{**SIGNAL, "signal": signal, "nth": 2}],
                         expect={"succeeds": False})
    assert result.status == 0, result
    assert (misfire.folder / "seen").read_text().split()[-2:] == [str(status), "bystander"]


def test_signal_child_never_strikes_the_client_itself(misfire):
    result = misfire.run(f"exec {HEALTH}", faults=[SIGNAL])
    assert result.status == 3 and "never" in result.out, result


SIGNALLER = """
import os, signal, subprocess, sys
for name, send in (("kill", os.kill), ("group", os.killpg),
                   ("pidfd", lambda pid, sig: signal.pidfd_send_signal(os.pidfd_open(pid), sig))):
    own = subprocess.Popen(["sleep", "9"], start_new_session=True)
    send(own.pid, signal.SIGTERM)
    assert own.wait() == -signal.SIGTERM
    try:
        send(int(sys.argv[1]), signal.SIGTERM)
        sys.exit(name + " was sent")
    except ProcessLookupError:
        pass
subprocess.run(["docker", "version"], check=True, stdout=subprocess.DEVNULL)
"""


@both_clocks
def test_a_client_signals_its_own_processes_and_no_others(misfire, clock):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, start_new_session=True) as outside:
        result = misfire.run([PYTHON, "-c", SIGNALLER, outside.pid], "--clock", clock)
        assert outside.poll() is None
    assert result.status == 0, result
    assert "signal_refused" in result.report["scenarios"][0]["warning_codes"]
