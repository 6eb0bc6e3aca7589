"""raw.py CODE: runs the code with the helpers below, and appends what it puts in `got` to "seen".

It speaks the wire protocols itself, for what the pinned SDKs cannot send or do not show.
"""

import json
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[4] / "scenarios/clients/python"))
from wire import Connection, HttpError  # noqa: E402

VM = "MISFIRE_VM_URL"
SPRITE = "/v1/sprites/s"


def ask(line, body=None, **headers):
    """Returns the status and the JSON of the reply."""
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    try:
        return 200, Connection(VM).request(line, body, headers).json()
    except HttpError as error:
        return error.status, json.loads(str(error).partition(": ")[2])


class Socket:
    def __init__(self, path):
        self.link = Connection(VM).request(f"GET {SPRITE}{path}", headers={
            "Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": "13",
            "Sec-WebSocket-Key": "dGhlIHNhbXBsZSBub25jZQ=="})

    def send(self, message, opcode=2):
        if isinstance(message, str):
            message, opcode = message.encode(), 1
        self.link.socket.sendall(bytes([0x80 | opcode, 0x80 | len(message), 0, 0, 0, 0]) + message)

    def start(self, **arguments):
        self.send("control:" + json.dumps({"type": "op.start", "op": "exec", "args": arguments}))

    def read(self):
        first, size = self.link.take(2)
        message = self.link.take(int.from_bytes(self.link.take(2)) if size == 126 else size)
        return "close" if first == 0x88 else message.decode("latin-1")


got = []
exec(sys.argv[1], {**globals(), "time": time})
with open("seen", "a") as seen:
    print(json.dumps(got), file=seen)
sys.exit(1)  # It claims nothing.
