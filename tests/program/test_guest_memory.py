"""Past each limit of the guest, misfire names it within a gigabyte. A large output needs half."""

import os
import re
import resource
import subprocess

import pytest
from conftest import CLIENTS, MISFIRE, PYTHON, in_soak

pytestmark = pytest.mark.unsanitized

MB = 10**6
HELD = "limit of 256 MiB in one run"
DATA = "limit of 128 MiB in one run"
OUTPUT = "more than 64 MiB of output"
BIG = "printf -v x %9000000s; "
# Lines of 100 bytes, and of 2.
SIXTY_MB = "yes $(printf %099d 0) | head -c 60000000"
SIXTY_MB_OF_SHORT_LINES = "yes | head -c 60000000"


@pytest.fixture
def measure(misfire, record_property):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (1000 * MB, 1000 * MB))
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))

    def run(*words):
        """Returns the exit status, what misfire printed, and its peak memory."""
        scenario = misfire.scenario(client=[PYTHON, str(CLIENTS / "run_in_guest.py"), *words])
        reports = "--json", "r.json", "--junit", "r.xml", "--html", "r.html"
        with subprocess.Popen([MISFIRE, "run", scenario, *reports], cwd=misfire.folder, text=True,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                              preexec_fn=cap) as process:
            out = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        record_property("peak_mb", usage.ru_maxrss * 1024 // MB)
        return os.waitstatus_to_exitcode(status), out, usage.ru_maxrss * 1024

    return run


def forever(body):
    return f"for ((i = 0; ; ++i)); do {body}; sleep 0.001; done"


@pytest.mark.parametrize("script, words", [
    ("while :; do :; done", "200000 steps"),
    (r"printf '%0300d\n' 0 | grep '\(0*\)*\1\(0*\)*1'", "200000 steps"),
    ("while :; do sleep 9 & done", "512 processes"),
    ("cat /dev/zero > f", "64 MiB for one"),
    ("x=a; " + forever("x+=$x"), "string of more than 64 MiB"),
    ("x=$(yes)", "string of more than 64 MiB"),
    ("sort /dev/zero", "64 MiB held by sort"),
    ("yes", OUTPUT),
    ("yes >&2", OUTPUT),
    (BIG + forever('echo "$x"'), OUTPUT),
    (BIG + forever('echo "$x" > f$i'), "128 MiB"),
    ("f() { f; }; f", "nested 500 deep"),
    (":; " + "{ " * 200, "nested more than 100 deep"),
    ("echo {1..999}{1..999}", "200000 words"),
    ("yes | head -c 8000000 | tr '\\n' ' ' | read -a a", "200000 words"),
    ("grep -E '((a{99}){99}){99}'", "20000 parts"),
    ("yes : | head -c 20000000 | tr '\\n' ';' > s; sleep 1; sh s", "limit of 128 MiB"),
    # One for each kind of thing that a guest can hold.
    (BIG + forever('declare v$i="$x"'), HELD),
    (BIG + forever("a[i]=$x"), HELD),
    (forever("eval a$i='({1..20000})'"), HELD),
    (BIG + forever('set -- "$@" "$x"'), "limit"),
    (BIG + 'f() { sleep 0.001; f "$1"; }; f "$x"', HELD),
    (BIG + 'f() { sleep 0.001; : "$x$(f)"; }; f', HELD),
    (BIG + forever('exec {fd}<<< "$x"'), HELD),
    (BIG + forever("eval \"f$i() { : '$x'; }\""), HELD),
    (BIG + forever("(x+=a; sleep 99; :) & :"), HELD),
    (BIG + 'set -- "$x"; ' + forever("{ sleep 99; :; } & :"), HELD),
    (BIG + "export x; " + forever("sleep 99 & :"), HELD),
    in_soak(BIG + forever('job "$x" > /dev/null & :'), HELD),
    (forever("yes | job > /dev/null & :"), HELD),
    (forever("{ head -c 30000000 /dev/zero; sleep 99; } | sort & :"), HELD),
    ("yes '' | head -c 40000000 | sort", HELD),
    ("yes '' | head -c 40000000 | grep -B 99999999 x", HELD),
    ("yes | head -c 20000000 | tr '\\n' ' ' | xargs", HELD),
    ("head -c 30000000 /dev/zero | tr '\\0' a | sed -E 's/((a)|b)*//'", HELD),
])
def test_a_command_past_a_limit(measure, script, words):
    status, out, peak = measure("sandbox", script)
    assert status == 3 and words in out and peak < 1000 * MB, out


STREAMS = ["sandbox_stream", "docker_exec", "sprites", "e2b", "kubernetes_exec"]
LOGS = ["sandbox_logs", "docker_logs", "kubernetes_log"]


@pytest.mark.parametrize("words, limit", [
    (("docker_exec", "yes"), "limit"),
    *(in_soak((way, "yes"), "limit") for way in [*STREAMS, *LOGS] if way != "docker_exec"),
    in_soak(("sandbox_stream", "head -c 60000000 /dev/zero"), DATA),
    (("sandbox", SIXTY_MB, "9"), DATA),
    (("sandbox_polls", SIXTY_MB), HELD),
    (("docker_exec", BIG + 'a=("$x" "$x" "$x" "$x"); { sleep 9999; :; } & :', "9"), HELD),
], ids=str)
def test_a_run_past_a_limit(measure, words, limit):
    status, out, peak = measure(*words)
    assert status == 3 and limit in out and peak < 1000 * MB, out


@pytest.mark.parametrize("way, script", [
    *((way, SIXTY_MB_OF_SHORT_LINES) for way in ["sandbox", "docker_exec"]),
    *(in_soak(way, SIXTY_MB_OF_SHORT_LINES) for way in STREAMS if way != "docker_exec"),
    *(in_soak(way, SIXTY_MB) for way in LOGS),
    ("e2b", "printf %60000000s"),
])
def test_an_output_of_60_mb(measure, way, script):
    status, out, peak = measure(way, script)
    # A log is one more copy, and is sent line by line.
    assert status == 0 and peak < (750 if way in LOGS else 500) * MB, out
    # The sandbox's plain reply has only the last 4 MiB.
    received = int(re.search(r"Answer compared:\s+(\d+)", out)[1])
    assert received > (4 if way == "sandbox" else 60) * MB


def test_what_is_given_back_can_be_used_again(measure):
    turn = 'y=$x; a=("$x" "$x"); f "$x"; cat <<< "$x" | sort > /dev/null; unset a; sleep 1'
    status, out, _ = measure("sandbox", BIG + "f() { local z=$1; }; "
                             f"for i in {{1..12}}; do {turn}; done")
    assert status == 0, out
