"""What unmodified clients see of the fake VM, with and without faults."""

import json

import pytest
from conftest import CLIENTS, REAL_FILES, UNJUDGED, need

pytestmark = pytest.mark.slow

COUNT = ["1 é\n", "2 →\n", "3 🏁\n"]
WHOLE = "".join(COUNT)
COMMANDS = [
    {"match": "./both", "stdout": "out\n", "stderr": "err\n", "exit": 3},
    {"match": "./stubborn", "takes": "1h", "ignores_term": True},
    {"match": "./long", "stdout": ["1\n", "2\n"], "takes": "1h"},
    {"match": "./count", "stdout": COUNT, "takes": "3s"},
    {"match": "./*", "stdout": COUNT, "takes": "300ms"},
]
EVERY_CLIENT = ["sprites", "control", "e2b", "kubernetes", "kubectl"]


@pytest.fixture
def observe(misfire, node):
    def run(client, *steps, faults=(), style="modal"):
        if client == "kubectl":
            need("kubectl")
        result = misfire.run(
            [node, CLIENTS / "vm/observe.mjs", client, *steps], REAL_FILES, faults=list(faults),
            world={"commands": COMMANDS, "vm": {"style": style}}, expect={"succeeds": False},
            answer=UNJUDGED)
        assert result.status == 0, result
        # The fault-free run comes first.
        runs = (misfire.folder / "seen.jsonl").read_text().splitlines()
        (misfire.folder / "seen.jsonl").unlink()
        return json.loads(runs[1 if faults else 0])
    return run


def on(command, fault, operation="vm.exec", **parameters):
    return {"on": operation, "match": command, "fault": fault, **parameters}


def ended(exit, out="", err=""):
    return {"exit": exit, "out": out, "err": err}


def complaint(seen):
    """The text of a loud failure: an exception, or for kubectl a message and exit 1."""
    assert "error" in seen or seen["exit"] == 1, seen
    return seen.get("error") or seen["err"]


# What each client makes of a command whose exit code never comes.
NO_EXIT = {"sprites": -1, "control": -1, "e2b": -1, "kubernetes": None, "kubectl": 0}
# After a lost transport, the API server of Kubernetes makes one up.
LOST = {**NO_EXIT, "kubernetes": 0}
# And what it says of a connection that breaks, falls silent or carries an error.
BROKEN = {"sprites": "WebSocket error", "control": "WebSocket error", "e2b": "terminated",
          "kubernetes": "closed with 1006", "kubectl": "error reading from error stream"}
SILENT = {"sprites": "keepalive timeout", "e2b": "TimeoutError"}


@pytest.mark.parametrize("client", EVERY_CLIENT)
def test_each_fault_of_a_command(observe, client):
    # The first frame of these holds the command's id.
    first_line = 2 if client in ("e2b", "control") else 1
    faults = [
        on("./lost", "exit_minus_one", keep_bytes=5),
        on("./unstarted", "exit_minus_one", ran=False),
        on("./cut", "cut", after_frames=first_line),
        on("./early", "end_early", after_frames=first_line),
        on("./stalled", "stall", after_frames=first_line),
        on("./split", "rechunk", size=3),
        on("./tail", "lose_tail"),
        on("./slow", "overrun", by="70s"),
        on("./killed", "kill", after_effect=True),
        on("cat -", "short_write", "vm.input" if client == "e2b" else "vm.exec"),
    ]
    # A Sprites exec socket has no frame for an error.
    if client != "sprites":
        faults.append(on("./inband", "inband_error", message="node is draining"))
    seen = observe(client, "./both", "cat", *[fault["match"] for fault in faults], faults=faults)

    exit_note = "command terminated with exit code 3\n" if client == "kubectl" else ""
    assert seen["./both"] == ended(3, "out\n", "err\n" + exit_note)
    assert seen["cat"] == ended(0, "abcdefgh")
    assert seen["./lost"] == ended(LOST[client], COUNT[0])
    assert seen["./unstarted"] == ended(LOST[client])
    assert BROKEN[client] in complaint(seen["./cut"])
    if client == "e2b":
        assert "missing EndStreamResponse" in complaint(seen["./early"])
        assert "sandbox was killed" in complaint(seen["./killed"])
    else:
        assert seen["./early"] == ended(NO_EXIT[client], COUNT[0])
        assert BROKEN[client] in complaint(seen["./killed"])
    for silence in "./stalled", "./slow":
        assert SILENT.get(client, "gave up") in complaint(seen[silence])
    assert seen["./split"] == ended(0, WHOLE)
    assert seen["./tail"] == ended(0, COUNT[0] + COUNT[1])
    assert seen["cat -"] == ended(0, "abcd")
    if client != "sprites":
        assert "node is draining" in complaint(seen["./inband"])


