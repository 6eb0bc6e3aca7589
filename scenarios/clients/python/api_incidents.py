"""Incidents in clients of control planes and other APIs that a scenario declares for itself."""

from __future__ import annotations

import json
import sys
import time

from wire import Connection, Failed, HttpError, call, has_status, insist, may_pass, retry

API = "MISFIRE_HTTP_URL"


def may_appear(error: Exception) -> bool:
    return may_pass(error) or has_status(error, 404)


def create(name: str, timeout: float = 30) -> None:
    """Safe to repeat: a conflict means that an earlier try got through."""
    try:
        call(API, "POST /sandboxes", {"name": name}, timeout)
    except HttpError as error:
        if error.status != 409:
            raise


def retry_without_key(fixed: bool) -> None:
    headers = {"X-Request-ID": "migrate-1"} if fixed else {}

    def attempt() -> str:
        reply = Connection(API).request("POST /execute", {"command": "./migrate.sh"}, headers)
        return str(reply.json()["stdout"])

    print(retry(attempt))


def no_terminal_event(fixed: bool) -> None:
    def run(command: str) -> int:
        for line in Connection(API).request("POST /run", {"command": command}).lines():
            event = json.loads(line.removeprefix(b"data: ") or "{}")
            if "exit_code" in event:
                return int(event["exit_code"])
        if fixed:
            raise Failed("the stream ended without a terminal event")
        return -1

    run("./task.sh")  # The benchmark counts every call that returns.
    print("1 of 1 runs worked")


def destructive_poll(fixed: bool) -> None:
    received: list[str] = []
    for _ in range(30):
        time.sleep(1)
        acknowledged = f"?ack={len(received)}" if fixed else ""
        page = insist(API, f"GET /output{acknowledged}")
        received += page["chunks"]
        if page["done"]:
            return print(*received, sep="\n")
    raise Failed("the output never ended")


def not_found_just_after_create(fixed: bool) -> None:
    retry(lambda: create("web"))
    worth_retrying = may_appear if fixed else may_pass
    print(insist(API, "GET /sandboxes/web/wait", worth_retrying)["state"])


def gateway_timeout_on_create(fixed: bool) -> None:
    def create_or_find() -> None:
        try:
            create("dev", timeout=90)
        except HttpError as error:
            if error.status < 500:
                raise
            if not fixed:
                raise Failed(f"could not create the sandbox: {error}") from error
            insist(API, "GET /sandboxes/dev", may_appear)

    # A create that got no answer, or that left no record, is sent again.
    retry(create_or_find, may_appear)
    print("dev is coming up")


def late_sandbox_left(fixed: bool) -> None:
    try:
        create("run-a")
    except TimeoutError:
        create("run-b")
        if fixed:
            insist(API, "DELETE /sandboxes/run-a", may_appear, tries=7)
    print("the sandbox is ready")


def follow_events(seen: list[object]) -> None:
    """Adds the events after those seen, up to the last."""
    for line in Connection(API).request(f"GET /events?after={len(seen)}").lines():
        event = json.loads(line)
        if event == {"end": True}:
            return
        seen.append(event)
    raise ConnectionError("the event stream closed")


def listener_stops_silently(fixed: bool) -> None:
    seen: list[object] = []

    def listen() -> None:
        try:
            follow_events(seen)
        except ConnectionError:
            if fixed or not seen:
                raise

    retry(listen)
    print(*map(json.dumps, seen), sep="\n")


def resubscribe_without_pause(fixed: bool) -> None:
    seen: list[object] = []
    for _ in range(50):
        try:
            follow_events(seen)
            return print(*map(json.dumps, seen), sep="\n")
        except OSError as error:
            print(f"failed to get events: {error}", file=sys.stderr)
        if fixed:
            time.sleep(1)
    raise Failed("the event stream stays down")


def startup_without_deadline(fixed: bool) -> None:
    def started() -> bool:
        try:
            return bool(call(API, "GET /sandboxes/task")["state"] == "started")
        except OSError:
            return False

    create("task")
    deadline = time.monotonic() + 120
    while not started():
        if fixed and time.monotonic() > deadline:
            raise Failed("the sandbox did not start in two minutes; try another")
        time.sleep(10)
    print("started")


def retry_after_discarded(fixed: bool) -> None:
    for _ in range(20):
        try:
            create("warm")
            return print("the pool is full")
        except HttpError as error:
            time.sleep(max(0.5, error.retry_after if fixed else 0))
    raise Failed("the pool could not be filled")


def log_fetch_fails_job(fixed: bool) -> None:
    phase = insist(API, "GET /pods/job")["phase"]
    try:
        print(insist(API, "GET /pods/job/log")["log"], file=sys.stderr)
    except (OSError, HttpError, ValueError) as error:
        if not fixed:
            raise Failed("SYSTEM_ERROR") from error
        print(f"warning: no log: {error}", file=sys.stderr)
    print(phase)
