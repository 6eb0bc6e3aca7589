"""--sarif. Every file that is read here is first held to the standard's schema."""

import json
import re

import jsonschema
import pytest
from conftest import ROOT, missing
from program.test_reports import ANY_LINE, LOST, RETRIER, deploy

SCHEMA = ROOT / "tests/node_modules/@microsoft/sarif-multitool-ts/assets/sarif-2.1.0.schema.json"


@pytest.fixture
def sarif(misfire):
    if not SCHEMA.exists():
        missing("the npm package with SARIF's schema")
    schema = json.loads(SCHEMA.read_text())

    def run(command, *arguments):
        misfire(command, "--sarif", "r.sarif", *arguments)
        log = json.loads((misfire.folder / "r.sarif").read_text())
        jsonschema.Draft202012Validator(schema).validate(log)
        only, = log["runs"]
        for result in only["results"]:
            rule = only["tool"]["driver"]["rules"][result["ruleIndex"]]
            assert rule["id"] == result["ruleId"] and "does not know" not in rule["help"]["text"]
        return only

    return run


def place(location):
    physical = location["physicalLocation"]
    assert physical["artifactLocation"]["uriBaseId"] == "%SRCROOT%"
    return physical["artifactLocation"]["uri"], physical["region"]["startLine"]


def test_each_cause_is_a_result_at_its_line_and_merge_gives_the_same(misfire, sarif):
    run = sarif("check", "--faults", "lose_reply,stall", "--jobs", 1, "--json", "r.json", "--",
                *deploy(misfire, file="my jobs/dé#1:x.py"))
    file = "my%20jobs/d%C3%A9%231%3Ax.py"
    retry, hang = run["results"]
    assert (retry["ruleId"], place(retry["locations"][0])) == ("blind_retry", (file, 13))
    steps = retry["codeFlows"][0]["threadFlows"][0]["locations"]
    assert [(place(step["location"])[1], step["nestingLevel"]) for step in steps] == [
        (15, 0), (11, 1), (7, 2), (15, 0), (13, 1), (7, 2)]
    assert "Replay: misfire run misfire-findings/" in retry["message"]["text"]
    assert hang["ruleId"] == "no_deadline"
    assert sorted(map(place, hang["locations"] + hang["relatedLocations"])) == [
        (file, 7), (file, 16)]
    assert run["invocations"][0]["executionSuccessful"]
    assert sarif("merge", "r.json")["results"] == run["results"]


def test_a_fingerprint_survives_moved_lines_and_tells_scenarios_apart(misfire, sarif):
    def seen(*arguments):
        result, = sarif(*arguments)["results"]
        return place(result["locations"][0])[1], result["partialFingerprints"]

    scenario = misfire.scenario(client=deploy(misfire), faults=LOST, name="first name")
    line, fingerprint = seen("run", scenario)
    deploy(misfire, above="\n\n")
    assert seen("run", scenario, "--json", "r.json") == (line + 2, fingerprint)
    report = misfire.folder / "r.json"
    report.write_text(report.read_text().replace("first name", "second name"))
    assert seen("merge", report)[1] != fingerprint


def test_a_command_cannot_make_a_link_or_a_placeholder(misfire, sarif):
    command = r"./go '{0}' '[a](https://example.test)' '\[b\](1)'"
    scenario = misfire.scenario(client=deploy(misfire, command), world=ANY_LINE, faults=LOST)
    result, = sarif("run", scenario)["results"]
    assert r"'{{0}}' '\[a\](https://example.test)' " in result["message"]["text"]
    steps = result["codeFlows"][0]["threadFlows"][0]["locations"]
    for holder in [result, *(step["location"] for step in steps)]:
        assert not set("{}[]") & set(re.sub(r"\\.|{{|}}", "", holder["message"]["text"]))


def test_a_known_finding_is_suppressed(misfire, sarif):
    scenario = misfire.scenario(client=RETRIER, faults=LOST)
    assert "suppressions" not in sarif("run", scenario)["results"][0]
    result, = sarif("run", scenario, "--known", "known.json", "--accept")["results"]
    assert (result["level"], result["suppressions"][0]["kind"]) == ("note", "external")


def test_a_result_with_no_site_still_has_a_file(misfire, sarif):
    misfire.scenario("s/a.json", client=RETRIER, faults=LOST)
    misfire.scenario("s/b.json", client=RETRIER, expect={"violates": ["no_leak"]})
    assert [(result["ruleId"], place(result["locations"][0]))
            for result in sarif("run", misfire.folder / "s")["results"]] == [
        ("blind_retry", ("s/a.json", 1)), ("unmet_expectation", ("s/b.json", 1))]
    (misfire.folder / "job.json").write_text('{"command": "./migrate.sh"}')
    go = "curl -fso /dev/null $MISFIRE_SANDBOX_URL/process -d @$0"
    run = sarif("check", "--faults", "lose_reply", "--", "sh", "-c", f"{go} || {go}", "job.json")
    assert {place(result["locations"][0]) for result in run["results"]} == {("job.json", 1)}


def test_an_inconclusive_search_is_no_clean_pass(sarif):
    run = sarif("check", "--", "true")
    invocation, = run["invocations"]
    assert not run["results"] and not invocation["executionSuccessful"]
    assert ("error", "touched_no_fake") in [
        (note["level"], note["descriptor"]["id"])
        for note in invocation["toolExecutionNotifications"]]


def test_a_report_of_the_first_release_has_a_rule_for_each_invariant(misfire, sarif):
    report = misfire("run", misfire.scenario(client=RETRIER, faults=LOST)).report
    for key in ("mistake", "occurrences"):
        del report["findings"][0][key]
    (misfire.folder / "old.json").write_text(json.dumps(report))
    assert [result["ruleId"] for result in sarif("merge", "old.json")["results"]] == [
        "at_most_once"]