@pytest.mark.parametrize("client", EVERY_CLIENT)
def test_the_other_styles_of_a_lost_transport(observe, client):
    def lost(style):
        faults = [on("./lost", "exit_minus_one", keep_bytes=5)]
        return observe(client, "./lost", faults=faults, style=style)["./lost"]

    assert lost("sail") == ended(LOST[client])
    assert BROKEN[client] in complaint(lost("e2b"))


def test_a_local_vm_has_no_transport_to_lose(misfire, observe):
    seen = observe("sprites", "./killed", style="local",
                   faults=[on("./killed", "kill", after_effect=True)])
    assert seen["./killed"] == ended(137)
    result = misfire.run([need("kubectl"), "exec", "db", "--", "./x"],
                         world={"vm": {"style": "local"}}, faults=[on("./x", "exit_minus_one")])
    assert result.status == 3 and "never fired" in result.out, result


def test_rechunk_splits_a_character_between_messages(misfire, node):
    client = CLIENTS / "vm/sprites-by-piece.mjs"
    result = misfire("check", "--faults", "rechunk", "--", node, client)
    assert "\ufffd" in result.out and result.broken == {"complete_read"}, result


def test_sprites_sessions(observe):
    seen = observe("sprites", "terminal", "signal", "attach", "kill", "abandoned",
                   faults=[on("./long", "exit_minus_one", keep_bytes=0)])
    # On a terminal the client takes any clean close for exit 0.
    assert seen["terminal"] == {
        **ended(0, "out\r\nerr\r\n"), "messages": [["session_info", None], ["exit", 3]]}
    assert seen["signal"] == ended(143)
    assert seen["attach"] == {"command": "./count", **ended(0, WHOLE)}
    assert seen["kill"] == {"events": ["signal", "timeout", "killed", 137], "left": []}
    assert seen["abandoned"] == [[False], []]


def test_a_forgotten_session_cannot_be_killed(observe):
    seen = observe("sprites", "kill", faults=[{"on": "vm.signal", "fault": "forget"}])
    assert "session not found" in complaint(seen["kill"])


def test_commands_take_turns_on_a_control_socket(observe):
    seen = observe("control", "inTurn", faults=[on("cat", "delay_request")])
    assert seen["inTurn"] == [ended(0, "abcdefgh"), ended(3), ended(0, "c\n")]


def test_e2b_sandboxes_commands_and_files(observe):
    seen = observe("e2b", "lifeCycle", "expiry", "reconnect", "signal", "deadline", "files")
    assert seen["lifeCycle"] == {
        "before": ["node", True, 1], "kills": [True, False],
        "after": [False, 0, "SandboxNotFoundError"]}
    assert seen["expiry"] == [True, False]
    assert seen["reconnect"] == {
        "args": ["-l", "-c", "./count"], "rest": COUNT[1] + COUNT[2], "soon": ended(0),
        "later": "NotFoundError"}
    assert seen["signal"] == [True, -1, False]
    assert seen["deadline"] == ["TimeoutError", []]
    text = "größe\r\n--\r\n"
    assert seen["files"] == {"path": "/home/user/a.txt", "read": [text, "b", "", "raw"],
                             "cat": text, "missing": "FileNotFoundError"}


def test_e2b_file_service(observe):
    seen = observe("e2b", "folders")["folders"]
    link, sub = "/home/user/w/link", "/home/user/w/sub"
    assert seen["made"] == [True, False]
    assert seen["listed"] == [
        [link, sub], [link, sub, f"{sub}/a", f"{sub}/b"], [f"{link}/a", f"{link}/b"]]
    assert seen["moved"] == {
        "name": "c", "type": "file", "path": "/srv/new/c", "size": 3, "mode": 0o644,
        "permissions": "-rw-r--r--", "owner": "user", "group": "user", "metadata": {"kind": "note"}}
    assert (seen["year"], seen["link"]) == (2026, ["dir", "Lrwxrwxrwx", sub])
    for said, expected in zip(seen["refused"], [
            "exists but it is not a directory", "path is not a directory", "file exists",
            *["FileNotFoundError"] * 3], strict=True):
        assert expected in said
    assert (seen["exist"], seen["asRoot"]) == ([False, True], "/root/r")


