"""misfire import turns evidence into drafts that load, fire, and give the same error again."""

import json
import re
import shlex

import pytest
from conftest import PYTHON, REAL_FILES, ROOT, in_soak, need
from drafts import BAD_GATEWAY, LOST, LOST_BY_RESET, SILENT, brief, briefs, imported, load, on

SAMPLES = ROOT / "tests/program/import"
CLOSED = "httpx.RemoteProtocolError: Server disconnected without sending a response.\n"


def sample(name):
    return ROOT / "tests/fuzz/inputs" / name.split(".")[1] / name


HTTPX = [PYTHON, SAMPLES / "with_httpx.py"]
REQUESTS = [PYTHON, SAMPLES / "with_requests.py"]
FETCH = ["node", SAMPLES / "with-fetch.mjs"]
EXEC = ["docker", "exec", "box", "./migrate.sh"]
RUN = ["docker", "run", "busybox", "./migrate.sh"]
RESET = {"close": "reset"}
ROUND_TRIPS = [
    (HTTPX, "sandbox.exec", "refuse", {}, "Connection refused"),
    (HTTPX, "sandbox.exec", "lose_reply", {}, "Server disconnected"),
    (HTTPX, "sandbox.exec", "cut", {"after_bytes": 5}, "received 5 bytes"),
    (HTTPX, "sandbox.exec", "stall", {}, "ReadTimeout"),
    (HTTPX, "sandbox.exec", "error", {"status": 503}, "503 Service Unavailable"),
    (HTTPX + ["follow"], "sandbox.stream_logs", "cut", RESET, "reset by peer"),
    (REQUESTS, "sandbox.exec", "refuse", {}, "Connection refused"),
    (REQUESTS, "sandbox.exec", "drop_request", RESET, "reset by peer"),
    (REQUESTS, "sandbox.exec", "throttle", {}, "429 Client Error"),
    (REQUESTS + ["follow"], "sandbox.stream_logs", "cut", {}, "ChunkedEncodingError"),
    (REQUESTS + ["follow"], "sandbox.stream_logs", "stall", {"after_frames": 1}, "timed out"),
    (FETCH, "sandbox.exec", "refuse", {}, "ECONNREFUSED"),
    (FETCH, "sandbox.exec", "lose_reply", {}, "other side closed"),
    (FETCH, "sandbox.exec", "drop_request", RESET, "ECONNRESET"),
    (FETCH, "sandbox.exec", "cut", {}, "terminated"),
    (FETCH, "sandbox.exec", "stall", {}, "TimeoutError"),
    (EXEC, "docker.ping", "refuse", {}, "Cannot connect"),
    (EXEC, "docker.exec_create", "lose_reply", {}, "EOF"),
    (EXEC, "docker.exec_start", "error", {}, "unable to upgrade"),
    (EXEC, "docker.exec_inspect", "forget", {}, "No such exec"),
    (RUN, "docker.create", "error", {"status": 503}, "Service Unavailable"),
    (RUN, "docker.wait", "cut", {"after_frames": 0}, "error waiting for container"),
]


def error_lines(path):
    """The messages, without stack frames, and without the addresses and ids of one run."""
    text = re.sub(r"127.0.0.1:\d+|port=\d+|0x\w+|[0-9a-f]{64}|(%2F|/tmp/)\S+?\.sock", "",
                  path.read_text())
    return [line for line in text.splitlines() if "[cause]" in line or not line.startswith(" ")]


@pytest.mark.slow
@pytest.mark.parametrize("client, operation, fault, settings, message",
                         [in_soak(*trip) if n % 5 else trip for n, trip in enumerate(ROUND_TRIPS)],
                         ids=[f"{str(r[0][1]).split('/')[-1]}-{r[2]}-{r[4]}" for r in ROUND_TRIPS])
def test_a_real_error_comes_back_from_its_draft(
        misfire, request, client, operation, fault, settings, message):
    request.getfixturevalue("node") if client is FETCH else need(client[0])
    # A run with a finding ends on a fault-free one, which must not replace the errors.
    shell = ["sh", "-c", shlex.join(map(str, client)) + " 2>stderr || cp stderr errors"]
    errors = misfire.folder / "errors"
    misfire.run(shell, REAL_FILES, faults=[{"on": operation, "fault": fault, **settings}])
    original = error_lines(errors)
    assert message in "\n".join(original)

    result, drafts = imported(misfire, errors, "--", *shell)
    assert drafts, result
    assert any(brief(draft).startswith(f"{operation} {fault}") for draft in drafts), result
    again = []
    for draft in drafts:
        errors.unlink()
        replay = misfire("run", draft, "--allow-write", errors, cwd="/")
        assert replay.status in (0, 1), replay
        again.append(error_lines(errors))
    assert again[0] == original
    # These two have a second draft that fails at another point on purpose.
    if fault != "forget" and "after_bytes" not in settings:
        assert again == [original] * len(drafts)


