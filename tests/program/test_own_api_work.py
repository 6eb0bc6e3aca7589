"""Declared routes that choose, update, run commands and lead to other fakes."""

import json
import re
import socket

import pytest
from conftest import REAL_FILES, UNJUDGED, need

CURL = 'c() { p=$1; shift; curl -sS -m 200 "$@" "$MISFIRE_HTTP_URL$p"; }; '
RETRY = ('r() { for _ in 1 2 3; do out=$(c "$@" -f -m 20) && { echo "$out"; return; }; sleep 2;'
         ' done; return 1; }; ')
BOX = {"name": "put", "method": "PUT", "path": "/boxes/{id}", "creates": "box",
       "sets": {"state": "up"}, "reply": {"status": 204}}
EXEC = {"name": "exec", "method": "POST", "path": "/exec", "runs": "{body.cmd}",
        "cwd": "{body.cwd}", "env": "{body.env}", "idempotency_key": "{body.key}"}
FOLLOW = {**EXEC, "stream": {"pieces": ["go\n"], "stdout": {"o": "{stdout}"},
                             "stderr": {"e": "{stderr}"}, "final": {"x": "{exit}"}}}
FILES = [
    {"name": "write", "method": "PUT", "path": "/files/{path...}", "writes_file": "{path}"},
    {"name": "read", "path": "/files/{path...}", "reads_file": "{path}"},
]
PAUSE = {"name": "pause", "method": "POST", "path": "/boxes/{id}:pause", "updates": "box",
         "sets": {"state": "paused", "by": "{body.by}"}, "reply": {"status": 204}}
CHAT = {"name": "chat", "method": "POST", "path": "/chat",
        "reply": [{"turn": n, "text": word} for n, word in enumerate(["one", "two", "three"], 1)]}
GUEST = {"commands": [{"match": "build", "stdout": ["a\n", "b\n"], "takes": "2s"}],
         "files": {"/etc/motd": "hi\n"}}


@pytest.fixture(autouse=True)
def curl():
    need("curl")


def seen(misfire, script, routes, *faults, flags=()):
    """What the script prints in the run with the faults, which is the second."""
    (misfire.folder / "seen").unlink(missing_ok=True)
    result = misfire.run(f"{CURL}({script}) >>seen 2>/dev/null; printf '<end>' >>seen", *flags,
                         REAL_FILES, world={"routes": routes, **GUEST}, faults=list(faults),
                         answer=UNJUDGED)
    assert result.status in (0, 1), result
    return (misfire.folder / "seen").read_text().split("<end>")[1 if faults else 0]


def check(misfire, script, routes, *flags):
    scenario = misfire.scenario(client=["sh", "-ec", CURL + RETRY + script],
                                world={"routes": routes, **GUEST})
    return misfire("check", scenario, "--jobs", 2, *flags)


def post(path, call="c", **body):
    return f"{call} {path} -d '{json.dumps(body)}'; "


def answering(*paths):
    return [{"name": f"r{n}", "path": path,
             "reply": {"text": f"{n}:" + ",".join(re.findall(r"{\w+}", path.replace("...", "")))}}
            for n, path in enumerate(paths)]


@pytest.mark.parametrize("paths, answers", [
    (["/b/{id}", "/b/{id}:pause", "/b/all"],
     {"/b/x:pause": "1:x", "/b/x:y:pause": "1:x:y", "/b/x:stop": "0:x:stop",
      "/b/:pause": "0::pause", "/b/all": "0:all"}),
    (["/f/{a}.{b}", "/f/{a}.json", "/f/v{n}", "/{any...}"],
     {"/f/x.tar.gz": "0:x.tar,gz", "/f/x.json": "1:x", "/f/v2": "2:2", "/f/v2.1": "0:v2,1",
      "/f/v": "3:f/v", "/f/.x": "3:f/.x", "/f/xv2": "3:f/xv2"}),
    (["/f/{p...}", "/f/{p...}:copy", "/g/{p...}", "/g"],
     {"/f": "0:", "/f/": "0:", "/f/a/b": "0:a/b", "/f/a/b:copy": "1:a/b", "/g": "3:"}),
])
def test_which_path_answers(misfire, paths, answers):
    script = "".join(f"c {path}; echo; " for path in answers)
    assert seen(misfire, script, answering(*paths)).split() == list(answers.values())


