"""misfire reproduce. ./dev soak tries all the pairs, with whole searches."""

import json
import re

import pytest
from conftest import PYTHON
from program.error_pairs import PAIRS, UNRELATED, as_in_production, error_under, reproduce


def saved_faults(misfire, result):
    files = re.findall(r"Replay: misfire run (\S+)", result.out)
    return [json.loads((misfire.folder / file).read_text())["faults"][-1] for file in files]


@pytest.mark.slow
@pytest.mark.parametrize("client, on, fault", [PAIRS[i] for i in (1, 7, 11, 13, 16)])
def test_an_error_from_production_leads_back_to_its_fault(misfire, node, client, on, fault):
    error = as_in_production(error_under(misfire, client, on, fault))
    result = reproduce(misfire, client, error, "--faults", fault["fault"])
    assert result.status == 0, result
    assert {(found["on"], found.get("status")) for found in saved_faults(misfire, result)} == {
        (on, fault.get("status"))}


def test_it_tells_what_took_effect_and_what_that_breaks(misfire):
    post = """curl -fsS $MISFIRE_SANDBOX_URL/process -d '{"command": "./go.sh"}' >/dev/null"""
    (misfire.folder / "error.txt").write_text("curl: (52) Empty reply from server\n")
    result = misfire("reproduce", "error.txt", "--faults", "drop_request,lose_reply,refuse", "--",
                     "sh", "-c", f"{post} || {post}")
    assert re.search(r"1\. lose_reply.*\n +The request took effect\. It breaks at_most_once"
                     r"(.|\n)*drop_request.*\n +The request did not take effect\. No invariant",
                     result.out), result
    assert "refuse" not in result.out
    replay = re.search(r"Replay: misfire (.*)", result.out)[1].split()
    assert "Empty reply from server" in misfire(*replay).out


@pytest.mark.slow
@pytest.mark.parametrize("client, error", zip(["httpx", "curl", "fetch", "httpx"], UNRELATED))
def test_an_unrelated_error_is_no_match(misfire, node, client, error):
    result = reproduce(misfire, client, error, "--faults", "lose_reply")
    assert result.status == 3 and "The nearest:" in result.out, result
    assert not (misfire.folder / "misfire-findings").exists()


EMPTY = "curl: (52) Empty reply from server"
REASON = "look-up failed: the server closed the connection"


def frames(*places):
    return "".join(f'  File "{file}", line 1, in {function}\n    {function}(a_failure)\n'
                   for file, function in (place.split() for place in places))


def against(misfire, printed, saved):
    """Reproduces `saved` with a client that prints `printed` when its one request fails."""
    (misfire.folder / "printed.txt").write_text(printed + "\n")
    (misfire.folder / "error.txt").write_text(saved + "\n")
    return misfire("reproduce", "error.txt", "--faults", "drop_request", "--jobs", 1, "--", "sh",
                   "-c", "curl -fs $MISFIRE_SANDBOX_URL/process || ! cat printed.txt >&2")


LIBRARY = "/venv/site-packages/web/"
SEND = frames(LIBRARY + "a.py send") + "OSError: eof"
CHARGE = frames("/src/pay.py <module>", "/src/pay.py charge") + SEND


@pytest.mark.parametrize("printed, saved", [
    (f"WARNING:root:{REASON}", f"2026-03-04 02:11:09,120 - app.watch - WARNING - {REASON}"),
    (f"[02:11:09] [ERROR] {REASON}", json.dumps({"level": "error", "msg": REASON})),
    ('level=warn msg="look-up failed" err="the server closed the connection"', f"ERROR {REASON}"),
    (f"{EMPTY}\ngiving up", f"{EMPTY}\nThe deploy failed, so see the runbook"),
    (f"{EMPTY}\nFor more see: https://a.test/x", f"{EMPTY}\nFor more see: https://b.test/y/z"),
    (f"ERROR:root:it crashed\n{CHARGE}", f"ERROR the nightly job failed\n{CHARGE}"),
    (CHARGE, frames("/bin/job <module>", "/opt/site-packages/cli.py main",
                    "/opt/site-packages/pay.py charge", LIBRARY + "b.py post") + "OSError: eof"),
    (frames("<string> <module>") + SEND, frames("/bin/job <module>") + SEND),
    ("Error: eof\n    at charge (/src/pay.js:3:1)\n    at main (/src/try.js:1:1)",
     "Error: eof\n    at async Shop.charge (/app/pay.js:9:1)\n    at handler (/app/web.js:5:1)"),
], ids="prefix json logfmt prose link logged entry script node".split())
def test_the_same_error_is_found_in_other_surroundings(misfire, printed, saved):
    result = against(misfire, printed, saved)
    assert result.status == 0, result