CUT_AT_5 = ("cut after_bytes=5", "cut")
SOCKET_LOST = on("vm.exec", "cut", "exit_minus_one ran=False")
GUESS = "sandbox.exec"
ERRORS = {
    "httpx.ConnectError: [Errno 111] Connection refused": on(GUESS, "refuse"),
    "httpx.ConnectError: All connection attempts failed": on(GUESS, "refuse"),
    CLOSED: on(GUESS, *LOST),
    "httpx.ReadError: [Errno 104] Connection reset by peer": on(GUESS, *LOST_BY_RESET),
    "httpx.ReadError": on(GUESS, *LOST_BY_RESET),
    "peer closed connection without sending complete message body (incomplete chunked read)":
        on(GUESS, "cut"),
    "peer closed connection without sending complete message body (received 5 bytes, expected 10)":
        on(GUESS, *CUT_AT_5),
    "httpx.ReadTimeout": on(GUESS, *SILENT),
    "Max retries exceeded with url: /process/81f3/logs (Caused by NewConnectionError('Failed to "
    "establish a new connection: [Errno 111] Connection refused'))":
        on("sandbox.logs", "refuse times=always"),
    "RemoteDisconnected('Remote end closed connection without response')": on(GUESS, *LOST),
    "('Connection aborted.', ConnectionResetError(104, 'Connection reset by peer'))":
        on(GUESS, *LOST_BY_RESET),
    "requests.exceptions.JSONDecodeError: Expecting ',' delimiter: line 1 column 160 (char 159)":
        on(GUESS, "cut"),
    "SyntaxError: Unexpected end of JSON input": on(GUESS, "cut"),
    "SyntaxError: Unterminated string in JSON at position 9 (line 1 column 10)": on(GUESS, "cut"),
    "ChunkedEncodingError: Response ended prematurely": on(GUESS, "cut"),
    "ChunkedEncodingError: IncompleteRead(5 bytes read, 5 more expected)": on(GUESS, *CUT_AT_5),
    "HTTPConnectionPool(host='h', port=80): Read timed out. (read timeout=0.5)": on(GUESS, *SILENT),
    "ConnectionError: HTTPConnectionPool(host='h', port=80): Read timed out.":
        on(GUESS, "stall after_bytes=1"),
    "ResponseError('too many 503 error responses')":
        on(GUESS, "error times=always after_effect=True status=503",
           "error times=always status=503"),
    "TypeError: fetch failed\n  [cause]: Error: connect ECONNREFUSED ::1:80": on(GUESS, "refuse"),
    "TypeError: fetch failed\n  [cause]: SocketError: other side closed": on(GUESS, *LOST),
    "TypeError: fetch failed\n  [cause]: Error: read ECONNRESET": on(GUESS, *LOST_BY_RESET),
    "TypeError: terminated\n  [cause]: SocketError: other side closed": on(GUESS, "cut"),
    "Error: socket hang up\n  code: 'ECONNRESET'": on(GUESS, *LOST),
    "Error: aborted\n  code: 'ECONNRESET'": on(GUESS, "cut"),
    'Get "http://h/process": dial tcp 10.0.0.1:80: connect: connection refused':
        on("sandbox.list", "refuse"),
    'Post "https://h/process.Process/Start": EOF': on("vm.exec", *LOST),
    '{"error":"Put \\"http://h/filesystem/a\\": read: connection reset by peer"}':
        on("sandbox.write_file", *LOST_BY_RESET),
    'Get "https://h/api/v1/namespaces/a/pods/b/exec?command=ls": EOF': on("vm.exec", *LOST),
    "reading the body: unexpected EOF": on(GUESS, "cut"),
    'Delete "http://h/process/1": context deadline exceeded (Client.Timeout exceeded while '
    "awaiting headers)": on("sandbox.stop", *SILENT),
    "aiohttp.client_exceptions.ServerDisconnectedError: Server disconnected": on(GUESS, *LOST),
    "ClientPayloadError: Response payload is not completed": on(GUESS, "cut"),
    "ClientConnectorError: Cannot connect to host h:80 ssl:default [Connect call failed]":
        on(GUESS, "refuse"),
    "SocketTimeoutError: Timeout on reading data from socket": on(GUESS, *SILENT),
    "ClientResponseError: 502, message='Bad Gateway', url='http://h/process/1/logs'":
        on("sandbox.logs", *BAD_GATEWAY),
    "unexpected EOF\n": on("docker.exec_start", *LOST),
    'level=info msg="request cancelled by client" error="context canceled" method=POST module=api '
    'request-url="/v1.52/containers/81f3/stop?t=9" status=499': on("docker.stop", *SILENT),
    "hyper::Error(IncompleteMessage)": on(GUESS, *LOST),
    "connection closed before message completed": on(GUESS, *LOST),
    "error reading a body from connection": on(GUESS, "cut"),
    "HyperLegacyError { err: Error { kind: Connect, source: None } }":
        on("docker.exec_create", "refuse"),
    "Cannot connect to the Docker daemon at unix:///var/run/docker.sock.":
        on("docker.ping", "refuse"),
    'error during connect: Post "http://%2Frun%2Fdocker.sock/v1.47/containers/81f3/start": EOF':
        on("docker.start", *LOST),
    "error waiting for container: unexpected EOF": on("docker.wait", "cut after_frames=0"),
    "Error response from daemon: No such exec instance: 81f3":
        ["docker.exec_inspect forget", "docker.exec_start forget"],
    'The container name "/job" is already in use by container "81f3".':
        on("docker.create", "lose_reply"),
    "unable to upgrade to tcp, received 502": on("docker.exec_start", *BAD_GATEWAY),
    "ConnectionClosedError: no close frame received or sent": SOCKET_LOST,
    "WebSocketConnectionClosedException: Connection to remote host was lost.": SOCKET_LOST,
    "sent 1011 (internal error) keepalive ping timeout; no close frame received":
        on("vm.exec", "stall after_frames=1"),
    "server rejected WebSocket connection: HTTP 502": on("vm.exec", *BAD_GATEWAY),
    "Handshake status 502 Bad Gateway for wss://h/v1/sprites/a/exec?cmd=ls":
        on("vm.exec", *BAD_GATEWAY),
    '  File "/venv/site-packages/e2b/sandbox_sync/commands.py", line 9, in run\n' + CLOSED:
        on("vm.exec", *LOST),
    "Server error '502 Bad Gateway' for url 'https://run.blaxel.ai/w/sandboxes/a/process/1/logs'":
        on("sandbox.logs", *BAD_GATEWAY),
}


