"""Incidents in clients of Kubernetes exec, Sprites and E2B."""

from __future__ import annotations

import binascii
import codecs
import json
import sys

from wire import Connection, Dropped, Failed, call, retry, websocket

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

VM = "MISFIRE_VM_URL"
SPRITE = "/v1/sprites/box"
STDOUT, STATUS = 1, 3
CLOSE_STDIN = b"\xff\0"


def pod_exec(script: str, needs_status: bool = True, stdin: bytes = b"", version: int = 5) -> str:
    escaped = "".join(f"%{byte:02X}" for byte in script.encode())
    path = "/api/v1/namespaces/default/pods/box/exec?stdout=1&command=sh&command=-c&command="
    path += escaped + ("&stdin=1" if stdin else "")
    messages = (b"\0" + stdin, CLOSE_STDIN) if stdin else ()
    output, status = b"", None
    try:
        for _, frame in websocket(VM, path, f"v{version}.channel.k8s.io", messages):
            if frame[0] == STDOUT:
                output += frame[1:]
            elif frame[0] == STATUS:
                status = json.loads(frame[1:])
    except Dropped:
        pass  # To the readers of the channels, a broken connection is an end of file.
    if status is None and needs_status:
        raise Failed("the stream ended without a status, so the outcome is unknown")
    if status is not None and status["status"] != "Success":
        raise Failed(status["message"])
    return output.decode()


def no_status_is_success(fixed: bool) -> None:
    print(pod_exec("./job.sh", needs_status=fixed, version=4), end="")


def success_is_believed(fixed: bool) -> None:
    output = pod_exec("./job.sh && echo END" if fixed else "./job.sh")
    if fixed and not output.endswith("END\n"):
        raise Failed("Success came without the end marker, so the outcome is unknown")
    print(output.removesuffix("END\n"), end="")


def short_output_passed_on(fixed: bool) -> None:
    output = pod_exec("./dump.sh && echo END" if fixed else "./dump.sh")
    if fixed and not output.endswith("END\n"):
        raise Failed("the output lacks its end marker")
    print(output.removesuffix("END\n"), end="")


def short_upload(fixed: bool) -> None:
    content = b"a line of the task's input\n" * 40
    check = " && wc -c < /task/input" if fixed else ""
    written = pod_exec("mkdir -p /task && cat > /task/input" + check, stdin=content)
    if fixed and written != f"{len(content)}\n":
        raise Failed(f"the upload of {len(content)} bytes failed: {written.strip()} arrived")
    print("uploaded")


def follow_sprite(path: str, on_output: Callable[[bytes], object]) -> int | None:
    """Returns the exit code, or None if the socket is closed without one."""
    for is_text, frame in websocket(VM, SPRITE + path):
        if not is_text and frame[0] == STDOUT:
            on_output(frame[1:])
        elif not is_text and frame[0] == STATUS:
            return frame[1]
    return None


def close_invents_exit(fixed: bool) -> None:
    code = follow_sprite("/exec?cmd=./job.sh", sys.stdout.buffer.write)
    if fixed and code is None:
        raise Failed("the socket closed without an exit frame")
    sys.exit(code or 0)


def callback_lost_on_reconnect(fixed: bool) -> None:
    delivered = bytearray()

    def reattach() -> int | None:
        sessions = call(VM, f"GET {SPRITE}/exec")["sessions"]
        if not sessions:
            raise Failed("the command is no longer there")
        replayed = bytearray()
        code = follow_sprite(f"/exec/{sessions[0]['id']}", replayed.extend)
        if fixed:
            delivered.extend(replayed[len(delivered):])
        return code

    try:
        code = follow_sprite("/exec?cmd=./export.sh", delivered.extend)
    except Dropped:
        code = retry(reattach)
    if code != 0:
        raise Failed(f"exit code {code}")
    print(delivered.decode(), end="")


def e2b_run(command: str, on_output: Callable[[bytes], object]) -> int:
    message = json.dumps({"process": {"cmd": command}, "stdin": False}).encode()
    stream = Connection(VM).request(
        "POST /process.Process/Start",
        b"\0" + len(message).to_bytes(4, "big") + message,
        {"Content-Type": "application/connect+json", "E2b-Sandbox-Id": "box"},
    )
    pending = b""
    for chunk in stream.chunks():
        pending += chunk
        while len(pending) >= (end := 5 + int.from_bytes(pending[1:5], "big")):
            event, pending = json.loads(pending[5:end]).get("event", {}), pending[end:]
            if "stdout" in event.get("data", {}):
                on_output(binascii.a2b_base64(event["data"]["stdout"]))
            if "end" in event:
                return int(event["end"].get("exitCode", 0))
    raise Failed("the stream ended without an exit code")


def sentinel_taken_for_exit_code(fixed: bool) -> None:
    code = e2b_run("./grade.sh", sys.stderr.buffer.write)
    if fixed and code == -1:
        raise TimeoutError("the command passed its deadline")
    print("score:", 1 if code == 0 else 0)


def chunks_decoded_alone(fixed: bool) -> None:
    decoder = codecs.getincrementaldecoder("utf-8")()

    def show(chunk: bytes) -> None:
        print(decoder.decode(chunk) if fixed else chunk.decode(), end="")

    sys.exit(e2b_run("./greet.sh", show))
