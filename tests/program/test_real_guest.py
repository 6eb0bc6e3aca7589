"""`--guest real` as a user meets it. tests/unit/guest_contract_test.cpp has what guests share."""

import json
import shlex

import pytest
from conftest import CLIENTS, PYTHON, UNJUDGED, need

pytestmark = [pytest.mark.real_guest, pytest.mark.unsanitized]


def answer(misfire, client, **keys):
    """What the client prints with no fault."""
    result = misfire.run(f"({client}) > answer 2>&1", "--allow-write=answer", guest="real",
                         answer=UNJUDGED, **keys)
    assert result.status == 0, (result, (misfire.folder / "answer").read_text())
    return (misfire.folder / "answer").read_text()


def in_box(script, flags=""):
    return f"docker exec {flags} box bash -c {shlex.quote(script)}"


def retried(code, **keys):
    """A client that runs Python in a container again when the first reply is lost."""
    once = f'[ "$(docker exec box python3 -c {shlex.quote(code + "; print(1)")})" = 1 ]'
    return {"client": f"{once} || {once}", "guest": "real",
            "faults": [{"on": "docker.exec_start", "fault": "lose_reply"}], **keys}


APPENDS = 'open("/tmp/orders", "a").write("one")'
SERVES_ON_A_SOCKET = {"containers": [{"name": "box", "command": [
    "python3", "-c", "import socket, time; s = socket.create_server(('', 80)); time.sleep(1e5)"]}]}
TALKS = 'import socket; socket.create_connection(("localhost", 80))'


@pytest.mark.parametrize("code, status", [
    (APPENDS, 1),
    # A query to the guest's own name server, of which there is none, is meant for the outside.
    ('import socket; socket.socket().connect_ex(("localhost", 53))', 1),
    ("import platform", 0),
    ('import tempfile; tempfile.NamedTemporaryFile().write(b"x")', 0),
    ('open("/tmp/state", "w").write("ready")', 0),
])
def test_a_repeat_is_a_finding_only_if_it_was_seen_to_do_something(misfire, code, status):
    result = misfire.run(**retried(code))
    assert result.status == status and result.broken <= {"at_most_once"}, result


def test_the_advice_on_a_repeat_is_a_rule_under_which_the_program_still_runs(misfire):
    out = misfire.run(**retried(APPENDS)).out
    rule = json.loads("{%s}" % out.split("safe to repeat, add: ")[1].splitlines()[0])
    assert misfire.run(**retried(APPENDS, **rule)).status == 0


def test_what_a_program_had_another_do_is_for_a_rule_to_say(misfire):
    result = misfire.run(**retried(TALKS, world=SERVES_ON_A_SOCKET))
    assert result.status == 3 and "talks to another process" in result.out, result
    world = {**SERVES_ON_A_SOCKET, "commands": [{"match": "python3 *localhost*", "runs": True}]}
    assert misfire.run(**retried(TALKS, world=world)).broken == {"at_most_once"}


def test_a_saved_finding_replays_in_a_real_guest(misfire):
    client = retried(APPENDS)["client"]
    found = misfire("check", "--guest=real", "--faults=lose_reply", "--only=docker.exec_start",
                    "--", "sh", "-c", client).finding("at_most_once")
    replays = [misfire("run", found["replay"]).finding("at_most_once") for _ in range(3)]
    assert len({replay["trace_hash"] for replay in replays}) == 1
    assert misfire("run", found["replay"], "--guest=model").status == 3


def test_an_answer_is_not_said_to_ignore_what_a_real_program_printed(misfire):
    result = misfire("check", "--guest=real", "--faults=error", "--only=docker.exec_create", "--",
                     "sh", "-c", "set -e; a=$(docker exec box perl -e 'print 6*7'); echo $((a+1))")
    assert result.status == 0 and "depends on the data" not in result.out, result


def test_sudo_takes_its_user_in_any_spelling(misfire):
    script = "sudo -S -p 'a: ' -unobody whoami; sudo -H --user nobody -- whoami"
    assert answer(misfire, in_box(script)) == "nobody\nnobody\n"


def test_the_model_leads_people_to_a_real_guest(misfire):
    fails = misfire.run(**{**retried(APPENDS), "guest": "model"})
    assert "pass --guest real" in fails.out, fails
    assumed = misfire.run("docker exec box ./job || docker exec box ./job",
                          faults=[{"on": "docker.exec_inspect", "fault": "error"}])
    assert "With --guest real they are measured" in assumed.out, assumed
    lacks = misfire.run("docker exec box no-such-program", guest="real")
    assert lacks.status == 3 and '"images"' in lacks.out, lacks


def test_tmux_is_typed_into_and_read_on_simulated_time(misfire):
    need("tmux")
    screen = answer(misfire, "; ".join(in_box(line, "-e LANG=C.UTF-8") for line in [
        "tmux new -d -s t",
        "tmux send -t t 'sleep 600; date +%H:%M; tmux wait -S done' Enter; tmux wait done",
        "sleep 1; tmux capture-pane -p -t t"]))
    assert "\n00:10\n" in screen


def test_a_file_that_is_edited_with_no_time_passing_is_seen_anew(misfire):
    run = "python3 -c 'import m; print(m.x)'"
    script = f"cd /tmp; echo x=1 > m.py; {run}; sed -i s/1/2/ m.py; {run}; "
    script += "touch a; touch b; [ b -nt a ] && echo newer; tar cf - a b | tar xf - -C /srv"
    assert answer(misfire, in_box(script)) == "1\n2\nnewer\n"


