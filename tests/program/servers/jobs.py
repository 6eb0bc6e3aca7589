"""Runs commands for a client. Its arguments choose when it remembers a key, and what it logs."""

import json
import os
import subprocess
import sys
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

sessions, replies, locks = set(), {}, {}


def add_row(row, delay):
    time.sleep(delay)
    with open("rows", "a") as rows:
        print(row, file=rows)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self, status, value):
        body = json.dumps(value).encode()
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for event in ("data: alpha\n\n", "data: beta\n\n", "data: gamma\n\n", "event: end\n\n", ""):
            self.wfile.write(f"{len(event):x}\r\n{event}\r\n".encode())
            time.sleep(1 if event.startswith("data") else 0)

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path == "/sessions":
            sessions.add(session := uuid.uuid4().hex)
            return self.answer(201, {"id": session})
        if self.path == "/rows":
            threading.Thread(target=add_row, args=[body["row"], body.get("after", 0)]).start()
            return self.answer(200, {})
        if self.path.split("/")[2] not in sessions:
            return self.answer(404, {})
        key = self.headers["Idempotency-Key"]
        with locks.setdefault(key if "careful" in sys.argv else uuid.uuid4(), threading.Lock()):
            if key not in replies:
                done = subprocess.run(body["command"], shell=True, capture_output=True, text=True)
                replies[key] = {"out": done.stdout, "exit": done.returncode}
        self.answer(200, replies[key])

    def log_message(self, *_):
        if "logs" in sys.argv:
            with open("requests.txt", "a") as log:
                print(self.requestline, file=log)


ThreadingHTTPServer(("", int(os.environ["PORT"])), Handler).serve_forever()
