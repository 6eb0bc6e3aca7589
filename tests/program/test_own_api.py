"""Routes that a scenario declares: what a client sees, and what the search finds."""

import json
import re

import pytest
from conftest import REAL_FILES, ROOT, need

CURL = 'c() { p=$1; shift; curl -sS -m 200 "$@" "$MISFIRE_HTTP_URL$p"; }; '
DEPLOY = {"name": "deploy", "method": "POST", "path": "/deploys", "idempotency_key": "X-Key",
          "reply": {"text": "deployed\n", "takes": "1s"}}
RUN = {"name": "run", "method": "POST", "path": "/run", "idempotency_key": "X-Key",
       "stream": {"pieces": ["a\n", "b\n"], "takes": "1s", "final": "exit {exit}\n",
                  "error": "error {message}\n"}}
BOXES = [
    {"name": "create", "method": "POST", "path": "/boxes", "creates": "box",
     "side_effect": False, "reply": {"status": 201, "text": "{id}"}},
    {"name": "put", "method": "PUT", "path": "/boxes/{id}", "creates": "box"},
    {"name": "get", "path": "/boxes/{id}", "reads": "box",
     "reply": [{"text": "creating"}, {"from": "1s", "text": "ready"}]},
    {"name": "list", "path": "/boxes", "lists": "box", "item": "{id}\n",
     "reply": {"text": "{items}"}},
    {"name": "delete", "method": "DELETE", "path": "/boxes/{id}", "deletes": "box",
     "reply": {"status": 204}},
]
FEEDS = {"log": {"records": [{"n": 1}, {"n": 2}, {"n": 3}], "takes": "1500ms"}}
PAGE = {"text": "{items}next {next} {done}\n"}
LOG = [
    {"name": "page", "path": "/log", "feed": "log", "cursor": "{query.after}", "reply": PAGE},
    {"name": "take", "path": "/take", "feed": "log", "drains": True, "reply": PAGE},
    {"name": "live", "path": "/live", "feed": "log", "cursor": "{header.Last-Event-ID}",
     "stream": {"replays": False, "final": "end\n"}},
]


@pytest.fixture(autouse=True)
def curl():
    need("curl")


def world(routes):
    return {"routes": routes, "feeds": FEEDS}


def seen(misfire, script, routes, *faults):
    """What the script prints in the run with the faults, which is the second."""
    result = misfire.run(f"{CURL}({script}) >>seen 2>/dev/null; printf '<end>' >>seen",
                         REAL_FILES, world=world(routes), faults=list(faults))
    assert result.status in (0, 1), result
    return (misfire.folder / "seen").read_bytes().decode().split("<end>")[1 if faults else 0]


def check(misfire, script, routes, *flags):
    scenario = misfire.scenario(client=["sh", "-ec", CURL + script], world=world(routes))
    return misfire("check", scenario, "--jobs", 2, *flags)


def test_placeholders_are_escaped_for_json_and_for_headers(misfire):
    route = {"name": "echo", "method": "POST", "path": "/e/{who}/{rest...}", "reply": {
        "status": 202, "headers": {"Location": "/u/{who}"},
        "json": {"hi": "to {who}", "rest": "{rest}", "n": "{body.a.n}", "q": "{query.q}",
                 "h": "{header.X-H}", "none": "{body.b}", "raw": "{{who}}"}}}
    script = """c '/e/%22a%0D%0Ab/x/y?q=1' -i -H 'x-h: v' -d '{"a": {"n": [7]}}'"""
    head, body = seen(misfire, script, [route]).split("\r\n\r\n")
    assert head.startswith("HTTP/1.1 202") and "Location: /u/%22a%0D%0Ab\r\n" in head
    assert json.loads(body) == {"hi": 'to "a\r\nb', "rest": "x/y", "n": [7], "q": "1", "h": "v",
                                "none": None, "raw": "{who}"}


