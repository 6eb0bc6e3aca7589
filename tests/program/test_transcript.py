"""--verbose, and what a pass and the page show of a run."""

import re

import pytest

EXEC = """curl -fsS -m 30 -H 'Authorization: Bearer open-sesame' "$MISFIRE_SANDBOX_URL/process?%s" \
  -d '{"command": "%s", "waitForCompletion": true}'"""
DEPLOY = EXEC % ("", "cd /srv && ./deploy.sh; echo careful >&2")


def test_a_failing_fault_free_run_shows_all_that_was_said(misfire):
    client = f"{DEPLOY} >/dev/null; echo half way; echo it broke >&2; exit 1"
    assert "--verbose shows" in misfire.run(client).out
    shown = misfire.run(client, "--verbose").out
    parts = ['| {"command": "cd /srv', "started pid 101: cd /srv",
             "runs ./deploy.sh (it has no rule)", "| 1 première ligne", "| careful",
             "answered exec with 200", '"exitCode":0', "exit 1", "| half way", "| it broke"]
    assert re.search(".*".join(map(re.escape, parts)), shown, re.S), shown


def test_credentials_are_hidden_on_the_terminal_and_on_the_page(misfire, monkeypatch):
    monkeypatch.setenv("DEPLOY_SECRET", "swordfish")
    run = EXEC % ("api_key=abracadabra", "DB_PASSWORD=hunter2 ./deploy.sh swordfish")
    result = misfire.run(f"echo using open-sesame; {run} || {run}", "--verbose",
                         "--html", "page.html",
                         faults=[{"on": "sandbox.exec", "fault": "lose_reply"}])
    for text in (result.out, (misfire.folder / "page.html").read_text()):
        assert "second start" in text and "DB_PASSWORD=" in text
        assert not re.findall("open-sesame|abracadabra|hunter2|swordfish", text), text


def test_a_pass_shows_its_answer_in_brief_with_short_ids(misfire):
    result = misfire.run("docker inspect -f 'id {{.Id}}' box; echo two; echo three")
    assert re.search(r"^Answer compared: id [0-9a-f]{12} \(and 2 more lines\)$", result.out, re.M)


def test_the_page_folds_the_transcript_away_and_draws_a_stall(misfire):
    def page(fault):
        misfire.run(EXEC % ("", "echo <script>") + " || true", "--html", "page.html",
                    faults=[{"on": "sandbox.exec", "fault": fault}])
        return (misfire.folder / "page.html").read_text()

    stalled = page("stall")
    assert stalled.count("<summary>The transcript") >= 2 and "<script>" not in stalled
    assert "stalled until 30." in stalled
    assert "stalled until" not in page("lose_reply")


def test_an_answer_is_shown_from_its_first_words(misfire):
    assert "Answer compared: root\n" in misfire.run("echo; docker exec box whoami").out


def test_a_failure_that_is_told_only_on_standard_output_is_shown(misfire):
    result = misfire.run("docker exec box true; echo no such table; exit 2")
    assert result.status == 3 and "| no such table" in result.out, result


@pytest.mark.parametrize("complaint, shown", [
    ("echo 'fatal: it is gone'; echo 1 failed", "fatal: it is gone"),
    ("""python3 -c 'raise Exception("bad exit\\n\\nStderr: none")'""", "Exception: bad exit"),
])
def test_a_search_lists_the_line_that_names_an_error(misfire, complaint, shown):
    script = f"curl -fs $MISFIRE_SANDBOX_URL/health || {{ {complaint}; exit 1; }}"
    result = misfire("check", "--faults=drop_request", "--", "sh", "-c", script)
    assert f"  {shown}  (drop_request)" in result.out, result
