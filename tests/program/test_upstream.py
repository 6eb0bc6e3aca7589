"""Faults in front of a server that is already up, and scenarios recorded from it.

The daemon here is a second misfire's fake. With MISFIRE_DOCKERD_SOCKET it is that real one, which
must be disposable and have an image named bb.
"""

import json
import os
import re
import signal
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from conftest import MISFIRE, PYTHON, eventually, need

COUNT = "for n in one two three; do echo $n; sleep 0.2; done"
CLIENT = ["sh", "-c",
          f"""id=$(docker run -d "$@" bb sleep 600) && docker exec $id sh -c '{COUNT}'"""]


@pytest.fixture
def daemon():
    need("docker")
    if socket := os.environ.get("MISFIRE_DOCKERD_SOCKET"):
        yield f"unix://{socket}"
        return
    with subprocess.Popen([MISFIRE, "serve"], stdout=subprocess.PIPE, text=True) as served:
        try:
            export = next(line for line in served.stdout if "DOCKER_HOST" in line)
            yield export.split("=")[1].strip()
        finally:
            served.terminate()


@pytest.fixture
def counter():
    """Answers each request with its Host header after `wait` seconds, and keeps the paths."""
    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_POST(self):
            server.paths.append(self.path)
            time.sleep(server.wait)
            self.send_response(200)
            self.send_header("Content-Length", str(len(self.headers["Host"])))
            self.end_headers()
            self.wfile.write(self.headers["Host"].encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.paths, server.wait, server.host = [], 0, f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def leftovers(daemon):
    return [subprocess.check_output(["docker", "-H", daemon, *words, "-q"], text=True)
            for words in (["ps", "-a"], ["network", "ls"], ["volume", "ls"])]


@pytest.mark.slow
def test_a_cut_exec_is_found_on_the_daemon_and_on_the_recorded_fake(misfire, daemon):
    before = leftovers(daemon)
    flags = "--upstream", f"docker={daemon}"
    cut = {"on": "docker.exec_start", "fault": "cut"}
    real = misfire("shrink", misfire.scenario(client=CLIENT, faults=[cut]), *flags)
    assert real.finding("complete_read")["details"] == ["- two", "- three"]
    assert real.finding("complete_read")["replay_flags"] == list(flags)
    assert "files in a real container cannot be seen" in real.out
    assert misfire("init", *flags, "--", *CLIENT).status == 0
    assert leftovers(daemon) == before
    fake = misfire("check", "misfire.json", "--faults", "cut")
    assert fake.finding("complete_read")["cause"] == "docker.exec_start"
    assert fake.finding("complete_read")["details"] == ["- two", "- three"]


def test_a_container_whose_creation_the_client_never_heard_of_is_removed(misfire, daemon):
    before = leftovers(daemon)
    create = "docker create bb true >/dev/null"
    result = misfire.run(f"docker network create net >/dev/null; {create} || {create}",
                         "--upstream", f"docker={daemon}",
                         faults=[{"on": "docker.create", "fault": "lose_reply", "after": "0s"}])
    assert result.status == 1 and "left a container behind" in result.out, result
    assert leftovers(daemon) == before


@pytest.mark.parametrize("operation, make, remove", [
    ("volume_create", "docker volume create", "docker volume rm $made"),
    ("volume_create", "docker volume create v$RANDOM", "docker volume rm $made"),
    ("remove", "docker create -v /data bb true", "docker rm -v $made"),
])
def test_a_leaked_volume_is_seen_and_removed(misfire, daemon, operation, make, remove):
    before = leftovers(daemon)
    # A lost request to remove a container is made again, without the -v.
    fault = {"fault": "error"} if operation == "remove" else {"fault": "lose_reply", "after": "0s"}
    script = f"made=$({make} || {make}); {{ {remove} || docker rm $made; }} >/dev/null"
    result = misfire.run(["bash", "-c", script], "--upstream", f"docker={daemon}",
                         faults=[{"on": f"docker.{operation}", **fault}])
    assert result.status == 1 and "left a volume behind" in result.out, result
    assert leftovers(daemon) == before


def test_only_the_volumes_that_a_run_made_are_removed(misfire, daemon):
    def docker(*words):
        return subprocess.check_output(["docker", "-H", daemon, *words], text=True).strip()

    named, unnamed = docker("volume", "create", "theirs"), docker("volume", "create")
    container = docker("create", "-v", "/data", "bb", "true")
    before = leftovers(daemon)
    result = misfire.run(f"""set -e; exec >/dev/null
        docker volume create {named}; docker volume create {unnamed}
        docker run --rm -v {named}:/a -v {unnamed}:/b -v ours:/c -v /d bb true
        docker rm $(docker create -v /e bb true); docker inspect {container}
        for n in 1 2 3 4; do docker volume create & done; wait
    """, "--upstream", f"docker={daemon}")
    assert result.status == 0 and "left something" not in result.out, result
    assert leftovers(daemon) == before
    docker("rm", "-v", container)
    docker("volume", "rm", named, unnamed)


def test_volumes_are_removed_after_ctrl_c(misfire, daemon):
    before = leftovers(daemon)
    client = "docker volume create; docker run -d -v /data -v ours:/b bb sleep 600; sleep 60"
    with subprocess.Popen([MISFIRE, "run", misfire.scenario(client=["sh", "-c", client]),
                           "--upstream", f"docker={daemon}"], cwd=misfire.folder) as run:
        made = eventually(lambda: leftovers(daemon)[0] != before[0])
        run.send_signal(signal.SIGINT)
    assert made and leftovers(daemon) == before


def test_a_daemon_that_hangs_up_does_not_hold_the_client_up(misfire):
    class HangsUp(BaseHTTPRequestHandler):
        def handle(self):
            self.rfile.readline()

    with ThreadingHTTPServer(("127.0.0.1", 0), HangsUp) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        result = misfire.run(
            'curl -s -m 9 -d {} --unix-socket "${DOCKER_HOST#unix://}" d/volumes/create; echo $?',
            "--upstream", f"docker=127.0.0.1:{server.server_port}", expect={"answer": "52\n"})
        server.shutdown()
    assert result.status == 0 and "did not list its volumes" in result.out, result


def test_no_token_or_environment_value_is_recorded(misfire, daemon, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", "hunter2-of-the-shell")
    monkeypatch.setenv("REGION", "atlantis-9")
    (misfire.folder / "client.sh").write_text("""
        docker run --rm -e REGION -e N=7 bb sh -c 'echo in $REGION; env'
        docker run --rm bb echo $DEPLOY_TOKEN ghp_0123456789abcdefghij https://me:sesame@a.test
        docker run --rm bb echo plain --password swordfish 'Authorization: Bearer abcdefgh123'
    """)
    assert misfire("init", "--upstream", f"docker={daemon}", "--", "sh", "client.sh").status == 0
    text = (misfire.folder / "misfire.json").read_text()
    assert not re.findall("hunter2|atlantis|N=7|ghp_|sesame|swordfish|abcdefgh", text), text
    assert "in <hidden>" in text and '"echo plain --password *' in text
    replayed = misfire("run", "misfire.json")
    assert replayed.status == 0 and "matches no command" not in replayed.out, replayed


def test_a_search_says_how_many_runs_it_will_make(misfire, counter):
    result = misfire("check", "--upstream", f"http=http://{counter.host}", "--faults", "rechunk",
                     "--", "sh", "-c", "curl -fs -X POST $MISFIRE_HTTP_URL/jobs?a=%2F")
    plans = result.report["scenarios"][0]["coverage"]["plans"]
    assert result.status == 0 and f"about {plans} more times" in result.err, result
    assert counter.paths == ["/jobs?a=%2F"] * result.report["runs"]
    assert "no_leak was not judged" in result.out


@pytest.mark.parametrize("rules, status", [
    ([], 3), ([{"match": "POST /jobs"}], 1), ([{"match": "POST /jobs", "repeatable": True}], 0)])
def test_a_repeated_request_is_unknown_until_the_scenario_says(misfire, counter, rules, status):
    post = "curl -fs -X POST $MISFIRE_HTTP_URL/jobs"
    result = misfire.run(f"{post} || {post}", "--upstream", f"http={counter.host}",
                         faults=[{"on": "http.post", "fault": "lose_reply"}],
                         world={"commands": rules})
    assert result.status == status, result
    assert ("at_most_once could not be judged" in result.out) == (status == 3)


@pytest.mark.parametrize("upstream, message", [
    ("docker", "expected PROVIDER=ADDRESS"), ("dokcer=./d.sock", 'did you mean "docker"'),
    ("docker=unix://d.sock", "No such file"), ("http=https://jobs.example.test", "no TLS")])
def test_a_bad_upstream_is_named(misfire, upstream, message):
    result = misfire("check", "--upstream", upstream, "--", "true")
    assert result.status == 2 and message in result.err, result


@pytest.mark.slow
@pytest.mark.parametrize("runtime", ["python", "node"])
def test_a_slow_allowed_peer_does_not_trip_a_long_timeout(misfire, counter, runtime, node):
    counter.wait = 2.5
    url = json.dumps(f"http://{counter.host}/")
    client = [PYTHON, "-c", f"""
import os, urllib.request
urllib.request.urlopen({url}, b"", timeout=60)
urllib.request.urlopen(os.environ["MISFIRE_SANDBOX_URL"] + "/process")
"""] if runtime == "python" else [node, "-e", f"""
require("http").request({url}, {{method: "POST", timeout: 60000}}, async () => {{
  await fetch(process.env.MISFIRE_SANDBOX_URL + "/process");
  process.exit(0);
}}).on("timeout", () => process.exit(1)).end();
"""]
    result = misfire("init", "--allow", counter.host, "--", *client)
    assert result.status == 0 and "did not succeed" not in result.out, result