def test_a_key_in_the_body_or_query_marks_a_repeat_only_if_it_is_whole(misfire):
    route = {"name": "make", "method": "POST", "path": "/b", "creates": "b",
             "idempotency_key": "{query.team}/{body.key}", "reply": {"text": "{id} "}}
    script = 2 * post("/b?team=1", key=7) + post("/b?team=2", key=7) + 2 * post("/b?team=1")
    ids = seen(misfire, script, [route]).split()
    assert ids[0] == ids[1] and len(set(ids)) == 4


def test_a_fresh_id_has_the_form_that_is_asked_for(misfire):
    routes = [{"name": form, "method": "POST", "path": f"/{form}", "creates": "b", "fresh_id": form}
              for form in ("uuid", "number")]
    text, number = map(json.loads, seen(misfire, "c /uuid -d x; echo; c /number -d x",
                                        routes).split())
    assert re.fullmatch(r"\w{8}-\w{4}-4\w{3}-8\w{3}-\w{12}", text["id"])
    assert isinstance(number["id"], int)


def test_an_update_changes_the_current_fields_and_not_the_created_ones(misfire):
    routes = [BOX, PAUSE, {"name": "edit", "method": "PATCH", "path": "/boxes/{id}",
                           "updates": "box", "reply": {"json": ["{current}", "{created.a}"]}}]
    script = (post("/boxes/x -X PUT", a=1, b=2, by="me") + post("/boxes/x:pause")
              + post("/boxes/x -X PATCH", a=3, b=None)
              + "for id in x y; do c /boxes/$id -X PATCH -d 5 -o /dev/null -w %{http_code}; done")
    assert seen(misfire, script, routes) == '[{"a":3,"by":"me","state":"paused"},1]400404'


def test_a_path_may_still_call_a_part_current(misfire):
    route = {"name": "get", "path": "/boxes/{id}/{current}", "reads": "box",
             "reply": {"text": "{current}"}}
    assert seen(misfire, "c /boxes/x -X PUT; c /boxes/x/y", [BOX, route]) == "y"


@pytest.mark.parametrize("pause, broken", [
    ("r /boxes/x:pause -X POST", set()),
    ("c /boxes/x:pause -X POST >/dev/null || true", {"truthful_outcome"})])
def test_an_update_may_be_repeated_but_not_skipped(misfire, pause, broken):
    result = check(misfire, f"c /boxes/x -fX PUT; {pause}", [BOX, PAUSE],
                   "--faults", "lose_reply,drop_request")
    assert (result.broken, result.status) == (broken, len(broken)), result


def test_a_command_runs_in_the_guest(misfire):
    script = (post("/exec", cmd="cat /etc/motd; pwd; echo $A >&2; exit 3", cwd="/tmp", env={"A": 1})
              + post("/exec", cmd=["echo", "$A;"]) + post("/exec"))
    assert seen(misfire, script, [EXEC]) == (
        r'{"stdout":"hi\n/tmp\n","stderr":"1\n","exit":3}{"stdout":"$A;\n","stderr":"","exit":0}'
        '{"error":"the request gives no {body.cmd}"}')


def test_a_value_among_other_text_is_one_word(misfire):
    route = {"name": "say", "path": "/say", "runs": "printf [%s] {query.a} {query.b}",
             "reply": {"text": "{stdout}"}}
    assert seen(misfire, "c '/say?a=x%27%3B+echo+%24HOME'", [route]) == "[x'; echo $HOME][]"


