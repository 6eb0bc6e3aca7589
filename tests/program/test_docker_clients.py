"""The unmodified Docker clients against the fake daemon, without faults and under each kind."""

import json
import os
import textwrap

import pytest
from conftest import CLIENTS, PYTHON, REAL_FILES, UNJUDGED, need

WORLD = {
    "commands": [
        {"match": "job", "stdout": ["a\n", "b\n", "c\n"], "exit": 3, "takes": "3s"},
        {"match": "nope", "missing": True},
    ],
    "files": {"/etc/motd": "welcome\n"},
    "missing_images": ["tool*"],
}


def last_run(misfire, script, faults=()):
    """What a shell script printed, on both streams, in the run with these faults."""
    # Each run leaves its own file, and the second is the one with the faults.
    wrapped = f'n=$(ls | grep -c ^seen); exec >"seen$n" 2>&1\n{textwrap.dedent(script)}\nexit 0'
    result = misfire.run(wrapped, REAL_FILES, world=WORLD, faults=list(faults), answer=UNJUDGED)
    assert result.status in ((0, 1) if faults else (0,)), result
    seen = [(misfire.folder / f"seen{n}").read_bytes().decode() for n in (0, 1)]
    assert not faults or seen[0] != seen[1], "the client saw nothing of the fault"
    return seen[1]


@pytest.fixture
def cli(misfire):
    """MISFIRE_DOCKER_CLI names another docker program to test."""
    program = os.environ.get("MISFIRE_DOCKER_CLI") or need("docker")
    define = f'docker() {{ timeout 60 {program} "$@"; echo "exit $?"; }}\n'
    return lambda script, *faults: last_run(misfire, define + textwrap.dedent(script), faults)


@pytest.fixture
def py(misfire):
    def run(script, *faults):
        (misfire.folder / "client.py").write_text(
            "import docker, time\nclient = docker.from_env()\nbox = client.containers.get('box')\n"
            + textwrap.dedent(script))
        return last_run(misfire, f"{PYTHON} -u client.py", faults)
    return run


def fault(kind, on, **parameters):
    return {"fault": kind, "on": "docker." + on, **parameters}


@pytest.mark.parametrize("script, seen", [
    ("docker run --rm busybox job; docker ps -a --format '{{.Names}}'",
     "a\nb\nc\nexit 3\nbox\nexit 0\n"),
    ("docker run -t busybox job", "a\r\nb\r\nc\r\nexit 3\n"),
    ("echo in | docker run -i --rm busybox cat", "in\nexit 0\n"),
    ("docker run -d --name bg busybox job >/dev/null; docker logs -f bg; docker wait bg",
     "a\nb\nc\nexit 0\n3\nexit 0\n"),
    ("docker create --name jj busybox job >/dev/null; docker start -a jj; docker logs -n 1 jj",
     "a\nb\nc\nexit 3\nc\nexit 0\n"),
    ("docker run --name jj busybox job >/dev/null; docker logs -t --since 1767225603 jj"
     " | cut -c-19,31-",
     "2026-01-01T00:00:03 c\nexit 0\n"),
    ("echo in | docker exec -i box cat; docker exec -t box job; docker exec -d box job",
     "in\nexit 0\na\r\nb\r\nc\r\nexit 3\nexit 0\n"),
    ("docker restart box; docker stop box; docker ps -a -f exited=137 --format '{{.Names}}'",
     "box\nexit 0\n" * 3),
    ("mkdir -p d; echo é >d/é; docker cp d box:/tmp; docker exec box cat /tmp/d/é;"
     "rm -rf back; docker cp box:/tmp/d back; cat back/é", "exit 0\né\nexit 0\nexit 0\né\n"),
    ("docker image inspect -f '{{.RepoTags}}' a/b:1; docker inspect -f '{{.Os}}' busybox",
     "[a/b:1]\nexit 0\nlinux\nexit 0\n"),
    ("docker version -f '{{.Server.Os}}'; docker info -f '{{.ContainersRunning}}'",
     "linux\nexit 0\n1\nexit 0\n"),
])
def test_the_cli_does_what_it_should(cli, script, seen):
    assert cli(script) == seen


@pytest.mark.parametrize("script, words, status", [
    ("docker inspect gone", "o such object: gone", 1),
    ("docker ps -f colour=red", "nvalid filter 'colour'", 1),
    ("docker run --rm busybox nope", "executable file not found", 127),
    ("docker run busybox nope", "executable file not found", 127),
    ("docker exec box nope", "OCI runtime exec failed", 126),
    ("docker run --name jj --log-driver none busybox echo shown; docker logs jj",
     "shown\nexit 0\nError response from daemon: configured logging driver does not support", 1),
    ("docker cp box:/nowhere .", "/nowhere", 1),
    ("docker run tool job", "Downloaded newer image for tool:latest\na\nb\nc\n", 3),
    ("docker pull busybox", "Image is up to date for busybox:latest", 0),
])
def test_the_cli_says_what_happened(cli, script, words, status):
    seen = cli(script)
    assert words in seen and seen.endswith(f"exit {status}\n"), seen


