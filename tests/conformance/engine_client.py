"""A bare client of the Engine API, which writes down what it is told."""

import base64
import http.client
import io
import itertools
import json
import re
import select
import socket
import struct
import tarfile
import time

from engine_commands import IDLE, IMAGE

CASES = {}
SERIAL = itertools.count()


def case(function):
    CASES[function.__name__] = function
    return function


def frames(data):
    found = []
    while data:
        stream, size = struct.unpack(">BxxxI", data[:8])
        found.append([stream, data[8:8 + size].decode()])
        data = data[8 + size:]
    return found


def tar(*entries):
    """Each entry is a name; bytes, a link's target or None for a directory; and permissions."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, content, mode in entries:
            header = tarfile.TarInfo(name)
            header.type = tarfile.DIRTYPE if content is None else tarfile.REGTYPE
            if isinstance(content, str):
                header.type, header.linkname, content = tarfile.SYMTYPE, content, None
            header.size, header.mode = len(content or b""), mode
            archive.addfile(header, io.BytesIO(content or b""))
    return packed.getvalue()


def untar(data):
    with tarfile.open(fileobj=io.BytesIO(data)) as archive:
        return [[m.name, archive.extractfile(m).read().decode() if m.isfile() else None,
                 oct(m.mode & 0o7777)] for m in archive]


def pick(value, paths):
    picked = {}
    for path in paths.split():
        found = value
        for key in path.split("."):
            found = found[key]
        picked[path] = bool(found) if path.endswith("Pid") else found
    return picked


class Reply:
    """Its head has arrived; its body is read when asked for."""

    def __init__(self, connection, method):
        self.connection = connection
        self.head = http.client.HTTPResponse(connection, method=method)
        self.head.begin()
        self.status = self.head.status
        self.broken = False
        self.data = None

    def pending(self):
        return not select.select([self.connection], [], [], 0.5)[0]

    def take(self, size):
        return (self.head.fp if self.status == 101 else self.head).read(size)

    def read(self):
        if self.data is None:
            try:
                self.data = self.take(None)
            except http.client.IncompleteRead as error:
                self.data, self.broken = error.partial, True
            self.close()
        return self.data

    def json(self):
        return json.loads(self.read())

    def close(self):
        self.head.close()
        self.connection.close()

    def summary(self, fields=None):
        data = self.read()
        kind = self.head.getheader("Content-Type")
        if data and kind == "application/json":
            body = pick(self.json(), fields) if fields and self.status < 400 else self.json()
        elif kind == "application/x-tar":
            body = untar(data)
        else:
            body = frames(data) if data[:1] in (b"\1", b"\2") else data.decode()
        summary = {"status": self.status, "type": kind, "body": body}
        if self.head.getheader("Transfer-Encoding"):
            summary["chunked"] = "broken" if self.broken else "whole"
        if stat := self.head.getheader("X-Docker-Container-Path-Stat"):
            summary["stat"] = pick(json.loads(base64.b64decode(stat)), "name size mode linkTarget")
        return summary


class Engine:
    """In a request, "@x" is a name of this case's own. What others made is never changed."""

    def __init__(self, path, version, owner=0):
        self.path = path
        self.version = version
        self.prefix = f"misfire-conformance-{owner}-{next(SERIAL)}-"
        self.created = []
        self.images = []
        self.answers = []

    def connect(self):
        connection = socket.socket(socket.AF_UNIX)
        connection.settimeout(60)
        try:
            connection.connect(self.path)
        except OSError:
            connection.close()
            raise
        return connection

    def send(self, line, body=None, upgrade=False, connection=None):
        kind = "application/x-tar" if isinstance(body, bytes) else "application/json"
        if not isinstance(body, bytes):
            body = b"" if body is None else json.dumps(body).replace("@", self.prefix).encode()
        sent = line if " /v1." in line else line.replace(" /", f" /v{self.version}/", 1)
        head = (f"{sent.replace('@', self.prefix)} HTTP/1.1\r\nHost: docker\r\n"
                f"Content-Type: {kind}\r\nContent-Length: {len(body)}\r\n")
        if upgrade:
            head += "Connection: Upgrade\r\nUpgrade: tcp\r\n"
        connection = connection or self.connect()
        connection.sendall(head.encode() + b"\r\n" + body)
        reply = Reply(connection, line.split()[0])
        reply.line = line
        if "/containers/create" in line and reply.status == 201:
            self.created.append(reply.json()["Id"])
        if "/commit" in line and reply.status == 201:
            self.images.append(reply.json()["Id"])
        return reply

    def note(self, what, answer):
        text = json.dumps([what, answer]).replace(self.prefix, "@")
        text = re.sub(r"\b[0-9a-f]{64}\b", "<id>", text)
        text = re.sub(r"\b[0-9a-f]{12}\b", "<short id>", text)
        text = re.sub(r"(since|until)=\d[\d.]+", r"\1=<time>", text)
        text = re.sub(r"2\d{3}-\d\d-\d\dT[\d:.]+Z", "<time>", text)
        text = re.sub(r"0{1000,}", lambda zeros: f"<{len(zeros[0])} zeros>", text)
        self.answers.append(json.loads(text))

    def hear(self, reply, fields=None):
        self.note(reply.line, reply.summary(fields))
        return reply

    def ask(self, line, body=None, fields=None, **options):
        return self.hear(self.send(line, body, **options), fields)

    def do(self, line, body=None):
        """A step that only prepares."""
        reply = self.send(line, body)
        reply.read()
        assert reply.status < 400, (line, reply.read())
        return reply

    def create(self, command, name="c", **config):
        body = {"Image": IMAGE, "Cmd": command, **config}
        return self.do(f"POST /containers/create?name=@{name}", body).json()["Id"]

    def start(self, command=IDLE, name="c", **config):
        made = self.create(command, name, **config)
        self.do(f"POST /containers/@{name}/start")
        return made

    def run(self, command, name="c", **config):
        self.start(command, name, **config)
        self.do(f"POST /containers/@{name}/wait")

    def output(self, script, name="c", **config):
        self.run(["sh", "-c", script], name, **config)
        self.note(script, frames(self.do(f"GET /containers/@{name}/logs?stdout=1&stderr=1").read()))

    def await_state(self, condition):
        for _ in range(300):
            state = self.do("GET /containers/@c/json").json()["State"]
            if condition(state):
                return state
            time.sleep(0.1)
        raise AssertionError(state)

    def await_output(self, name="c"):
        while not self.do(f"GET /containers/@{name}/logs?stdout=1").read():
            time.sleep(0.1)

    def exec(self, command, name="c", **config):
        body = {"Cmd": command, "AttachStdout": True, "AttachStderr": True, **config}
        return "/exec/" + self.do(f"POST /containers/@{name}/exec", body).json()["Id"]

    def state(self, name="c"):
        fields = "Status Running Pid ExitCode Error StartedAt FinishedAt".split()
        self.ask(f"GET /containers/@{name}/json", fields=" ".join("State." + f for f in fields))

    def exec_state(self, path):
        self.ask(f"GET {path}/json", fields="Running ExitCode Pid")

    @staticmethod
    def filtered(line, **filters):
        return f"{line}filters={json.dumps(filters, separators=',:')}"

    def names(self, query="all=1", **filters):
        line = self.filtered(f"GET /containers/json?{query}&", **{"name": ["@"], **filters})
        self.note(line, [entry["Names"] for entry in self.do(line).json()])

    def send_build(self, text, query="", files=()):
        dockerfile = ("Dockerfile", text.replace("@", self.prefix).encode(), 0o644)
        return self.send(f"POST /build?{query}", tar(dockerfile, *files))

    def build_messages(self, reply):
        """Also learns what the build made, so that it can be removed."""
        messages = [json.loads(line) for line in reply.read().splitlines()]
        text = "".join(message.get("stream", "") for message in messages)
        self.created += re.findall(r"Running in (\w+)", text)
        self.images += re.findall(r"^sha256:\w+", text)
        for step in text.split("Step "):
            if not re.match(r"\S+ : FROM(?!.*build trigger)", step, re.DOTALL):
                self.images += re.findall(r" ---> (\w+)\n", step)
        return messages

    def hear_build(self, reply):
        """How a command's output is split into messages is a matter of timing."""
        told = []
        for message in self.build_messages(reply):
            if list(message) == ["stream"] and told and isinstance(told[-1], str):
                told[-1] += message["stream"]
            else:
                told.append(message["stream"] if list(message) == ["stream"] else message)
        self.note(reply.line, [reply.status, reply.head.getheader("Content-Type"), *told])

    def build(self, steps, query="", files=()):
        """A build that only prepares. Gives the image's id."""
        messages = self.build_messages(self.send_build(f"FROM {IMAGE}\n{steps}", query, files))
        assert "Successfully" in messages[-1].get("stream", ""), messages
        return [message["aux"]["ID"] for message in messages if "aux" in message][-1]

    def clean_up(self):
        for made in self.created:
            # A real daemon may refuse while it is still restarting or removing the container.
            for _ in range(5):
                reply = self.send(f"DELETE /containers/{made}?force=1&v=1")
                reply.read()
                if reply.status in (204, 404):
                    break
                time.sleep(0.5)
        if self.version == "1.41":
            return  # Its cases make nothing else.
        for network in self.do(self.filtered("GET /networks?", name=["@"])).json():
            self.do(f"DELETE /networks/{network['Id']}")
        for volume in self.do(self.filtered("GET /volumes?", name=["@"])).json()["Volumes"]:
            self.do(f"DELETE /volumes/{volume['Name']}")
        tags = [tag for image in self.do("GET /images/json").json() for tag in image["RepoTags"]]
        for made in [tag for tag in tags if self.prefix in tag] + self.images[::-1]:
            self.send(f"DELETE /images/{made}").read()
