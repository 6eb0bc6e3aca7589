"""What the unmodified @blaxel/core observes of the HTTP sandbox, with and without faults."""

import json

import pytest
from conftest import CLIENTS, REAL_FILES, UNJUDGED

pytestmark = pytest.mark.slow

COMMANDS = [
    {"match": "job", "stdout": ["a\n", "b\n"], "takes": "2s"},
    {"match": "bad", "stdout": ["a\n", "b\n", "c\n"], "takes": "6s", "exit": 3},
    {"match": "long", "takes": "15m"},
    {"match": "serve", "stdout": "one\ntwo\n", "takes": "forever"},
    {"match": "big", "stdout": "x" * 5000 + "\n", "takes": "1s"},
]
PORTS = [{"port": 81, "opens_after": "3s"}, {"port": 82, "opens_after": "never"}]
WAIT = "ps.exec({command: 'job', name, waitForCompletion: true})"
START = "await ps.exec({command: 'job', name: 'p'}); "
HEALTH = "(await (await fetch(`${process.env.MISFIRE_SANDBOX_URL}/health`)).json())"


@pytest.fixture
def observe(misfire, node):
    """Returns what the code returned in the run with the faults, which is the second."""
    def run(code, *faults, statuses=(0, 1)):
        result = misfire.run([node, CLIENTS / "sandbox/observe.mjs", "const got = []; " + code],
                             REAL_FILES, world={"commands": COMMANDS, "sandbox": {"ports": PORTS}},
                             faults=list(faults), answer=UNJUDGED)
        assert result.status in statuses, result
        return json.loads((misfire.folder / "seen").read_text().splitlines()[1 if faults else 0])
    return run


def on(verb, fault, **parameters):
    return {"on": f"sandbox.{verb}", "fault": fault, **parameters}


def under_each(observe, code, faults):
    """Starting Node is slow, so one run tries every fault, each on a process name of its own."""
    names = [f"p{i}" for i in range(len(faults))]
    return observe(f"""for (const name of {names}) got.push(await (async () => {{ {code} }})());
        return got;""", *({**fault, "match": name} for fault, name in zip(faults, names)))


def test_directories_trees_and_deletion(observe):
    made, tree, listed, *rest = observe("""
        const names = (d) => [d.files, d.subdirectories].map((all) => all.map((f) => f.path));
        return [(await fs.mkdir('/w/empty')).message,
          names(await fs.writeTree([{path: 'a', content: '1'}, {path: 's/b', content: '2'}], '/w')),
          (await fs.ls('/w/s')).files, await fs.read('/w/s/b'), await attempt(fs.rm('/w')),
          await attempt(fs.write('/w/a/x', '')), await attempt(fs.write('/w', '')),
          (await fs.rm('/w/a')).message, await attempt(fs.rm('/w/a')),
          (await fs.rm('/w', true)).message, await attempt(fs.ls('/w'))];""")
    assert made == "Directory created successfully"
    assert tree == [["/w/a"], ["/w/empty", "/w/s"]]
    assert [(f["name"], f["size"], f["permissions"]) for f in listed] == [("b", 1, "644")]
    for seen, expected in zip(rest, [
            "2", "directory not empty", "not a directory", "is a directory", "File deleted",
            "not found", "Directory deleted", "not found"], strict=True):
        assert expected in seen


def test_every_byte_survives_a_binary_write(observe):
    data = [13, 10, 45, 45, *range(256), 13, 10]
    assert observe(f"""await fs.writeBinary('/tmp/f', Buffer.from({data}));
        return [...await (await fs.readBinary('/tmp/f')).bytes()];""") == data


def test_the_server_restarts_a_failed_command_under_one_pid(observe):
    first, between, lines, last = observe("""
        const p = await ps.exec({command: 'bad', restartOnFailure: true, maxRestarts: 1});
        const lines = streamLogs(p.pid);
        await sleep(6500);
        return [p, await ps.get(p.pid), await lines, await sleep(8000).then(() => ps.get(p.pid))];
        """)
    notice = "[Process failed with exit code 3. Attempting restart 1/1...]"
    assert lines == ["a", "b", "c", "", notice]
    assert between["status"] == "failed"
    assert (last["pid"], last["restartCount"], last["exitCode"]) == (first["pid"], 1, 3)


