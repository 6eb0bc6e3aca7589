"""Reports never replace an input, and reach their files whatever happens to standard output."""

import json
import os
import shlex
import shutil
import socket
import subprocess

import pytest
from conftest import MISFIRE, PYTHON, ROOT

RETRIER = {"builtin": "sandbox/retries-exec"}
LOST = [{"on": "sandbox.exec", "fault": "lose_reply"}]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def project(misfire):
    folder = misfire.folder
    for name in ("a.json", "b.json", "all/c.json"):
        misfire.scenario(name, client=["sh", str(folder / "client.sh")])
    misfire.scenario("all/d.json", client=["touch", "ran"], answer={"file": "answer.txt"})
    misfire.scenario("known.json", known=[])
    misfire.scenario("shard.json", verdict="pass", shard={"index": 0, "count": 2})
    (folder / "client.sh").write_text("touch ran\n")
    (folder / "pytest.xml").write_text('<?xml version="1.0"?><testsuites name="pytest"/>')
    (folder / "index.html").write_text("<!doctype html><title>My page</title>")
    (folder / "other.json").write_text('{"verdict": "pass"}')
    (folder / "comments.json").write_text('// "verdict": mine\n{"misfire": 1}')
    (folder / "typo.json").write_text('{"misfire": 1,, "seed": 2}')
    (folder / "soft").symlink_to("client.sh")
    (folder / "dangling").symlink_to("new")
    (folder / "here").symlink_to(".")
    os.link(folder / "a.json", folder / "hard")
    return folder


@pytest.mark.parametrize("command, cause", [
    ("run a.json --json a.json", "a scenario of this run"),
    ("check all --junit all/../all/c.json", "a scenario of this run"),
    ("run a.json --known known.json --html known.json", "the known-findings file"),
    ("run a.json --known new --accept --json here/new", "the known-findings file"),
    ("run a.json --json client.sh", "not an earlier --json report"),
    ("run a.json --json soft", "not an earlier --json report"),
    ("run a.json --json other.json", "not an earlier --json report"),
    ("run a.json --junit pytest.xml", "not an earlier --junit report"),
    ("run a.json --html index.html", "not an earlier --html report"),
    ("run a.json --html shard.json", "not an earlier --html report"),
    ("run a.json --sarif shard.json", "not an earlier --sarif report"),
    ("run a.json --json hard", "a scenario of this run"),
    ("run all/d.json --json all/answer.txt", "answer file"),
    ("run a.json --json new --html ./new", "the report of --json"),
    ("run a.json --junit dangling --html new", "the report of --junit"),
    ("merge shard.json --html shard.json", "a report to merge"),
    ("merge --json shard.json b.json", "a shard's report"),
    ("run --json a.json b.json", "not an earlier --json report"),
    ("run --json comments.json b.json", "not an earlier --json report"),
    ("run --json typo.json b.json", "not an earlier --json report"),
    ("run --json known.json b.json", "not an earlier --json report"),
])
def test_a_report_flag_that_names_an_input_is_refused(misfire, project, command, cause):
    before = contents(project)
    result = misfire(*shlex.split(command))
    assert result.status == 2 and "would replace" in result.err and cause in result.err, result
    assert contents(project) == before


def test_earlier_reports_are_replaced_and_devices_are_shared(misfire):
    flags = ["--json", "r.json", "--junit", "r.xml", "--html", "r.html"]
    for name in ("first", "second"):
        scenario = misfire.scenario(name=name, client=RETRIER)
        assert misfire("run", scenario, *flags).status == 0
        assert all(name in (misfire.folder / file).read_text() for file in flags[1::2])
    assert misfire("run", scenario, "--json", "/dev/null", "--html", "/dev/null").status == 0


@pytest.mark.parametrize("release", ["dade493", "f389050"])
def test_a_report_of_a_release_is_replaced(misfire, release):
    report = misfire.folder / "r.json"
    shutil.copy(ROOT / "tests/released" / release / "shard-0.json", report)
    assert misfire("run", misfire.scenario(client=RETRIER), "--json", report).status == 0
    assert json.loads(report.read_text())["verdict"] == "pass"


@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_a_replaced_file_keeps_its_mode_and_its_links(misfire, mode):
    known = misfire.scenario("known.json", known=[])
    page = misfire.folder / "page.html"
    page.touch()
    (misfire.folder / "latest").symlink_to(page.name)
    for path in (known, page):
        path.chmod(mode)
    misfire("run", misfire.scenario(client=RETRIER, faults=LOST), "--known", known, "--accept",
            "--html", "latest")
    for path in (known, page):
        assert "at_most_once" in path.read_text() and path.stat().st_mode & 0o777 == mode


def test_a_report_to_standard_output_keeps_the_log_that_it_is_added_to(misfire):
    log = misfire.folder / "log"
    log.write_text("earlier\n")
    with log.open("a") as out:
        subprocess.run([MISFIRE, "run", misfire.scenario(client=RETRIER), "--json", "/dev/stdout"],
                       stdout=out, check=True)
    earlier, _, verdict, report = log.read_text().split("\n", 3)
    assert (earlier, verdict[:4], json.loads(report)["verdict"]) == ("earlier", "PASS", "pass")


@pytest.mark.parametrize("output, status", [("a closed pipe", 1), ("/dev/full", 2)])
def test_reports_are_written_when_standard_output_cannot_be(misfire, output, status):
    for name in ("all/a.json", "all/b.json"):
        misfire.scenario(name, client=RETRIER, faults=LOST)
    if output == "a closed pipe":
        reader, output = os.pipe()
        os.close(reader)
    with open(output, "w") as out:
        for command in ("run all --json r.json", "merge r.json --junit r.xml"):
            done = subprocess.run([MISFIRE, *command.split()], cwd=misfire.folder, stdout=out)
            assert done.returncode == status
    assert len(json.loads((misfire.folder / "r.json").read_text())["scenarios"]) == 2
    assert "misfire.b" in (misfire.folder / "r.xml").read_text()


def test_the_replay_line_allows_what_the_search_allowed(misfire):
    (misfire.folder / "client.sh").write_text(f"""
        {PYTHON} -Sc 'import socket; socket.socket(socket.AF_UNIX).connect("my db")' || exit
        ask() {{ curl -fs -m 9 "$MISFIRE_SANDBOX_URL/process" -d '{{"command": "./a"}}' >&2; }}
        ask || ask""")
    with socket.socket(socket.AF_UNIX) as database:
        database.bind(str(misfire.folder / "my db"))
        database.listen(100)
        found = misfire("check", "--allow", "./my db", "--faults", "lose_reply", "--json", "r.json",
                        "--", "sh", "client.sh")
        line = next(line for line in found.out.splitlines() if "Replay: misfire" in line)
        assert "at_most_once" in misfire(*shlex.split(line)[2:]).broken
    assert line in misfire("merge", "r.json", "--html", "page.html").out
    assert "--allow" in (misfire.folder / "page.html").read_text()
