"""Sends the bytes of the case that it is given, and prints what comes back until the close."""

import contextlib
import os
import socket
import struct
import sys
import time
from urllib.parse import urlsplit

PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"


def frame(kind: int, flags: int, stream: int, payload: bytes = b"") -> bytes:
    return len(payload).to_bytes(3, "big") + struct.pack(">BBI", kind, flags, stream) + payload


def head(stream: int, method: str, path: str, ends: bool = False) -> bytes:
    fields = {":method": method, ":path": path, ":scheme": "http", ":authority": "fake"}
    block = b"".join(bytes([0, len(name)]) + name.encode() + bytes([len(value)]) + value.encode()
                     for name, value in fields.items())
    return frame(1, 4 + ends, stream, block)


START = PREFACE + frame(4, 0, 0)
CASES = {
    "split preface": lambda: [b"P", b"RI * HT", START[8:] + head(1, "GET", "/health", True),
                              frame(7, 0, 0, bytes(8))],
    "many streams": lambda: [START + b"".join(head(n, "POST", "/") for n in range(1, 503, 2))],
    # It accepts the server's settings, without which it may send only 64 KiB at once.
    "large body": lambda: [START + frame(4, 1, 0) + head(1, "POST", "/"),
                           *[frame(0, 0, 1, bytes(16384))] * 4097],
    "no settings": lambda: [PREFACE + head(1, "GET", "/health", True)],
    "data on stream 0": lambda: [START + frame(0, 0, 0, b"text")],
    "ssh": lambda: [b"SSH-2.0-OpenSSH_9.2\r\n"],
    "socks": lambda: [b"\x05\x01\x00"],
    "postgres": lambda: [struct.pack(">II", 8, 80877103)],
    "redis": lambda: [b"*1\r\n$4\r\nPING\r\n"],
    "tunnel": lambda: [b"CONNECT jobs.example.test:443 HTTP/1.1\r\nHost: fake\r\n\r\n"],
    "binary": lambda: [b"\xca\xfe\x01"],
}

with socket.create_connection(("127.0.0.1", urlsplit(os.environ["MISFIRE_SANDBOX_URL"]).port or 0),
                              timeout=5) as peer, contextlib.suppress(ConnectionError):
    pieces = CASES[sys.argv[1]]()
    for piece in pieces:
        peer.sendall(piece)
        if len(pieces) < 10:
            time.sleep(0.01)
    while received := peer.recv(65536):
        print(received)
