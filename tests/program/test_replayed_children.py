"""A child program that would see the same as before is not run, and no verdict changes for it."""

import ctypes
import os
import re
import struct

import pytest
from conftest import PYTHON, need
from test_judge import check

FAULTS = "--faults=drop_request"
# Its reply is the same at any time.
REQUEST = 'curl -sS -m 900 -o /dev/null "$MISFIRE_SANDBOX_URL/process/none"'


@pytest.fixture
def opens(tmp_path):
    """Returns how often the file `settings` has been opened since it was last called."""
    libc, opened, closed = ctypes.CDLL(None), 0x20, 0x10
    (tmp_path / "settings").write_text("")
    watch = libc.inotify_init1(os.O_NONBLOCK)
    libc.inotify_add_watch(watch, bytes(tmp_path / "settings"), opened | closed)
    yield lambda: sum(mask == opened for _, mask, _, _
                      in struct.iter_unpack("iIII", os.read(watch, 1 << 20)))
    os.close(watch)


def test_most_children_are_not_run_and_the_report_is_the_same(misfire, opens):
    step = 'api -K settings "$MISFIRE_SANDBOX_URL/filesystem/big?download=true" | cksum'
    script = f"for n in 1 2 3 4 5 6; do {step} || {step}; done"
    world = {"files": {"/big": "0123456789\n" * 9_000}}
    warm = check(misfire, script, FAULTS, "--jobs=1", world=world)
    real_in_warm = opens()
    assert warm.essence == check(misfire, script, FAULTS, "--jobs=1", "--cold", world=world).essence
    assert 1.5 * real_in_warm < opens()


# After a fault on the first request, something is different that no later request shows. Only a
# child that really runs can tell, and the client then starts ./job twice.
@pytest.mark.parametrize("prepare, child", [
    ("limit=$(($(date +%s) + 300))", f"sh -c '{REQUEST}; test $(date +%s) -lt $0' $limit"),
    (":", f"sh -c '{REQUEST}; test ! -e faulted'"),
    ("echo >state", f"sh -c '{REQUEST}; ! grep -q faulted state'"),
    ("mkdir work", f"sh -c '{REQUEST}; test -z \"$(ls work)\"'"),
    (":", f"echo $late | sh -c '{REQUEST}; read -r word; test -z \"$word\"'"),
    (":", f"LATE=$late sh -c '{REQUEST}; test -z \"$LATE\"'"),
], ids=["clock", "new file", "changed file", "listing", "input", "environment"])
def test_a_child_runs_when_it_would_find_something_else(misfire, prepare, child):
    script = f"""{prepare}; late=
        api $MISFIRE_SANDBOX_URL/process >/dev/null || {{
          late=1; sleep 600; touch faulted; echo faulted >state; mkdir -p work; touch work/x; }}
        {child} || run ./job; run ./job"""
    result = check(misfire, script, "--faults=drop_request", "--only=sandbox.list")
    assert "at_most_once" in result.broken, result


def test_a_child_that_writes_a_file_always_runs(misfire):
    script = f"""api $MISFIRE_SANDBOX_URL/process >/dev/null || late=1
        sh -c '{REQUEST}; touch made'
        [ -n "$late" -a -e made ] && run ./job; run ./job"""
    result = check(misfire, script, "--faults=drop_request", "--only=sandbox.list")
    assert "at_most_once" in result.broken, result


def test_a_child_that_is_signalled_gets_to_handle_it(misfire):
    slow = ('trap "exit 7" TERM; curl -fsS -o /dev/null "$MISFIRE_SANDBOX_URL/health"; '
            "sleep 50 & wait")
    script = f"""limit=60; api $MISFIRE_SANDBOX_URL/process >/dev/null || limit=5
        timeout --preserve-status $limit sh -c '{slow}'
        [ $? = 7 ] && run ./job; run ./job"""
    result = check(misfire, script, "--faults=drop_request", "--only=sandbox.list")
    assert "at_most_once" in result.broken, result


def test_a_repeated_command_changes_no_other_commands_id(misfire):
    script = f"""for name in a b; do
          {need('docker')} exec box ./$name || docker exec box ./$name; done >/dev/null
        docker events --since 0 --until $(($(date +%s) + 1)) --filter event=exec_die \\
          --format '{{{{.Actor.Attributes.execID}}}}' | tail -n 1"""
    world = {"commands": [{"match": "./*", "repeatable": True}]}
    last_id = re.search("Answer compared: ([0-9a-f]{12})", misfire.run(script, world=world).out)[1]
    result = misfire.run(script, faults=[{"on": "docker.exec_inspect", "fault": "error"}],
                         world=world, expect={"answer": last_id + "*"})
    assert result.status == 0, result


def test_runs_at_one_time_see_every_core_and_may_bind_one_abstract_name(misfire):
    client = f"""import os, socket, urllib.request
own = socket.socket(socket.AF_UNIX); own.bind("\\0{misfire.folder}"); own.listen()
socket.socket(socket.AF_UNIX).connect(own.getsockname())
try:
    urllib.request.urlopen(os.environ["MISFIRE_SANDBOX_URL"] + "/health", timeout=5)
finally:
    if len(os.sched_getaffinity(0)) != {len(os.sched_getaffinity(0))}:
        os._exit(0)
print(own.getsockname()[-20:])"""
    result = misfire("check", "--", PYTHON, "-S", "-c", client)
    assert result.status == 0 and misfire.folder.name[-20:] in result.out, result