def test_a_streaming_exec_ends_with_the_first_run(observe):
    assert observe("""const p = await ps.exec({command: 'bad', waitForCompletion: true,
          restartOnFailure: true, maxRestarts: 2, onLog() {}});
        const between = await streamLogs(p.pid); await sleep(2000);
        return [p.status, p.restartCount, between, (await ps.get(p.pid)).status];""") == [
        "failed", 1, ["a", "b", "c"], "running"]


def test_keep_alive_kills_each_run_at_its_timeout_unless_that_is_0(observe):
    assert observe("""for (const timeout of [undefined, -1, 0])
          await ps.exec({command: 'long', keepAlive: true, timeout});
        await ps.exec({command: 'bad', keepAlive: true, timeout: 10, restartOnFailure: true,
          maxRestarts: 2});
        await sleep(1000_000); return (await ps.list()).map((p) => p.status);""") == [
        "killed", "killed", "completed", "failed"]


def test_waiting_for_ports(observe):
    soon, late, never, crashed, whole, streamed = observe("""
        const start = async (command, waitForPorts, more) => {
          const began = Date.now();
          const said = await attempt(ps.exec({command, waitForPorts, timeout: 20, ...more})
            .then((p) => p.status));
          return [Math.round((Date.now() - began) / 1000), said];
        };
        const waits = {waitForCompletion: true};
        return [await start('serve', [80]), await start('serve', [80, 81]),
          await start('serve', [82]), await start('false', [80]), await start('job', [81], waits),
          [await start('job', [81], {...waits, onLog: (line) => got.push(line)}), got]];""")
    assert (soon, late, whole) == ([0, "running"], [3, "running"], [3, "completed"])
    for seconds, said in never, crashed:
        assert seconds == 20 and "timed out waiting for ports after 20 seconds" in said
    assert streamed == [[3, "completed"], ["a\n", "b\n"]]


def test_a_wait_for_ports_ends_when_the_sandbox_dies(observe):
    assert "SandboxGatewayError" in observe(
        "return ps.exec({command: 'false', waitForPorts: [80], timeout: 20});",
        {"on": "sandbox", "fault": "kill", "at": "5s"})


def test_find_search_and_grep(observe):
    files = {"a.py": "x\nSay Hi\n", "b/w.txt": "hi", "b/c/d.py": "", ".e": "hi", "dist/f.py": "hi",
             "b/c/xw": ""}
    *found, missing, searched, any_case, exact, unlimited, none = observe(f"""
        await fs.writeTree(Object.entries({files}).map(([path, content]) => ({{path, content}})),
          '/w');
        const find = async (how) => (await fs.find('/w', how)).matches.map((m) => m.path);
        const grep = async (text, how) => (await fs.grep(text, '/w', how)).matches;
        return [await find({{patterns: ['*.py']}}), await find({{type: 'directory'}}),
          await find({{excludeHidden: false, excludeDirs: ['b'], maxResults: 3}}),
          await attempt(fs.find('/no')), (await fs.search('ignored', '/w')).matches,
          await grep('hi'), await grep('Hi', {{caseSensitive: true, filePattern: '*.py'}}),
          await grep('hi', {{maxResults: 0}}), await grep('bye')];""")
    assert found == [["a.py", "b/c/d.py"], [".", "b", "b/c"], [".e", "a.py", "dist/f.py"]]
    assert "lstat /no: no such file or directory" in missing
    assert searched == [{"path": "b/c/xw", "score": 42, "type": "file"}]
    assert [match["path"] for match in any_case] == [".e", "a.py", "b/w.txt"]
    assert exact == [{"path": "a.py", "line": 2, "column": 5, "text": "Say Hi"}]
    assert (len(unlimited), none) == (1, None)


