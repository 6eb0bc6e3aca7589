"""Faults in front of a server that misfire starts, and whose commands really run."""

import json
import subprocess

import pytest
from conftest import PYTHON, ROOT, in_soak

SERVERS = ROOT / "tests/program/servers"
JOBS = [PYTHON, str(SERVERS / "jobs.py")]
APPEND = "sleep 2; echo row >> ledger"
RETRY = {"on": "http.post", "match": "*/run", "fault": "lose_reply", "after": "0s"}
ADD_ROW = """curl -fs --retry 1 --retry-all-errors $MISFIRE_HTTP_URL/rows \
    -d '{"row": "a", "after": %s}'"""
EVENTS = "curl -sN $MISFIRE_HTTP_URL/events"


def jobs(server, *commands, **keys):
    return {"client": [PYTHON, str(SERVERS / "client.py"), *commands],
            "service": {"command": server}, "env": {"JOBS_URL": "{MISFIRE_HTTP_URL}"}, **keys}


def run(misfire, keys):
    return misfire("run", misfire.scenario(**keys))


def events_of(result, invariant):
    return [event["text"] for event in result.finding(invariant)["timeline"]]


@pytest.mark.slow
@pytest.mark.parametrize("runtime", ["python", in_soak("node")])
def test_a_search_finds_the_duplicate_unless_the_server_knows_the_key(misfire, runtime, node):
    server = JOBS if runtime == "python" else [node, str(SERVERS / "jobs.mjs")]
    flags = "--faults", "lose_reply,restart"
    late = misfire("check", misfire.scenario(**jobs(server, APPEND)), *flags)
    assert late.finding("at_most_once")["subject"] == APPEND
    assert "slower" not in late.err
    replay = misfire("run", late.finding("at_most_once")["replay"])
    assert "at_most_once" in replay.broken
    careful = misfire("check", misfire.scenario(**jobs([*server, "careful"], APPEND)), *flags)
    assert careful.status == 0, careful
    assert sorted(path.name for path in misfire.folder.iterdir()) == [
        "misfire-findings", "report.out", "scenario.json"]


@pytest.mark.slow
def test_a_warm_service_gives_the_cold_report(misfire):
    scenario = misfire.scenario(**jobs(JOBS, APPEND))
    warm, cold = (misfire("check", scenario, "--faults", "restart,kill", *flag)
                  for flag in ([], ["--cold"]))
    assert warm.essence == cold.essence


def test_a_run_has_one_trace_whatever_its_ports_and_folders(misfire):
    keys = jobs(JOBS, APPEND, "echo $PORT $MISFIRE_HTTP_URL $PWD $TMPDIR", faults=[RETRY])
    assert run(misfire, keys).report["trace_hash"] == run(misfire, keys).report["trace_hash"]


@pytest.mark.parametrize("command, rules, broken", [
    ("sleep 2; mkdir -p out; echo same > out/file", [], set()),
    ("./migrate.sh", [], {"at_most_once"}),
    ("./migrate.sh", [{"match": "./migrate.sh", "repeatable": True}], set()),
    ("timeout 60 sh -c 'cd . && ./migrate.sh'", [], {"at_most_once"}),
])
def test_programs_are_judged_by_their_starts_and_utilities_by_their_files(
        misfire, command, rules, broken):
    script = misfire.folder / "migrate.sh"
    script.write_text("#!/bin/sh\nsleep 2; echo migrated >> migration.log\n")
    script.chmod(0o755)
    result = run(misfire, jobs(JOBS, command, faults=[RETRY], world={"commands": rules}))
    assert (result.status, result.broken) == (1 if broken else 0, broken), result


@pytest.mark.parametrize("delay", [0, 1.5])
def test_what_the_server_itself_appends_is_a_fact_but_its_log_is_not(misfire, delay):
    fault = {"on": "http.post", "fault": "lose_reply"}
    result = misfire.run(f"{ADD_ROW % delay} && {EVENTS}", service={"command": [*JOBS, "logs"]},
                         faults=[fault])
    assert "added to rows" in events_of(result, "at_most_once")
    assert "Each start added to rows" in result.out
    assert "Each start added to requests.txt" not in result.out


