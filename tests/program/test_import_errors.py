"""misfire import reads the errors of five languages wherever they stand, and nothing else."""

import json

import pytest
from conftest import PYTHON, REAL_FILES
from drafts import BAD_GATEWAY, LOST, LOST_BY_RESET, SILENT, brief, briefs, imported, on

GUESS = "sandbox.exec"
SOCKET_LOST = on("vm.exec", "cut", "exit_minus_one ran=False")


def status(code):
    return f"error after_effect=True status={code}", f"error status={code}"


def python(error, *frames):
    """Each frame is a file, a function and optionally a line of source."""
    lines = ["Traceback (most recent call last):"]
    for file, function, *source in frames:
        lines += [f'  File "/env/site-packages/{file}", line 7, in {function}']
        lines += [f"    {line}" for line in source]
    return "\n".join([*lines, error, ""])


def java(error, *functions):
    return error + "".join(f"\n\tat {name}(Source.java:7)" for name in functions) + "\n"


def check(misfire, text, expected):
    assert briefs(misfire, text) == expected
    loaded = misfire("run", "misfire-findings", "--", "true")
    assert loaded.status == 3, loaded


def cases(table):
    return pytest.mark.parametrize("text, expected", table.items(), ids=range(len(table)))


@cases({
    "sdk.JobError: Could not start the job: (502)\nReason: Bad Gateway": on(GUESS, *BAD_GATEWAY),
    "ApiException: (503)\nReason: Unknown\nHTTP response body: dial tcp: connection refused":
        on(GUESS, *status(503)),
    'level=error msg="upload gave up" status_code=504': on(GUESS, *status(504)),
    "Error: (HTTP code 500) server error - the shim is gone": on(GUESS, *status(500)),
    "Err(DockerResponseServerError { status_code: 500, message: \"no\" })":
        on("docker.exec_create", *status(500)),
    "HTTP status server error (502 Bad Gateway) for url (https://h/process/1/logs)":
        on("sandbox.logs", *BAD_GATEWAY),
    "Response{protocol=h2, code=429, message=, url=https://h/process/1/logs}":
        on("sandbox.logs", "throttle"),
    "AxiosError: Request failed with status code 502\n    at settle (/a/axios.js:1:2) {\n"
    "  config: {\n    url: '/process/1/logs',\n  },\n  status: 502\n}":
        on("sandbox.logs", *BAD_GATEWAY),
    "SandboxException: 504: b'no upstream'": on(GUESS, *status(504)),
    "rpc error: code = Unavailable desc = draining": on(GUESS, *status(503)),
    "Error from server (ServiceUnavailable): try later": on("vm.exec", *status(503)),
    # The server's own connection failed, and not the client's.
    'Error from server: Get "https://node:10250/containerLogs/a/b/c": dial tcp node:10250: '
    "i/o timeout": on("vm.logs", *status(500)),
    "Error response from daemon: shim: connection refused": on("docker.exec_create", *status(500)),
})
def test_a_status_is_read_wherever_it_stands(misfire, text, expected):
    check(misfire, text, expected)