def test_docker_py_uses_each_part(py):
    assert py("""
        print(client.images.pull("tool").tags)
        print(client.containers.run("tool", "echo hi", remove=True))
        job = client.containers.run("tool", "job", detach=True, labels={"k": "v w"})
        print(list(job.logs(stream=True)), job.wait()["StatusCode"], job.image.tags)
        print(job.logs(since=1767225604, timestamps=True)[30:])
        print(client.containers.list(all=True, filters={"label": "k=v w"}) == [job])
        chunks, stat = job.get_archive("/etc/motd")
        print(stat["size"], box.put_archive("/tmp", b"".join(chunks)))
        print(*box.exec_run("cat /tmp/motd", tty=True))
        stream = box.exec_run("cat", stdin=True, socket=True).output
        stream._sock.sendall(b"in")
        print(stream.read(10)[8:])
    """).splitlines() == [
        "['tool:latest']", r"b'hi\n'", r"[b'a\n', b'b\n', b'c\n'] 3 ['tool:latest']", r"b' c\n'",
        "True", "8 True", r"0 b'welcome\r\n'", "b'in'"]


def test_dockerode_uses_each_part(misfire, node):
    assert json.loads(last_run(misfire, f"{node} {CLIENTS}/docker/tour.mjs")) == {
        "pull": "Status: Downloaded newer image for tool:1", "run": [3, "a\r\nb\r\nc\r\n"],
        "logs": "c\r\n", "exec": ["input", 0], "copied": "welcome\n", "exited": ["/job"]}


@pytest.mark.parametrize("script", [
    "docker save busybox -o saved", "docker ps -f is-task=true", "docker run --pid host busybox",
    "docker network create -d overlay n", "docker run --log-driver gelf busybox"])
def test_what_is_not_modelled_proves_nothing(misfire, script):
    need("docker")
    result = misfire.run(script + " || true")
    assert result.status == 3 and "does not model" in result.out, result


EXEC = "docker exec box job"
RUN = "docker run --name jj busybox job"
LOGS = RUN + " >/dev/null; docker logs jj"
STATE = "; docker ps -a --format '{{.Names}} {{.State}}'"


@pytest.mark.parametrize("script, faults, seen", [
    (EXEC, [fault("cut", "exec_start")], "a\nexit 0\n"),
    (RUN, [fault("cut", "attach")], "a\nexit 3\n"),
    (LOGS, [fault("cut", "logs")], "a\nunexpected EOF\nexit 1\n"),
    (LOGS, [fault("end_early", "logs", after_bytes=14)], "a\nexit 0\n"),
    (EXEC, [fault("stall", "exec_start", after_frames=1)], "a\nexit 124\n"),
    (EXEC, [fault("exit_minus_one", "exec_inspect")], "a\nb\nc\nexit 255\n"),
    (RUN + " >/dev/null; docker wait jj", [fault("exit_minus_one", "wait", nth=2)],
     "-1\nexit 0\n"),
    (EXEC, [fault("late_exit", "exec_inspect")], "a\nb\nc\nexit 0\n"),
    (EXEC, [fault("late_exit", "exec_inspect", code=7)], "a\nb\nc\nexit 7\n"),
    (EXEC, [fault("lose_tail", "exec_start")], "a\nb\nexit 3\n"),
    (RUN, [fault("lose_tail", "attach", bytes=4)], "a\nexit 3\n"),
    ("echo abc | docker exec -i box cat", [fault("short_write", "exec_start")], "abexit 0\n"),
    ("echo abc | docker run -i busybox cat", [fault("short_write", "attach")], "abexit 0\n"),
    ("echo abc >f; docker cp f box:/; docker exec box cat /f",
     [fault("short_write", "put_archive")], "exit 0\nabexit 0\n"),
    (EXEC, [fault("overrun", "exec_start")], "a\nb\nexit 124\n"),
    ("docker run -d --name jj busybox job >/dev/null; sleep 60" + STATE,
     [fault("overrun", "start")], "jj running\nbox running\nexit 0\n"),
    (EXEC + STATE, [fault("kill", "exec_start", after_effect=True)],
     "exit 137\nbox exited\nexit 0\n"),
    (RUN + STATE, [fault("kill", "start", after_effect=True, then="removed")],
     "exit 137\nbox running\nexit 0\n"),
    ("echo x >f; docker cp f box:/; docker exec box cat /f",
     [fault("kill", "inspect", then="replaced")],
     "exit 0\ncat: /f: No such file or directory\nexit 1\n"),
    (RUN, [{"fault": "kill", "on": "docker", "at": "1500ms"}], "a\nexit 137\n"),
    (LOGS + "; docker logs -n 2 jj",
     [fault("end_early", "logs"), fault("misresume", "logs", nth=2)],
     "a\nexit 0\na\nb\nc\nexit 0\n"),
    (LOGS + "; docker logs -n 2 jj",
     [fault("end_early", "logs"), fault("misresume", "logs", nth=2, gap=1)],
     "a\nexit 0\nc\nexit 0\n"),
])
def test_the_cli_sees_the_fault(cli, script, faults, seen):
    assert cli(script, *faults) == seen


