"""misfire reproduce. ./dev soak tries all the pairs, with whole searches."""

import json
import re

import pytest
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


def test_an_error_in_a_json_log_with_a_byte_order_mark_is_read(misfire):
    line = json.dumps({"level": "error", "msg": "deploy\ncurl: (52) Empty reply from server\n"})
    assert reproduce(misfire, "curl", "\ufeff" + line, "--faults", "lose_reply").status == 0


@pytest.mark.parametrize("error, message", [(" \n", "it is empty"), ("x" * 2**21, "limit")],
                         ids=["empty", "huge"])
def test_a_useless_file_is_refused(misfire, error, message):
    result = reproduce(misfire, "curl", error)
    assert result.status == 2 and message in result.err, result