@pytest.mark.parametrize("text", ERRORS, ids=lambda text: text[:50])
def test_each_error_string_gives_drafts_that_load(misfire, text):
    assert briefs(misfire, text) == ERRORS[text]
    loaded = misfire("run", "misfire-findings", "--", "true")
    assert loaded.status == 3, loaded


def curl(*requests):
    return "; ".join(f'curl -fs -X {method} "$MISFIRE_{url}"' for method, url in requests)


LOGS = {
    "httpx.log": (
        on("sandbox.exec", *LOST) + on("sandbox.logs", "error times=2 after_effect=True status=503",
                                       "error times=2 status=503"),
        """curl -fs -d '{"command": "ls", "name": "a"}' $MISFIRE_SANDBOX_URL/process >/dev/null; """
        + curl(("GET", "SANDBOX_URL/process/a/logs"))),
    "urllib3.log": (
        on("http.put_v2_deploys_promote", *LOST_BY_RESET),
        curl(("GET", "HTTP_URL/v2/teams/a/quota"), ("PUT", "HTTP_URL/v2/deploys/b/promote"))),
    "dockerd.log": (
        on("docker.exec_start", "restart after_effect=True down=7s signal=term",
           "restart down=7s signal=term") + ["docker.exec_inspect forget"],
        shlex.join(EXEC)),
    "dockerd-new.log": (
        on("docker.start", "error after_effect=True status=500", "error status=500"),
        "docker run -d busybox ./migrate.sh"),
    "session.har": (
        on("http.post_api_jobs_run", "error after_effect=True status=504", "error status=504")
        + ["http.get_api_jobs_events cut"],
        curl(("GET", "HTTP_URL/api/me"), ("POST", "HTTP_URL/api/jobs/a/run"),
             ("GET", "HTTP_URL/api/jobs/a/events"))),
}


