"""The HTML page."""

import json
import re
import subprocess

from conftest import CLIENTS, need
from program.test_reports import ANY_LINE, HOSTILE, LOST, MARKUP, RETRIER, Page, deploy


def in_a_browser(folder, widths):
    """What report.html is like at each width. Its own policy forbids scripts, so it is framed."""
    frames = "".join(f'<iframe src="report.html" width="{width}"></iframe>' for width in widths)
    script = (CLIENTS / "measure_page.mjs").read_text()
    (folder / "frames.html").write_text(f"<!doctype html><script>{script}</script>{frames}")
    # Chromium's sandbox does not start as root or in most containers.
    shown = subprocess.run(
        [need("chromium-headless-shell"), "--no-sandbox", "--disable-gpu", "--dump-dom",
         "--allow-file-access-from-files", "--host-resolver-rules=MAP * ~NOTFOUND",
         f"--user-data-dir={folder / 'browser'}", (folder / "frames.html").as_uri()],
        capture_output=True, encoding="utf-8", timeout=120, check=True).stdout
    return json.loads(Page(shown[shown.index("<body>"):]).text)


def test_in_a_browser_nothing_overflows_or_overlaps_and_markup_stays_text(misfire):
    command = f"{MARKUP} {'W' * 150}"
    misfire.scenario("s/a.json", name=MARKUP, client=HOSTILE, world=ANY_LINE)
    misfire.scenario("s/b.json", client=deploy(misfire, command, f"<img>{'w' * 90}.py"),
                     world=ANY_LINE)
    misfire("check", "s", "--faults", "lose_reply,stall", "--jobs", 1, "--html", "report.html")
    for page in in_a_browser(misfire.folder, (375, 1280)):
        assert (page["sideways"], page["overlaps"]) == (0, [])
        assert not {"script", "img"} & set(page["tags"]) and "del" in page["tags"]
        assert set(page["targets"]) == {"section", "article"}
        assert f"POST /process  {command}" in page["text"]
        assert "once(command)  # </pre><script>" in page["text"]


def test_the_verdict_the_causes_and_the_grid_come_before_each_cause(misfire):
    misfire("check", "--faults", "lose_reply", "--html", "page.html", "--", *deploy(misfire))
    text = Page((misfire.folder / "page.html").read_text().split("</style>")[1]).text
    assert re.search(".*".join([
        r"^\s*fail 1 finding", "deploy.py:13 at_most_once", "Call site", "deploy.py:7 in once",
        "deploy.py:16 in <module>", "deploy.py:13 in with_retry sends a command again",
        "Look it up", "Replay: misfire run", "The request", r"deploy.py:11 in with_retry once\(",
        "The retry", "With lose_reply", "second start", "With no fault"]), text, re.S), text


def test_with_no_sites_the_grid_has_operations(misfire):
    misfire("check", misfire.scenario(client=RETRIER), "--faults", "lose_reply", "--html", "p.html")
    page = (misfire.folder / "p.html").read_text()
    assert "<th>sandbox.exec</th>" in page and "Call site" not in page


def test_failed_scenarios_are_listed_first(misfire):
    misfire.scenario("s/a.json", client=RETRIER)
    misfire.scenario("s/b.json", client=RETRIER, faults=LOST)
    misfire("run", "s", "--html", "page.html")
    page = (misfire.folder / "page.html").read_text()
    assert page.index("b: 1 finding") < page.index("a: every invariant held")


def test_the_set_up_is_folded_away(misfire):
    client = deploy(misfire, above="import os, urllib.request as web\n" + 9 * (
        "web.urlopen(os.environ['MISFIRE_SANDBOX_URL'] + '/process').read()\n"))
    misfire.run(client, "--html", "page.html", faults=LOST)
    page = (misfire.folder / "page.html").read_text()
    set_up, rest = page.split("events of set-up</summary>")[1].split("</details>", 1)
    assert set_up.count("GET /process") >= 7 and "lose_reply" not in set_up
    assert rest.index("second start") < rest.index("<details>")
