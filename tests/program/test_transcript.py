"""--verbose, and what a pass and the page show of a run."""

import re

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