@pytest.mark.parametrize("name", LOGS)
def test_a_log_gives_drafts_that_fire_for_other_ids_and_hold_no_secret(misfire, name):
    expected, client = LOGS[name]
    need(client.split()[0])
    result, drafts = imported(misfire, sample(name))
    assert [brief(draft) for draft in drafts] == expected
    for text in [result.out, result.err, *(draft.read_text() for draft in drafts)]:
        assert not re.search('SECRET|81f3|example|"client"|"match"', text)
    for draft in drafts:
        replay = misfire("run", draft, "--", "sh", "-c", client)
        assert replay.status in (0, 1), replay


@pytest.mark.parametrize("name", LOGS)
def test_a_log_reads_the_same_however_it_was_saved(misfire, name):
    clean = sample(name).read_bytes()
    saved = [b"\xef\xbb\xbf" + clean, clean.replace(b"\n", b"\r\n"),
             clean.replace(b"SECRET", b"caf\xe9"), clean.replace(b"SECRET", b"x" * 300_000),
             re.sub(rb"(POST|GET|50\d|level)", b"\x1b[1;31m\\1\x1b[0m", clean)]
    if name.endswith(".log"):
        saved.append(re.sub(rb"(?m)^", b"2026-03-02T02:14:07.1234567Z app-1  | ", clean))
    for variant in saved:
        assert briefs(misfire, variant) == LOGS[name][0]


@pytest.mark.parametrize("name", ["dockerd.log", "dockerd-new.log"])
def test_a_dockerd_log_reads_the_same_as_json(misfire, name):
    def as_json(record):
        fields = dict(word.split("=", 1) for word in shlex.split(record[0]))
        return json.dumps({key: int(value) if value.isdigit() else value
                           for key, value in sorted(fields.items())})

    text = re.sub(r'time=".*', as_json, sample(name).read_text())
    assert "level=" not in text and briefs(misfire, text) == LOGS[name][0]


@pytest.mark.parametrize("status, error, faults", [
    (0, "net::ERR_HTTP2_PROTOCOL_ERROR", LOST),
    (200, "net::ERR_HTTP2_PROTOCOL_ERROR", ["cut"]),
    (0, "net::ERR_CONNECTION_TIMED_OUT", ["refuse"]),
    (0, "net::ERR_CONNECTION_ABORTED", LOST),
    (0, "net::ERR_NETWORK_CHANGED", LOST),
    (0, "net::ERR_FAILED", LOST),
    (0, "server closed connection SECRET", LOST),
    (0, "net::ERR_ABORTED", []),
    (0, "net::ERR_BLOCKED_BY_CLIENT", []),
])
def test_a_har_error_is_a_failure_unless_the_browser_chose_it(misfire, status, error, faults):
    result, drafts = imported(misfire, json.dumps({"log": {"entries": [{
        "request": {"method": "POST", "url": "https://h/process"},
        "response": {"status": status, "_error": error}}]}}))
    assert [brief(draft) for draft in drafts] == on("sandbox.exec", *faults), result
    assert result.status == (0 if faults else 2) and "SECRET" not in result.out


def traceback(source, error=CLOSED):
    return f'Traceback (most recent call last):\n  File "a.py", line 3, in f\n    {source}\n{error}'


@pytest.mark.parametrize("evidence, path", [
    ('Post "https://me:secret@h/deploy?key=secret#secret": EOF', "/deploy"),
    ('Post "https://me:12/secret/secret@h/deploy": EOF', "/deploy"),
    ('Post "https://h/deploy;secret?mail=a@b/secret": EOF', "/deploy"),
    ('Post "https://h/bot1:secret/token/secret/run": EOF', "/{id}/token/{id2}/run"),
    ('Post "https://h/boxes/secret/a*/{x}/\u202e\x07": EOF', "/boxes/{id}/{id2}/{id3}/{id4}"),
    (traceback('http.post(f"{env[\'A\']}/boxes/{name}/run", data="/secret")'), "/boxes/{id}/run"),
    (traceback('http.request("POST", "%s/run" % base, headers={"a": "/secret"})'), "/run"),
    (traceback('http.post(url, json={"command": "/secret"})'), None),
    (traceback('http.post(os.environ.get("URL", "/secret"))'), None),
])
def test_only_the_fixed_words_of_a_path_are_kept(misfire, evidence, path):
    result, drafts = imported(misfire, evidence)
    assert load(drafts[0]).get("world", {"routes": [{"path": None}]})["routes"][0]["path"] == path
    assert "secret" not in result.out + drafts[0].read_text()
    assert misfire("run", drafts[0], "--", "true").status == 3


