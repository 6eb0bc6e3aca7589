"""One mistake is one finding, with advice that fits, and its saved files survive edits."""

import json
import re
import shutil
import subprocess

import pytest
from conftest import PYTHON

# Quicker to start than urllib.
BOX = """import os, socket
def ask(request, body="", timeout=30):
    port = int(os.environ["MISFIRE_SANDBOX_URL"].rpartition(":")[2])
    with socket.create_connection(("127.0.0.1", port), timeout) as box:
        box.sendall(f"{request} HTTP/1.1\\r\\nHost: box\\r\\nConnection: close\\r\\n"
                    f"Content-Length: {len(body)}\\r\\n\\r\\n{body}".encode())
        head, _, reply = box.makefile("rb").read().partition(b"\\r\\n\\r\\n")
    if not head.startswith(b"HTTP/1.1 200"):
        raise OSError(f"got status {head[9:12].decode()} from port={port}")
    return reply.decode()
def run(command, timeout=30):
    return ask("POST /process", '{"command": "%s", "waitForCompletion": true}' % command, timeout)
"""
RETRY = """def with_retry(command):
    try:
        return run(command)
    except OSError:
        return run(command)
"""
FILES = {"files": {"/data": "alpha\nbravo\n"}}


class Project:
    def __init__(self, misfire):
        self.misfire, self.folder = misfire, misfire.folder
        (self.folder / "site-packages").mkdir()
        (self.folder / "site-packages/box.py").write_text(BOX)

    def write(self, code):
        (self.folder / "job.py").write_text(
            "import sys; sys.path.append('site-packages'); from box import *\n" + code)

    def check(self, faults, *flags, **keys):
        scenario = [self.misfire.scenario(**keys)] if keys else []
        return self.misfire("check", *scenario, "--faults", faults, *flags, "--",
                            PYTHON, "-B", "job.py")

    def run(self, *faults, **keys):
        return self.misfire.run([PYTHON, "-B", "job.py"], faults=list(faults), **keys)


@pytest.fixture
def project(misfire):
    return Project(misfire)


def causes(result):
    return [(found["mistake"], found["site"]["function"])
            for found in result.report["findings"] if "same_cause_as" not in found]


def test_each_mistake_is_reported_once_and_the_worst_first(project):
    project.write(RETRY + """def first():
    return run("true", timeout=None)
def second():
    return ask("GET /process", timeout=None)
def charge():
    try: run("./charge")
    except OSError: run("./charge")
first(), second()
for command in "./a", "./b":
    with_retry(command)
charge()
""")
    result = project.check("lose_reply,stall")
    assert causes(result)[:2] == [("blind_retry", "with_retry"), ("blind_retry", "charge")], result
    assert [mistake for mistake, _ in causes(result)[2:]] == ["no_deadline"]
    assert "Commands: ./a, ./b\n" in result.out and "Lines: job.py:8, job.py:10\n" in result.out
    summary = result.out.partition("Findings, worst first:\n")[2].splitlines()
    assert [line.split(": ")[0] for line in summary[:2]] == ["  job.py:6", "  job.py:13"]
    assert summary[3:] == ["FAIL  3 findings"]
    sites = result.report["scenarios"][0]["coverage"]["sites"]
    assert sites["job.py:4 in with_retry"]["lose_reply"]["broke"] > 0
    assert sites["job.py:8 in first"]["lose_reply"]["broke"] == 0


def test_shards_merge_into_the_causes_of_one_search(project):
    project.write(RETRY + 'with_retry("./a")\nwith_retry("./b")\n')
    whole = project.check("lose_reply")
    for shard in range(2):
        project.check("lose_reply", "--shard", f"{shard}/2", "--json", f"{shard}.out")
    merged = project.misfire("merge", "0.out", "1.out")
    [found] = merged.report["findings"]
    assert [found[key] for key in ("site", "retry", "occurrences")] == [
        whole.report["findings"][0][key] for key in ("site", "retry", "occurrences")]


def test_what_follows_from_a_duplicate_is_the_same_cause(project):
    project.write(RETRY + 'with_retry("echo line >>/log")\nprint(ask("GET /filesystem/log"))\n')
    result = project.run({"on": "sandbox.exec", "fault": "lose_reply"})
    assert len(result.broken) > 1 and causes(result) == [("blind_retry", "with_retry")], result
    assert "It also breaks" in result.out and result.out.endswith("scenario: 1 finding\n")


def test_shrinking_does_not_move_a_finding_to_another_function(project):
    project.write("""def early():
    try: return ask("GET /filesystem/data")
    except OSError: return ""
def late():
    try: return ask("GET /filesystem/data")
    except OSError: return ""
print(early()), print(late())
""")
    result = project.check("drop_request", world=FILES)
    assert sorted(causes(result)) == [("unchecked_result", "early"), ("unchecked_result", "late")]
    assert '"ignore"' not in result.out


def test_the_site_is_the_failure_that_was_passed_over_and_not_the_one_that_was_mended(project):
    project.write("""def read():
    try: return ask("GET /filesystem/data")
    except OSError: return ""
def wait():
    try: ask("GET /process")
    except OSError: ask("GET /process")
data = read()
wait()
print(data)
""")
    result = project.run({"on": "sandbox.read_file", "fault": "drop_request"},
                         {"on": "sandbox.list", "fault": "drop_request"}, world=FILES)
    assert causes(result) == [("unchecked_result", "read")], result