@pytest.mark.parametrize("printed, saved, difference", [
    ("WARNING:root:the server said 503 to us", "ERROR the server said 429 to us",
     'it says "503" where the saved error says "429"'),
    (f"WARNING:root:{REASON}\nrun failed: there is no sandbox",
     "WARNING look-up failed: bad certificate\nrun failed: there is no sandbox",
     'the saved error says "bad certificate"'),
    (f"{EMPTY}\nRuntimeError: deploy failed",
     "wget: unable to resolve host\nRuntimeError: deploy failed",
     'also says "wget: unable to resolve host"'),
    ("deploy failed\nit timed out", "deploy failed\npermission denied", '"permission denied"'),
    (CHARGE, CHARGE.replace("charge", "refund"),
     "it came through charge (pay.py), and the saved error through refund (pay.py)"),
    (EMPTY, "curl: (6) No host for DB_PASSWORD=hunter2xyz", "DB_PASSWORD=<hidden>"),
], ids="status reason cause vague function credential".split())
def test_a_near_miss_says_what_differs(misfire, printed, saved, difference):
    result = against(misfire, printed, saved)
    assert result.status == 3 and difference in result.out, result


SHOP = """\
import os, sys
from urllib.request import urlopen

def ask(name):
    try:
        urlopen(os.environ["MISFIRE_SANDBOX_URL"] + "/process").read()
    except OSError:
        print(name, file=open("failed.txt", "a"))
        sys.exit("OSError: the server went away")

def browse(): ask("browse")
def charge(): ask("charge")

browse()
charge()
"""


def test_the_tracebacks_site_is_tried_first_and_saved_by_its_code(misfire):
    shop, failed = misfire.folder / "shop.py", misfire.folder / "failed.txt"
    shop.write_text(SHOP)
    (misfire.folder / "error.txt").write_text(
        frames("/srv/shop.py charge", "/srv/shop.py ask") + "OSError: the server went away\n")
    flags = "--allow-write", "failed.txt"
    result = misfire("reproduce", "error.txt", "--faults", "drop_request", "--cold", *flags,
                     "--", PYTHON, "shop.py")
    assert "The request is made at shop.py:6, in ask." in result.out, result
    assert failed.read_text().split()[0] == "charge" and "browse" in failed.read_text()
    failed.unlink()
    shop.write_text(SHOP.replace("browse()\n", "browse()\nbrowse()\n"))
    misfire("run", "misfire-findings", *flags)
    assert set(failed.read_text().split()) == {"charge"}


def test_import_points_to_reproduce_when_it_guesses(misfire):
    result = misfire("import", input=EMPTY)
    assert "Guessed" in result.out and "misfire reproduce FILE" in result.out, result


def test_an_error_in_a_json_log_with_a_byte_order_mark_is_read(misfire):
    line = json.dumps({"level": "error", "msg": "deploy\ncurl: (52) Empty reply from server\n"})
    assert reproduce(misfire, "curl", "\ufeff" + line, "--faults", "lose_reply").status == 0


@pytest.mark.parametrize("error, message", [(" \n", "it is empty"), ("x" * 2**21, "limit")],
                         ids=["empty", "huge"])
def test_a_useless_file_is_refused(misfire, error, message):
    result = reproduce(misfire, "curl", error)
    assert result.status == 2 and message in result.err, result
