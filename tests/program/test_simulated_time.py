"""Child programs follow misfire's clock. No test here looks at the real one."""

import errno
import json
import os
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from pathlib import Path

import pytest
import runtimes
from conftest import BUILD, MISFIRE, PYTHON, REAL_FILES, ROOT, UNJUDGED, in_soak, need

LIST = 'curl -fs "$MISFIRE_SANDBOX_URL/process" >/dev/null'
STALL = [{"on": "sandbox.list", "fault": "stall"}]
PYTHON_LIST = """import os, socket, sys, threading, time, urllib.request
urllib.request.urlopen(os.environ["MISFIRE_SANDBOX_URL"] + "/process").read()
"""


def python(code):
    return [PYTHON, "-c", PYTHON_LIST + code]


@pytest.mark.parametrize("runtime", runtimes.RUNTIMES)
@pytest.mark.parametrize("timeout, reply_after", [(300, None), (3, 2.99), (3, 3.01)])
def test_sleeps_and_timeouts_have_the_right_outcome(misfire, runtime, timeout, reply_after):
    need(runtimes.RUNTIMES[runtime][0])
    result = misfire("run", misfire.scenario(**runtimes.scenario(runtime, timeout, reply_after)))
    assert result.status == 0, result
    assert result.report["simulated_seconds"] == pytest.approx(300 + timeout, abs=0.5)


def test_every_kind_of_wait_and_timer(misfire):
    result = misfire.run(f"{LIST} && {BUILD / 'time_calls'}", expect={"answer": "all on time\n"})
    assert result.status == 0, result


def test_the_cycle_counter_need_not_be_measured_against_the_simulated_clock(misfire):
    code = """path = "/sys/devices/system/cpu/cpu0/tsc_freq_khz"
threading.Thread(target=lambda: print(open(path).read(), end="")).start()
"""
    assert misfire.run(python(code), expect={"answer": "3000000\n"}).status == 0


def test_bytes_on_their_way_through_a_terminal_hold_the_clock(misfire):
    result = misfire.run([PYTHON, "-c", """
import os, pty, select, subprocess, urllib.request
master, slave = pty.openpty()
subprocess.Popen(["cat"], stdin=slave, stdout=slave)
for _ in range(1000):
    os.write(master, b"x\\n")
    heard = b""
    while heard.count(b"x") < 2:
        assert select.select([master], [], [], 1)[0], "timed out"
        heard += os.read(master, 100)
urllib.request.urlopen(os.environ["MISFIRE_SANDBOX_URL"] + "/process")
"""])
    assert result.status == 0, result


def test_a_child_with_an_empty_environment_shares_the_clock(misfire):
    result = misfire.run(f"{LIST}; env -i sleep 3600; date -u +%FT%T",
                         expect={"answer": "2026-01-01T01:00:00\n"})
    assert result.status == 0, result


def test_a_connection_meets_the_fake_as_the_last_request_left_it(misfire):
    code = """import os, socket
address = ("127.0.0.1", int(os.environ["MISFIRE_SANDBOX_URL"].split(":")[2]))
first, second = socket.create_connection(address), socket.socket()
first.sendall(b"GET /health HTTP/1.1\\r\\nHost: x\\r\\n\\r\\n")
print(second.connect_ex(address), file=open("errors", "a"))
"""
    path = misfire.scenario(
        client=[PYTHON, "-c", code], faults=[{"on": "sandbox.health", "fault": "restart"}],
        answer=UNJUDGED)
    errors = misfire.folder / "errors"
    for _ in range(10):
        misfire("run", path, REAL_FILES)
        assert errors.read_text().split()[:2] == ["0", str(errno.ECONNREFUSED)]
        errors.unlink()


