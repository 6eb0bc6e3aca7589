"""No output holds a credential, and what is saved without them still matches and replays."""

import base64
import json
import re
import subprocess
from urllib.parse import quote
from urllib.request import Request, urlopen

import pytest
from conftest import MISFIRE

KEY = "Zq7xK2mVw9RtB4nLp8Hc"
OTHER = "Jd3Wf6Ys1Gu5Xe0Ti7Mo2Pa"
AWKWARD = "Nv8&Qz *[r]/é+\"Lk'4\\Dy%41Ub"
# `send COMMAND [CURL FLAGS]` leaves the reply in $reply. `retry` is the bug that is to be found.
PRELUDE = r"""
send() {
  command=$(printf %s "$1" | sed 's/[\\"]/\\&/g'); shift
  reply=$(curl -fsS -m 30 "$@" "$MISFIRE_SANDBOX_URL/process" \
    -d "{\"command\": \"$command\", \"waitForCompletion\": true}")
}
retry() { send "$@" || send "$@"; }
"""
SEARCH = "--faults", "lose_reply", "--jobs", 1
REPORTS = ("--verbose", "--html", "out/page.html", "--junit", "out/junit.xml",
           "--sarif", "out/report.sarif")
LOSE_REPLY = [{"on": "sandbox.exec", "fault": "lose_reply"}]


def client(misfire, script):
    (misfire.folder / "client.sh").write_text(PRELUDE + script)
    return "sh", "client.sh"


def all_output(misfire, result):
    files = [path.read_text() for path in misfire.folder.glob("out/**/*") if path.is_file()]
    return "\n".join([result.out, result.err, json.dumps(result.report), *files])


def assert_no_piece(text, *values, size=5):
    pieces = {value[at:at + size] for value in values for at in range(len(value) - size + 1)}
    assert not [line for line in text.splitlines() if any(piece in line for piece in pieces)]


def check(misfire, *arguments):
    result = misfire("check", *SEARCH, *REPORTS, "--out", "out/found", *arguments)
    assert result.status == 1, result
    return result


def test_no_output_has_one_wherever_a_message_is_shortened(misfire, monkeypatch):
    monkeypatch.setenv("API_KEY", KEY)
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(misfire.folder / "out/summary.md"))
    argv = client(misfire, "".join(f'retry "./job {"y" * n} $API_KEY"\n' for n in (40, 47, 58, 69)))
    result = check(misfire, "--", *argv)
    assert {one["subject"] for one in result.finding("at_most_once")["occurrences"]} == {
        f"./job {'y' * n} <hidden>" for n in (40, 47, 58, 69)}
    assert "::error" in result.out and (misfire.folder / "out/summary.md").exists()
    assert_no_piece(all_output(misfire, result), KEY, size=4)


@pytest.mark.parametrize("spell", [
    lambda value: value, json.dumps, lambda value: json.dumps(json.dumps(value)), repr,
    lambda value: quote(value, safe=""), lambda value: quote(quote(value)),
    lambda value: value.replace("'", "'\\''"),
    *(lambda value, user=user: base64.b64encode((user + value).encode()).decode()
      for user in ("", "a:", "bob:")),
])
def test_each_spelling_is_hidden(misfire, monkeypatch, spell):
    monkeypatch.setenv("PGPASSWORD", AWKWARD)
    monkeypatch.setenv("SHOWN", spell(AWKWARD))
    result = misfire.run(client(misfire, 'send true; printf "got %s here" "$SHOWN"'), "--verbose")
    assert re.search(r"Answer compared: got [\\\"']*<hidden>[\\\"']* here", result.out), result


@pytest.mark.parametrize("words", [
    "--password {}", "--api-key={}", "DB_PASS={}", "postgres://app:{}@db/app", "-u app:{}",
    "-H 'X-Api-Key: {}'", "-H 'Authorization: Bearer {}'", "'https://a.test/?access_token={}&a=1'",
    "'{{\"clientSecret\": \"{}\"}}'", "'{{\"name\": \"DB_PASSWORD\", \"value\": \"{}\"}}'",
    "mysql -u root -p{} app", "mysqldump -p'{}'", "sshpass -p {} ssh -p 2222", "redis-cli -a '{}'",
    "docker login -u me -p {}", "'[\"/usr/bin/mongosh\", \"-p\", \"{}\"]'",
])
def test_a_value_in_no_variable_is_known_by_its_place_and_hidden_elsewhere(misfire, words):
    (misfire.folder / "command").write_text(f"./job {words.format(KEY)} {KEY}")
    result = misfire.run(client(misfire, 'retry "$(cat command)"'), *REPORTS, faults=LOSE_REPLY)
    assert result.finding("at_most_once")["subject"].endswith(" <hidden>")
    assert_no_piece(all_output(misfire, result), KEY)


