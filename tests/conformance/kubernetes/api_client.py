"""A bare client of the Kubernetes API, which writes down what it is told."""

import json
import re
import time
from urllib.parse import quote

CASES = {}
MERGE, STRATEGIC, STEPS = (f"application/{kind}-patch+json"
                           for kind in ("merge", "strategic-merge", "json"))
# The fake gives the code, the reason and the fields at fault, and explains them in its own words.
OWN_WORDING = 400, 403, 413, 415, 422, 500
MASKS = [
    (r"\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b", "<uid>"),
    (r"20\d\d-\d\d-\d\dT[\d:.]+Z", "<time>"),
    (r'(?i)(resource ?version(?:": "|=|: | in \w+ \(| in record \()|current: )[1-9]\d*( \(\d+\))?',
     r"\1<version>"),
    (r'(continue(?:": "|=))eyJ[\w-]+', r"\1<token>"),
    (r'(?<=[-x])[bcdfghjklmnpqrstvwxz2456789]{5}(?=\\?["?])(?<!xxxxx)', "<random>"),
    (r"x{40,}", lambda run: f"<{len(run[0])} x>"),
]


class NotModelled(Exception):
    """The fake has said so, which ends the case."""


def case(function, name=None):
    name = name or function.__name__
    assert CASES.setdefault(name, function) is function, name
    return function


def cases(table):
    """Makes a case of each row, which the function gets after the client."""
    def add(function):
        for name, row in table.items():
            case(lambda api, row=row: function(api, row), f"{function.__name__}: {name}")
        return function
    return add


def find(value, path):
    """A list on the way gives a list of what is in each of its items."""
    if not path or value is None:
        return value
    if isinstance(value, list):
        return [find(item, path) for item in value]
    name, _, rest = path.partition(".")
    return find(value.get(name), rest)


def comparable(value):
    """Without what docs/kubernetes.md says is not compared."""
    if isinstance(value, list):
        return [comparable(item) for item in value]
    if not isinstance(value, dict):
        return value
    value = {key: comparable(item) for key, item in value.items() if key != "managedFields"}
    if value.get("code") in OWN_WORDING and value.pop("message"):
        if causes := find(value, "details.causes"):
            value["details"]["causes"] = sorted({f"{one['field']}: {one['reason']}"
                                                 for one in causes})
    return value


def picked(body, fields):
    if not fields or not isinstance(body, dict) or body.get("kind") == "Status":
        return body
    return {path: find(body, path) for path in fields.split()}


def is_plain_bookmark(event):
    return event["type"] == "BOOKMARK" and "annotations" not in event["object"]["metadata"]


class Api:
    """A request is like "GET pods/p", in the case's own namespace, whose name is written "@"."""

    def __init__(self, connect, namespace, headers=()):
        self.connect = connect
        self.namespace = namespace
        self.headers = dict(headers)
        self.answers = []

    def send(self, line, body=None, kind="application/json", accept="application/json"):
        method, target = line.replace("@", self.namespace).split(" ", 1)
        if not target.startswith("/"):
            root = "apis/batch/v1" if target.startswith("jobs") else "api/v1"
            target = f"/{root}/namespaces/{self.namespace}/{target}"
        if body is not None and not isinstance(body, bytes):
            body = json.dumps(body).replace('"@"', f'"{self.namespace}"').encode()
        connection = self.connect()
        connection.request(method, quote(target, safe="/?&="), body, {
            **self.headers, "Content-Type": kind, "Accept": accept, "Connection": "close"})
        reply = connection.getresponse()
        reply.line = line
        if reply.status == 501:
            raise NotModelled(json.load(reply)["message"])
        return reply

    def note(self, what, answer):
        text = json.dumps([what, comparable(answer)]).replace(self.namespace, "@")
        for pattern, mask in MASKS:
            text = re.sub(pattern, mask, text)
        self.answers.append(json.loads(text))

    def ask(self, line, body=None, fields=None, **options):
        """Notes the reply: all of it, or only these fields unless it is a Status."""
        reply = self.send(line, body, **options)
        kind = reply.getheader("Content-Type")
        answer = json.load(reply) if kind == "application/json" else kind
        wait = reply.getheader("Retry-After")
        self.note(line, [reply.status, picked(answer, fields), *([wait] if wait else [])])
        return answer

    def do(self, line, body=None, **options):
        """A step that only prepares."""
        reply = self.send(line, body, **options)
        answer = json.load(reply)
        assert reply.status < 400, (line, answer)
        return answer

    def names(self, line):
        self.ask("GET " + line, fields="items.metadata.name")

    def version(self):
        return self.do("GET configmaps")["metadata"]["resourceVersion"]

    def watch(self, target, seconds=3, **options):
        joint = "&" if "?" in target else "?"
        return self.send(f"GET {target}{joint}watch=1&timeoutSeconds={seconds}", **options)

    def hear(self, watch, fields="metadata.name"):
        """Notes all of a watch's events, or its refusal."""
        events = [json.loads(line) for line in watch]
        # How many bookmarks fit into the last two seconds is a matter of timing.
        while len(events) > 1 and all(map(is_plain_bookmark, events[-2:])):
            events.pop()
        self.note(watch.line, [watch.status, *(
            [event["type"], picked(event["object"], fields)] if "type" in event else event
            for event in events)])

    def until(self, target, path, wanted):
        for _ in range(400):
            found = find(json.load(self.send("GET " + target)), path)
            if found == wanted:
                return
            time.sleep(0.25)
        raise AssertionError((target, path, found))

    def until_gone(self, target):
        self.until(target, "code", 404)

    @staticmethod
    def settle():
        """Long enough for a real cluster's controllers to have done whatever they will."""
        time.sleep(4)
