"""Everyday lines of the docker and kubectl programs do in a guest what they would really do."""

import shlex

import pytest
from conftest import REAL_FILES, need

SET_UP = "mkdir -p repo/src && echo data > f && echo code > repo/src/a && chmod 750 repo/src/a && "
SET_UP += "ln -sfn src/a repo/link && touch -d @1700000000 repo/src/a && rm -rf g back"


def printed(misfire, line, faults=(), **world):
    """What the line printed, on both streams, in the run with these faults."""
    script = f'n=$(ls | grep -c ^seen); exec >"seen$n" 2>&1\n{SET_UP}\n{line}\nexit 0'
    result = misfire.run(script, REAL_FILES, world=world, faults=list(faults))
    assert result.status in ((0, 1) if faults else (0,)), result
    return (misfire.folder / f"seen{1 if faults else 0}").read_bytes().decode()


def inside(script):
    return f"docker exec box sh -c {shlex.quote(script)}"


DOCKER_LINES = {
    "cp a tree": (
        "docker cp repo box:/tmp/repo && "
        + inside("cd /tmp/repo; cat link; stat -c '%a %Y' src/a"),
        "code\n750 1700000000\n"),
    "cp back": (
        "docker cp repo box:/tmp && docker cp box:/tmp/repo back && readlink back/link && "
        "stat -c '%a %Y' back/src/a",
        "src/a\n750 1700000000\n"),
    "mkdir, then cp": (
        "docker exec box mkdir -p /work && docker cp f box:/work/f && docker exec box cat /work/f",
        "data\n"),
    "upload by input": (
        "docker exec -i box sh -c 'cat > /tmp/f' < f && docker exec box cat /tmp/f", "data\n"),
    "cd": (inside("cd /tmp && echo hi") + "; " + inside("pwd"), "hi\n/\n"),
    "timeout": ("docker exec box timeout 1 sleep 100; echo exit $?", "exit 124\n"),
    "test": ("docker exec box test -f /nope; echo exit $?", "exit 1\n"),
    "script on input": (
        "echo 'echo hi; exit 3' | docker exec -i box bash; echo exit $?", "hi\nexit 3\n"),
    "user, folder and variables": (
        "docker run -d --name cc -e A=1 -e B=2 -w /app x sleep 9 >/dev/null; "
        "docker exec -e B=3 -u nobody cc sh -c 'echo $A $B $PWD; id -un'; "
        "docker exec -w /tmp cc pwd; docker rm -f cc",
        "1 3 /app\nnobody\n/tmp\ncc\n"),
    "pid 1 ignores TERM": (
        "docker run -d --name tt x tail -f /dev/null >/dev/null; docker stop tt; "
        "docker inspect -f '{{.State.ExitCode}}' tt; docker rm tt",
        "tt\n137\ntt\n"),
    "pid 1 traps TERM": (
        "docker run -d --name tt x sh -c 'trap \"exit 7\" TERM; sleep 99 & wait' >/dev/null; "
        "docker stop tt; docker inspect -f '{{.State.ExitCode}}' tt; docker rm tt",
        "tt\n7\ntt\n"),
    "a shell stays up": (
        "docker run -dit --name tt x sh >/dev/null; docker exec tt sleep 60; "
        "docker inspect -f '{{.State.Running}}' tt; docker rm -f tt",
        "true\ntt\n"),
    "a restart ends the background": (
        inside("(sleep 5; echo late > /tmp/f) &") + "; docker restart -t 0 box; "
        + inside("sleep 9; ls /tmp"),
        "box\n"),
}


@pytest.mark.parametrize("name", DOCKER_LINES)
def test_docker(misfire, name):
    need("docker")
    line, expected = DOCKER_LINES[name]
    assert printed(misfire, line) == expected


def test_kubectl_cp_both_ways(misfire):
    need("kubectl")
    line = ("kubectl cp f box:/tmp/f && kubectl exec box -- cat /tmp/f && "
            "kubectl cp box:/tmp/f g >/dev/null 2>&1 && cat g")
    assert printed(misfire, line) == "data\ndata\n"


@pytest.mark.parametrize("script, expected", [
    ("timeout 60 ./job >/dev/null; echo $?", "124\n"),
    ("date +%s >/dev/null; sleep 1; echo $SECONDS", "1\n"),
])
def test_a_slowdown_is_taken_by_the_program_within_the_line(misfire, script, expected):
    need("docker")
    line = f"docker exec box bash -c {shlex.quote(script)}"
    assert printed(misfire, line, [{"on": "docker.exec_start", "fault": "overrun"}]) == expected


def test_a_rule_answers_the_command_of_an_image(misfire):
    need("docker")
    line = ("docker run -d --name db postgres:16 >/dev/null; docker exec db sleep 600; "
            "docker logs db; docker rm -f db; docker run --rm other | wc -l")
    rule = {"image": "postgres", "stdout": "ready\n", "takes": "forever"}
    assert printed(misfire, line, commands=[rule]) == "ready\ndb\n5\n"


def test_a_rule_needs_a_match_or_an_image(misfire):
    result = misfire.run("true", world={"commands": [{"stdout": "x"}]})
    assert result.status == 2 and '"match" is missing' in result.err, result