@cases({
    "OSError: [Errno 113] No route to host": on(GUESS, "refuse"),
    "Error: getaddrinfo EAI_AGAIN jobs": on(GUESS, "refuse"),
    "Error: connect ETIMEDOUT 10.0.0.1:443": on(GUESS, "refuse"),
    "OSError: [Errno 111] Verbindung abgelehnt": on(GUESS, "refuse"),
    "RpcError: StatusCode.UNAVAILABLE\nNetwork is unreachable": on(GUESS, "refuse"),
    "Error: read ETIMEDOUT": on(GUESS, *SILENT),
    "Error: write EPIPE": on(GUESS, *LOST_BY_RESET),
    "ClientOSError: [Errno None] Can not write request body": on(GUESS, *LOST_BY_RESET),
    "AxiosError: timeout of 900ms exceeded\n  code: 'ECONNABORTED'": on(GUESS, *SILENT),
    "TypeError: terminated\n  [cause]: BodyTimeoutError: Body Timeout Error":
        on(GUESS, "stall after_bytes=1"),
    "TypeError: fetch failed\n  cause: Error [ERR_SOCKET_CONNECTION_TIMEOUT]": on(GUESS, "refuse"),
    'Get "http://h/process": dial tcp 10.0.0.1:80: i/o timeout': on("sandbox.list", "refuse"),
    'Get "http://h/process": read tcp 10.0.0.2:4->10.0.0.1:80: i/o timeout':
        on("sandbox.list", *SILENT),
    "copying output: stream error: stream ID 3; INTERNAL_ERROR": on(GUESS, "cut"),
    "Error [ERR_HTTP2_STREAM_ERROR]: Stream closed with error code NGHTTP2_REFUSED_STREAM":
        on(GUESS, "reset_stream after_effect=False", "refuse"),
    "copying output: stream error: stream ID 3; REFUSED_STREAM":
        on(GUESS, "reset_stream after_effect=False", "refuse"),
    "websocket: close 1006 (abnormal closure): unexpected EOF": SOCKET_LOST,
    "Error: error sending request for url (http://h/process/1/logs)\n\nCaused by:\n"
    "    0: client error (SendRequest)\n    1: connection error\n"
    "    2: Connection reset by peer (os error 104)": on("sandbox.logs", *LOST_BY_RESET),
    "reqwest::Error { kind: Decode, source: TimedOut }": on(GUESS, "stall after_bytes=1"),
    "peer closed connection without sending TLS close_notify: https://docs.rs/rustls/latest":
        on(GUESS, "cut"),
    "httpx.RemoteProtocolError: peer closed connection without sending TLS close_notify":
        on("vm.exec", "cut"),
    "grpclib.exceptions.StreamTerminatedError: Connection lost": on("vm.exec", "cut"),
    "e2b.exceptions.NotFoundException: Sandbox i81f3 not found": on("vm.exec", "kill then=removed"),
    java("java.io.IOException: unexpected end of stream on http://h/...", "okhttp3.Call.run")
    + java("Caused by: java.io.EOFException: no line", "okio.Source.read"): on(GUESS, *LOST),
    java("java.io.EOFException", "okhttp3.Codec$ChunkedSource.read"): on(GUESS, "cut"),
    java("java.io.EOFException", "okhttp3.ws.WebSocketReader.readHeader"): SOCKET_LOST,
    "$ kubectl cp db:/dump.sql .\nerror: unexpected EOF": on("vm.exec", "cut match=tar *"),
    "$ kubectl logs -f db\nunexpected EOF": on("vm.logs", "cut"),
})
def test_errno_names_and_library_errors_are_read(misfire, text, expected):
    check(misfire, text, expected)


SLOW_STOP = python("ReadTimeout: Read timed out. (read timeout=70)",
                   ("app.py", "start"), ("docker/api/container.py", "stop"))
LATE_STOP = on("docker.stop", *SILENT, "delay_reply by=75s")
CUT_LOG = python("ProtocolError: Connection broken: IncompleteRead(0 bytes read)",
                 ("app.py", "follow", "for line in api.logs(box, stream=True):"),
                 ("docker/types/daemon.py", "__next__"))


@cases({
    SLOW_STOP: LATE_STOP,
    json.dumps({"level": "error", "trace": SLOW_STOP}): LATE_STOP,
    CUT_LOG: on("docker.logs", "cut"),
    python("httpx.ReadTimeout", ("docker/models/containers.py", "exec_run"),
           ("docker/api/exec_api.py", "exec_inspect")): on("docker.exec_inspect", *SILENT),
    python("TimeoutError: [Errno 110] Connection timed out",
           ("kubernetes/watch/watch.py", "iter_resp_lines"),
           ("urllib3/response.py", "read_chunked")): on("vm.watch", "stall after_bytes=1"),
    python("ApiException: (504)", ("kubernetes/client/api/batch.py", "create_namespaced_job")):
        on("vm.run", *status(504)),
    python("httpx.ReadError", ("e2b/sandbox_sync/filesystem.py", "write")):
        on("vm.write_file", *LOST_BY_RESET),
    "Error: socket hang up\n    at Exec.start (/a/node_modules/dockerode/lib/exec.js:1:2)":
        on("docker.exec_start", *LOST),
    java("java.lang.RuntimeException: could not clean up", *["app.Layer.call"] * 50,
         "com.github.dockerjava.core.exec.RemoveContainerCmdExec.execute")
    + java("Caused by: java.net.SocketException: Connection reset", "java.net.Socket.read"):
        on("docker.remove", *LOST_BY_RESET),
    java("java.io.IOException: Broken pipe",
         "app//com.github.dockerjava.core.exec.CreateContainerCmdExec.execute"):
        on("docker.create", *LOST_BY_RESET),
    "panic: read: connection reset by peer\n\ngoroutine 1 [running]:\n"
    "github.com/docker/docker/client.(*Client).ContainerKill(0xc0, 0x1)\n\t/src/kill.go:9 +0x1d":
        on("docker.kill", *LOST_BY_RESET),
    "hyper::Error(IncompleteMessage)\nstack backtrace:\n"
    "   0: bollard::container::<impl bollard::Docker>::start_container::{{closure}}":
        on("docker.start", *LOST),
})
def test_the_frames_name_the_operation(misfire, text, expected):
    check(misfire, text, expected)


REFUSED = "Error: connect ECONNREFUSED 10.0.0.1:80\n"


