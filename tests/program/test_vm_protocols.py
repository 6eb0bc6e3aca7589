"""E2B's and Sprites' routes on the wire, as SDKs other than the pinned ones use them."""

import json
from datetime import datetime
from textwrap import dedent

import pytest
from conftest import CLIENTS, PYTHON, REAL_FILES

COMMANDS = [
    {"match": "count", "stdout": ["1\n", "2\n"], "takes": "2s", "exit": 3},
    {"match": "stubborn", "takes": "1h", "ignores_term": True},
]


def run_raw(misfire, code):
    return misfire.run([PYTHON, CLIENTS / "vm/raw.py", dedent(code)], REAL_FILES,
                       world={"commands": COMMANDS}, expect={"succeeds": False})


@pytest.fixture
def raw(misfire):
    def run(code):
        result = run_raw(misfire, code)
        assert result.status == 0 and (misfire.folder / "seen").exists(), result
        return json.loads((misfire.folder / "seen").read_text().splitlines()[0])
    return run


def life(sandbox):
    started, ends = (datetime.fromisoformat(sandbox[key]) for key in ("startedAt", "endAt"))
    return round((ends - started).total_seconds())


def test_e2b_has_the_routes_and_fields_of_older_sdks(raw):
    old, new, no_timeout, connected, info, listed = raw("""
        got += [ask(f"POST {path}/sandboxes", {"templateID": "a"})[1] for path in ("", "/v2")]
        path = "/sandboxes/" + got[0]["sandboxID"]
        got += [ask(f"POST {path}/connect", {})[0], ask(f"POST {path}/connect", {"timeout": 60})[1],
                ask(f"GET {path}")[1], ask("GET /sandboxes")[1]]""")
    assert [life(old), life(new), life(connected), no_timeout] == [15, 300, 60, 400]
    required = {"templateID", "sandboxID", "clientID", "startedAt", "cpuCount", "memoryMB",
                "diskSizeMB", "endAt", "state", "envdVersion"}
    assert len(listed) == 2 and all(required <= set(sandbox) for sandbox in [info, *listed])


def test_an_idempotency_key_replays_the_first_reply(raw):
    first, again, other, refused, fixed, malformed, listed = raw("""
        for key, template in ("k", "a"), ("k", "a"), ("k", "b"), ("e", ""), ("e", "a"), ("K", "a"):
            got.append(ask("POST /v2/sandboxes", {"templateID": template}, Idempotency_Key=key))
            time.sleep(2)
        got.append(ask("GET /v2/sandboxes")[1])""")
    assert again == first and listed == [first[1]]
    assert other[1]["error_code"] == "idempotency_request_mismatch"
    assert [reply[0] for reply in (other, refused, fixed, malformed)] == [409, 400, 409, 400]


@pytest.mark.parametrize("header, broken", [("Idempotency-Key", set()), ("X-Key", {"no_leak"})])
def test_a_create_that_is_repeated_with_a_key_leaks_nothing(misfire, header, broken):
    result = misfire.run(f"""
        url=$E2B_API_URL/v2/sandboxes
        create() {{ curl -sf -H '{header}: k' $url -d '{{"templateID":"a"}}'; }}
        id=$({{ create || create; }} | sed 's/.*"sandboxID":"//; s/".*//')
        curl -sf -X DELETE $E2B_API_URL/sandboxes/$id""",
                         faults=[{"on": "vm.create", "fault": "lose_reply"}])
    assert result.broken == broken and result.status == len(broken), result


def test_a_poll_of_a_watcher_takes_its_events_away(raw):
    assert raw("""
        def call(method, message):
            return ask(f"POST /filesystem.Filesystem/{method}", message, E2b_Sandbox_Id="a")[1]
        watcher = call("CreateWatcher", {"path": "/tmp"})
        call("MakeDir", {"path": "/tmp/a/b"})
        got += [call("GetWatcherEvents", watcher), call("GetWatcherEvents", watcher),
                call("RemoveWatcher", watcher), call("GetWatcherEvents", watcher)["code"]]""") == [
        {"events": [{"name": "a", "type": "EVENT_TYPE_CREATE"}]}, {}, {}, "not_found"]


