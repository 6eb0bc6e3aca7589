"""Compose, testcontainers, docker-py 7 and kubernetes 35 as they are. See docs/incidents.md."""

import shutil

import pytest
from conftest import CLIENTS

pytestmark = pytest.mark.slow

PUBLIC = CLIENTS / "public"


def on(operation, fault, **more):
    return [{"on": operation, "fault": fault, **more}]


@pytest.fixture
def compose(misfire, current_clients):
    shutil.copy(PUBLIC / "compose.yaml", misfire.folder)
    define = f'compose() {{ {current_clients}/docker compose "$@"; }}; set -e\n'
    return lambda script, **keys: misfire.run(define + script, **keys)


@pytest.fixture
def python(misfire, current_clients):
    return lambda *words, **keys: misfire.run(
        [current_clients / "python", PUBLIC / words[0], *words[1:]], **keys)


def test_compose_runs_a_project(compose):
    result = compose("""
        compose up -d --wait >&2
        echo copied >f; compose cp f agent:/shared/f >&2
        compose exec -T db cat /data/f
        compose run --rm -T agent sh -c 'echo $ROLE'
        compose ps --format '{{.Service}} {{.Health}}'
        compose down --volumes >&2
        compose ps -aq
    """, expect={"answer": "copied\nagent\nagent \ndb healthy\n"})
    assert result.status == 0, result


def test_compose_exec_exits_0_on_a_cut(compose):
    result = compose("compose up -d >&2; compose exec -T agent ./job; compose down -v >&2",
                     faults=on("docker.exec_start", "cut"))
    assert "complete_read" in result.broken, result


def test_compose_sees_a_seeded_service(compose):
    world = {"containers": [{"name": "db-1", "service": "db", "logs": "up\n"}]}
    result = compose("compose exec -T db echo in; compose logs --no-log-prefix db", world=world,
                     expect={"answer": "in\nup\n"})
    assert result.status == 0, result


def test_testcontainers_has_no_deadline_on_a_start(misfire, node):
    world = {"commands": [{"image": "redis", "stdout": "Ready to accept connections\n"}]}
    result = misfire.run([node, PUBLIC / "testcontainers.mjs"], world=world,
                         faults=on("docker.start", "stall"))
    assert result.broken == {"bounded_time"} and "Warning" not in result.out, result


def test_docker_py_returns_a_cut_log(python):
    result = python("docker_run.py", faults=on("docker.logs", "cut"))
    assert result.broken == {"complete_read"}, result


@pytest.mark.parametrize("form, faults", [
    ("checked", on("vm.exec", "rechunk", size=3)), ("plain", on("vm.exec", "end_early"))])
def test_the_kubernetes_client_returns_damaged_output(python, form, faults):
    result = python("kubernetes_exec.py", form, faults=faults)
    assert "complete_read" in result.broken, result


@pytest.mark.parametrize("form, broken", [("mistaken", {"recovers", "no_leak"}),
                                          ("fixed", set())])
def test_a_broken_log_stream_need_not_fail_a_healthy_pod(python, form, broken):
    world = {"commands": [{"match": "./etl.sh", "stdout": ["a\n", "b\n", "c\n"], "takes": "30s"}]}
    result = python("kubernetes_log.py", form, world=world, faults=on("vm.logs", "cut"),
                    expect={"succeeds": True})
    assert result.broken == broken and result.status == bool(broken), result


def test_a_cli_that_needs_api_1_44_connects(misfire, current_clients):
    docker = current_clients / "docker"
    result = misfire.run(f"{docker} version -f '{{{{.Client.Version}}}}' && "
                         f"echo in | {docker} run -i --rm busybox cat",
                         expect={"answer": "29.2.1\nin\n"})
    assert result.status == 0, result