def test_an_injected_error_arrives_in_one_piece_like_a_real_one(misfire):
    code = """import os, socket
port = int(os.environ["MISFIRE_SANDBOX_URL"].split(":")[2])
peer = socket.create_connection(("127.0.0.1", port))
peer.sendall(b"GET /health HTTP/1.1\\r\\nHost: x\\r\\n\\r\\n")
print(peer.recv(999).endswith(b"}"))
"""
    result = misfire("run", misfire.scenario(
        client=[PYTHON, "-c", code], faults=[{"on": "sandbox.health", "fault": "error"}],
        expect={"answer": "True\n"}))
    assert result.status == 0, result


def test_pieces_arrive_one_at_a_time(misfire):
    code = """
s = socket.create_connection(("127.0.0.1", int(os.environ["MISFIRE_SANDBOX_URL"].split(":")[2])))
s.sendall(b"GET /health HTTP/1.0\\r\\n\\r\\n")
sizes = set()
while piece := s.recv(4096):
    sizes.add(len(piece))
    sum(range(20000))
sys.exit(f"largest {max(sizes)}" if len(sizes) > 1 or sizes == {7} else 0)"""
    result = misfire.run(python(code), expect={"error": "*largest 7"},
                         faults=[{"on": "sandbox.health", "fault": "rechunk", "size": 7}])
    assert result.report["scenarios"][0]["unmet"] == [], result
    assert result.broken == {"recovers"}


@pytest.mark.parametrize("client, words", [
    (python(""), "hangs, waiting for the reply to sandbox.list (GET /process) (python3 in read)"),
    (LIST, "made no progress for 20m or more, waiting for the reply to sandbox.list"),
])
def test_a_hang_says_what_the_client_was_waiting_on(misfire, client, words):
    assert words in misfire.run(client, faults=STALL).finding("bounded_time")["message"]


def poller(pause, goes_on):
    return [PYTHON, "-c", f"""import os, sys, threading, time, urllib.request
url = os.environ["MISFIRE_SANDBOX_URL"] + "/process"
asks = threading.Thread(target=urllib.request.urlopen, args=[url], daemon=True)
asks.start()
start, polls = time.time(), 0
while asks.is_alive() and {goes_on}:
    time.sleep({pause})
    polls += 1
sys.exit(asks.is_alive())"""]


@pytest.mark.slow
@pytest.mark.unsanitized
@pytest.mark.parametrize("client, status", [
    in_soak(poller(0.001, "time.time() < start + 1100"), 0),
    (poller(0.001, "polls < 32_000"), 0),
    (poller(0.035, "True"), 1),
    in_soak(poller(0.001, "True"), 1),
], ids=["deadline", "count", "hang", "fast hang"])
def test_a_client_that_polls_fast_ends_or_is_seen_to_hang(misfire, client, status):
    result = misfire.run(client, faults=STALL)
    assert result.status == status and result.broken <= {"bounded_time"}, result


@pytest.mark.soak
def test_a_client_that_polls_too_fast_to_be_followed_is_not_called_hung(misfire):
    result = misfire.run(poller(0.0005, "True"), faults=STALL)
    assert result.report["verdict"] == "inconclusive" and not result.broken, result
    assert "1250000 wake-ups in a row" in result.out


@pytest.mark.soak
def test_a_search_finds_no_hang_in_a_client_that_counts_its_polls(misfire):
    result = misfire("check", "--faults", "stall", "--", *poller(0.001, "polls < 32_000"))
    assert result.status == 0 and "--cold" not in result.out, result


@pytest.mark.soak
def test_the_fault_free_run_may_count_its_polls_too(misfire):
    client = python("for _ in range(32_000): time.sleep(0.001)")
    assert misfire.run(client).status == 0


def test_a_hang_names_a_daemon_without_its_title(misfire):
    result = misfire.run(["bash", "-c", f"{LIST}; exec -a 'relay: /run/17 [idle]' sleep infinity"])
    assert "(relay in sleep)" in result.finding("bounded_time")["message"]