@cases({
    "10:00:01 ERROR Connection broken: IncompleteRead(0 bytes read)\n" + CUT_LOG:
        on("docker.logs", "cut"),
    CUT_LOG + CUT_LOG: on("docker.logs", "cut"),
    REFUSED + "[job 7] failed: " + REFUSED: on(GUESS, "refuse"),
    REFUSED + "retrying\n" + REFUSED: on(GUESS, "refuse times=2"),
    f"10:00:01 {REFUSED}10:00:03 {REFUSED}gave up: {REFUSED}": on(GUESS, "refuse times=2"),
    REFUSED * 3: on(GUESS, "refuse times=3"),
})
def test_a_copy_of_an_error_is_no_further_attempt(misfire, text, expected):
    check(misfire, text, expected)


@pytest.mark.parametrize("text", [
    "GET http://h/rows took 502 ms, and received 500 bytes\nrows: 503",
    "docker: the job ended with exit code 500",
    python("KeyError: 500", ("docker/api/client.py", "start", "except ConnectionResetError:")),
    python("BrokenPipeError: [Errno 32] Broken pipe", ("app.py", "main", "print(row)")),
    python("TimeoutError", ("app.py", "main", "lock.acquire()")),
    "TypeError: fetch failed\n  [cause]: Error: self-signed certificate",
    "ConnectionError: ('Connection aborted.', PermissionError(13, 'Permission denied'))",
    'Error from server (NotFound): pods "db" not found',
    "tar: Unexpected EOF in archive",
    "test_http.py::test_bad_gateway PASSED\ntest_http.py::test_connection_reset PASSED",
    "http client: ReadTimeout=30s ConnectTimeout: 5s",
], ids=lambda text: text[-40:])
def test_what_is_no_transport_failure_is_refused(misfire, text):
    result, drafts = imported(misfire, text)
    assert (result.status, drafts) == (2, []), result


def as_text(time, message):
    return f'May 01 dockerd[7]: time="2026-05-01T{time}Z" level=info msg="{message}"\n'


def as_json(time, message):
    return json.dumps({"level": "info", "msg": message, "time": f"2026-05-01T{time}Z"}) + "\n"


def in_journal(time, message):
    return json.dumps({"_PID": "7", "SYSLOG_IDENTIFIER": "dockerd",
                       "MESSAGE": as_text(time, message).split(": ", 1)[1].strip()}) + "\n"


@pytest.mark.parametrize("record", [as_text, as_json, in_journal])
def test_dockerd_is_read_in_each_of_its_forms(misfire, record):
    assert briefs(misfire, record("10:00:00", "exec attach failed: write: broken pipe")) == [
        "docker.exec_start cut"]
    log = ("error waiting for container: unexpected EOF\n"
           + record("10:00:00", "Processing signal 'terminated'")
           + record("10:00:01", "grpc: dial unix /run/containerd.sock: connection refused")
           + record("10:00:09", "API listen on /run/docker.sock"))
    assert briefs(misfire, log) == on(
        "docker.wait", "restart after_effect=True down=9s signal=term",
        "restart down=9s signal=term")


def entry(url="https://h/process", **rest):
    return {"request": {"method": "POST", "url": url}, **rest}


@pytest.mark.parametrize("entries, expected", [
    ([entry()], on(GUESS, *LOST)),
    ([entry(response={"status": -1}, _error="ECONNREFUSED")], on(GUESS, "refuse")),
    ([entry(response={"status": "502"})], on(GUESS, *BAD_GATEWAY)),
    ([entry("https://h", response={"status": 502})], on("http.post", *BAD_GATEWAY)),
    ([entry(response={"status": 409})], on(GUESS, "error status=409")),
    ([entry(response={"status": 409}), entry(response={"status": 429})], on(GUESS, "throttle")),
])
def test_any_failed_har_entry_is_read(misfire, entries, expected):
    check(misfire, json.dumps({"log": {"entries": entries}}), expected)


DOCKER_PY = "import docker; docker.from_env().containers.run('busybox', './job', detach=True)"


@pytest.mark.soak
def test_each_draft_from_a_real_traceback_gives_its_error_again(misfire):
    shell = ["sh", "-c", f'{PYTHON} -c "{DOCKER_PY}" 2>stderr || cp stderr errors']
    errors = misfire.folder / "errors"
    misfire.run(shell, REAL_FILES, faults=[{"on": "docker.start", "fault": "stall"}])
    _, drafts = imported(misfire, errors, "--", *shell)
    assert list(map(brief, drafts)) == on("docker.start", *SILENT, "delay_reply by=65s")
    for draft in drafts:
        errors.unlink()
        misfire("run", draft, REAL_FILES)
        assert "Read timed out" in errors.read_text()
