"""Ports, mounts, networks and volumes through the docker CLI. tests/conformance has the raw API."""

import os

import pytest
from conftest import need


@pytest.fixture
def run(misfire):
    program = os.environ.get("MISFIRE_DOCKER_CLI") or need("docker")
    return lambda script, *flags, **keys: misfire.run(
        f'docker() {{ {program} "$@"; }}; set -e\n{script}', *flags, **keys)


@pytest.mark.parametrize("script, answer", [
    ("docker network create n >&2; docker run -d --network n --name app x sleep 9 >&2;"
     "docker network inspect -f '{{range .Containers}}{{.Name}}{{end}}' n", "app\n"),
    ("docker volume create vv; docker run -v vv:/a x sh -c 'echo 1 >/a/f';"
     "docker run -v vv:/b x cat /b/f", "vv\n1\n"),
    ("docker stats --no-stream --format '{{.Name}} {{.PIDs}}' box", "box 1\n"),
    ("docker top box", "UID*CMD\nroot*sleep infinity\n"),
    # The CLI rounds these times down to whole seconds.
    ("docker run --rm x true; sleep 1; docker events --since 5s --until 0s -f type=container"
     " --format '{{.Action}}' | xargs", "create attach start die destroy\n"),
    ("docker cp box:/tmp - | docker cp - box:/root; docker commit box >&2; sleep 1;"
     "docker events --since 5s --until 0s -f container=box --format '{{.Action}}' | tail -n 3",
     "archive-path\nextract-to-dir\ncommit\n"),
    ("docker run -d --name app --health-cmd true x sleep 99 >&2; sleep 31;"
     "docker inspect -f '{{.State.Health.Status}}' app", "healthy\n"),
    ("docker run -d --name app --restart on-failure:2 x false >&2; sleep 9;"
     "docker inspect -f '{{.RestartCount}}' app", "2\n"),
    ("docker pause box; docker rename box b2; docker ps --format '{{.Names}} {{.State}}'",
     "box\nb2 paused\n"),
])
def test_everyday_lines(run, script, answer):
    result = run(script, expect={"answer": answer})
    assert result.status == 0, result


@pytest.mark.parametrize("flag, state", [
    ("", "exited"), ("-t", "running"), ("-i", "running"), ("-p 80", "running")])
def test_an_image_stays_up_if_it_has_something_to_wait_for(run, flag, state):
    result = run(f"docker run -d --name app {flag} nginx >&2; sleep 60;"
                 "docker inspect -f '{{.State.Status}}' app", expect={"answer": state + "\n"})
    assert result.status == 0, result


def test_a_bind_mount_is_read_and_never_changed(misfire, run):
    (misfire.folder / "work").mkdir()
    (misfire.folder / "work/f").write_text("mine\n")
    result = run("docker run -v $PWD/work:/w -v $PWD/new:/n x sh -c "
                 "'cat /w/f; echo more >>/w/f; cat /w/f; touch /w/g /n/h; rm /w/f; ls /w'",
                 expect={"answer": "mine\nmine\nmore\ng\n"})
    assert result.status == 0, result
    assert [(f.name, f.read_text()) for f in (misfire.folder / "work").iterdir()] == [
        ("f", "mine\n")]
    assert not (misfire.folder / "new").exists()


@pytest.mark.parametrize("clock", ["simulated", "real"])
def test_a_published_port_leads_to_the_declared_routes_while_its_container_runs(run, clock):
    routes = [{"name": "hello", "method": "GET", "path": "/hello", "reply": {"text": "hi"}}]
    result = run("""
        docker run -d --name app -p 8000 x >&2
        url=http://127.0.0.1:$(docker port app 8000 | sed -n '1s/.*://p')/hello
        curl -s $url; docker kill app >&2; curl -s $url || echo " $?"
    """, "--clock", clock, world={"routes": routes}, expect={"answer": "hi 7\n"})
    assert result.status == 0, result


@pytest.mark.parametrize("kind, operation, make, remove", [
    ("network", "network_create", "network create n$try", "network rm"),
    ("volume", "volume_create", "volume create", "volume rm"),
    ("image", "commit", "commit box i$try", "rmi"),
])
def test_what_a_lost_reply_leaves_is_a_leak(run, kind, operation, make, remove):
    result = run(f"for try in 1 2; do made=$(docker {make}) && break; done\n"
                 f"docker {remove} $made >&2",
                 faults=[{"on": "docker." + operation, "fault": "lose_reply"}])
    assert result.finding("no_leak")["subject"] == kind


def test_a_program_does_not_exit_before_its_input_can_come(run):
    result = run("echo request | docker exec -i box ./serve",
                 faults=[{"on": "docker.exec_start", "fault": "delay_reply"}])
    assert result.status == 0, result