def test_a_wait_that_the_kernel_restarted_is_still_a_hang(misfire):
    # The child's end sends a signal, which is ignored but breaks into the poll.
    code = """import select, subprocess
child = subprocess.Popen(["sleep", "5"])
select.poll().poll()"""
    assert "(python3 in poll)" in misfire.run(python(code)).finding("bounded_time")["message"]


def test_a_long_sleep_or_a_long_command_is_no_hang(misfire):
    wait = """curl -fs "$MISFIRE_SANDBOX_URL/process" -d '{"command": "sleep 1500",
              "waitForCompletion": true}' >/dev/null"""
    assert misfire.run(f"sleep 7200 && {wait}").status == 0


def test_endless_retrying_ends_by_budget(misfire):
    result = misfire.run(f"until {LIST}; do sleep 1; done", limits={"requests": 50},
                         faults=[{"on": "sandbox.list", "fault": "refuse", "times": "always"}])
    assert "still trying after 50 requests" in result.finding("bounded_time")["message"]


def test_a_busy_loop_ends_by_budget(misfire):
    result = misfire.run(f"{LIST} || while :; do :; done", limits={"busy": "1s"},
                         faults=[{"on": "sandbox.list", "fault": "error"}])
    assert "kept computing" in result.finding("bounded_time")["message"]


def test_spinning_on_a_flag_that_a_timer_sets_is_freed_and_named(misfire):
    code = "flag = []\nthreading.Timer(0.01, flag.append, [1]).start()\nwhile not flag: pass"
    result = misfire.run(python(code))
    assert result.status == 0, result
    assert "may not replay exactly" in result.out


def test_an_unmodelled_wait_is_inconclusive(misfire):
    os.mkfifo(misfire.folder / "fifo")
    result = misfire.run(f"{LIST}; cat fifo")
    assert (result.status, result.broken) == (3, set())
    assert "does not cover a wait by cat" in result.out


@pytest.mark.parametrize("program, command", [
    (PYTHON, f"{PYTHON} -c 'import random, uuid; print(random.random(), uuid.uuid4().int)'"),
    ("node", "node -p 'Math.random()'"),
])
def test_randomness_follows_the_seed_and_differs_between_processes(misfire, program, command):
    need(program)
    script = f"{LIST}; {command} >drawn; {command} >>drawn"

    def draw(seed):
        assert misfire.run(script, REAL_FILES, seed=seed).status == 0
        return (misfire.folder / "drawn").read_text().splitlines()

    first = draw(1)
    assert first == draw(1) != draw(2)
    assert first[0] != first[1]


@pytest.fixture(params=["tcp", "unix"])
def outsider(request, tmp_path):
    """A slow service that the test itself opens: its address, curl's arguments, and its visits."""
    if request.param == "tcp":
        server = socket.create_server(("127.0.0.1", 0))
        address = f"127.0.0.1:{server.getsockname()[1]}"
        arguments = f"http://{address}/"
    else:
        address = str(tmp_path / "s")
        server = socket.create_server(address, family=socket.AF_UNIX)
        arguments = "--unix-socket s http://localhost/"
    visits = []

    def serve():
        while True:
            try:
                peer = server.accept()[0]
            except OSError:
                return
            with peer:
                visits.append(peer.recv(4096))
                time.sleep(0.2)
                peer.sendall(b"HTTP/1.0 200 OK\r\n\r\nreal")

    threading.Thread(target=serve, daemon=True).start()
    yield address, arguments, visits
    server.shutdown(socket.SHUT_RDWR)
    server.close()


def test_another_service_is_refused_and_named_unless_allowed(misfire, outsider):
    address, arguments, visits = outsider
    script = f"{LIST}; curl -sm 30 {arguments} || echo refused"
    result = misfire.run(script, expect={"answer": "refused\n"})
    assert (result.status, visits) == (0, []), result
    assert f"refused a connection to {address}" in result.out

    result = misfire.run(script, "--allow", address, expect={"answer": "real"})
    assert result.status == 0, result


