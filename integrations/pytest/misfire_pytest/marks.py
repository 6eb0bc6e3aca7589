"""What a process under misfire tells the runner's, which it can write no file for.

A rehearsal runs many tests in one world. It sends marks to a fake, so that the run's timeline
shows which test or fixture each other event belongs to, even if the run is cut short.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
from _socket import AF_INET, AF_UNIX, SHUT_WR, socket  # Tests often mock the module `socket`.
from typing import Any

import pytest

# Names a JSON file that says which tests to rehearse, or where to send one test's reports.
JOB = "MISFIRE_JOB"
MARK = re.compile(r"GET /process/mark-(enter|resume|leave|stumble)-(\w+)")
WHOLE_RUN = "run"


def name_in_file(item: pytest.Item) -> str:
    chain = item.listchain()
    file = max((i for i, node in enumerate(chain) if isinstance(node, pytest.File)), default=-1)
    return "::".join(node.name for node in chain[file + 1:])


def key_of(*names: object) -> str:
    """In consonants, since a report would hide any part that is also a password, such as 1234."""
    digits = hashlib.sha256(ascii(names).encode()).hexdigest()[:16]
    return "".join("GHJKLMNPQRSTVWXZ"[int(digit, 16)] for digit in digits)


def key_of_test(item: pytest.Item) -> str:
    return key_of(str(item.path), name_in_file(item))


def exchange(family: int, address: Any, message: bytes) -> None:
    connection = socket(family)
    try:
        connection.settimeout(None)
        connection.connect(address)
        connection.sendall(message)
        if family == AF_UNIX:
            connection.shutdown(SHUT_WR)
        while connection.recv(4096):
            pass
    finally:
        connection.close()


def send_to_runner(path: str, value: object) -> None:
    exchange(AF_UNIX, path, json.dumps(value, default=str).encode())


class Marks:
    def __init__(self) -> None:
        self._port = int(os.environ["MISFIRE_SANDBOX_URL"].rpartition(":")[2])

    def send(self, verb: str, key: str) -> None:
        exchange(AF_INET, ("127.0.0.1", self._port),
                 f"GET /process/mark-{verb}-{key} HTTP/1.1\r\n"
                 "Host: misfire\r\nConnection: close\r\n\r\n".encode())