def test_a_content_search_far_past_its_limit_is_never_answered(observe):
    assert observe("""for (const lines of [200, 201]) {
        await fs.write('/w/f', 'x\\n'.repeat(lines));
        got.push(await Promise.race([fs.grep('x', '/w').then((r) => r.total), sleep(5000, 'no')]));
        } setTimeout(process.exit, 1); return got;""", statuses=(0, 1, 3)) == [100, "no"]


def test_head_says_only_that_a_route_exists(observe):
    assert observe("""for (const path of ['health', 'process', 'process/none/logs', 'upgrade',
          'filesystem/none', 'filesystem-find/none'])
        got.push((await fetch(`${process.env.MISFIRE_SANDBOX_URL}/${path}`, {method: 'HEAD'})).ok);
        await sleep(1000); return [got, %s.upgradeCount];""" % HEALTH) == [[True] * 6, 0]


def test_a_restart_by_the_server_is_neither_a_duplicate_nor_a_false_success(observe):
    code = """const p = await ps.exec({command: 'job', waitForCompletion: true,
        restartOnFailure: true, maxRestarts: 3}); return [p.status, p.restartCount];"""
    assert observe(code, on("exec", "exit_minus_one"), statuses=[0]) == ["completed", 1]


def test_output_comes_in_pieces_of_4096_bytes(observe):
    sizes, lines = observe("""
        await ps.exec({command: 'big', waitForCompletion: true, onLog: (s) => got.push(s.length)});
        return [got, await streamLogs((await ps.exec({command: 'big'})).pid)];""")
    assert sizes == [4096, 905]
    assert lines == ["x" * 4096 + "stdout:" + "x" * 904]


def test_stop_and_kill_show_in_the_log_stream(observe):
    assert observe("""for (const verb of ['stop', 'kill']) {
        const lines = streamLogs((await ps.exec({command: 'job', name: 'p' + verb})).pid);
        await sleep(1500); await ps[verb]('p' + verb); got.push(await lines); } return got;""") == [
        ["a", "", "[Process is being gracefully terminated]"],
        ["a", "", "[Process is being forcefully killed]"]]


def test_after_an_upgrade_a_failure_is_completed_and_its_stream_is_silent(observe):
    lines, process, health = observe(f"""await ps.exec({{command: 'bad', name: 'p'}});
        await sleep(2100); await box.system.upgrade({{}}); await sleep(1000);
        return [await streamLogs('p'), await ps.get('p'), {HEALTH}];""")
    assert lines == ["a"]
    assert [process[k] for k in ("status", "exitCode", "stdout")] == ["completed", 3, "a\nb\nc\n"]
    assert health["upgradeCount"] == 1
    assert set(health) == {
        "status", "version", "gitCommit", "buildTime", "goVersion", "os", "arch", "uptime",
        "uptimeSeconds", "upgradeCount", "startedAt", "lastUpgrade"}


@pytest.mark.parametrize("live_restore, expected", [(True, "failed -1"), (False, "not found")])
def test_a_command_that_ends_while_the_server_is_down(observe, live_restore, expected):
    fault = {"on": "sandbox", "fault": "restart", "at": "1s", "live_restore": live_restore}
    assert expected in observe(START + """await sleep(5000); const p = await ps.get('p');
        return `${p.status} ${p.exitCode}`;""", fault)


@pytest.mark.parametrize("then, read, table", [
    ("dead", "SandboxGatewayError", "SandboxGatewayError"),
    ("removed", "404", "404"),
    ("replaced", "file or directory not found", "[]")])
def test_a_killed_sandbox(observe, then, read, table):
    seen = observe(f"""const name = 'p'; await fs.write('/f', 'x');
        return [await attempt({WAIT}),
        await attempt(fs.read('/f')), await attempt(ps.list().then(JSON.stringify))];""",
                   on("exec", "kill", then=then, after_effect=True))
    assert "SandboxGatewayError" in seen[0] and read in seen[1] and table in seen[2]


