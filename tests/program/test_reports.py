"""JUnit, GitHub Actions, the terminal and the JSON Schema."""

import json
import os
import pty
import subprocess
from html.parser import HTMLParser
from xml.etree import ElementTree

import jsonschema
import pytest
from conftest import MISFIRE, PYTHON, ROOT

RETRIER = {"builtin": "sandbox/retries-exec"}
MARKUP = "<script>alert('&')</script><img src=x>]]>"
# Its command is markup, and its answer is bytes that no XML may hold.
HOSTILE = ["sh", "-c", r"""
    ask() { curl -fs -m 9 "$MISFIRE_SANDBOX_URL/process" -d "$0"; }
    reply=$(ask) || { ask >/dev/null; exit; }
    printf '\000\001\377\357\277\276</pre>%s\n##[error]x\n' "${reply#*stdout}" """,
           json.dumps({"command": MARKUP, "waitForCompletion": True})]
ANY_LINE = {"commands": [{"match": "*", "stdout": "data\n"}]}
LOST = [{"on": "sandbox.exec", "fault": "lose_reply"}]
# It sends its argument, and retries blindly at line 13. Lines 7 and 16 wait for ever.
DEPLOY = """\
import json, os, sys
from urllib.request import urlopen
URL = os.environ["MISFIRE_SANDBOX_URL"] + "/process"

def once(command):
    body = json.dumps({"command": command, "waitForCompletion": True})
    return urlopen(URL, body.encode()).read()

def with_retry(command):
    try:
        once(command)
    except OSError:
        once(command)  # </pre><script>{0}[a](1)

with_retry(sys.argv[1])
urlopen(URL).read()
"""


def deploy(misfire, command="./migrate.sh", file="deploy.py", above=""):
    path = misfire.folder / file
    path.parent.mkdir(exist_ok=True)
    path.write_text(above + DEPLOY)
    return [PYTHON, str(path), command]


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        assert all(name != "src" and (name != "href" or value.startswith("#"))
                   for name, value in attributes)

    def handle_data(self, data):
        self.text += data


def test_junit_has_a_case_for_each_scenario_or_finding_whatever_the_bytes(misfire):
    misfire.scenario("s/a.json", name=MARKUP, client=HOSTILE, world=ANY_LINE, faults=LOST)
    misfire.scenario("s/b.json", client=RETRIER)
    misfire.scenario("s/c.json", client=["true"])
    misfire("run", "s", "--junit", "junit.xml")
    suite = ElementTree.parse(misfire.folder / "junit.xml").find("testsuite")
    assert [(case.get("name").split()[0], case[0].tag) for case in suite] == [
        ("at_most_once", "failure"), ("complete_read", "failure"), ("b", "system-out"),
        ("c", "error")]
    assert (suite.get("tests"), suite.get("failures"), suite.get("errors")) == ("4", "2", "1")
    assert MARKUP in suite[0][0].get("message")


def test_junit_tells_scenarios_of_one_name_apart(misfire):
    for name in ("s/a/retry.json", "s/b/retry.json"):
        misfire.scenario(name, client=RETRIER, faults=LOST)
    misfire("run", "s", "s/b", "--junit", "junit.xml")
    cases = ElementTree.parse(misfire.folder / "junit.xml").iter("testcase")
    names = [(case.get("classname"), case.get("name")) for case in cases]
    assert len(set(names)) == len(names) >= 3
    assert ("misfire.retry (s/a/retry.json)",
            "at_most_once on sandbox.exec for ./migrate.sh under connection faults") in names


def test_an_annotation_is_on_the_line_and_a_junit_name_has_no_line(misfire):
    (misfire.folder / ".git").mkdir()
    scenario = misfire.scenario(client=deploy(misfire, file="a,b/deploy.py"), faults=LOST)
    result = misfire("run", scenario, "--junit", "../junit.xml", cwd=misfire.folder / "a,b",
                     env={**os.environ, "GITHUB_ACTIONS": "true"})
    assert result.out.startswith("::error file=a%2Cb/deploy.py,line=13,title="), result
    case, = ElementTree.parse(misfire.folder / "junit.xml").iter("testcase")
    assert case.get("name") == "at_most_once in with_retry (a,b/deploy.py): blind_retry"


def test_github_actions_gets_annotations_and_a_summary_but_no_commands_from_the_client(misfire):
    summary = misfire.folder / "summary.md"
    summary.write_text("earlier\n")
    scenario = misfire.scenario("a,b.json", client=HOSTILE, world=ANY_LINE, faults=LOST)
    env = {**os.environ, "GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": str(summary)}
    lines = misfire("run", scenario.name, env=env).out.splitlines()
    assert lines[0].startswith("::error file=a%2Cb.json,title=misfire%3A at_most_once::FAIL")
    assert lines[2].startswith("::stop-commands::")
    assert lines[-1] == f"::{lines[2].split('::')[2]}::"
    assert summary.read_text().startswith("earlier\n### misfire")
    assert Page(summary.read_text()).tags == {"pre"}


def test_a_long_annotation_still_ends_in_its_replay_line(misfire):
    misfire("check", misfire.scenario(client=RETRIER), "--faults", "lose_reply", "--json", "r.json")
    path = misfire.folder / "r.json"
    report = json.loads(path.read_text())
    report["findings"][0]["details"] = ["x" * 300] * 20
    path.write_text(json.dumps(report))
    result = misfire("merge", path, env={**os.environ, "GITHUB_ACTIONS": "true"})
    message = result.out.splitlines()[0].split("::", 2)[2].replace("%0A", "\n")
    assert 3000 < len(message) <= 4096 and message.startswith("FAIL  at_most_once")
    assert message.endswith("Replay: misfire run " + report["findings"][0]["replay"])


def on_a_terminal(folder, *arguments, **variables):
    ours, theirs = pty.openpty()
    env = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **variables}
    with subprocess.Popen([MISFIRE, *arguments], cwd=folder, stdout=theirs, stderr=theirs, env=env):
        os.close(theirs)
        shown = b""
        with pytest.raises(OSError):
            while True:
                shown += os.read(ours, 65536)
    os.close(ours)
    return shown.decode()


def test_a_terminal_gets_a_bar_and_colour_and_a_log_gets_neither(misfire):
    scenario = misfire.scenario(client=RETRIER)
    shown = on_a_terminal(misfire.folder, "check", scenario)
    assert "s left" in shown and "\x1b[1;31mFAIL" in shown
    assert "\x1b[1;" not in on_a_terminal(misfire.folder, "check", scenario, NO_COLOR="1")
    logged = misfire("check", scenario)
    assert "\x1b" not in logged.out + logged.err
    assert [line.split()[0] for line in logged.out.splitlines()[-3:]] == ["Covered:", "Not", "FAIL"]


def test_the_schema_accepts_the_incidents_and_rejects_what_misfire_rejects(misfire):
    schema = json.loads(misfire("schema").out)
    jsonschema.Draft7Validator.check_schema(schema)
    validator = jsonschema.Draft7Validator(schema)
    for path in ROOT.glob("scenarios/incidents/**/*.json"):
        validator.validate(json.loads(path.read_text()))
    for keys in ({"fautls": []}, {"faults": [{"on": "vm.exec", "fault": "cut", "by": "1s"}]},
                 {"faults": [{"on": "vm.exce", "fault": "cut"}]}, {"limits": {"time": "3"}}):
        assert not validator.is_valid({"misfire": 1, **keys})
        assert misfire("run", misfire.scenario(client=RETRIER, **keys)).status == 2
