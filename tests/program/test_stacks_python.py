"""A Python client's requests have the lines that made them."""

import pytest
from conftest import CLIENTS, PYTHON, in_soak

LOST = [{"on": "sandbox.exec", "match": "./job", "fault": "lose_reply"}]
RUN = """import json, os, urllib.request
def run(command):
    body = json.dumps({"command": command, "waitForCompletion": True}).encode()
    return json.load(urllib.request.urlopen(os.environ["MISFIRE_SANDBOX_URL"] + "/process", body))
"""


def duplicate(misfire, code, *flags, **keys):
    (misfire.folder / "job.py").write_text(code)
    return misfire.run([PYTHON, "job.py"], *flags, faults=LOST, **keys).finding("at_most_once")


def lines(stack):
    return [frame["line"] for frame in stack["frames"]]


@pytest.mark.parametrize("way", [in_soak("threads"), "pool", "httpx", "aiohttp"])
def test_each_of_sixty_concurrent_requests_has_its_own_line(misfire, way):
    result = misfire.run([PYTHON, CLIENTS / "stacks/sixty_at_once.py", way], faults=LOST)
    requests = [event for event in result.finding("at_most_once")["timeline"]
                if event["text"].startswith("POST /process  echo")]
    assert len(requests) == 60
    assert [event["line"] for event in requests] == [
        f"stacks/sixty_at_once.py:{event['text'].split()[-2]}" for event in requests]


@pytest.mark.parametrize("clock", ["simulated", "real"])
def test_the_site_of_a_duplicate_is_the_loop_and_not_its_helper(misfire, clock):
    found = duplicate(misfire, RUN + """def with_retry(command):
    for attempt in range(2):
        try:
            return run(command)
        except OSError:
            pass
with_retry("./job")
""", "--clock", clock, world={"commands": [{"match": "./job"}]})
    assert found["site"] == {"file": "job.py", "line": 8, "function": "with_retry",
                             "code": "return run(command)"}
    assert lines(found["request"]) == lines(found["retry"]) == [4, 8, 11]


def test_a_retry_inside_a_library_is_named(misfire):
    found = duplicate(misfire, """import os, urllib3
pool = urllib3.PoolManager(retries=urllib3.Retry(2, allowed_methods=None))
pool.request("POST", os.environ["MISFIRE_SANDBOX_URL"] + "/process", body='{"command": "./job"}')
""")
    assert found["site"]["line"] == 3
    assert found["advice"].startswith("The retry is a library's: HTTPConnectionPool.urlopen in")


def test_a_cli_belongs_to_the_line_that_started_it(misfire):
    found = duplicate(misfire, """import os, subprocess
subprocess.run(["curl", "-s", "--retry", "1", "--retry-all-errors", "-d", '{"command": "./job"}',
                os.environ["MISFIRE_SANDBOX_URL"] + "/process"])
""")
    assert found["site"]["line"] == 2 and found["advice"].startswith("curl tried again by itself.")
    assert found["request"]["command_line"][::7] == ["curl", "http://<sandbox>/process"]


def test_a_line_that_only_started_the_thread_says_so(misfire):
    (misfire.folder / "venv").mkdir()
    (misfire.folder / "venv/pyvenv.cfg").touch()
    (misfire.folder / "venv/library.py").write_text(
        RUN + "def work():\n    try: run('./job')\n    except OSError: run('./job')\n")
    code = """import sys, threading
sys.path.append("venv")
import library
threading.Thread(target=library.work).start()
"""
    site = duplicate(misfire, code)["site"]
    assert (site["file"], site["line"], site["only_started"]) == ("job.py", 4, True)
    site = duplicate(misfire, code, "--source", "venv/library.py")["site"]
    assert (site["file"], site["line"]) == ("venv/library.py", 7) and "only_started" not in site


def test_stacks_change_no_trace_hash_and_keep_no_variable_alive(misfire):
    code = RUN + """class Noisy:
    def __del__(self):
        print("freed")
def attempt():
    held = Noisy()
    run("./job")
try:
    attempt()
except OSError:
    print("again")
    attempt()
print("end")
"""
    with_stacks = duplicate(misfire, code)
    without = misfire.run([PYTHON, "-I", "job.py"], faults=LOST).finding("at_most_once")
    assert "site" in with_stacks and "site" not in without
    assert with_stacks["trace_hash"] == without["trace_hash"]


def test_a_credential_in_a_source_line_or_a_command_line_is_hidden(misfire):
    (misfire.folder / "job.py").write_text("""import os, subprocess
def send(**unused):
    return subprocess.call(["curl", "-s", "-u", "me:" + "hunter2-" + "Kq81zzPw",
                            "-d", '{"command": "./job"}',
                            os.environ["MISFIRE_SANDBOX_URL"] + "/process"])
send(api_key="Zx9f31bq77PlmW2") and send(api_key="Zx9f31bq77PlmW2")
""")
    result = misfire.run([PYTHON, "job.py"], "--out", "saved", faults=LOST)
    saved = misfire.folder / result.finding("at_most_once")["replay"]
    shown = result.out + str(result.report) + saved.read_text()
    assert "job.py:6" in result.out and "Zx9f31bq77" not in shown and "me:hunter2" not in shown