def test_a_resource_conflicts_ages_and_goes(misfire):
    script = ("c /boxes/a -X PUT; c /boxes/a -X PUT -w %{http_code}; c /boxes/a; sleep 1.1;"
              "c /boxes/a; c /boxes; c /boxes/a -X DELETE; c /boxes/a -w %{http_code}; c /boxes")
    assert seen(misfire, script, BOXES) == (
        '{"id":"a"}{"error":"box a already exists"}409creatingreadya\n'
        '{"error":"no such box: a"}404')


def test_a_name_comes_from_the_body_and_a_list_shows_what_created_it(misfire):
    routes = [{"name": "make", "method": "POST", "path": "/b", "creates": "b", "id": "{body.name}"},
              {"name": "all", "path": "/b", "lists": "b", "item": ["{id}", "{created.size}"]}]
    script = """c /b -d '{"name": "x", "size": 2}'; c /b -d '{}' -w %{http_code}; c /b"""
    assert seen(misfire, script, routes) == (
        '{"id":"x"}{"error":"the request gives no {body.name}"}400[["x",2]]')


def test_a_feed_is_paged_drained_and_followed(misfire):
    script = ("sleep 0.7; c /log; c '/log?after=1'; c '/log?after=x' -o /dev/null -w %{http_code};"
              "c /live; c /live -H 'Last-Event-ID: 2'; c /take; c /take")
    assert seen(misfire, script, LOG) == (
        '{"n":1}\nnext 1 false\nnext 1 false\n400{"n":2}\n{"n":3}\nend\n{"n":3}\nend\n'
        '{"n":1}\n{"n":2}\n{"n":3}\nnext 3 true\nnext 3 true\n')


def test_a_repeat_joins_the_original_stream(misfire):
    script = "c /run -X POST -H 'X-Key: k' || c /run -X POST -H 'X-Key: k'"
    assert seen(misfire, script, [RUN], {"on": "http.run", "fault": "cut"}) == "a\na\nb\nexit 0\n"


@pytest.mark.parametrize("fault, expected", [
    ({"fault": "end_early"}, "a\n"),
    ({"fault": "inband_error", "message": "boom"}, "a\nerror boom\n"),
    ({"fault": "lose_tail"}, "a\nexit 0\n"),
    ({"fault": "exit_minus_one", "keep_bytes": 2}, "a\nexit -1\n"),
    ({"fault": "kill", "after_effect": True}, "broken"),
    ({"fault": "overrun", "by": "3s"}, "a\nbroken"),
])
def test_a_stream_under_each_fault(misfire, fault, expected):
    script = "c /run -X POST -m 2 || printf broken"
    assert seen(misfire, script, [RUN], {"on": "http.run", **fault}) == expected


@pytest.mark.parametrize("fault, expected", [
    ({"fault": "kill"}, "502 502"),
    ({"fault": "kill", "then": "removed"}, "404 404"),
    ({"fault": "kill", "then": "replaced"}, "404 200"),
    ({"fault": "forget"}, "404 200"),
    ({"fault": "lag"}, "404 409"),
    ({"fault": "restart", "down": "100ms"}, "000 409"),
])
def test_a_resource_under_each_fault(misfire, fault, expected):
    script = ("s() { c \"$@\" -o /dev/null -w %{http_code}; }; c /boxes/a -X PUT >/dev/null;"
              "s /boxes/a; printf ' '; sleep 0.3; s /boxes/a -X PUT")
    assert seen(misfire, script, BOXES, {"on": "http.get", **fault}) == expected


def test_overrun_keeps_a_resource_in_its_first_state(misfire):
    script = "c /boxes/a -X PUT -m 1; sleep 1.1; c /boxes/a"
    fault = {"on": "http.put", "fault": "overrun"}
    assert seen(misfire, script, BOXES, fault) == '{"id":"a"}creating'


