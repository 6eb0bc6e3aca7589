"""Past each stated limit, misfire names it, within a gigabyte of memory."""

import json
import resource

import pytest
from conftest import PYTHON, REAL_FILES

pytestmark = pytest.mark.unsanitized

MIB = 1 << 20
HEALTH = 'curl -fs -m 9 "$MISFIRE_SANDBOX_URL/health" >/dev/null'
CLIENT = """
import os, socket
def connect(variable="MISFIRE_SANDBOX_URL"):
    return socket.create_connection(("127.0.0.1", int(os.environ[variable].split(":")[2])))
def ask(line, body=b"", headers="", length=None):
    with connect() as peer:
        head = f"{line} HTTP/1.0\\r\\n{headers}Content-Length: {length or len(body)}\\r\\n\\r\\n"
        peer.sendall(head.encode() + body)
        while peer.recv(1 << 20):
            pass
def upgraded():
    peer = connect("MISFIRE_VM_URL")
    peer.sendall(b"GET /v1/sprites/a/exec?cmd=cat&stdin=true HTTP/1.1\\r\\n"
                 b"Host: x\\r\\nUpgrade: websocket\\r\\n"
                 b"Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\\r\\n\\r\\n")
    peer.recv(999)
    return peer
"""


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))


@pytest.fixture
def capped(misfire):
    return lambda *arguments: misfire(*arguments, preexec_fn=cap_memory)


@pytest.mark.parametrize("command, make, words", [
    ("run", lambda: " " * (16 * MIB + 1), "limit of 16 MiB"),
    ("run", lambda: "[" * 16 * MIB, "limit of 32"),
    ("run", lambda: "[" + "{}," * 5 * MIB, "limit of 2000000 JSON values"),
    ("run", lambda: json.dumps(dict.fromkeys(range(MIB), 0)), "limit of 10000 keys"),
    ("merge", lambda: " " * (256 * MIB + 1), "limit of 256 MiB"),
    ("merge", lambda: "[" + "{}," * 85 * MIB, "limit of 2000000 JSON values"),
    ("import", lambda: "x" * (32 * MIB + 1), "limit of 32 MiB"),
    ("import", lambda: "\n" * 32 * MIB, "limit of 1000000 lines"),
    ("import", lambda: '{"log": {"entries": ' + "[" * 31 * MIB, "limit of 200"),
    ("import", lambda: '{"log": {"entries": [' + "{}," * 10 * MIB, "limit of 2000000 JSON values"),
])
def test_a_file_past_a_limit(misfire, capped, command, make, words):
    path = misfire.folder / "input"
    path.write_text(make())
    result = capped(command, path)
    path.unlink()
    assert result.status == 2 and words in result.err, result


@pytest.mark.parametrize("command", ["run", "merge", "import"])
def test_a_file_without_end(capped, command):
    assert "is over the limit" in capped(command, "/dev/zero").err


@pytest.mark.parametrize("code, words", [
    ('ask("GET /health", headers="X: y\\r\\n" * 2**20)', "head is over the limit of 1 MiB"),
    ('ask("POST /process", length=2**40)', "body is over the limit of 64 MiB"),
    ('ask("POST /process", b"[" * 2**25)', "deeper than the limit of 200"),
    ('ask("POST /process", b"[" + b"{}," * 20 * 2**20)', "limit of 2000000 JSON values"),
    ('p = upgraded(); p.sendall(b"\\x82\\xff\\x7f" + bytes(11)); p.recv(9)', "frame is over the"),
    ('p = upgraded(); p.sendall(b"\\x02\\x80" + bytes(4))\n'
     'while True: p.sendall(b"\\0\\xfe\\xff\\xff" + bytes(65539))', "message is over the limit"),
    ("held = [connect() for _ in range(600)]; held[-1].recv(1)", "limit of 512 open connections"),
    ('body = b\'{"content": "%s"}\' % (b"x" * 2**24)\n'
     'for n in range(99): ask(f"PUT /filesystem/{n}", body)', "limit of 128 MiB in one run"),
    ('for _ in range(999): ask("GET /filesystem//big")', "limit of 128 MiB in one run"),
    ('for _ in range(999): ask("POST /process", b\'{"command": "cat /big"}\')', "128 MiB in one"),
    ('ask("GET /health")\nwhile True: print("x" * 9999)', "limit of 64 MiB"),
    ('ask("GET /health"); print("\\n" * 63 * 2**20)', "limit of 1000000 lines"),
    ('ask("GET /health"); open(os.environ["MISFIRE_REPORT"], "w").truncate(2**27)', "of 64 MiB"),
    ('ask("GET /health"); open(os.environ["MISFIRE_REPORT"], "w").write("[" * 2**25)', "of 200"),
    ('ask("GET /health"); open(os.environ["MISFIRE_REPORT"], "w").write("\\n" * 2**25)', "0 lines"),
])
def test_a_client_past_a_limit(misfire, capped, code, words):
    result = capped("run", misfire.scenario(
        client=[PYTHON, "-c", CLIENT + code], world={"files": {"/big": "x" * 4 * MIB}}))
    assert result.status == 3 and words in result.out, result


def test_a_burst_of_connections_is_counted_exactly(misfire):
    counts = misfire.folder / "counts"
    code = f"""
held = []
try:
    while len(held) < 900:
        held.append(connect())
finally:
    print(len(held), file=open({str(counts)!r}, "a"))
"""
    for _ in range(5):
        misfire("run", misfire.scenario(client=[PYTHON, "-c", CLIENT + code]), REAL_FILES)
    assert set(counts.read_text().split()) == {"512"}


@pytest.mark.soak
def test_answers_just_within_the_limits_are_compared(misfire, capped):
    script = f"if {HEALTH}; then last=999999; else last=500000; fi; seq -f %060.0f $last"
    result = capped("run", misfire.scenario(
        client=["sh", "-c", script], faults=[{"on": "sandbox.health", "fault": "error"}]))
    assert "499999 lines missing" in result.finding("complete_read")["message"]


def test_a_log_just_within_the_limits_is_imported(misfire, capped):
    path = misfire.folder / "log"
    path.write_text('"GET /a/b HTTP/1.1" 503 0\nConnection reset by peer\n' * 499_999)
    assert capped("import", path).status == 0