@pytest.mark.parametrize("words", ["sshpass -p {}", "mysql -p{}", "redis-cli -a {}"])
def test_a_password_may_look_like_a_port(misfire, words):
    result = misfire.run(client(misfire, f"retry '{words.format(8421)}'"), faults=LOSE_REPLY)
    assert result.finding("at_most_once")["subject"] == words.format("<hidden>")


def test_a_password_flag_of_the_client_itself_is_hidden(misfire):
    argv = [*client(misfire, "retry ./job"), "sshpass", "-p", KEY]
    result = check(misfire, "--", *argv)
    assert result.status == 1, result
    assert_no_piece(all_output(misfire, result), KEY)


def test_one_that_only_a_faulted_run_sends_is_hidden(misfire):
    argv = client(misfire, f"""
        send ./a || {{ send true -u me:{KEY}; echo "refused with {KEY}" >&2; exit 1; }}
        send ./b || {{ send ./b -H 'Cookie: sid={OTHER}'; echo {OTHER}; }}""")
    result = check(misfire, "--", *argv)
    assert "refused with <hidden>" in result.out
    assert_no_piece(all_output(misfire, result), KEY, OTHER)


@pytest.mark.parametrize("kept", [7, 12, 19])
def test_what_a_fault_leaves_of_one_is_hidden(misfire, monkeypatch, kept):
    monkeypatch.setenv("API_KEY", KEY)
    result = misfire.run(
        client(misfire, 'send ./show; echo "$reply"'), *REPORTS, "--out", "out/found",
        world={"commands": [{"match": "./show", "stdout": KEY + "\n"}]},
        faults=[{"on": "sandbox.exec", "fault": "exit_minus_one", "keep_bytes": kept}])
    assert result.status == 1, result
    assert_no_piece(all_output(misfire, result), KEY)


def test_a_command_that_the_client_builds_from_a_piece_is_hidden(misfire, monkeypatch):
    monkeypatch.setenv("API_KEY", KEY)
    argv = client(misfire, 'send true; retry "./job $(echo $API_KEY | cut -c1-9)"')
    result = check(misfire, "--", *argv)
    assert_no_piece(all_output(misfire, result), KEY)
    assert misfire("run", result.finding("at_most_once")["replay"]).broken == {"at_most_once"}


def test_ordinary_text_is_left_alone(misfire, monkeypatch):
    for name, value in {"USE_TOKEN": "true", "CI_SECRET": "1", "TOKEN_FILE": "tokens.txt",
                        "GOOGLE_CREDENTIALS": "/etc/app/key.json", "API_TOKEN": "test",
                        "POSTGRES_PASSWORD": "postgres", "DB_PASSWORD": "prod-db-password",
                        "CACHE_KEY": "linux-2024"}.items():
        monkeypatch.setenv(name, value)
    command = ("./test 1 true prod prod-db tokens.txt /etc/app/key.json postgres linux-2024 "
               "--password-stdin page_token=a1b2c3d4 -u 1000:1000 --name mongo -p 27017:27017 "
               "mysql -p orders2024")
    result = misfire.run(client(misfire, f"retry '{command}'"), *REPORTS, faults=LOSE_REPLY)
    assert result.finding("at_most_once")["subject"] == command
    assert "<hidden>" not in result.out, result


def test_a_word_that_a_fake_made_up_is_hidden_only_beside_its_name(misfire):
    argv = client(misfire, """curl -fsS "$MISFIRE_VM_URL/v1/sprites/a"; retry './job sprite'""")
    result = misfire.run(argv, "--verbose", faults=LOSE_REPLY)
    assert '"auth":"<hidden>"' in result.out, result
    assert result.finding("at_most_once")["subject"] == "./job sprite"


@pytest.mark.parametrize("learn", ["send './log-in auth=hunter'", "echo auth=hunter", "send ./show",
                                   'curl -fsS "$MISFIRE_SANDBOX_URL/filesystem/%2Fsettings"'])
