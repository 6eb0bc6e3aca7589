"""Jobs, shards, budgets and known findings."""

import json
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import MISFIRE, REAL_FILES, ROOT, Misfire, need

AFRESH = {"builtin": "container/starts-afresh"}
DEPLOY = ROOT / "examples/deploy.sh"


def findings(result, counted=True):
    keys = ["invariant", "faults", "message", "reached_by", "trace_hash"] + ["plans"] * counted
    return [[finding[key] for key in keys] for finding in result.report["findings"]]


def shards(misfire, count, *arguments):
    paths = [misfire.folder / f"shard{index}.out" for index in range(count)]
    for index, path in enumerate(paths):
        misfire("check", "--shard", f"{index}/{count}", "--json", path, *arguments)
    return paths


@pytest.mark.slow
@pytest.mark.parametrize("client, depth", [
    (AFRESH, 2), pytest.param([str(DEPLOY)], 1, marks=pytest.mark.parallel)])
def test_jobs_and_shards_do_not_change_the_findings(misfire, client, depth):
    search = [misfire.scenario(client=client), "--depth", depth]
    whole = misfire("check", *search, "--jobs", 1)
    assert whole.status == 1
    for jobs in (2, 8):
        assert findings(misfire("check", *search, "--jobs", jobs)) == findings(whole)

    paths = shards(misfire, 3, *search)
    merged = misfire("merge", *paths)
    # At depth 1, two shards may each follow up the same recovery.
    exact = depth > 1
    assert (merged.status, findings(merged, exact)) == (1, findings(whole, exact))
    ours, theirs = (result.report["scenarios"][0]["coverage"] for result in (merged, whole))
    assert ours == theirs if exact else ours["plans"] >= theirs["plans"]
    runs = [json.loads(path.read_text())["runs"] for path in paths]
    assert all(0.22 < count / sum(runs) < 0.45 for count in runs), runs


def test_a_merge_never_passes_without_every_shard_of_one_search(misfire):
    scenario = misfire.scenario(client={"builtin": "sandbox/careful"})
    paths = shards(misfire, 3, scenario)
    assert misfire("merge", *paths).status == 0
    missing = misfire("merge", paths[0], paths[2])
    assert missing.status == 3 and "shard 1/3" in missing.out
    assert "are both shard 0" in misfire("merge", paths[0], paths[0]).err
    assert "is not a report" in misfire("merge", scenario).err
    misfire("check", scenario, "--shard", "1/3", "--seed", 5, "--json", paths[1])
    assert "not shards of one search" in misfire("merge", *paths).err


def test_two_misfires_do_not_disturb_each_other(misfire):
    def check(name):
        (misfire.folder / name).mkdir()
        return Misfire(misfire.folder / name)("check", "--out", "../shared", "--", DEPLOY)

    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(check, "ab")
    assert findings(first) == findings(second) != []
    assert first.finding("at_most_once")["replay"] != second.finding("at_most_once")["replay"]


def test_known_findings_fail_nothing_until_they_are_new_or_gone(misfire):
    known = misfire.folder / "known.json"
    scenario = misfire.scenario(client=AFRESH)
    assert "cannot read" in misfire("check", scenario, "--known", known).err
    assert misfire("check", scenario, "--known", known, "--accept").status == 0
    assert "nothing new" in misfire("check", scenario, "--known", known).out

    listed = json.loads(known.read_text())
    dropped = listed["known"].pop(0)
    known.write_text("// ours\n" + json.dumps(listed))
    result = misfire("check", scenario, "--known", known)
    assert result.status == 1
    assert [f["cause"] for f in result.report["findings"] if not f["known"]] == [dropped["cause"]]
    assert "has comments" in misfire("check", scenario, "--known", known, "--accept").err
    assert known.read_text().startswith("// ours")

    misfire.scenario(client={"builtin": "container/careful"})
    fixed = misfire("check", scenario, "--known", known)
    assert fixed.status == 0 and "no longer reproduces" in fixed.out


@pytest.mark.parallel
def test_a_budget_ends_the_search_and_says_how_far_it_got(misfire):
    scenario = misfire.scenario(client=AFRESH)
    result = misfire("check", scenario, "--depth", 8, "--budget", "2s")
    assert "at_most_once" in result.broken
    assert "the budget ran out" in result.out
    assert misfire("check", scenario, "--budget", "0s").status == 3


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_keeps_the_findings_so_far(tmp_path, number):
    process = subprocess.Popen(
        [MISFIRE, "check", "--depth", "8", "--jobs", "1", "--json", "report", REAL_FILES, "--",
         "sh", "-c", f"echo >>runs; {DEPLOY}"], cwd=tmp_path, stdout=subprocess.DEVNULL)
    runs = tmp_path / "runs"
    while process.poll() is None and (not runs.exists() or runs.stat().st_size < 40):
        time.sleep(0.01)
    process.send_signal(number)
    assert process.wait(60) == 1
    finding = json.loads((tmp_path / "report").read_text())["findings"][0]
    assert (tmp_path / finding["replay"]).exists()


def test_the_github_recipe_passes_actionlint():
    subprocess.run([need("actionlint"), ROOT / "integrations/ci/github-actions.yml"], check=True)
