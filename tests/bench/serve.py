"""`misfire serve` beside WireMock, both on loopback: time until ready, and a warm test cycle.

Its argument is WireMock's standalone jar.
"""

import json
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from http.client import HTTPConnection

from conftest import MISFIRE


def ask(connection, method, path, body=None):
    connection.request(method, path, None if body is None else json.dumps(body).encode())
    response = connection.getresponse()
    return response.status, response.read()


def start(command, ready_path):
    with socket.create_server(("127.0.0.1", 0)) as scout:
        port = scout.getsockname()[1]
    began = time.perf_counter()
    server = subprocess.Popen([*command, str(port)], stdout=subprocess.DEVNULL)
    while server.poll() is None:
        control = HTTPConnection("127.0.0.1", port, timeout=60)
        try:
            status, body = ask(control, "GET", ready_path)
            if status == 200:
                return server, control, body, time.perf_counter() - began
        except ConnectionError:
            time.sleep(0.0005)
    raise RuntimeError(f"{command[0]} did not start")


def cycle(control, port, reset, arm, fault):
    """Reset, arm a 503, and make one request on a new connection, as a test would."""
    began = time.perf_counter()
    assert ask(control, "POST", reset)[0] == 200
    assert ask(control, "POST", arm, fault)[0] in (200, 201)
    client = HTTPConnection("127.0.0.1", port, timeout=60)
    assert ask(client, "GET", "/process")[0] == 503
    client.close()
    return time.perf_counter() - began


def measure(command, ready_path, port_of, *steps):
    ready = []
    for last in (False, False, True):
        server, control, body, took = start(command, ready_path)
        ready.append(took)
        try:
            cycles = [cycle(control, port_of(control, body), *steps) for _ in range(2000 * last)]
        finally:
            server.terminate()
            server.wait()
    return statistics.median(ready), statistics.median(cycles[1000:])


def main(jar, folder):
    ours = measure(
        [MISFIRE, "serve", "--listen"], "/worlds/default",
        lambda _, body: int(json.loads(body)["env"]["MISFIRE_SANDBOX_URL"].split(":")[2]),
        "/worlds/default/reset", "/worlds/default/faults",
        {"faults": [{"on": "sandbox.list", "fault": "error", "status": 503}]})
    theirs = measure(
        ["java", "-jar", jar, "--bind-address", "127.0.0.1", "--root-dir", folder, "--port"],
        "/__admin/mappings",
        lambda control, _: control.port, "/__admin/reset", "/__admin/mappings",
        {"request": {"method": "GET", "url": "/process"}, "response": {"status": 503}})
    for name, us, them in zip(("ready", "warm cycle"), ours, theirs):
        print(f"{name}: misfire {us * 1e3:.2f} ms, WireMock {them * 1e3:.2f} ms, {them / us:.1f}x")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], scratch)