def test_separate_tracebacks_are_separate_failures_behind_a_ci_prefix(misfire):
    text = (traceback('http.get(base + "/process")')
            + traceback('http.post(base + "/process")', "httpx.ReadTimeout\n"))
    assert briefs(misfire, re.sub(r"(?m)^", "2026-03-02T02:14:07Z ", text)) == (
        on("sandbox.list", *LOST) + on("sandbox.exec", *SILENT))


def test_a_declared_route_gives_the_same_sizes_again(misfire):
    error = "without sending complete message body (received 5 bytes, expected 10)"
    client = "import httpx, os; httpx.get(os.environ['MISFIRE_HTTP_URL'] + '/report').json()"
    _, drafts = imported(misfire, traceback('http.get(f"{base}/report")', error))
    misfire("run", drafts[0], REAL_FILES, "--", "sh", "-c", f'{PYTHON} -c "{client}" 2>>errors')
    assert error in (misfire.folder / "errors").read_text()


def test_each_websocket_draft_breaks_the_socket(misfire, node):
    client = ("new WebSocket(process.env.MISFIRE_VM_URL + '/v1/sprites/a/exec?cmd=./migrate.sh')"
              ".onclose = ({ code }) => code === 1006 && fs.appendFileSync('lost', 'x')")
    _, drafts = imported(misfire, "no close frame received or sent", "--", node, "-e", client)
    assert len(drafts) == 2
    for draft in drafts:
        assert misfire("run", draft, REAL_FILES).status in (0, 1)
        assert (misfire.folder / "lost").exists()
        (misfire.folder / "lost").unlink()


def test_a_wrong_guess_names_the_line_to_edit(misfire):
    result, (draft, _) = imported(misfire, CLOSED, "--", "sh", "-c",
                                  curl(("GET", "SANDBOX_URL/process")))
    for text in (result.out, load(draft)["about"], draft.read_text().split("//")[1]):
        assert "Guessed: the operation" in text
    command = shlex.split(result.out.splitlines()[-1])
    assert command[:3] == ["Next:", "misfire", "run"]
    assert "The client used sandbox.list" in misfire(*command[2:]).out

    lines = draft.read_text().splitlines()
    number = int(re.search(r"at line (\d+) of the draft", result.out)[1])
    lines[number - 1] = '"on": "sandbox.list",'
    draft.write_text("\n".join(lines))
    assert misfire("run", draft).status == 0


def test_standard_input_is_read_and_no_file_is_replaced(misfire):
    assert misfire("import", "--out", "drafts", input=CLOSED).status == 0
    edited = misfire.folder / "drafts/sandbox.exec-lose_reply.json"
    edited.write_text("mine")
    assert "lose_reply-2.json" in misfire("import", "-", "--out", "drafts", input=CLOSED).out
    assert edited.read_text() == "mine"


def test_drafts_are_capped(misfire):
    result, drafts = imported(misfire, "".join(
        f'Post "http://h/{a}{b}": EOF\n' for a in "abcdefgh" for b in "abcdefgh"))
    assert len(drafts) == 20 and "Left out: 54 later failures" in result.out
    assert misfire("run", drafts[-1], "--", "true").status == 3


@pytest.mark.parametrize("evidence, message", [
    (b"", "it is empty"),
    (b"KeyError: 'SECRET'\n", "dockerd logs"),
    (b"KeyError: 'SECRET'\n", "misfire reproduce FILE -- CLIENT..."),
    (b"sh: unexpected EOF while looking for matching quote", "no failure"),
    (b'HTTP Request: GET http://h/SECRET "HTTP/1.1 404 Not Found"', "1 request and no failure"),
    (CLOSED.encode("utf-16"), "UTF-16"),
    (CLOSED.encode("utf-16-be"), "UTF-16"),
    (b'{"log": {"entries": [{"SECRET', "not valid JSON"),
    (b'{"log": {"entries": 1}}', "no log.entries"),
    (b'{"log": {"entries": [1, {"request": {"url": 2}, "response": []}]}}', "no failure"),
    (b'{"log": {"entries": ' + b"[" * 200_000 + b"]" * 200_000 + b"}}", "limit of 200"),
    (b" " * (33 << 20), "over the limit of 32 MiB"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_evidence_that_is_no_use_is_refused_with_the_reason(misfire, evidence, message):
    result, _ = imported(misfire, evidence)
    assert result.status == 2 and message in result.err and "SECRET" not in result.err, result
    assert not (misfire.folder / "misfire-findings").exists()
