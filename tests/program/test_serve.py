"""misfire serve, its control API, and the pytest and node:test helpers."""

import json
import os
import shlex
import shutil
import subprocess
from contextlib import contextmanager

import httpx
import pytest
from conftest import CLIENTS, MISFIRE, PYTHON, ROOT
from own_service import own_service

JOB = {"command": "./job", "name": "job"}


@contextmanager
def serving(*arguments):
    with subprocess.Popen([MISFIRE, "serve", *arguments], stdout=subprocess.PIPE, text=True) as run:
        lines = iter(run.stdout.readline, "# ready\n")
        try:
            yield dict(shlex.split(line)[1].split("=", 1) for line in lines)
        finally:
            run.terminate()
    assert run.returncode == 0


@pytest.fixture(scope="module")
def http():
    with serving() as env, httpx.Client(base_url=env["MISFIRE_CONTROL_URL"]) as client:
        yield client


def new_world(http, **options):
    made = http.post("/worlds", json=options).json()
    return f"/worlds/{made['id']}", made["env"]["MISFIRE_SANDBOX_URL"]


def test_worlds_are_isolated_and_a_manual_clock_moves_only_when_told(http):
    world, url = new_world(http, clock="manual")
    _, other_url = new_world(http)
    http.post(f"{url}/process", json=JOB)
    assert http.get(f"{other_url}/process").json() == []
    http.post(f"{world}/clock", json={"advance": "999ms"})
    assert http.get(f"{url}/process/job").json()["status"] == "running"
    assert http.post(f"{world}/clock", json={"advance": "1ms"}).json()["seconds"] == 1
    assert http.get(f"{world}/ledger").json()["commands"][0]["exit"] == 0


def test_arm_verdict_reset_and_delete(http):
    world, url = new_world(http)
    assert http.get(f"{world}/verdict").json()["verdict"] == "inconclusive"
    http.post(f"{world}/faults", json={"faults": [{"on": "sandbox.exec", "fault": "lose_reply"}]})
    with pytest.raises(httpx.RemoteProtocolError):
        http.post(f"{url}/process", json={"command": "./job"})
    assert http.get(f"{world}/verdict").json()["verdict"] == "pass"
    http.post(f"{url}/process", json={"command": "./job"})
    assert http.get(f"{world}/verdict").json()["findings"][0]["invariant"] == "at_most_once"

    http.post(f"{world}/reset")
    assert http.get(f"{url}/process").json() == []
    http.delete(world)
    assert http.get(world).status_code == 404
    with pytest.raises(httpx.ConnectError):
        http.get(f"{url}/process")


def test_a_world_takes_another_scenario_at_the_same_addresses(http):
    world, url = new_world(http)
    http.post(f"{url}/process", json=JOB)
    http.post(f"{world}/baseline")
    scenario = {"misfire": 1, "env": {"API": "{MISFIRE_SANDBOX_URL}/v1"},
                "world": {"files": {"/a": "text"}}}
    assert http.put(world, json={"scenario": scenario}).json()["env"]["API"] == f"{url}/v1"
    assert http.put(world, json={"scenario": {"misfire": 1, "env": {"A": "{B}"}}}).is_error
    assert http.get(f"{url}/filesystem//a?download=true").text == "text"
    assert "complete_read" not in http.get(f"{world}/verdict").json()["checked"]
    assert "API" not in http.put(world).json()["env"]
    assert http.get(f"{url}/filesystem//a").status_code == 404


def test_the_list_of_variables_is_what_a_world_sets_and_a_run_removes(misfire, http):
    listed = [line.split() for line in misfire("list", "variables").out.splitlines()]
    env = http.get("/worlds/default").json()["env"]
    assert {name for action, name in listed if action == "set"} == set(env)
    own = {glob.upper().replace("*", "X"): "own" for action, glob in listed if action == "unset"}
    result = misfire("check", "--", "sh", "-c", "echo $(env | grep -c =own$) left >&2",
                     env={**os.environ, **own, "UNRELATED": "own"})
    assert "MODAL_X" in own and "| 1 left" in result.out, result