def test_a_short_word_is_a_password_too(misfire, learn):
    world = {"commands": [{"match": "./show", "stdout": "auth=hunter\n"}],
             "files": {"/settings": "auth=hunter\n"}}
    result = misfire.run(client(misfire, f"{learn}; retry './job hunter'"), world=world,
                         faults=[{**LOSE_REPLY[0], "match": "./job*"}])
    assert result.finding("at_most_once")["subject"] == "./job <hidden>"


def test_a_port_mapping_in_a_script_is_no_password(misfire):
    argv = [*client(misfire, "retry ./job"), "run --name login -p $PORT:8080"]
    result = misfire.run(argv, "--out", "found", faults=LOSE_REPLY)
    saved = misfire.folder / result.finding("at_most_once")["replay"]
    assert "-p $PORT:8080" in saved.read_text()


def test_source_text_in_a_command_line_is_saved_as_it_is(misfire):
    source = 'f(token=cached, auth=load("a")); h = {"token": token}; u = "token=" + t; $TOKEN'
    argv = [*client(misfire, "retry ./job"), source, "--token", "$TOKEN"]
    saved = misfire.folder / check(misfire, "--", *argv).finding("at_most_once")["replay"]
    assert json.loads(saved.read_text())["client"] == argv


def test_a_finding_replays_at_its_own_request_with_any_value(misfire, monkeypatch):
    monkeypatch.setenv("API_KEY", KEY)
    argv = client(misfire, f'send ./a; send "./job --token {OTHER}"; retry "./job --token $1"')
    result = check(misfire, "--", *argv, KEY)
    assert_no_piece(all_output(misfire, result), KEY, OTHER)
    found = result.finding("at_most_once")
    assert [(fault["match"], fault["nth"]) for fault in found["faults"]] == [("./job --token *", 2)]
    assert misfire("run", found["replay"]).report["trace_hash"] == found["trace_hash"]
    for value in ("another-value-99", ""):
        monkeypatch.setenv("API_KEY", value)
        again = misfire("run", found["replay"])
        assert again.finding("at_most_once")["subject"] == found["subject"]
        assert ("stands in for API_KEY" in again.out) == (value == "")


def test_what_a_scenario_itself_holds_is_not_saved(misfire):
    scenario = misfire.scenario(
        client=[*client(misfire, 'retry "./job $DB_PASSWORD" && echo "$reply" | grep -c ready'),
                "--password", "k9z"],
        env={"DB_PASSWORD": KEY, "DATABASE_URL": f"postgres://app:{OTHER}@db/app"},
        world={"commands": [{"match": f"./job {KEY}", "stdout": f"ready as {KEY}\n"}]})
    # Outside the project, so that a finding must copy it.
    (misfire.folder / "project").mkdir()
    scenario.write_text(json.dumps({**json.loads(scenario.read_text()), "workdir": "project"}))
    (misfire.folder / "client.sh").rename(misfire.folder / "project/client.sh")
    (misfire.folder / "project/.git").mkdir()
    result = check(misfire, scenario)
    assert_no_piece(all_output(misfire, result), KEY, OTHER)
    assert "k9z" not in all_output(misfire, result)
    replay = misfire.folder / result.finding("at_most_once")["replay"]
    shrunk = misfire("shrink", replay, "--out", "out/shrunk").finding("at_most_once")["replay"]
    assert json.loads((misfire.folder / shrunk).read_text())["env"] == {
        "DB_PASSWORD": "{secret:DB_PASSWORD:20}",
        "DATABASE_URL": json.loads(replay.read_text())["env"]["DATABASE_URL"]}


def test_a_known_entry_covers_any_value_and_no_other_command(misfire, monkeypatch):
    def search(value, more="", *flags):
        monkeypatch.setenv("API_KEY", value)
        return misfire("check", *SEARCH, "--known", "out/known.json", *flags, "--",
                       *client(misfire, f'retry "./job $API_KEY{more}"'))

    assert_no_piece(all_output(misfire, search(KEY, "", "--accept")), KEY)
    assert [search(value).status for value in (KEY, OTHER, "test")] == [0, 0, 0]
    assert search(KEY, '"; retry "./job $API_KEY --drop').status == 1