def test_each_resource_has_a_guest_that_ends_with_it(misfire):
    routes = [BOX, {"name": "delete", "method": "DELETE", "path": "/boxes/{id}", "deletes": "box",
                    "reply": {"status": 204}},
              {**EXEC, "path": "/boxes/{id}", "reads": "box", "reply": {"text": "{exit} "}}]
    look = post("/boxes/a", cmd="test -e f")
    script = ("c /boxes/a -X PUT; c /boxes/b -X PUT;" + post("/boxes/a", cmd="touch f") + look
              + post("/boxes/b", cmd="test -e f") + "(sleep 1; c /boxes/a -X DELETE) & "
              + post("/boxes/a", cmd="sleep 9") + "wait; c /boxes/a -X PUT;" + look)
    assert seen(misfire, script, routes) == "0 0 1 -1 1 "


A, B, ERROR = r'{"o":"a\n"}', r'{"o":"b\n"}', r'{"e":"c\n"}'


@pytest.mark.parametrize("fault, records", [
    ({"fault": "cut", "after_frames": 2}, ["go", A, "go", A, B, ERROR, '{"x":0}']),
    ({"fault": "lose_tail"}, ["go", A, B, '{"x":0}']),
    ({"fault": "exit_minus_one"}, ["go", A, '{"x":-1}']),
    ({"fault": "exit_minus_one", "ran": False}, ["go", '{"x":-1}']),
    ({"fault": "fail_command", "code": 7}, ["go", A, B, '{"x":7}']),
    ({"fault": "kill", "after_effect": True}, ['{"error":"Bad', 'Gateway"}']),
])
def test_a_streamed_command_under_each_fault(misfire, fault, records):
    once = post("/exec", cmd="build && echo c >&2", key="k")
    printed = seen(misfire, f"{{ {once} }} || {once}", [FOLLOW], {"on": "http.exec", **fault})
    assert printed.split()[-len(records):] == records


@pytest.mark.slow
def test_a_retried_command_runs_twice_unless_it_has_a_key(misfire):
    result = check(misfire, post("/exec", "r", cmd="build"), [EXEC], "--faults", "lose_reply")
    assert result.finding("at_most_once")["subject"] == "build"
    script = """r /exec -d '{"cmd": "build", "key": 1}' | grep '"exit":0'"""
    result = check(misfire, script, [EXEC])
    assert result.status == 0, result


@pytest.mark.parametrize("reply, broken", [("{stdout}{exit}", {"truthful_outcome"}), ("", set())])
def test_a_failed_command_must_be_noticed_if_the_reply_shows_it(misfire, reply, broken):
    result = check(misfire, post("/exec -o /dev/null", cmd="build"),
                   [{**EXEC, "reply": {"text": reply}}], "--faults", "fail_command,drop_request")
    assert (result.broken, result.status) == (broken, len(broken)), result


def test_files_are_shared_with_commands(misfire):
    script = ("c /files/d/a -X PUT -d one;" + post("/exec -o /dev/null", cmd="echo two >> d/a")
              + "c /files/d/a; c /files/b -w %{http_code}; c /files/d -w %{http_code}")
    assert seen(misfire, script, [EXEC, *FILES]) == (
        '{"size":3}onetwo\n{"error":"/b: No such file or directory"}404'
        '{"error":"/d: Is a directory"}400')


def test_a_file_may_be_written_twice_but_not_in_part(misfire):
    script = "r /files/a -X PUT -d abcdef >/dev/null"
    assert check(misfire, script, FILES, "--faults", "lose_reply").status == 0
    result = misfire.run(CURL + RETRY + script, world={"routes": FILES},
                         faults=[{"on": "http.write", "fault": "short_write"}])
    assert result.broken == {"truthful_outcome"}, result


def test_the_body_chooses_the_route_and_the_reply(misfire):
    chat = {"method": "POST", "path": "/chat"}
    routes = [{"name": "live", **chat, "when": {"body.stream": "true"},
               "stream": {"events": True, "pieces": [{"n": "{body.m.length}"}], "final": "end"}},
              {"name": "chat", **chat, "reply": [
                  {"when": {"body.m.-1": "h*", "body.m.0": "a"}, "text": "hello "},
                  {"when": {"body.m.1": ""}, "text": "short "}, {"text": "other "}]}]
    script = ("".join(post("/chat", m=m) for m in (["a", "hi"], ["b", "hi"], ["b"]))
              + post("/chat -w %{content_type}", m=[1, 2], stream=True))
    assert seen(misfire, script, routes) == (
        'hello other short data: {"n":2}\n\nendtext/event-stream')