def test_e2b_watches_a_folder(observe):
    rest = ["chmod,a,", "rename,a,", "create,c,", "remove,c,"]
    assert observe("e2b", "watch")["watch"] == {
        "near": ["create,a,3", "write,a,3", *rest],
        "all": ["create,a,", "write,a,", "create,sub/b,", "write,sub/b,", *rest, "create,late,"],
        "missing": "FileNotFoundError"}


def test_e2b_under_forget_lag_and_short_write(observe):
    seen = observe("e2b", "reconnect", "lookUp", "files", faults=[
        {"on": "vm.attach", "fault": "forget"}, on("late", "lag", "vm.get"),
        on("/d", "short_write", "vm.write_file", keep_bytes=2)])
    assert "NotFoundError" in complaint(seen["reconnect"])
    assert seen["lookUp"] == ["SandboxNotFoundError", "no error"]
    assert seen["files"]["read"][-1] == "ra"


@pytest.mark.parametrize("then, left, kubectl_says", [
    ("dead", ["TimeoutError", False, "TimeoutError", 1], "current phase is Failed"),
    ("removed", ["TimeoutError", False, "TimeoutError", 0], 'pods "doomed" not found'),
    ("replaced", ["SandboxError", True, "FileNotFoundError", 1], "again"),
])
def test_what_a_kill_leaves(observe, then, left, kubectl_says):
    faults = [on("./doomed", "kill", then=then, after_effect=True)]
    assert list(observe("e2b", "aftermath", faults=faults)["aftermath"].values()) == left
    again = observe("kubectl", "aftermath", faults=faults)["aftermath"]
    assert kubectl_says in again["out"] + again["err"]


def test_kubectl_reads_an_error_and_is_refused_spdy(observe):
    seen = observe("kubectl", "./refused", "./late",
                   faults=[on("./refused", "error"), on("vm1", "lag", "vm.get")])
    assert "Upgrade request required" in complaint(seen["./refused"])
    assert "Error from server (NotFound)" in complaint(seen["./late"])


def test_a_kubernetes_terminal_has_one_stream(observe):
    assert observe("kubernetes", "terminal")["terminal"] == ended(3, "out\r\nerr\r\n")


@pytest.mark.parametrize("request_, named", [
    ('"$MISFIRE_VM_URL/api/v1/nodes"', "GET /api/v1/nodes"),
    ('"$E2B_API_URL/v2/sandboxes" -d \'{"autoPause": true}\'', "autoPause"),
    ('"$E2B_SANDBOX_URL/process.Process/List" -d x', "not JSON"),
])
def test_what_is_not_modelled_is_named(misfire, request_, named):
    result = misfire.run(f"{need('curl')} -s {request_}")
    assert result.status == 3 and named in result.out, result


@pytest.mark.parametrize("path, kind, body, answer", [
    ("process.Process/Start", "application/connect+json", "{}", "*incomplete envelope*200"),
    ("process.Process/SendSignal", "application/json", '{"process": 7}', "*not_found*404"),
    ("process.Process/SendInput", "application/json", "[", "*invalid_argument*400"),
    ("files", "multipart/form-data; boundary=b", "--b", "*multipart*400"),
    ("v2/sandboxes", "application/json", '{"templateID": "a", "timeout": 1e30}', "*timeout*400"),
])
def test_a_malformed_request_gets_an_error(misfire, path, kind, body, answer):
    script = (f"{need('curl')} -s -w '%{{http_code}}' -H 'E2b-Sandbox-Id: a' -d '{body}' "
              f"-H 'Content-Type: {kind}' \"$MISFIRE_VM_URL/{path}\" | tr -cd '[:print:]'")
    result = misfire.run(script, expect={"answer": answer})
    assert result.status == 0, result


def test_a_kill_at_a_time_strikes_names_that_are_not_yet_in_use(observe):
    seen = observe("sprites", "./count", "./later",
                   faults=[{"on": "vm", "fault": "kill", "at": "1500ms"}])
    assert all("WebSocket error" in complaint(step) for step in seen.values())


def test_e2b_waits_for_a_job_in_the_background_that_has_the_output(misfire, node):
    script = """import("e2b").then(async ({ Sandbox }) => {
      const { commands } = await Sandbox.create();
      for (const tail of ["", ">/dev/null 2>&1"])
        await commands.run(`(sleep 2; echo late) ${tail} & echo first`)
          .then(({ stdout }) => process.stdout.write(stdout));
    })"""
    result = misfire.run([node, "-e", script], workdir=str(CLIENTS),
                         expect={"answer": "first\nlate\nfirst\n"})
    assert result.status == 0, result