@pytest.mark.parametrize("code, fault, advice", [
    (RETRY + 'with_retry("./job")', {"on": "sandbox.exec", "fault": "lose_reply"}, "A lost reply"),
    (RETRY + 'with_retry("./job")', {"on": "sandbox.exec", "fault": "delay_reply", "by": "40s"},
     "The first attempt was only slow"),
    ("""for _ in range(3):
    try: print(ask("GET /filesystem/data")); break
    except OSError: pass""", {"on": "sandbox.read_file", "fault": "drop_request", "times": 3},
     "The request failed 3 times, and the client then went on"),
    ("""import subprocess
subprocess.call(["curl", "-fs", os.environ["MISFIRE_SANDBOX_URL"] + "/filesystem/data"])""",
     {"on": "sandbox.read_file", "fault": "error"}, "curl exited with 22, and the client still"),
])
def test_advice_follows_from_what_happened(project, code, fault, advice):
    project.write(code)
    result = project.run(fault, world=FILES)
    assert result.report["findings"][0]["advice"].startswith(advice), result


def test_a_timeline_leaves_out_the_set_up(project):
    project.write(RETRY + 'for n in range(3): run(f"echo set-up {n}")\nwith_retry("./job")')
    result = project.run({"on": "sandbox.exec", "match": "./job", "fault": "lose_reply"})
    assert "echo set-up 0" not in result.out and "<- second start" in result.out


def test_an_error_is_shown_by_a_real_example(project):
    project.write('run("true")')
    assert re.search(r"OSError: got status \d+ from port=<port>", project.check("error").out)


def saved_duplicate(project, **keys):
    project.write(RETRY + 'run("true")\nwith_retry("./job")\n')
    return project.folder / project.check("lose_reply", **keys).finding("at_most_once")["replay"]


@pytest.mark.parametrize("edited, status", [
    (RETRY + 'ask("GET /process")\nrun("./job")\nwith_retry("./job")', 1),
    (RETRY.replace("with_retry", "twice") + 'twice("./job")', 1),
    (RETRY + 'with_retry("./job --now")', 1),
    ('def with_retry(command):\n    return run(command)\nwith_retry("./job")', 0),
    ('def with_retry(command):\n    return run(command)\nwith_retry("./other")', 3),
    ('run("./other")', 3),
], ids=["added", "renamed", "reworded", "fixed", "fixed and reworded", "gone"])
def test_a_saved_finding_follows_its_code_and_never_passes_without_it(project, edited, status):
    saved = saved_duplicate(project)
    project.write(edited)
    result = project.misfire("run", saved)
    assert result.status == status, result
    assert ("request_not_found" in result.report["scenarios"][0]["doubt_codes"]) == (status == 3)


def test_a_saved_finding_replays_from_any_folder_of_a_moved_project(project, tmp_path_factory):
    rule = {"match": "./job", "stdout": "from the scenario"}
    saved = saved_duplicate(project, world={"commands": [rule]})
    assert json.loads(saved.read_text())["extends"] == "scenario.json"
    assert "from the scenario" not in saved.read_text() and "tmp" not in saved.read_text()
    moved = shutil.copytree(project.folder, tmp_path_factory.mktemp("elsewhere") / "project")
    (moved / "tests/deep").mkdir(parents=True)
    shutil.move(saved, moved / "tests/deep")
    (project.folder / "job.py").unlink()
    assert project.misfire("run", "deep", cwd=moved / "tests").status == 1
    (moved / "scenario.json").write_text(
        json.dumps({"misfire": 1, "world": {"commands": [{**rule, "repeatable": True}]}}))
    assert project.misfire("run", moved / "tests/deep").status == 0
    (moved / "scenario.json").unlink()
    result = project.misfire("run", moved / "tests/deep")
    assert result.status == 2 and "extends: there is no scenario at" in result.err


def test_files_are_named_from_the_root_of_the_repository(project):
    project.write(RETRY + 'with_retry("./job")\n')
    subprocess.run(["git", "init", "-q", project.folder], check=True)
    (project.folder / "ci").mkdir()
    result = project.misfire("check", "--faults=lose_reply", "--", "env", "-C", "..", PYTHON,
                             project.folder / "job.py", cwd=project.folder / "ci")
    found = result.finding("at_most_once")
    saved = json.loads((project.folder / "ci" / found["replay"]).read_text())
    assert (found["site"]["file"], saved["workdir"], saved["client"][-1]) == (
        "job.py", "ci", "../job.py")


@pytest.mark.parametrize("edited, status", [
    ('\n\n' + RETRY + 'run("true")\ndef warm(): with_retry("./warm --now")\nwarm()', 0),
    (RETRY + 'def warm(): with_retry("./warm")\ndef again(): with_retry("./warm")\n'
     'warm(), again()', 1),
    (RETRY + 'def warm(): with_retry("./warm"), with_retry("./charge")\nwarm()', 1),
], ids=["moved and reworded", "new caller", "new command"])
def test_a_known_entry_covers_its_cause_and_no_more(project, edited, status):
    project.write(RETRY + 'def warm(): with_retry("./warm")\nwarm()')
    assert project.check("lose_reply", "--known", "known.json", "--accept").status == 0
    project.write(edited)
    assert project.check("lose_reply", "--known", "known.json").status == status


def test_entries_by_operation_still_cover_a_finding_that_has_a_site(project):
    project.write(RETRY + 'with_retry("./a")\nwith_retry("./b")\n')
    entries = [{"invariant": "at_most_once", "cause": "sandbox.exec", "subject": command,
                "classes": ["connection"]} for command in ("./a", "./b")]
    for listed, status in (entries, 0), (entries[:1], 1):
        (project.folder / "known.json").write_text(json.dumps({"misfire": 1, "known": listed}))
        assert project.check("lose_reply", "--known", "known.json").status == status
