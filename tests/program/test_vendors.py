"""The control planes of Blaxel and Sprites, E2B's code interpreter, and the vendors' scenarios."""

import json
from textwrap import dedent

import pytest
from conftest import CLIENTS, PYTHON, REAL_FILES, ROOT

VENDORS = CLIENTS / "vendors"
SHIPPED = ROOT / "scenarios/vendors"


def run_calls(misfire, code, **keys):
    return misfire.run([PYTHON, VENDORS / "calls.py", dedent(code)], REAL_FILES,
                       expect={"succeeds": False}, **keys)


@pytest.fixture
def calls(misfire):
    """What the code put in `got`, in the run with the faults if there are any."""
    def run(code, **keys):
        result = run_calls(misfire, code, **keys)
        assert result.status == 0 and (misfire.folder / "seen").exists(), result
        runs = [json.loads(line) for line in (misfire.folder / "seen").read_text().splitlines()]
        (misfire.folder / "seen").unlink()
        changed = [got for got in runs if got != runs[0]]
        return changed[0] if "faults" in keys else runs[0]
    return run


# ---- Blaxel.

def test_each_blaxel_sandbox_has_its_own_address_files_and_variables(calls):
    assert calls("""
        one = blaxel("one", envs=[{"name": "WHO", "value": "me"}])[1]["metadata"]["url"]
        two = blaxel("two")[1]["metadata"]["url"]
        got += [sh(one, "echo $WHO > /f; cat /f; hostname"), sh(two, "ls /f || echo none$WHO")]
        got += [ask("DELETE", BLAXEL + "/one")[1]["status"], ask("GET", one + "/health")[0],
                ask("GET", BLAXEL + "/one")[1]["code"], ask("GET", two + "/health")[0]]
        got.append(sh(blaxel("one")[1]["metadata"]["url"], "ls /f || echo none"))
        got.append(two.startswith(os.environ["MISFIRE_SANDBOX_URL"] + "/"))
    """) == ["me\none\n", "none\n", "DELETING", 404, 404, 200, "none\n", False]


def test_a_blaxel_name_is_taken_until_its_ttl_is_over(calls):
    assert calls("""
        got += [blaxel("a", ttl="1m")[0], blaxel("a")[1]["code"],
                blaxel("a", "?createIfNotExist=true")[1]["spec"]["runtime"]]
        time.sleep(61)
        got += [blaxel("a", ttl="2w")[0], blaxel("b", ttl="soon")[0], blaxel("a/b")[0]]
    """) == [200, "SANDBOX_ALREADY_EXISTS", {"ttl": "1m"}, 200, 400, 400]


def test_blaxel_lists_in_pages_that_a_delete_does_not_shift(calls):
    assert calls("""
        for name in "bca":
            blaxel(name)
        def page(query):
            return ask("GET", BLAXEL + query, **{"Blaxel-Version": "2026-04-28"})[1]
        first = page("?limit=2")
        ask("DELETE", BLAXEL + "/a")
        lists = [first["data"], page("?cursor=" + first["meta"]["nextCursor"])["data"],
                 page("?sort=name:asc")["data"], ask("GET", BLAXEL)[1]]
        got += ["".join(box["metadata"]["name"] for box in boxes) for boxes in lists]
    """) == ["ac", "b", "bc", "cb"]


@pytest.mark.parametrize("then, seen", [
    ("dead", [502, "FAILED"]), ("removed", [404, None]), ("replaced", [200, "DEPLOYED"])])
def test_a_kill_hits_only_the_blaxel_sandbox_of_its_request(calls, then, seen):
    kill = {"on": "sandbox.exec", "match": "true@one", "fault": "kill", "then": then}
    assert calls("""
        one, two = (blaxel(name)[1]["metadata"]["url"] for name in ("one", "two"))
        for url in one, two:
            sh(url, "echo kept > /f")
        sh(one, "true")
        got += [ask("GET", one + "/health")[0], ask("GET", BLAXEL + "/one")[1].get("status"),
                sh(two, "cat /f"), ask("GET", one + "/filesystem/f")[0] == 200]
    """, faults=[kill]) == [*seen, "kept\n", False]


def test_a_kill_can_hit_a_blaxel_sandbox_before_its_first_use(calls):
    assert calls('got += [ask("GET", BLAXEL + "/old")[1]["status"]]',
                 faults=[{"on": "sandbox.look_up", "fault": "kill"}]) == ["FAILED"]