def test_the_socket_stays_open_after_the_exit_byte(raw):
    assert raw("""
        socket = Socket("/exec?cmd=true&stdin=true")
        got.append(socket.read())
        began = time.monotonic()
        for late in (b"\\4", 2), (b"\\4", 2), (b"\\3\\xe8", 8):
            socket.send(*late)
            time.sleep(1)
        got += [socket.read(), socket.link.at_end(), round(time.monotonic() - began)]
        """) == ["\x03\x00", "close", True, 5]


def test_killing_a_session_that_has_exited_is_410(raw):
    assert raw("""
        socket = Socket("/exec?cmd=count")
        [session] = ask(f"GET {SPRITE}/exec")[1]["sessions"]
        time.sleep(3)
        Socket("/exec?cmd=true")
        got += [ask(f"POST {SPRITE}/exec/{id}/kill")[0] for id in (session["id"], "7")]
        """) == [410, 404]


def test_a_kill_with_no_timeout_is_only_a_signal(raw):
    assert raw("""
        socket = Socket("/exec?cmd=stubborn")
        [session] = ask(f"GET {SPRITE}/exec")[1]["sessions"]
        kill = f"POST {SPRITE}/exec/{session['id']}/kill?timeout=0s&signal="
        got.append(ask(kill + "TERM")[1]["signal"])
        time.sleep(20)
        got.append(len(ask(f"GET {SPRITE}/exec")[1]["sessions"]))
        Connection(VM).request(kill + "INT").body()
        got.append(socket.read())""") == ["SIGTERM", 1, "\x03\x82"]


def test_a_client_can_learn_how_to_signal_its_command(raw):
    capabilities, info, listed = raw("""
        got.append(Socket("/exec?cmd=true").link.headers["x-sprite-capabilities"])
        socket = Socket("/control")
        socket.start(cmd=["count"])
        got += [json.loads(socket.read()), ask(f"GET {SPRITE}/exec")[1]["sessions"]]""")
    assert capabilities == "signal"
    assert (info["type"], info["session_id"]) == ("session_info", listed[0]["id"])


@pytest.mark.parametrize("attach", [
    'socket = Socket("/exec?id=" + id)', 'socket = Socket("/control"); socket.start(id=id)'])
def test_the_other_ways_to_attach(raw, attach):
    version, info, *frames = raw(f"""
        first = Socket("/exec?cmd=count")
        first.read()
        got.append(Connection(VM).request(f"HEAD {{SPRITE}}/exec").headers["sprite-version"])
        id = ask(f"GET {{SPRITE}}/exec")[1]["sessions"][0]["id"]
        {attach}
        got += [socket.read() for _ in range(4)]""")
    assert version == "0.0.1-rc37" and json.loads(info)["command"] == "count"
    assert frames == ["\x011\n", "\x012\n", "\x03\x03"]


def test_input_with_no_channel_byte_is_a_doubt(misfire):
    result = run_raw(misfire, """
        socket = Socket("/control")
        socket.start(cmd=["cat"], stdin="true")
        socket.send(b"text")
        socket.send(b"\\4")
        time.sleep(1)""")
    assert result.status == 3 and "input with no channel byte" in result.out, result


DOWNLOAD = """get() { curl -fsS -m 9 -H E2b-Sandbox-Id:a "$MISFIRE_VM_URL/files?path=/f" "$@"; }
"""
LINES = {"files": {"/f": "alpha\nbravo\ncharlie\n"}}


def test_e2b_serves_a_range_of_a_file(misfire):
    script = "get -r 6-11; get -r 12-; get -r -3; get -r 18-99; get -r 20- -w '%{http_code}' || :"
    answer = "bravo\ncharlie\nie\ne\n416"
    assert misfire.run(DOWNLOAD + script, world=LINES, expect={"answer": answer}).status == 0
    several = misfire.run(DOWNLOAD + "get -r 0-1,3-4 || :", world=LINES)
    assert several.status == 3 and "the range bytes=0-1,3-4" in several.out, several


@pytest.mark.parametrize("resume, broken", [("-C - -o f", set()),
                                            ("-r 12- >>f", {"complete_read"})])
def test_a_resumed_e2b_download_must_start_where_it_broke_off(misfire, resume, broken):
    cut = {"on": "vm.read_file", "fault": "cut", "after_bytes": 6}
    script = f"{DOWNLOAD} get -o f || get {resume} || exit 1; cat f"
    result = misfire.run(script, world=LINES, faults=[cut], expect={"succeeds": True})
    assert result.broken == broken and result.status == len(broken), result
