"""misfire init writes a first scenario."""

import json
import re

import pytest

CLIENT = ["sh", "-c", """
    run() { curl -fs $MISFIRE_SANDBOX_URL/process -d "{\\"command\\": \\"$1\\", $WAIT}"; }
    WAIT='"waitForCompletion": true'
    run './deploy.sh [prod]' && run 'cat /etc/app.conf; git status' && run './deploy.sh [prod]'
"""]


def written(path):
    return json.loads(re.sub(r"^ *//.*", "", path.read_text(), flags=re.M))


def test_each_opaque_program_and_assumed_file_gets_an_entry(misfire):
    result = misfire("init", "--", *CLIENT)
    assert result.status == 0 and "misfire check misfire.json" in result.out, result
    scenario = written(misfire.folder / "misfire.json")
    assert scenario["client"] == CLIENT
    assert [rule["match"] for rule in scenario["world"]["commands"]] == [r"./deploy.sh \[prod]"]
    assert scenario["world"]["files"] == {"/etc/app.conf": ""}
    ran = misfire("run", "misfire.json")
    assert ran.status == 0 and "matches no command" not in ran.out, ran


def test_with_no_client_it_writes_a_template_whose_suggestions_are_valid(misfire):
    assert misfire("init").status == 0
    file = misfire.folder / "misfire.json"
    assert misfire("run", file, "--", *CLIENT).status == 0
    file.write_text(re.sub(r'// (?=["{])', "", file.read_text()))
    assert written(file)["client"] and misfire("run", file, "--", *CLIENT).status == 0


def test_it_never_replaces_a_file(misfire):
    file = misfire.folder / "misfire.json"
    file.write_text("mine")
    assert "misfire-2.json" in misfire("init").out
    refused = misfire("init", "--out", file)
    assert refused.status == 2 and file.read_text() == "mine", refused


@pytest.mark.parametrize("out, file", [("a/b.json", "a/b.json"), ("a", "a/misfire.json")])
def test_a_scenario_elsewhere_still_finds_its_client(misfire, out, file):
    (misfire.folder / "client.sh").write_text(CLIENT[2])
    assert misfire("init", "--out", out, "--", "sh", "client.sh").status == 0
    assert misfire("run", file).status == 0


def test_a_client_that_touches_no_fake_is_told_so(misfire):
    result = misfire("init", "--", "true")
    assert result.status == 3 and "touched no fake" in result.out, result