def test_a_late_exit_code_and_a_new_boot_show(misfire):
    routes = [{"name": "job", "path": "/job", "reply": {"json": ["{exit}", "{boot}"]}}]
    lines = seen(misfire, "c /job; echo; c /job; sleep 0.3; c /job", routes,
                 {"on": "http.job", "fault": "late_exit", "for": "100ms"},
                 {"on": "http.job", "fault": "restart", "nth": 2, "down": "100ms"})
    before, after = map(json.loads, lines.splitlines())
    assert (before[0], after[0]) == (None, 0) and before[1] != after[1]


def test_a_short_write_is_untruthful_unless_the_size_is_checked(misfire):
    keys = {"world": {"routes": [{"name": "up", "method": "PUT", "path": "/f",
                                  "reply": {"text": "{size}"}}]},
            "faults": [{"on": "http.up", "fault": "short_write"}]}
    upload = "c /f -X PUT -d abcdef"
    assert misfire.run(f"{CURL}{upload} >/dev/null", **keys).broken == {"truthful_outcome"}
    assert misfire.run(f'{CURL}[ "$({upload})" = 6 ]', **keys).status == 0


RETRY = ('r() { for _ in 1 2 3; do out=$(c "$@" -f -m 20) && { echo "$out"; return; }; sleep 2;'
         ' done; return 1; }; ')


def test_a_retry_runs_twice_unless_it_has_a_key(misfire):
    result = check(misfire, RETRY + "r /deploys -X POST", [DEPLOY], "--faults", "lose_reply")
    assert result.finding("at_most_once")["faults"][0]["on"] == "http.deploy"
    result = check(misfire, RETRY + "r /deploys -X POST -H 'X-Key: k'", [DEPLOY])
    assert result.status == 0, result


def test_a_swallowed_failure_and_a_hasty_retry_are_found(misfire):
    script = "c /deploys -fX POST >/dev/null || c /deploys -fX POST >/dev/null || true"
    result = check(misfire, script, [DEPLOY], "--faults", "throttle")
    assert result.broken == {"truthful_outcome", "polite_retry"}, result


def test_a_twin_leaks_unless_the_client_lists_and_removes_it(misfire):
    create = RETRY + "id=$(r /boxes -X POST); "
    result = check(misfire, create + "c /boxes/$id -fX DELETE", BOXES, "--faults", "lose_reply")
    assert result.broken == {"no_leak"}, result
    sweep = "ids=$(r /boxes); for id in $ids; do c /boxes/$id -fX DELETE; done"
    result = check(misfire, create + sweep, BOXES, "--faults", "lose_reply,restart,kill")
    assert result.status == 0, result


@pytest.mark.parametrize("path, broken", [("/take", {"complete_read"}), ("/log", set())])
def test_a_destructive_read_loses_records_and_a_cursor_does_not(misfire, path, broken):
    script = RETRY + f"""sleep 0.6; next=0; while :; do
        page=$(r "{path}?after=$next"); echo "$page" | sed -n 's/."n":\\(.\\)./record \\1/p'
        set -- $(echo "$page" | tail -1); next=$2; [ $3 = false ] || break; sleep 0.6; done"""
    result = check(misfire, script, LOG, "--faults", "lose_reply")
    assert (result.broken, result.status) == (broken, len(broken)), result


def test_a_later_look_at_something_that_changes_is_no_false_alarm(misfire):
    script = RETRY + "c /boxes/a -fX PUT; r /boxes/a; r /log"
    for route in ("http.get", "http.page"):
        result = misfire.run(CURL + script, world=world(BOXES + LOG),
                             faults=[{"on": route, "fault": "drop_request"}])
        assert result.status == 0, result


@pytest.mark.parametrize("routes", [{}, {"routes": [DEPLOY]}])
def test_an_undeclared_route_proves_nothing(misfire, routes):
    result = misfire.run(CURL + "c /deploys", world=routes)
    assert result.status == 3 and "GET /deploys; declare it in world.routes" in result.out, result


