"""Incidents in clients of an HTTP sandbox, at MISFIRE_SANDBOX_URL."""

from __future__ import annotations

import time

from wire import Connection, Failed, HttpError, call, insist, retry

SANDBOX = "MISFIRE_SANDBOX_URL"
CONTROL_PLANE = "MISFIRE_HTTP_URL"


def execute(command: str, link: Connection | None = None) -> str:
    order = {"command": command, "waitForCompletion": True}
    result = (link or Connection(SANDBOX)).request("POST /process", order).json()
    if result["status"] != "completed":
        raise Failed(f"{command}: exit code {result['exitCode']}")
    return str(result["stdout"])


def exec_retried_on_5xx(fixed: bool) -> None:
    print(retry(lambda: execute("./charge.sh"), tries=1 if fixed else 6), end="")


def ready_too_early(fixed: bool) -> None:
    if fixed:
        retry(lambda: execute("true"))
    print(execute("./job.sh"), end="")


def pool_expiry_at_idle_limit(fixed: bool) -> None:
    expiry = 2 if fixed else 5
    link = Connection(SANDBOX)
    print(execute("echo one", link), end="")
    idle_since = time.monotonic()
    time.sleep(4.99)
    if time.monotonic() - idle_since >= expiry:
        link = Connection(SANDBOX)
    print(execute("echo two", link), end="")


def replacement_unnoticed(fixed: bool) -> None:
    def boot() -> object:
        return insist(SANDBOX, "GET /health")["startedAt"] if fixed else None

    first_boot = boot()
    call(SANDBOX, "POST /process", {"command": "./build.sh"})
    for _ in range(30):
        time.sleep(10)
        states = {entry["status"] for entry in insist(SANDBOX, "GET /process")}
        if "running" not in states:
            break
    if boot() != first_boot:
        raise Failed("the sandbox was replaced, and its state is lost")
    if states - {"completed"}:
        raise Failed(f"the build is {states}")
    print("nothing is left to run")


def dead_sandbox_taken_for_blip(fixed: bool) -> None:
    try:
        execute("./agent.sh")
    except HttpError as error:
        if error.status != 502:
            raise
        if fixed:
            # Only the sandbox itself knows whether it lives, and what became of the command.
            states = [entry["status"] for entry in insist(SANDBOX, "GET /process")]
            if states != ["completed"]:
                raise Failed(f"the command is {states or 'unknown to the sandbox'}") from error
        elif call(CONTROL_PLANE, "GET /sandboxes/box")["state"] != "started":
            raise Failed("the sandbox is dead") from error
    print("the sandbox took the command")