def test_a_repeated_question_gets_its_turn_again(misfire):
    script = "for body in a a b a c d; do c /chat -d $body; echo; done"
    assert seen(misfire, script, [CHAT]).split() == "one one two one two three".split()


def test_a_refusal_by_turn_gives_way_to_the_next(misfire):
    route = {**CHAT, "reply": [{"turn": 1, "status": 429, "text": "no "}, {"text": "yes "}]}
    assert seen(misfire, 3 * "c /chat -d a; ", [route]) == "no yes yes "


@pytest.mark.parametrize("request_, keys", [
    ("-d $n", {}), ("-X POST", {}),
    (r'-d {\"n\":$n} --url-query t=$(date +%s)', {"command": "{body.n}"})])
def test_a_client_that_retries_a_turn_is_not_blamed(misfire, request_, keys):
    script = ("for n in 1 2 3; do for try in 1 2 3; do "
              f"out=$(c /chat -f -m 20 {request_}) && break; sleep 2; done; echo $out; done")
    faults = [{"on": "http.chat", "fault": "lose_reply"},
              {"on": "http.chat", "fault": "cut", "nth": 3}]
    result = misfire.run(CURL + script, world={"routes": [{**CHAT, **keys}]}, faults=faults,
                         expect={"answer": "one\ntwo\nthree*"})
    assert result.status == 0, result


def test_a_lost_turn_that_is_passed_over_is_found(misfire):
    result = check(misfire, "for n in 1 2; do c /chat -fd $n 2>/dev/null || true; echo; done",
                   [CHAT], "--faults", "lose_reply")
    assert result.status == 1, result


def test_a_turn_past_the_last_proves_nothing(misfire):
    result = misfire.run(CURL + "for n in 1 2 3 4; do c /chat -d $n; done",
                         world={"routes": [CHAT]})
    assert result.status == 3 and "turn 4 of http.chat" in result.out, result


def leading_to(variable):
    return [{"name": "where", "path": "/where", "reply": {"text": f"{{{variable}}}"}},
            {"name": "go", "path": "/go",
             "reply": {"status": 307, "headers": {"Location": f"{{{variable}}}/health"}}}]


@pytest.mark.parametrize("variable, path, reply", [
    ("MISFIRE_SANDBOX_URL", "/process", "[]"), ("MISFIRE_VM_URL", "/v2/sandboxes", "[]"),
    ("DOCKER_HOST", "/_ping", "OK")])
def test_an_address_leads_to_its_fake(misfire, variable, path, reply):
    script = f"u=$(c /where); curl -f http://${{u#*//}}{path}"
    assert seen(misfire, script, leading_to(variable)).strip() == reply


def test_an_address_is_the_same_in_every_run_unless_its_port_is_taken(misfire):
    routes = leading_to("MISFIRE_SANDBOX_URL")
    script = "c /go -Lfo /dev/null && c /where"
    url = seen(misfire, script, routes)
    assert url == seen(misfire, script, routes)
    port = int(url.rpartition(":")[2])
    with socket.create_server(("127.0.0.1", port)):
        assert seen(misfire, script, routes, flags=["--clock", "real"]) == (
            f"http://127.0.0.1:{port + 1}")


def test_the_search_follows_an_address(misfire):
    script = ("u=$(r /where); echo $u; curl -sSf --retry 2 --retry-all-errors -o /dev/null "
              "$u/process -d '{\"command\": \"build\", \"waitForCompletion\": true}'")
    result = check(misfire, script, leading_to("MISFIRE_SANDBOX_URL"), "--faults", "lose_reply")
    assert result.broken == {"at_most_once"}, result
    assert result.finding("at_most_once")["faults"][0]["on"] == "sandbox.exec"