def test_output_is_the_same_in_every_run(misfire):
    script = "echo $$ $RANDOM; mktemp; ls -l --full-time /tmp; nproc; python3 -c "
    script += "'import os, random; print(os.getpid(), random.random(), id(0), {*\"ab\"})'"
    assert answer(misfire, in_box(script)) == answer(misfire, in_box(script))


def test_a_build_runs_its_steps_and_its_image_keeps_their_files(misfire):
    (misfire.folder / "context").mkdir()
    (misfire.folder / "context/make.py").write_text("open('/usr/local/bin/hi', 'w').write(\n"
                                                    "    '#!/bin/sh\\necho hi from $(id -u)')")
    (misfire.folder / "context/Dockerfile").write_text(
        "FROM debian\nCOPY make.py /\nRUN python3 /make.py && chmod +x /usr/local/bin/hi\n"
        "USER nobody\nCMD [\"hi\"]\n")
    client = "docker build -q -t app context > /dev/null 2>&1 && docker run --rm app"
    assert answer(misfire, client) == "hi from 65534\n"


def test_compose_runs_services_that_share_a_volume(misfire, current_clients):
    (misfire.folder / "compose.json").write_text(json.dumps({"volumes": {"data": {}}, "services": {
        "writer": {"image": "a", "volumes": ["data:/v"], "init": True,
                   "command": ["perl", "-e",
                               'sleep 5; open F, ">/v/f"; print F 6*7; close F; sleep'],
                   "healthcheck": {"test": "test -s /v/f", "interval": "2s", "retries": 9}},
        "reader": {"image": "b", "volumes": ["data:/v"], "command": "cat /v/f",
                   "depends_on": {"writer": {"condition": "service_healthy"}}}}}))
    compose = f"{current_clients}/docker-compose -f compose.json -p p"
    client = f"{compose} run --rm -T reader 2> /dev/null; {compose} down -v 2> /dev/null"
    assert answer(misfire, client) == "42"


def test_a_published_port_leads_to_the_real_server(misfire):
    client = ("docker run -d --name web -p 8080 -w /etc x python3 -m http.server 8080 > /dev/null;"
              "sleep 1; port=$(docker port web 8080 | sed -n '1s/.*://p');"
              "curl -fsS localhost:$port/group; docker rm -f web")
    assert answer(misfire, client).startswith("root:x:0:\n")


@pytest.mark.parametrize("guest", ["model", "real"])
def test_a_hang_is_seen_soon_although_the_guest_keeps_waking(misfire, guest):
    world = {"containers": [{"name": "box", "command": ["sh", "-c", "while sleep 10; do :; done"]}]}
    hung = misfire.run("docker exec box true", guest=guest, world=world,
                       faults=[{"on": "docker.exec_create", "fault": "stall"}])
    assert "no progress for 20m" in hung.finding("bounded_time")["message"], hung
    assert answer(misfire, "docker exec box sh -c 'sleep 1500; echo late'", world=world) == "late\n"


def test_a_terminal_takes_the_size_that_it_is_given(misfire):
    code = """
import docker
api = docker.from_env().api
run = api.exec_create("box", ["sh", "-c", "sleep 1; stty size"], tty=True)
stream = api.exec_start(run, tty=True, stream=True)
api.exec_resize(run, height=40, width=132)
print(b"".join(stream).decode().strip())"""
    assert answer(misfire, f"{PYTHON} -c {shlex.quote(code)}") == "40 132\n"


def test_a_container_keeps_to_the_limits_that_it_is_given(misfire):
    client = ("docker run --rm --pids-limit 2 --ulimit nofile=50 x "
              "sh -c 'ulimit -n; sleep 1 & sleep 1 & wait' || true")
    assert answer(misfire, client) == "50\nsh: 0: Cannot fork\n"


PRODUCT = "perl -e 'print 6*7'"


@pytest.mark.parametrize("client", [
    f'ssh -F "$MISFIRE_SSH_CONFIG" vm {shlex.quote(PRODUCT)}',
    f'ssh -F "$MISFIRE_SSH_CONFIG" vm {shlex.quote("docker exec box " + PRODUCT + " | cat")}',
    f"kubectl exec box -- {PRODUCT}",
    "curl -fsS $MISFIRE_SANDBOX_URL/process -d "
    + shlex.quote(json.dumps({"command": PRODUCT, "waitForCompletion": True}))
    + " | grep -o 'stdout\":\"[0-9]*' | tr -dc 0-9",
], ids=["ssh", "docker in a VM", "kubernetes", "sandbox"])
def test_every_fake_has_one(misfire, client):
    if client.startswith("kubectl"):
        need("kubectl")
    assert answer(misfire, client) == "42"


def test_e2b_has_one(misfire, node, monkeypatch):
    monkeypatch.setenv("NODE_PATH", str(CLIENTS.parents[1] / "node_modules"))
    code = """require("e2b").Sandbox.create().then(async box => {
        await box.files.write("n", "7");
        process.stdout.write((await box.commands.run("perl -ne 'print 6*$_' n")).stdout);
        await box.kill(); })"""
    assert answer(misfire, f"{node} -e {shlex.quote(code)}") == "42"