@pytest.mark.parametrize("action, body, words", [
    ("faults", '{"faults": [{"on": "vm.exec", "fault": "ctu"}]}', 'did you mean "cut"'),
    ("clock", '{"advance": 3}', "a duration"),
    ("verdict", "{", "unexpected end"),
    ("baseline", "", "touched no fake"),
    ("rest", "", 'did you mean "POST reset"'),
])
def test_a_bad_request_names_the_cause(http, action, body, words):
    assert words in http.post(f"/worlds/default/{action}", content=body).json()["error"]


@pytest.mark.parametrize("keys, name", [
    ({"service": {"command": ["true"]}}, "service"),
    ({"world": {"hosts": {"jobs.example.test": "http"}}}, "world.hosts")])
def test_a_scenario_that_needs_a_traced_client_is_refused(misfire, http, keys, name):
    message = f"{name} needs a client that misfire starts"
    assert message in http.post("/worlds", json={"scenario": {"misfire": 1, **keys}}).text
    result = misfire("serve", misfire.scenario(**keys))
    assert result.status == 2 and message in result.err, result


def test_a_verdict_before_any_request_says_so(http):
    scenario = {"misfire": 1, "faults": [{"on": "vm.exec", "fault": "cut"}]}
    world = http.post("/worlds", json={"scenario": scenario}).json()["id"]
    assert "the client made no request" in http.get(f"/worlds/{world}/verdict").json()["text"]


@pytest.mark.parametrize("headers", [
    {"Host": "example.test"}, {"Origin": "http://example.test"}, {"Origin": "null"}])
def test_a_foreign_host_or_origin_is_refused(http, headers):
    assert http.post("/worlds", headers=headers).status_code == 403


def test_it_listens_on_a_private_socket_or_loopback_only(misfire):
    path = misfire.folder / "c.sock"
    with serving("--listen", path), httpx.Client(transport=httpx.HTTPTransport(uds=str(path))) as c:
        assert path.stat().st_mode & 0o077 == 0
        assert c.get("http://localhost/worlds/default").status_code == 200
        assert "exists" in misfire("serve", "--listen", path).err
    assert not path.exists()
    assert "always on loopback" in misfire("serve", "--listen", "0.0.0.0:8080").err


def run_pytest(folder, tests, conftest=""):
    (folder / "test_user.py").write_text((CLIENTS / tests).read_text())
    (folder / "conftest.py").write_text(conftest + '\npytest_plugins = ["pytest_misfire"]\n')
    shutil.copy(ROOT / "integrations/pytest/pytest_misfire.py", folder)
    return subprocess.run([PYTHON, "-m", "pytest"], cwd=folder, capture_output=True, text=True,
                          env={**os.environ, "MISFIRE": MISFIRE})


def test_the_pytest_fixture(tmp_path):
    done = run_pytest(tmp_path, "pytest_user.py")
    assert "2 failed, 2 passed" in done.stdout, done.stdout
    assert "FAIL  at_most_once" in done.stdout and "FAIL  complete_read" in done.stdout


def test_the_pytest_fixture_warns_of_a_fault_that_proved_nothing(tmp_path):
    (tmp_path / "world.json").write_text('\ufeff{"misfire": 1} // A comment.\r\n')
    done = run_pytest(tmp_path, "pytest_forgetful_user.py")
    assert "1 failed, 3 passed, 2 warnings" in done.stdout, done.stdout
    assert done.stdout.count("verify() was not called") == 2
    assert done.stdout.count("lose_reply on sandbox.exec #1 never fired") == 1


@pytest.fixture
def own_daemon(tmp_path, monkeypatch):
    """The paths that it is asked for, by a project whose conftest.py makes a client."""
    (tmp_path / "conftest.py").write_text("import docker\nFROM_CONFTEST = docker.from_env()\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MISFIRE", MISFIRE)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    with own_service() as (address, paths):
        monkeypatch.setenv("DOCKER_HOST", f"tcp://{address}")
        yield paths


def run_with_the_plugin(*arguments):
    return subprocess.run([PYTHON, "-m", "pytest", "-p", "pytest_misfire", *arguments],
                          env={**os.environ, "PYTHONPATH": str(ROOT / "integrations/pytest")},
                          capture_output=True, text=True).stdout