@pytest.mark.parametrize("fault, pid_101", [
    ({"fault": "restart", "down": "100ms"}, "was killed, exit 137"),
    ({"fault": "restart", "down": "100ms", "live_restore": True}, "exited 0"),
    ({"fault": "restart", "down": "100ms", "signal": "term"}, "was killed, exit 137"),
    ({"fault": "kill"}, "was killed, exit 137"),
])
def test_restart_and_kill_signal_the_real_processes(misfire, fault, pid_101):
    keys = jobs(JOBS, APPEND, faults=[{**RETRY, "after_effect": True, **fault}],
                expect={"succeeds": True})
    del keys["faults"][0]["after"]
    keys["client"] = ["sh", "-c", '"$@"; status=$?; sleep 5; exit $status', "-", *keys["client"]]
    events = events_of(run(misfire, keys), "recovers")
    assert f"pid 101 {pid_101}" in events
    # A new process knows no session.
    assert f"answered post with {502 if fault['fault'] == 'kill' else 404}" in events


@pytest.mark.parametrize("check, broken", [("", {"complete_read"}), ("grep -q end out && ", set())])
def test_server_sent_events_can_be_cut(misfire, check, broken):
    result = misfire.run(f"cd $TMPDIR; {EVENTS} > out; {check}cat out", service={"command": JOBS},
                         faults=[{"on": "http.get", "fault": "cut", "after_frames": 2}])
    assert (result.status, result.broken) == (1 if broken else 0, broken), result
    assert not broken or "- data: gamma" in result.finding("complete_read")["details"]


@pytest.mark.parametrize("checks, broken", [(False, {"complete_read"}), (True, set())])
def test_a_websocket_passes_both_ways_with_its_close_code_and_can_be_cut(
        misfire, node, checks, broken):
    client = f"""
        const socket = new WebSocket(process.env.MISFIRE_HTTP_URL + "/talk");
        socket.onopen = () => socket.send("one two three");
        socket.onmessage = (message) => console.log(message.data);
        socket.onclose = (end) => process.exit({json.dumps(checks)} && end.code !== 4000 ? 1 : 0);
    """
    result = misfire.run([node, "-e", client], service={"command": [node, f"{SERVERS}/jobs.mjs"]},
                         faults=[{"on": "http.websocket", "fault": "cut", "after_frames": 2}])
    assert (result.status, result.broken) == (1 if broken else 0, broken), result
    assert not broken or result.finding("complete_read")["details"] == ["- THREE"]


@pytest.mark.parametrize("names", ["routes", "openapi"])
def test_routes_or_an_openapi_file_name_the_requests(misfire, names):
    keys = jobs(JOBS, APPEND, faults=[{**RETRY, "on": "http.run"}])
    if names == "routes":
        keys["world"] = {"routes": [{"name": "run", "method": "POST", "path": "/sessions/{s}/run"}]}
    else:
        (misfire.folder / "api.yaml").write_text(
            "openapi: 3.0.0\npaths:\n  /sessions/{s}/run:\n    post: {operationId: run}\n")
        keys["service"]["openapi"] = "api.yaml"
    shrunk = misfire("shrink", misfire.scenario(**keys))
    assert shrunk.finding("at_most_once")["cause"] == "http.run"
    assert "at_most_once" in misfire("run", shrunk.finding("at_most_once")["replay"]).broken


@pytest.mark.parametrize("server, message", [
    ("echo warming up; exec sleep 1000", "did not listen on $PORT within 2m"),
    ("echo warming up; exit 3", "ended (exit 3) before it listened"),
    (f"echo warming up; PORT=0 exec {' '.join(JOBS)}", "ignores $PORT"),
    (f"echo warming up; exec timeout 2 {' '.join(JOBS)}", "ended (exit 124) with no fault"),
])
def test_a_service_that_does_not_serve_is_explained(misfire, server, message):
    result = misfire.run(EVENTS, service={"command": ["sh", "-c", server]})
    assert result.status == 3 and message in result.out and "| warming up" in result.out, result


def test_a_service_is_behind_the_guard_and_open_to_this_machine_only(misfire):
    listens = "awk '$4 == \"0A\" && $10 == inode {print substr($2, 1, 8)}' /proc/net/tcp"
    inode = "stat -Lc %i /proc/$PPID/fd/3"
    keys = jobs(JOBS, "curl -s 127.0.0.1:9 || true",
                listens.replace("awk", f"awk -v inode=$({inode})"), expect={"answer": "0100007F*"})
    result = run(misfire, keys)
    assert result.status == 0 and "refused a connection to 127.0.0.1:9" in result.out, result


