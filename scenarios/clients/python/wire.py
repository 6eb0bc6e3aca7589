"""HTTP/1.1, WebSocket and back-off, for clients that a search starts hundreds of times.

Importing http.client or typing would take longer than the run itself.
"""

from __future__ import annotations

import json
import os
import socket
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any, TypeVar

    T = TypeVar("T")


class Failed(Exception):
    """The work failed, or its outcome is unknown."""


class Dropped(ConnectionError):
    """A WebSocket broke after its handshake."""


class HttpError(Exception):
    def __init__(self, status: int, body: bytes, retry_after: float) -> None:
        super().__init__(f"HTTP {status}: {body.decode(errors='replace').strip()}")
        self.status = status
        self.retry_after = retry_after


class Connection:
    """A connection to the address in an environment variable. A short reply is an OSError."""

    def __init__(self, variable: str, timeout: float | None = 30) -> None:
        scheme, address = os.environ[variable].split("://")
        host, _, port = address.rpartition(":")
        self.socket = socket.socket(socket.AF_UNIX if scheme == "unix" else socket.AF_INET)
        self.socket.settimeout(timeout)
        self.socket.connect(address if scheme == "unix" else (host, int(port)))
        self.buffer = b""
        self.headers: dict[str, str] = {}

    def at_end(self) -> bool:
        self.buffer = self.buffer or self.socket.recv(65536)
        return not self.buffer

    def take(self, size: int) -> bytes:
        while len(self.buffer) < size:
            self._fill()
        taken, self.buffer = self.buffer[:size], self.buffer[size:]
        return taken

    def _line(self) -> str:
        while b"\r\n" not in self.buffer:
            self._fill()
        return self.take(self.buffer.index(b"\r\n") + 2).decode().strip()

    def _fill(self) -> None:
        more = self.socket.recv(65536)
        if not more:
            raise ConnectionError("the connection closed before the reply was complete")
        self.buffer += more

    def request(
        self, line: str, body: object = None, headers: dict[str, str] | None = None
    ) -> Connection:
        """Sends "METHOD PATH" and reads the reply's head. A body is JSON unless it is bytes."""
        fields = {"Host": "localhost"}
        if body is not None and not isinstance(body, bytes):
            fields["Content-Type"] = "application/json"
            body = json.dumps(body).encode()
        content = body or b""
        fields |= {"Content-Length": str(len(content)), **(headers or {})}
        head = "".join(f"{name}: {value}\r\n" for name, value in fields.items())
        self.socket.sendall(f"{line} HTTP/1.1\r\n{head}\r\n".encode() + content)

        status = int(self._line().split()[1])
        self.headers = {"content-length": "0"} if status in (204, 304) else {}
        while field := self._line():
            name, _, value = field.partition(":")
            self.headers[name.lower()] = value.strip()
        if status >= 400:
            raise HttpError(status, self.body(), float(self.headers.get("retry-after", 0)))
        return self

    def chunks(self) -> Iterator[bytes]:
        if "content-length" in self.headers:
            yield self.take(int(self.headers["content-length"]))
        elif self.headers.get("transfer-encoding") == "chunked":
            while size := int(self._line(), 16):
                yield self.take(size + 2)[:-2]
            self._line()
        else:
            while not self.at_end():
                yield self.take(len(self.buffer))

    def lines(self) -> Iterator[bytes]:
        pending = b""
        for chunk in self.chunks():
            *whole, pending = (pending + chunk).split(b"\n")
            yield from whole
        if pending:
            raise ConnectionError("the stream ended inside a line")

    def body(self) -> bytes:
        return b"".join(self.chunks())

    def json(self) -> Any:
        return json.loads(self.body() or "null")


def call(variable: str, line: str, body: object = None, timeout: float | None = 30) -> Any:
    """One JSON request on a connection of its own."""
    return Connection(variable, timeout).request(line, body).json()


def websocket(
    variable: str, path: str, protocol: str = "", send: tuple[bytes, ...] = ()
) -> Iterator[tuple[bool, bytes]]:
    """Sends these binary messages, then yields (is text, message) until a close frame."""
    headers = {
        "Connection": "Upgrade",
        "Upgrade": "websocket",
        "Sec-WebSocket-Version": "13",
        "Sec-WebSocket-Key": "bWlzZmlyZSBpbmNpZGVudA==",
    }
    if protocol:
        headers["Sec-WebSocket-Protocol"] = protocol
    link = Connection(variable).request(f"GET {path}", headers=headers)
    for sent in send:
        length = bytes([0x80 | len(sent)]) if len(sent) < 126 else b"\xfe" + len(sent).to_bytes(2)
        link.socket.sendall(b"\x82" + length + bytes(4) + sent)  # A mask of zeros changes nothing.
    while True:
        try:
            first, size = link.take(2)
            if size >= 126:
                size = int.from_bytes(link.take(2 if size == 126 else 8), "big")
            opcode, message = first & 0x0F, link.take(size)
        except ConnectionError as error:
            raise Dropped("the WebSocket broke") from error
        if opcode == 8:
            return
        yield opcode == 1, message


def has_status(error: Exception, status: int) -> bool:
    return isinstance(error, HttpError) and error.status == status


def may_pass(error: Exception) -> bool:
    if isinstance(error, HttpError):
        return error.status == 429 or error.status >= 500
    return isinstance(error, (OSError, json.JSONDecodeError))


def retry(
    action: Callable[[], T], when: Callable[[Exception], bool] = may_pass, tries: int = 5
) -> T:
    """Waits 1, 2, 4... seconds between tries, or as long as Retry-After says."""
    for done in range(tries - 1):
        try:
            return action()
        except Exception as error:
            if not when(error):
                raise
            time.sleep(max(2**done, getattr(error, "retry_after", 0)))
    return action()


def insist(
    variable: str, line: str, when: Callable[[Exception], bool] = may_pass, tries: int = 5
) -> Any:
    """A request that is safe to repeat, with retries."""

    def attempt() -> Any:
        return call(variable, line)

    return retry(attempt, when, tries)
