"""Pairs of a real client and a fault, for going from the client's error back to the fault."""

import re

from conftest import PYTHON

URL = 'os.environ["MISFIRE_SANDBOX_URL"] + "/process"'
BODY = '{"command": "./migrate.sh", "waitForCompletion": True}'


def python(source):
    return [PYTHON, "-c", f"import os\n{source}"]


CLIENTS = {
    "curl": ["sh", "-c", """curl -fsS -m 20 $MISFIRE_SANDBOX_URL/process -d '{"command": "ls"}'"""],
    "requests": python(f"import requests\nr = requests.post({URL}, json={BODY}, timeout=20)\n"
                       "r.raise_for_status()\nprint(r.json()['stdout'])"),
    "httpx": python(f"import httpx\nr = httpx.post({URL}, json={BODY})\n"
                    "r.raise_for_status()\nprint(r.json()['stdout'])"),
    "docker-py": python("import docker\nbox = docker.from_env().containers.get('box')\n"
                        "print(box.exec_run('./migrate.sh').output)"),
    "fetch": ["node", "--input-type=module", "-e", """
        const reply = await fetch(process.env.MISFIRE_SANDBOX_URL + "/process");
        if (!reply.ok) throw new Error(`listing failed with status ${reply.status}`);
        console.log(await reply.json());"""],
    "docker": ["docker", "exec", "box", "./migrate.sh"],
    "kubectl": ["kubectl", "get", "--raw", "/api/v1/namespaces/default/pods"],
}

PAIRS = [
    ("curl", "sandbox.exec", {"fault": "lose_reply"}),
    ("curl", "sandbox.exec", {"fault": "error", "status": 504}),
    ("curl", "sandbox.exec", {"fault": "stall"}),
    ("requests", "sandbox.exec", {"fault": "lose_reply", "close": "reset"}),
    ("requests", "sandbox.exec", {"fault": "refuse"}),
    ("requests", "sandbox.exec", {"fault": "stall"}),
    ("requests", "sandbox.exec", {"fault": "throttle"}),
    ("httpx", "sandbox.exec", {"fault": "cut", "after_bytes": 7}),
    ("httpx", "sandbox.exec", {"fault": "drop_request"}),
    ("httpx", "sandbox.exec", {"fault": "garble"}),
    ("docker-py", "docker.exec_create", {"fault": "error", "status": 500}),
    ("docker-py", "docker.exec_inspect", {"fault": "lose_reply"}),
    ("docker-py", "docker.exec_start", {"fault": "stall"}),
    ("fetch", "sandbox.list", {"fault": "lose_reply"}),
    ("fetch", "sandbox.list", {"fault": "refuse"}),
    ("fetch", "sandbox.list", {"fault": "error", "status": 503}),
    ("docker", "docker.exec_create", {"fault": "lose_reply"}),
    ("docker", "docker.exec_start", {"fault": "forget"}),
    ("docker", "docker.inspect", {"fault": "lag"}),
    ("kubectl", "vm.list", {"fault": "cut"}),
]

UNRELATED = [
    'Traceback (most recent call last):\n  File "<string>", line 3, in <module>\n'
    "ZeroDivisionError: division by zero\n",
    "curl: (6) Could not resolve host: sandbox.example.test\n",
    "TypeError: fetch failed\n  [cause]: Error: getaddrinfo ENOTFOUND sandbox.example.test\n",
    'Traceback (most recent call last):\n  File "/srv/billing.py", line 9, in charge\n'
    "httpx.RemoteProtocolError: Server disconnected without sending a response.\n",
    "Error response from daemon: pull access denied for nothing, repository does not exist\n",
]


def error_under(misfire, client, on, fault):
    """What the client prints to standard error, with this run's real ports and folders in it."""
    keeps = ["sh", "-c", '"$@" 2>$TMPDIR/error || { cp $TMPDIR/error error.txt; exit 1; }', "-"]
    (misfire.folder / "error.txt").unlink(missing_ok=True)
    misfire.run([*keeps, *CLIENTS[client]], "--allow-write", "error.txt",
                faults=[{"on": on, **fault}])
    return (misfire.folder / "error.txt").read_text()


def as_in_production(error):
    """On another host, with other ids, and through a logger."""
    error = re.sub(r"http://127\.0\.0\.1:\d+", "https://sandbox-7f.example.test", error)
    error = re.sub(r"[0-9a-f]{64}", "5e" * 32, error).replace("/usr/lib/", "/opt/venv/lib/")
    lines = ["starting job 81", *error.splitlines(), "job 81 is over"]
    return "".join(f"2026-03-04T02:11:09.512Z worker-3 | {line}\r\n" for line in lines)


def reproduce(misfire, client, error, *flags):
    (misfire.folder / "error.txt").write_text(error)
    return misfire("reproduce", "error.txt", *flags, "--", *CLIENTS[client])
