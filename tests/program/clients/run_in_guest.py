"""run_in_guest.py WAY COMMAND [TIMES]: runs a shell command in a fake, and prints the size of the
reply that carries its output. It keeps none of that, so its own memory stays small."""

import json
import os
import socket
import sys
import time
from urllib.parse import quote

way, command, *times = sys.argv[1:]
ARGV = ["sh", "-c", command]
UPGRADE = ("Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"
           "Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n")


def ask(variable, line, body=b"", headers="Content-Type: application/json\r\n"):
    """Returns the size of the reply, and the end of its body."""
    address = os.environ[variable].partition("://")[2]
    peer = socket.socket(socket.AF_UNIX if address.startswith("/") else socket.AF_INET)
    peer.connect(address if address.startswith("/") else ("127.0.0.1", int(address.split(":")[1])))
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    version = "1.1" if UPGRADE in headers else "1.0"
    head = f"{line} HTTP/{version}\r\nHost: x\r\n{headers}Content-Length: {len(body)}\r\n\r\n"
    peer.sendall(head.encode() + body)
    size, end = 0, b""
    with peer:
        while more := peer.recv(1 << 20):
            size, end = size + len(more), (end + more)[-4096:]
    return size, end.partition(b"\r\n\r\n")[2]


def container(argv):
    made = ask("DOCKER_HOST", "POST /containers/create", {"Image": "bb", "Cmd": argv})[1]
    path = "/containers/" + json.loads(made)["Id"]
    ask("DOCKER_HOST", f"POST {path}/start")
    return path


def docker_exec():
    made = ask("DOCKER_HOST", f"POST {container(['sleep', '9999'])}/exec",
               {"Cmd": ARGV, "AttachStdout": True})[1]
    return ask("DOCKER_HOST", f"POST /exec/{json.loads(made)['Id']}/start", {})


def docker_logs():
    return ask("DOCKER_HOST", f"GET {container(ARGV)}/logs?stdout=1&follow=1")


def sandbox(headers=""):
    return ask("MISFIRE_SANDBOX_URL", "POST /process",
               {"command": command, "name": "job", "waitForCompletion": True}, headers)


def sandbox_stream():
    return sandbox("Accept: text/event-stream\r\n")


def sandbox_logs():
    sandbox()
    return ask("MISFIRE_SANDBOX_URL", "GET /process/job/logs/stream")


def sandbox_polls():
    sandbox()
    return [ask("MISFIRE_SANDBOX_URL", "GET /process/job") for _ in range(99)][-1]


def sprites():
    query = "&".join(f"cmd={quote(word)}" for word in ARGV)
    return ask("MISFIRE_VM_URL", f"GET /v1/sprites/a/exec?{query}", headers=UPGRADE)


def e2b():
    message = json.dumps({"process": {"cmd": "sh", "args": ARGV[1:]}}).encode()
    return ask("MISFIRE_VM_URL", "POST /process.Process/Start", len(message).to_bytes(5) + message,
               "Content-Type: application/connect+json\r\nE2b-Sandbox-Id: a\r\n")


def pod(argv):
    pods = "/api/v1/namespaces/default/pods"
    ask("MISFIRE_VM_URL", f"POST {pods}", {"metadata": {"name": "p"}, "spec": {
        "restartPolicy": "Never", "containers": [{"name": "c", "image": "bb", "command": argv}]}})
    while b'"phase":"Pending"' in ask("MISFIRE_VM_URL", f"GET {pods}/p")[1]:
        time.sleep(1)
    return f"{pods}/p"


def kubernetes_exec():
    query = "&".join(f"command={quote(word)}" for word in ARGV)
    return ask("MISFIRE_VM_URL", f"GET {pod(['sleep', '9999'])}/exec?stdout=true&{query}",
               headers=UPGRADE + "Sec-WebSocket-Protocol: v4.channel.k8s.io\r\n")


def kubernetes_log():
    return ask("MISFIRE_VM_URL", f"GET {pod(ARGV)}/log?follow=true")


print(sum(globals()[way]()[0] for _ in range(int(times[0]) if times else 1)))