@pytest.mark.parametrize("route, message", [
    ({"name": "a.b"}, "routes[1].name: a name starts with"),
    ({"name": "put"}, "another route has this name"),
    ({"path": "x"}, "a path starts with /"),
    ({"path": "/{"}, "a placeholder is a name in braces"),
    ({"path": "/{a}}:go"}, "a placeholder is a name in braces"),
    ({"path": "/{a...}/b"}, "must come last"),
    ({"path": "/{items}"}, "already has a meaning"),
    ({"path": "/{job}", "reply": {"json": ["{jobs}"]}}, 'did you mean "job"?'),
    ({"reads": "boxs"}, 'did you mean "box"?'),
    ({"reads": "box"}, "which box?"),
    ({"creates": "box", "lists": "box"}, "only one of"),
    ({"feed": "logs"}, 'did you mean "log"?'),
    ({"drains": True}, 'needs "feed"'),
    ({"reply": {"text": "", "json": 1}}, 'does not go with "json"'),
    ({"reply": {"status": 204, "text": "x"}}, "status 204"),
    ({"reply": [{}, {}]}, 'reply[1]: the first reply has no "from"'),
    ({"reply": {"headers": {"A": "b\r\nC: d"}}}, "line break"),
    ({"reply": {"headers": {"Content-Length": "1"}}}, "sets this header itself"),
    ({"reply": {}, "stream": {}}, 'neither "reply"'),
    ({"idempotency_key": "body.key"}, "or a placeholder, such as {body.key}"),
    ({"idempotency_key": "{bdy.key}"}, 'unknown placeholder "bdy.key"'),
    ({"runs": "x", "reads_file": "y"}, "only one of runs"),
    ({"runs": "x", "side_effect": False}, "the rules in world.commands"),
    ({"runs": "x", "reply": {"takes": "1s"}}, "its own time"),
    ({"runs": "x", "stream": {"events": True}}, "give the record for the command's output"),
    ({"reply": {"text": "{stdout}"}}, 'unknown placeholder "stdout"'),
    ({"sets": {}}, 'needs "creates" or "updates"'),
    ({"when": {"{body.a}": "1"}}, "with no braces"),
    ({"feed": "log", "reply": {"when": {"done": "true"}}}, 'unknown placeholder "done"'),
    ({"reply": [{}, {"turn": 2}]}, "an earlier reply takes every request"),
    ({"reply": [{"turn": 1}, {"from": "1s"}]}, 'has "when" or "turn"'),
    ({"reply": {"text": "{MISFIRE_VN_URL}"}}, "MISFIRE_SANDBOX_URL, MISFIRE_VM_URL"),
])
def test_a_bad_route_is_explained(misfire, route, message):
    result = misfire.run("true", world=world([BOXES[1], {"name": "x", "path": "/x", **route}]))
    assert result.status == 2 and message in result.err, result
    assert re.search(r"scenario.json:1:\d+: world.routes\[1\]", result.err), result


@pytest.mark.parametrize("keys", [
    {"faults": [{"on": "http.deplyo", "fault": "cut"}]}, {"expect": {"survives": ["http.deplyo"]}}])
def test_a_misspelt_operation_gets_the_nearest_route(misfire, keys):
    result = misfire.run("true", world={"routes": [DEPLOY]}, **keys)
    assert result.status == 2 and 'did you mean "http.deploy"?' in result.err, result


def test_the_examples_in_the_manual_work(misfire):
    blocks = re.findall(r"```json\n(.*?)```", (ROOT / "docs/own-api.md").read_text(), re.S)
    scenario, run, chat, boxes, work, feeds = map(json.loads, blocks)
    assert "at_most_once" in misfire("check", misfire.scenario(**scenario), "--faults",
                                     "error").broken
    feeds["routes"] += [run, chat, *boxes, *work]
    result = misfire.run(CURL + "c /run -X POST", world=feeds,
                         expect={"answer": '{"out":"a"}\n{"out":"b"}\n{"exit":0}*'})
    assert result.status == 0, result