def test_a_blaxel_option_that_is_not_modelled_is_named(misfire):
    result = run_calls(misfire, 'blaxel("a", expires="2030-01-01T00:00:00Z")')
    assert result.status == 3 and "the Blaxel option expires" in result.out, result


# ---- Sprites, and what the two share.

def test_a_sprite_is_created_listed_and_deleted(calls):
    assert calls("""
        got += [ask("POST", SPRITES, {"name": name})[0] for name in ("b", "a", "x", "a", "")]
        first = ask("GET", SPRITES + "?max_results=1")[1]
        pages = [first, ask("GET", SPRITES + "?prefix=x")[1],
                 ask("GET", SPRITES + "?continuation_token=" + first["next_continuation_token"])[1]]
        got += [([one["name"] for one in page["sprites"]], page["has_more"]) for page in pages]
        got.append(ask("GET", os.environ["E2B_API_URL"] + "/v2/sandboxes")[1])
        got += [ask(method, SPRITES + path)[0] for method, path in [
            ("DELETE", "/a"), ("DELETE", "/a"), ("GET", "/a"), ("GET", "/a/exec"),
            ("GET", "/b/exec")]]
        got.append(ask("POST", SPRITES, {"name": "a"})[0])
    """) == [201, 201, 201, 409, 400, [["a"], True], [["x"], False], [["b", "x"], False], [],
             204, 404, 404, 404, 200, 201]


LOOK_UP = """
    got += [ask("GET", root + name)[0] for root in (BLAXEL, SPRITES) for name in ("/old", "/new")]
"""


def test_any_name_exists_unless_the_scenario_lists_them(calls):
    assert calls(LOOK_UP) == [200] * 4
    world = {"sandbox": {"existing": ["old"]}, "vm": {"sprites": ["old"]}}
    assert calls(LOOK_UP, world=world) == [200, 404] * 2


def test_a_name_whose_create_was_refused_does_not_exist(calls):
    faults = [{"on": on, "fault": "error", "status": 503} for on in ("sandbox.create", "vm.create")]
    code = 'blaxel("new"); ask("POST", SPRITES, {"name": "new"})' + dedent(LOOK_UP)
    assert calls(code, faults=faults) == [200, 404] * 2


@pytest.mark.parametrize("url, body, operation", [
    ("$BL_API_URL/sandboxes", '{"metadata": {"name": "a"}}', "sandbox.remove"),
    ("$MISFIRE_VM_URL/v1/sprites", '{"name": "a"}', "vm.remove")])
def test_a_delete_that_fails_unnoticed_is_a_leak(misfire, url, body, operation):
    script = f"curl -so /dev/null {url} -d '{body}'; curl -so /dev/null -X DELETE {url}/a"
    result = misfire.run(script, faults=[{"on": operation, "fault": "error"}])
    assert result.broken == {"no_leak"}, result


# ---- E2B's code interpreter.

CELLS = {"commands": [
    {"match": "python3 -c answer", "stdout": ["thin", "king\n4", "2"], "takes": "3s"},
    {"match": "python3 -c 1/0", "stderr": "Traceback\nZeroDivisionError: by zero\n", "exit": 1},
    {"match": "node -e *", "stdout": "from node\n"},
    {"match": "python3 -c slow", "takes": "1h"},
]}


def test_rules_give_a_cell_its_output_its_value_and_its_error(calls):
    answer, failure, node, opaque = calls("""
        got += [cell("answer"), cell("1/0"), cell("x", language="js"), cell("import os")]
    """, world=CELLS)
    assert answer == {"count": 1, "stdout": "thinking\n", "result": "42"}
    assert (failure["count"], failure["error"]) == (2, "ZeroDivisionError: by zero")
    assert node == {"count": 1, "stdout": "from node\n"}
    assert opaque["stdout"].splitlines()[4:] == [opaque["result"]]


def test_a_context_has_its_own_language_and_folder(calls):
    assert calls("""
        made = interpreter("POST", "/contexts", {"language": "bash", "cwd": "/tmp"})[1]["id"]
        got.append(cell("printf $PWD$A", context_id=made, env_vars={"A": "!"}))
        got.append(len(interpreter("GET", "/contexts")[1]))
        interpreter("DELETE", "/contexts/" + made)
        got += [interpreter("POST", "/execute", body)[0] for body in [
            {"code": "", "context_id": made}, {"code": "", "context_id": made, "language": "r"},
            {}]]
    """) == [{"count": 1, "stdout": "/tmp!"}, 2, 404, 400, 422]


