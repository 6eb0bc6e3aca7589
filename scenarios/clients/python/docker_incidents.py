"""Incidents in clients of the Docker Engine API."""

from __future__ import annotations

import json
import sys
import time

from wire import Connection, Failed, HttpError, call, has_status, retry

DOCKER = "DOCKER_HOST"


def start_exec(*command: str) -> tuple[str, Connection]:
    config = {"Cmd": command, "AttachStdout": True, "AttachStderr": True}
    exec_id = call(DOCKER, "POST /containers/box/exec", config)["Id"]
    upgrade = {"Connection": "Upgrade", "Upgrade": "tcp"}
    return exec_id, Connection(DOCKER).request(f"POST /exec/{exec_id}/start", {}, upgrade)


def read_frames(stream: Connection) -> str:
    output = b""
    while not stream.at_end():
        header = stream.take(8)
        output += stream.take(int.from_bytes(header[4:], "big"))
    return output.decode()


def require_success(exec_id: str) -> None:
    """For an exec whose stream has ended. If it still runs, the stream may have been cut."""
    state = call(DOCKER, f"GET /exec/{exec_id}/json")
    if state["Running"] or state["ExitCode"] != 0:
        raise Failed(f"exit code {state['ExitCode']}")


def retry_beside_orphan(fixed: bool) -> None:
    def attempt() -> None:
        try:
            exec_id, stream = start_exec("./run-tests.sh")
            output = read_frames(stream)
        except TimeoutError:
            if fixed:
                read_frames(start_exec("pkill", "-KILL", "-f", "run-tests.sh")[1])
            raise
        require_success(exec_id)
        print(output, end="")

    call(DOCKER, "POST /containers/box/start")
    retry(attempt, when=lambda error: isinstance(error, TimeoutError), tries=2)


def timeout_on_the_host(fixed: bool) -> None:
    """A tool call may time out. The evaluation notes that, and goes on to score the sample."""
    limit = ["timeout", "-k", "5", "20"] if fixed else []
    try:
        exec_id, stream = start_exec(*limit, "./tool.sh")
        read_frames(stream)
        if call(DOCKER, f"GET /exec/{exec_id}/json")["Running"]:
            raise Failed("the stream ended before the tool did")
    except TimeoutError:
        pass
    exec_id, stream = start_exec("./score.sh")
    score = read_frames(stream)
    require_success(exec_id)
    print(score, end="")


def null_exit_code(fixed: bool) -> None:
    exec_id, stream = start_exec("./check.sh")
    print(read_frames(stream), end="")
    for _ in range(50 if fixed else 1):
        code = call(DOCKER, f"GET /exec/{exec_id}/json")["ExitCode"]
        if code is not None:
            break
        time.sleep(0.1)
    if fixed and code is None:
        raise Failed("the daemon never recorded an exit code")
    sys.exit(code or 0)


def pull_error_discarded(fixed: bool) -> None:
    progress = Connection(DOCKER).request("POST /images/create?fromImage=worker&tag=2")
    messages = [json.loads(line) for line in progress.lines()]
    if fixed:
        last = messages[-1] if messages else {}
        if not last.get("status", "").startswith("Status:"):
            raise Failed(last.get("error", "the pull ended without a status"))
    print("pulled worker:2")


def wait_gives_up(fixed: bool) -> None:
    def wait() -> int:
        result = call(DOCKER, "POST /containers/job/wait")
        if result is None:
            raise ConnectionError("the wait ended without a result")
        return int(result["StatusCode"])

    def inspect_then_wait() -> int:
        state = call(DOCKER, "GET /containers/job/json")["State"]
        return wait() if state["Running"] else int(state["ExitCode"])

    sys.exit(retry(inspect_then_wait) if fixed else wait())


def inspect_without_deadline(fixed: bool) -> None:
    container = call(DOCKER, "GET /containers/box/json", timeout=10 if fixed else None)
    print(container["State"]["Status"])


def forgotten_exec(fixed: bool) -> None:
    def attempt() -> None:
        exec_id, stream = start_exec("./backup.sh")
        output = read_frames(stream)
        try:
            retry(lambda: require_success(exec_id))
        except HttpError as error:
            if fixed:
                raise Failed("the backup ran, but its exit code is unknown") from error
            raise
        print(output, end="")

    # "No such exec instance" reads as if nothing had run, so the caller starts over.
    retry(attempt, when=lambda error: has_status(error, 404), tries=2)


def stranded_first_frame(fixed: bool) -> None:
    exec_id, stream = start_exec("hostname")
    if not fixed:
        stream.buffer = b""  # Goes on with the bare socket, past what came with the headers.
    output = read_frames(stream)
    require_success(exec_id)
    print(output, end="")


def cleanup_hides_launch_error(fixed: bool) -> None:
    def clean_up() -> None:
        for step in ("GET /containers/db/logs?stderr=1", "DELETE /containers/db?force=1"):
            try:
                print(Connection(DOCKER).request(step).body(), file=sys.stderr)
            except (OSError, HttpError) as error:
                if not fixed:
                    raise
                print(f"warning: {step}: {error}", file=sys.stderr)

    def launch() -> None:
        try:
            call(DOCKER, "POST /containers/create?name=db", {"Image": "db", "Cmd": ["./serve"]})
            call(DOCKER, "POST /containers/db/start")
            if not call(DOCKER, "GET /containers/db/json")["State"]["Running"]:
                raise Failed("it exited")
        except (OSError, HttpError, Failed) as error:
            clean_up()
            raise Failed(f"the container did not start: {error}") from error

    # The caller allows several start-up attempts, and knows a failed one by its error.
    retry(launch, when=lambda error: isinstance(error, Failed))
    print("db is up")