def test_a_known_entry_in_clear_still_matches_and_is_hidden_when_rewritten(misfire, monkeypatch):
    monkeypatch.setenv("API_KEY", KEY)
    known = misfire.scenario("known.json", known=[{
        "invariant": "at_most_once", "cause": "sandbox.exec", "subject": f"./job {KEY}",
        "classes": ["connection"], "note": f"./job {KEY} started 2 times"}])
    for script, flags in (("", []), ("; retry ./new", ["--accept"]), ("; retry ./new", [])):
        result = misfire("check", *SEARCH, "--known", known, *flags, "--",
                         *client(misfire, 'retry "./job $API_KEY"' + script))
        assert result.status == 0 and "no longer" not in result.out, result
    assert_no_piece(known.read_text(), KEY)
    assert len(json.loads(known.read_text())["known"]) == 2


def test_shards_merge_into_the_findings_of_one_search(misfire, monkeypatch):
    argv = client(misfire, 'retry "./a $API_KEY"; retry "./b $API_KEY"')
    for shard, value in enumerate((KEY, OTHER)):
        monkeypatch.setenv("API_KEY", value)
        misfire("check", *SEARCH, "--shard", f"{shard}/2", "--json", f"out/{shard}.json",
                "--", *argv)
    merged = misfire("merge", "out/0.json", "out/1.json")
    assert merged.essence[:2] == misfire("check", *SEARCH, "--", *argv).essence[:2]
    assert_no_piece(all_output(misfire, merged), KEY, OTHER)


def test_merge_hides_what_a_report_has_in_clear(misfire, monkeypatch):
    misfire("check", *SEARCH, "--json", "old.json", "--", *client(misfire, "retry './job WORD'"))
    report = misfire.folder / "old.json"
    report.write_text(report.read_text().replace("WORD", f"{KEY} --token {OTHER}"))
    monkeypatch.setenv("API_KEY", KEY)
    merged = misfire("merge", report, "--html", "out/page.html")
    assert merged.status == 1, merged
    assert_no_piece(all_output(misfire, merged), KEY, OTHER)


@pytest.mark.parametrize("command", [["init"], ["import", "error.txt"], ["reproduce", "error.txt"]])
def test_drafts_hold_none_and_run(misfire, monkeypatch, command):
    monkeypatch.setenv("API_KEY", KEY)
    (misfire.folder / "error.txt").write_text("curl: (52) Empty reply from server\n")
    argv = client(misfire, 'send true && send "./job $1 $2 $3"')
    result = misfire(*command, "--out", "out", "--", *argv, KEY, "--password", OTHER)
    assert result.status == 0, result
    assert_no_piece(all_output(misfire, result), KEY, OTHER)
    draft = min(misfire.folder.glob("out/*.json"))
    assert "./job <hidden> --password <hidden>" in json.dumps(misfire("run", draft).report)


def test_an_error_message_holds_none(misfire, monkeypatch):
    monkeypatch.setenv("API_KEY", KEY)
    for arguments in (["--seed", KEY], ["--upstream", f"http=https://me:{OTHER}@127.0.0.1:1"]):
        result = misfire("check", *arguments, "--", "true")
        assert result.status == 2 and "<hidden>" in result.err, result
        assert_no_piece(result.err, KEY, OTHER)
    (misfire.folder / "torn.json").write_text('{"env": {"DB_PASSWORD": "%s\n"}}' % OTHER)
    result = misfire("run", "torn.json")
    assert "syntax error" in result.err
    assert_no_piece(result.err, OTHER)


def test_serve_tells_of_none(misfire, monkeypatch):
    monkeypatch.setenv("API_KEY", KEY)
    with subprocess.Popen([MISFIRE, "serve"], stdout=subprocess.PIPE, text=True) as server:
        try:
            control = server.stdout.readline().strip().split("=")[1]

            def ask(url, body=None):
                return json.load(urlopen(Request(url, body and json.dumps(body).encode())))

            world = ask(control + "/worlds", {"scenario": {
                "misfire": 1, "env": {"COPY": "{secret:API_KEY}"}}})
            ask(world["env"]["MISFIRE_SANDBOX_URL"] + "/process",
                {"command": f"echo {KEY} --token {OTHER}", "waitForCompletion": True})
            told = [ask(f"{control}/worlds/{world['id']}/{part}") for part in ("ledger", "verdict")]
        finally:
            server.terminate()
    assert told[0]["commands"][0]["stdout"] == "<hidden> --token <hidden>\n"
    assert_no_piece(json.dumps([world, told]), KEY, OTHER)