def test_a_cell_waits_for_the_one_before_until_that_is_abandoned(calls):
    assert calls("""
        start = time.time()
        urlopen(request("POST", E2B + "/execute", {"code": "slow"}, IN_SANDBOX)).close()
        got += [cell("answer")["result"], round(time.time() - start)]
    """, world=CELLS) == ["42", 8]


# ---- The shipped scenarios.

def shipped(misfire, name, code):
    result = misfire("run", SHIPPED / f"{name}.json", REAL_FILES, "--", PYTHON,
                     VENDORS / "calls.py", dedent(code), "succeed")
    assert result.status == 0, result
    return json.loads((misfire.folder / "seen").read_text().splitlines()[0])


def test_daytonas_scenario_leads_from_a_create_to_a_guest(misfire):
    assert shipped(misfire, "daytona", """
        api = os.environ["DAYTONA_API_URL"] + "/sandbox"
        box = ask("POST", api, {"labels": {"a": "b"}})[1]
        tools = f"{box['toolboxProxyUrl']}/{box['id']}/process"
        got.append(ask("POST", tools + "/execute", {"command": "pwd; exit 3", "cwd": "/tmp"})[1])
        run = ask("POST", tools + "/code-run", {"code": "print('a b')", "language": "python"})[1]
        got += [run["exitCode"], ask("POST", f"{api}/{box['id']}/stop")[1]["state"]]
        got.append([one["labels"] for one in ask("GET", api)[1]["items"]])
        got += [ask("DELETE", f"{api}/{box['id']}")[0] for _ in range(2)]
        got += [ask("POST", api, {"name": "mine"})[0] for _ in range(2)]
    """) == [{"exitCode": 3, "result": "/tmp\n"}, 0, "stopped", [{"a": "b"}], 200, 404, 200, 409]


def test_runloops_scenario_runs_a_command_once_for_each_id(misfire):
    assert shipped(misfire, "runloop", """
        api = os.environ["RUNLOOP_BASE_URL"] + "/v1/devboxes"
        box = api + "/" + ask("POST", api + "/create_and_await_running", {})[1]["id"]
        ask("POST", box + "/write_file_contents", {"file_path": "f", "contents": "0\\n"})
        for key in "aab":
            ask("POST", box + "/execute", {"command": f"echo {key} >> f", "command_id": key})
        got.append(ask("POST", box + "/read_file_contents", {"file_path": "/home/user/f"})[1])
        job = ask("POST", box + "/execute_async", {"command": "serve"})[1]["execution_id"]
        got += [ask(method, f"{box}/executions/{job}{path}")[1]["status"]
                for method, path in [("GET", ""), ("POST", "/kill"), ("GET", "")]]
        got += [ask("POST", box + "/shutdown")[1]["status"], ask("GET", api)[1]["devboxes"]]
    """) == ["0\na\nb\n", "running", "completed", "completed", "shutdown", []]


# ---- The unmodified SDKs.

@pytest.mark.slow
@pytest.mark.parametrize("script, answer", [
    ("e2b.mjs", "greetings from the sandbox*"), ("blaxel.mjs", "first-box\n*"),
    ("sprites.mjs", "first-sprite\n*ls ended with 0\ngreetings*")])
def test_a_quick_start_works_with_no_settings(misfire, node, script, answer):
    result = misfire.run([node, VENDORS / script], expect={"answer": answer, "succeeds": True})
    assert result.status == 0, result


@pytest.mark.slow
@pytest.mark.parametrize("vendor, answer", [("daytona", "1 première"), ("runloop", "greetings")])
def test_a_quick_start_works_with_the_shipped_scenario(misfire, node, vendor, answer):
    result = misfire("run", SHIPPED / f"{vendor}.json", "--", node, VENDORS / f"{vendor}.mjs")
    assert result.status == 0 and f"Answer compared: {answer}" in result.out, result


@pytest.mark.slow
def test_the_code_interpreters_sdk_takes_an_early_end_for_the_whole(misfire, node):
    client = [node, VENDORS / "code-interpreter.mjs"]
    faults = [{"on": "vm.exec", "match": "*+= 22*", "fault": "end_early", "after_frames": 2}]
    assert "complete_read" in misfire.run(client, faults=faults).broken
    assert misfire.run([*client, "careful"], faults=faults).status == 0