@pytest.mark.slow
def test_a_service_that_computes_on_after_its_client_is_stopped_with_a_warning(misfire):
    spins = [PYTHON, "-c", """
import os, socket
socket.create_server(("", int(os.environ["PORT"]))).accept()[0].recv(1)
while True: pass
"""]
    leaves = ["bash", "-c", r"printf 'GET / HTTP/1.0\r\n\r\n' >/dev/tcp/127.0.0.1/${URL##*:}"]
    result = misfire.run(leaves, service={"command": spins}, env={"URL": "{MISFIRE_HTTP_URL}"})
    assert "the service was still computing" in result.out, result


def test_nothing_of_a_service_outlives_its_run(misfire):
    mark = str(misfire.folder)
    assert run(misfire, jobs([*JOBS, mark], f"sh -c 'sleep 1000' {mark} >&- 2>&- &")).status == 0
    assert subprocess.run(["pgrep", "-f", mark]).returncode == 1


@pytest.mark.parametrize("keys, flags, message", [
    ({"service": {"command": ["./no-such-server"]}}, [], 'cannot run the service "./no-such'),
    ({"service": {"command": JOBS, "workdir": "gone"}}, [], "cannot run the service in"),
    ({"service": {"command": JOBS}}, ["--clock", "real"], "needs the simulated clock"),
    ({"service": "server.py"}, [], "service: expected"),
    ({"env": {"URL": "{MISFIRE_HTTP_UR}"}}, [], 'did you mean "MISFIRE_HTTP_URL"'),
    ({"env": {"A=B": "c"}}, [], "cannot be empty or hold ="),
])
def test_bad_settings_are_named(misfire, keys, flags, message):
    result = misfire.run(EVENTS, *flags, **keys)
    assert result.status == 2 and message in result.err, result


def test_env_fills_in_the_fakes_addresses_however_they_are_spelt(misfire):
    env = {"A": "{MISFIRE_SANDBOX_URL}/process", "B": "${MISFIRE_SANDBOX_URL}/process",
           "C": "$MISFIRE_SANDBOX_URL/process", "D": 'pa$$WORD {"a": 1} {{HOME}}', "E": 5}
    result = misfire.run('curl -fs $A $B $C >/dev/null && echo "$D $E"', env=env,
                         expect={"answer": 'pa$$WORD {"a": 1} {HOME} 5\n'})
    assert result.status == 0, result


ODD_SERVER = """
import os, socket, struct, time
with socket.create_server(("127.0.0.1", int(os.environ["PORT"]))) as listener:
    while True:
        with listener.accept()[0] as peer:
            if peer.recv(4096):
                exec(%r)
"""
READER = """
import http.client, os
connection = http.client.HTTPConnection(os.environ["MISFIRE_HTTP_URL"][7:], timeout=3)
connection.request("GET", "/")
try: print(connection.getresponse().read())
except Exception as error: print(repr(error))
"""
HEAD = "peer.sendall(b'HTTP/1.1 200 OK\\r\\n%s\\r\\nhalf'); time.sleep(1); "


@pytest.mark.parametrize("reply, seen", [
    (HEAD % "" + "peer.setsockopt(1, socket.SO_LINGER, struct.pack('ii', 1, 0))",
     "ConnectionResetError*"),
    (HEAD % "Content-Length: 9\\r\\n" + "[(peer.send(b'.'), time.sleep(1)) for _ in range(5)]",
     "b'half.....'*"),
    (HEAD % "Content-Length: 100\\r\\n", "IncompleteRead(4 bytes read, 96 more expected)*"),
], ids=["reset", "slow", "short"])
def test_with_no_fault_the_client_sees_what_the_server_did(misfire, reply, seen):
    result = run(misfire, {"client": [PYTHON, "-c", READER], "expect": {"answer": seen},
                           "service": {"command": [PYTHON, "-c", ODD_SERVER % reply]}})
    assert result.status == 0, result


def test_a_trailer_that_cannot_be_passed_on_is_no_pass(misfire):
    reply = (r"peer.sendall(b'HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
             r"1\r\na\r\n0\r\nExit-Code: 7\r\n\r\n')")
    result = run(misfire, {"client": [PYTHON, "-c", READER],
                           "service": {"command": [PYTHON, "-c", ODD_SERVER % reply]}})
    assert result.status == 3 and "cannot pass on trailers" in result.out, result