def test_an_exec_that_throws_may_have_run(observe):
    cases = [
        (on("exec", "lose_reply"), "TypeError fetch failed UND_ERR_SOCKET", True),
        (on("exec", "lose_reply", close="reset"), "TypeError fetch failed ECONNRESET", True),
        (on("exec", "stale_connection"), "TypeError fetch failed UND_ERR_SOCKET", False),
        (on("exec", "cut"), "TypeError terminated", True),
        (on("exec", "end_early"), "SyntaxError", True),
        (on("exec", "garble"), "SyntaxError", True),
        (on("exec", "error"), "SandboxGatewayError", False),
        (on("exec", "error", status=500, after_effect=True), "ResponseError", True),
        (on("exec", "throttle"), "429", False),
    ]
    seen = under_each(observe, f"""await sleep(100); return [await attempt({WAIT}),
        (await ps.list()).some((p) => p.name === name)];""", [case[0] for case in cases])
    for (fault, error, ran), outcome in zip(cases, seen, strict=True):
        assert error in outcome[0] and outcome[1] == ran, fault


def test_a_streaming_exec(observe):
    cases = [
        (on("exec", "cut"), ["a\n"], "TypeError terminated"),
        (on("exec", "end_early"), ["a\n"], "No result received"),
        (on("exec", "inband_error"), ["a\n"], "No result received"),
        (on("exec", "lose_tail"), ["a\n"], "0 a\nb\n"),
        (on("exec", "kill", after_effect=True), [], "TypeError terminated"),
    ]
    seen = under_each(observe, """const out = []; const onStdout = (piece) => out.push(piece);
        return [out, await attempt(ps.exec({command: 'job', name, waitForCompletion: true,
          onStdout}).then((p) => `${p.exitCode} ${p.stdout}`))];""",
                      [case[0] for case in cases])
    for (fault, pieces, result), outcome in zip(cases, seen, strict=True):
        assert outcome[0] == pieces and result in outcome[1], fault


def test_waiting_on_a_log_stream_resolves_whatever_happens(observe):
    cases = {
        "cut": ["a", "TypeError terminated UND_ERR_SOCKET"],
        "end_early": ["a"],
        "lose_tail": ["a"],
        "inband_error": ["a", '{"error":"unexpected EOF"}'],
        "forget": ['{"error":"process with Identifier p4 not found"}'],
    }
    seen = under_each(observe, "await ps.exec({command: 'job', name}); return streamLogs(name);",
                      [on("stream_logs", fault) for fault in cases])
    assert dict(zip(cases, seen)) == cases


def test_wait_returns_a_stale_object_once_the_process_is_forgotten(observe):
    assert observe(START + "return (await ps.wait('p')).status;",
                   on("get", "forget", nth=2)) == "running"


def test_lag_hides_a_process_for_a_while(observe):
    first, later = observe(START + """const first = await attempt(ps.get('p')); await sleep(2500);
        return [first, (await ps.get('p')).status];""", on("get", "lag"))
    assert "404" in first and later == "completed"


def test_a_short_write_looks_whole(observe):
    code = """await fs.write('/a', 'abcdef'); await fs.writeBinary('/b', Buffer.from('abcdef'));
        return [await fs.read('/a'), await fs.read('/b')];"""
    assert observe(code, on("write_file", "short_write", times=2), statuses=[1]) == ["abc", "abc"]


def test_an_overrun_outlasts_the_timeout(observe):
    error, status = observe("""return [await attempt(ps.exec({command: 'job', name: 'p',
        waitForCompletion: true, timeout: 5})), (await ps.get('p')).status];""",
                            on("exec", "overrun"))
    assert "timed out after 5 seconds" in error and status == "running"


def test_a_delayed_request_starts_its_command_late(observe):
    assert observe("""const count = async () => (await ps.list()).length;
        const late = ps.exec({command: 'job'}); await sleep(4000);
        const before = await count(); await late; return [before, await count()];""",
                   on("exec", "delay_request")) == [0, 1]
