"""With no scenario, check finds the known flaws of Docker's clients, and passes careful scripts."""

import pytest
from conftest import CLIENTS, PYTHON, in_soak, need

pytestmark = pytest.mark.slow

SCRIPTS = CLIENTS / "docker"


def cut_that_breaks(misfire, invariant, *client):
    result = misfire("check", "--faults", "cut", "--", *client)
    assert result.status == 1, result
    finding = result.finding(invariant)
    assert [fault["fault"] for fault in finding["faults"]] == ["cut"]
    return finding


def test_docker_exec_exits_0_with_partial_output(misfire):
    finding = cut_that_breaks(misfire, "complete_read", need("docker"), "exec", "box", "./report")
    assert finding["faults"][0]["on"] == "docker.exec_start"
    assert "4 lines missing" in finding["message"]


def test_docker_py_run_returns_partial_output(misfire):
    script = ("import docker\n"
              "print(docker.from_env().containers.run('busybox', './report').decode(), end='')")
    finding = cut_that_breaks(misfire, "complete_read", PYTHON, "-c", script)
    assert finding["faults"][0]["on"] == "docker.logs"
    assert "4 lines missing" in finding["message"]


def test_dockerode_wait_never_settles(misfire, node):
    finding = cut_that_breaks(misfire, "complete_read", node, SCRIPTS / "wait.mjs")
    assert finding["faults"][0]["on"] == "docker.wait"
    assert "an empty answer" in finding["message"]


@pytest.mark.parametrize("script", [in_soak("careful.sh"), "careful.py", in_soak("careful.mjs")])
def test_a_careful_script_passes_the_default_search(misfire, request, script):
    if script.endswith(".mjs"):
        runner = request.getfixturevalue("node")
    else:
        runner = PYTHON if script.endswith(".py") else need("docker") and "sh"
    result = misfire("check", "--jobs", 2, "--", runner, SCRIPTS / script)
    assert result.status == 0, result
    assert result.report["runs"] > 100