@pytest.mark.parametrize("arguments", [(), ("-p", "xdist.plugin", "-n", "1")])
def test_a_client_that_is_made_on_import_reaches_the_fake(own_daemon, arguments):
    shutil.copy(CLIENTS / "pytest_docker_user.py", "test_user.py")
    printed = run_with_the_plugin(*arguments)
    assert "4 passed" in printed and printed.count("has no misfire fixture") == 1, printed
    assert [path.partition("?")[0] for path in own_daemon] == [
        "/version", "/v1.41/containers/meant"]


def test_so_does_one_in_the_conftest_that_loads_the_plugin(tmp_path, own_daemon):
    done = run_pytest(tmp_path, "pytest_docker_user.py", (tmp_path / "conftest.py").read_text())
    assert "4 passed" in done.stdout, done.stdout
    assert [path for path in own_daemon if path != "/version" and "meant" not in path] == []


def test_a_project_that_never_uses_the_fixture_keeps_its_daemon(tmp_path, own_daemon, monkeypatch):
    monkeypatch.setenv("MISFIRE", "/no/such/program")
    (tmp_path / "test_user.py").write_text("""# Only this comment names misfire.
from conftest import FROM_CONFTEST
def test_removes(): FROM_CONFTEST.api.remove_container("meant")""")
    assert "1 passed" in run_with_the_plugin() and "/containers/meant" in own_daemon[-1]


def test_a_use_of_the_fixture_that_was_not_foreseen_is_refused(tmp_path, own_daemon):
    (tmp_path / "test_user.py").write_text("""from conftest import FROM_CONFTEST
def test_lists(request):
    request.getfixturevalue("MISFIRE".lower())
    assert FROM_CONFTEST.ping()""")
    assert "misfire_fixture=true" in run_with_the_plugin()
    assert "1 passed" in run_with_the_plugin("-o", "misfire_fixture=true")
    assert own_daemon == ["/version"]


def test_the_node_helper_warns_of_a_fault_that_proved_nothing(node, tmp_path):
    shutil.copy(ROOT / "integrations/node/misfire.mjs", tmp_path)
    (tmp_path / "user.mjs").write_text("""
        import test from "node:test";
        import { misfire } from "./misfire.mjs";
        test("forgets", async (t) => (await misfire(t)).arm({ on: "vm.exec", fault: "cut" }));""")
    done = subprocess.run([node, tmp_path / "user.mjs"], capture_output=True, text=True,
                          env={**os.environ, "MISFIRE": MISFIRE})
    assert "verify() was not called after it; cut on vm.exec #1 never fired" in done.stderr


def test_the_node_helper(node):
    done = subprocess.run([node, "--test", "--test-reporter=tap", CLIENTS / "node-user.mjs"],
                          capture_output=True, text=True, env={**os.environ, "MISFIRE": MISFIRE})
    assert "# pass 1\n# fail 1" in done.stdout, done.stdout
    assert "FAIL  at_most_once" in done.stdout and "MisfireWarning" not in done.stdout


@pytest.fixture
def own_cluster(tmp_path, monkeypatch):
    """A made-up user's settings. The tests read which host was loaded, and connect to none."""
    (tmp_path / ".kube").mkdir()
    (tmp_path / ".kube/config").write_text(json.dumps({
        "current-context": "own",
        "clusters": [{"name": "own", "cluster": {"server": "https://own.invalid"}}],
        "users": [{"name": "own", "user": {"token": "made-up"}}],
        "contexts": [{"name": "own", "context": {"cluster": "own", "user": "own"}}]}))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "own.invalid")
    for name in "MODAL_TOKEN_SECRET", "MODAL_PROFILE", "BL_API_KEY", "BL_SANDBOX_WEB_URL":
        monkeypatch.setenv(name, "own-secret")
    monkeypatch.delenv("KUBECONFIG", raising=False)


def test_the_pytest_fixture_moves_the_kubernetes_client_off_the_users_cluster(
        tmp_path, own_cluster):
    done = run_pytest(tmp_path, "pytest_kubernetes_user.py", conftest="import kubernetes")
    assert "5 passed" in done.stdout and done.returncode == 0, done.stdout


def test_the_node_helper_leaves_no_way_to_the_users_cluster(node, own_cluster):
    done = subprocess.run(
        [node, "--test", "--test-reporter=tap", CLIENTS / "node-kubernetes-user.mjs"],
        capture_output=True, text=True, env={**os.environ, "MISFIRE": MISFIRE})
    assert "# pass 3\n# fail 0" in done.stdout, done.stdout