@pytest.mark.parametrize("script, struck, words, status", [
    (EXEC, fault("forget", "exec_inspect"), "c\nError", 1),
    (EXEC, fault("forget", "exec_start"), "404", 1),
    ("docker inspect -f '{{.Name}}' box", fault("lag", "inspect"), "o such object: box", 1),
    (LOGS, fault("inband_error", "logs"),
     "a\nerror from daemon in stream: Error grabbing logs: unexpected EOF", 1),
    ("docker pull tool; sleep 5; docker image inspect tool",
     fault("inband_error", "pull", message="no space left"), "no space left\nexit 1\n[]", 1),
    ("docker pull tool; sleep 5; docker image inspect tool", fault("cut", "pull"),
     "unexpected EOF\nexit 1\n[]", 1),
])
def test_the_cli_reports_the_fault(cli, script, struck, words, status):
    seen = cli(script, struck)
    assert words in seen and seen.endswith(f"exit {status}\n"), seen


@pytest.mark.parametrize("script", [EXEC, RUN])
@pytest.mark.parametrize("signal", ["term", "kill"])
@pytest.mark.parametrize("live", [False, True])
def test_the_cli_during_a_restart(cli, script, signal, live):
    restart = {"on": "docker", "at": "1500ms", "signal": signal, "live_restore": live}
    seen = cli(script.replace("job", "sleep 30"), {"fault": "restart", **restart})
    status = 137 if signal == "term" and not live else 255 if script == EXEC else 125
    assert seen.endswith(f"exit {status}\n"), seen


def test_docker_py_loses_a_frame_that_comes_with_the_head(py):
    merged = fault("rechunk", "exec_start", merge=True, size=65536)
    assert py("print(*box.exec_run('echo hi'))", merged) == "0 b''\n"


def test_docker_py_takes_a_log_error_for_output(py):
    script = "print(client.containers.run('busybox', 'echo hi'))"
    assert py(script, fault("inband_error", "logs")) == (
        r"b'hi\nError grabbing logs: unexpected EOF\n'" + "\n")


def test_a_late_exit_code_comes_in_the_end(py):
    assert py("""
        made = client.api.exec_create("box", "false")
        client.api.exec_start(made)
        for _ in range(3):
            print(client.api.exec_inspect(made)["ExitCode"])
            time.sleep(0.6)
    """, fault("late_exit", "exec_inspect")) == "None\nNone\n1\n"


def test_a_pull_whose_stream_is_ignored_is_a_false_success(misfire):
    script = "import docker; docker.from_env().api.pull('tool')"
    result = misfire.run([PYTHON, "-c", script], world=WORLD,
                         faults=[fault("inband_error", "pull")])
    assert "the image tool:latest" in result.finding("truthful_outcome")["message"]


def test_auto_remove_takes_the_log_from_a_client_that_waits_first(py):
    seen = py("""
        job = client.containers.run("busybox", "job", detach=True, auto_remove=True)
        job.wait()
        for call in (job.logs, job.remove, job.start, lambda: time.sleep(1) or job.logs()):
            try:
                call()
            except docker.errors.APIError as error:
                print(error.status_code)
    """)
    assert seen.split() == ["409", "409", "409", "404"]


@pytest.mark.parametrize("keys, pieces", [("", (b"a\x10", b"\x11")), ("ctrl-x", (b"a\x18",))])
def test_the_detach_keys_end_an_exec_on_a_terminal(misfire, keys, pieces):
    client = f"""import docker, time
api = docker.from_env().api
made = api.exec_create("box", "cat", stdin=True, tty=True, detach_keys={keys!r} or None)
peer = api.exec_start(made, tty=True, socket=True)._sock
for piece in {pieces!r}:
    peer.send(piece); time.sleep(1)
while peer.recv(99): pass
print(api.exec_inspect(made)["Running"])"""
    result = misfire.run([PYTHON, "-c", client], expect={"answer": "True\n"})
    assert result.status == 0, result