def test_a_datagram_is_refused_too(misfire):
    with socket.socket(type=socket.SOCK_DGRAM) as receiver:
        receiver.bind(("127.0.0.1", 0))
        receiver.setblocking(False)
        code = f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', {receiver.getsockname()})"
        assert "refused a connection" in misfire.run(python(code)).out
        with pytest.raises(BlockingIOError):
            receiver.recv(1)


def test_the_client_may_connect_to_itself_and_to_localhost(misfire):
    code = """
tcp = socket.create_server(("127.0.0.1", 0))
socket.create_connection(tcp.getsockname())
unix = socket.create_server(f"own{os.getpid()}", family=socket.AF_UNIX)
socket.socket(socket.AF_UNIX).connect(os.path.abspath(f"own{os.getpid()}"))
urllib.request.urlopen(os.environ["MISFIRE_SANDBOX_URL"].replace("127.0.0.1", "localhost")
                       + "/health")"""
    result = misfire.run(python(code))
    assert result.status == 0, result
    assert "refused" not in result.out


def test_it_needs_no_privileges():
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        for source in (MISFIRE, ROOT / "examples/deploy.sh"):
            shutil.copy(source, folder)
        nobody = {"user": 65534, "group": 65534, "extra_groups": []} if os.getuid() == 0 else {}
        subprocess.run(["./misfire", "check", "--json", "report", "--", "./deploy.sh"], cwd=folder,
                       env={"PATH": "/usr/bin:/bin"}, capture_output=True, **nobody)
        report = json.loads(Path(folder, "report").read_text())
    assert [finding["invariant"] for finding in report["findings"]] == ["at_most_once", "no_leak"]


@pytest.mark.unsanitized
def test_under_another_tracer_it_says_so_and_the_real_clock_works(misfire):
    inner = misfire.scenario(client=["sh", "-c", LIST])
    traced = [need("strace"), "-fo", "/dev/null", MISFIRE, "run", inner]
    refused = subprocess.run(traced, capture_output=True, text=True)
    assert refused.returncode == 2
    assert refused.stderr.count("\n") == 1 and "--clock real" in refused.stderr
    real = [*traced, "--clock", "real", "--allow-write", misfire.folder]
    assert subprocess.run(real, capture_output=True).returncode == 0


@pytest.mark.unsanitized
@pytest.mark.parametrize("lacking, source", [
    ("process_vm_readv", "long process_vm_readv() { errno = EPERM; return -1; }"),
    ("/proc/PID/syscall", """int open(const char* path, int flags, int mode) {
        return syscall(SYS_open, strstr(path, "/syscall") ? "" : path, flags, mode); }"""),
])
def test_in_a_container_that_allows_ptrace_alone_it_says_what_is_lacking(misfire, lacking, source):
    headers = [f"#include <{name}.h>\n" for name in ("errno", "string", "sys/syscall", "unistd")]
    library = misfire.folder / "container.so"
    subprocess.run([need("cc"), "-shared", "-fPIC", "-xc", "-o", library, "-"],
                   input="".join(headers) + source, text=True, check=True)
    result = misfire("run", misfire.scenario(client=["sh", "-c", LIST]),
                     env={**os.environ, "LD_PRELOAD": library})
    assert result.status == 2 and f"trace a program ({lacking}: " in result.err, result


@pytest.mark.soak
def test_a_short_soak():
    done = subprocess.run([PYTHON, ROOT / "tests/soak.py", "--runs", "20", "--replays", "5",
                           "--only", "time", "warm", "replay"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_jvms_note_of_our_option_is_not_the_clients_error(misfire):
    script = ('echo "Picked up JAVA_TOOL_OPTIONS: $JAVA_TOOL_OPTIONS" >&2; '
              'curl -s "$MISFIRE_SANDBOX_URL/process"; exit 7')
    result = misfire.run(script, expect={"succeeds": False, "error": "exit 7"})
    assert result.status == 0, result
