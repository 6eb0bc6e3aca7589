"""`misfire serve` beside WireMock, both on loopback: time until ready, and a warm test cycle.

Its argument is WireMock's standalone jar.
"""

import json
import re
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from http.client import HTTPConnection

from conftest import MISFIRE


class Library(HTTPConnection):
    def __init__(self, port):
        super().__init__("127.0.0.1", port, timeout=60)

    def ask(self, method, path, body=b""):
        self.request(method, path, body or None)
        response = self.getresponse()
        return response.status, response.read()


class Bare:
    """Leaves out the time of http.client, which is more than misfire's own."""

    def __init__(self, port):
        self.host = f"127.0.0.1:{port}"
        self.peer = socket.create_connection(("127.0.0.1", port))
        self.close = self.peer.close

    def ask(self, method, path, body=b""):
        head = f"{method} {path} HTTP/1.1\r\nHost: {self.host}\r\nContent-Length: {len(body)}"
        self.peer.sendall(head.encode() + b"\r\n\r\n" + body)
        reply = b""
        while block := self.peer.recv(65536):
            reply += block
            head, blank, body = reply.partition(b"\r\n\r\n")
            length = re.search(rb"Content-Length: (\d+)", head)
            if blank and (len(body) == int(length[1]) if length else body.endswith(b"0\r\n\r\n")):
                return int(head.split()[1]), body
        raise ConnectionError("the reply broke off")


def start(command, ready_path):
    with socket.create_server(("127.0.0.1", 0)) as scout:
        port = scout.getsockname()[1]
    began = time.perf_counter()
    server = subprocess.Popen([*command, str(port)], stdout=subprocess.DEVNULL)
    while server.poll() is None:
        try:
            status, body = Library(port).ask("GET", ready_path)
            if status == 200:
                return server, port, body, time.perf_counter() - began
        except ConnectionError:
            time.sleep(0.0005)
    raise RuntimeError(f"{command[0]} did not start")


def warm_cycle(connect, control_port, port, reset, arm, fault):
    """Reset, arm a 503, and make one request on a new connection, as a test would."""
    control, fault, times = connect(control_port), json.dumps(fault).encode(), []
    for _ in range(2000):
        began = time.perf_counter()
        assert control.ask("POST", reset)[0] == 200
        assert control.ask("POST", arm, fault)[0] in (200, 201)
        client = connect(port)
        assert client.ask("GET", "/process")[0] == 503
        client.close()
        times.append(time.perf_counter() - began)
    return statistics.median(times[1000:])


def measure(command, ready_path, port_of, *steps):
    ready = []
    for clients in ((), (Bare,), (Library,)):
        server, port, body, took = start(command, ready_path)
        ready.append(took)
        try:
            for connect in clients:
                yield warm_cycle(connect, port, port_of(port, body), *steps)
        finally:
            server.terminate()
            server.wait()
    yield statistics.median(ready)


def main(jar, folder):
    ours = measure(
        [MISFIRE, "serve", "--listen"], "/worlds/default",
        lambda _, body: int(json.loads(body)["env"]["MISFIRE_SANDBOX_URL"].split(":")[2]),
        "/worlds/default/reset", "/worlds/default/faults",
        {"faults": [{"on": "sandbox.list", "fault": "error", "status": 503}]})
    theirs = measure(
        ["java", "-jar", jar, "--bind-address", "127.0.0.1", "--root-dir", folder, "--port"],
        "/__admin/mappings",
        lambda port, _: port, "/__admin/reset", "/__admin/mappings",
        {"request": {"method": "GET", "url": "/process"}, "response": {"status": 503}})
    names = "warm cycle from a bare socket", "warm cycle from http.client", "ready"
    for name, us, them in zip(names, list(ours), list(theirs)):
        print(f"{name}: misfire {us * 1e3:.2f} ms, WireMock {them * 1e3:.2f} ms, {them / us:.1f}x")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], scratch)
