"""What a release wrote, and the flags that it had, keep working. Never edit tests/released."""

import json
import shutil

import pytest
from conftest import ROOT


@pytest.fixture(params=sorted(path.name for path in (ROOT / "tests/released").iterdir()))
def release(request, misfire):
    shutil.copytree(ROOT / "tests/released" / request.param, misfire.folder, dirs_exist_ok=True)
    return misfire.folder


def test_each_finding_replays(misfire, release):
    files = sorted(release.glob("findings/*.json"))
    assert files
    for file in files:
        result = misfire("run", file)
        assert result.status == 1 and file.name.split("-")[0] in result.broken, result


def test_the_known_file_covers_the_findings_of_a_search(misfire, release):
    before = (release / "known.json").read_text()
    result = misfire("check", "search.json", "--faults", "lose_reply,cut", "--known", "known.json")
    assert result.status == 0 and "no longer reproduces" not in result.out, result
    assert result.broken == {entry["invariant"] for entry in json.loads(before)["known"]}
    assert (release / "known.json").read_text() == before


def test_the_shard_reports_merge(misfire, release):
    files = sorted(release.glob("shard-*.json"))
    shards = [json.loads(file.read_text()) for file in files]
    result = misfire("merge", *files, "--junit", "junit.xml", "--html", "page.html")
    assert result.status == 1 and not result.report["scenarios"][0]["doubts"], result
    assert result.broken == {found["invariant"] for shard in shards for found in shard["findings"]}
    assert result.report["runs"] == sum(shard["runs"] for shard in shards)
    assert misfire("merge", *files, "--known", "known.json").status == 0


VALUES = {
    "--json": "r.json", "--junit": "r.xml", "--html": "r.html", "--known": "known.json",
    "--accept": None, "--out": "saved", "--seed": 7, "--clock": "simulated", "--allow": "./socket",
    "--jobs": 2, "--budget": "60s", "--shard": "0/2", "--depth": 1, "--random": 1,
    "--faults": "cut,lose_reply", "--exhaustive": None, "--listen": 0,
    "--verbose": None, "--upstream": "http=./socket", "--survive": None, "--cold": None,
    "--require-coverage": 50, "--openapi": "absent.json",
}


def test_every_flag_is_accepted(misfire, release):
    commands = {}
    for line in (release / "flags.txt").read_text().splitlines():
        command, flag = line.split()
        value = VALUES[flag]
        commands.setdefault(command, []).extend([flag] if value is None else [flag, value])
    assert "check" in commands
    for command, flags in commands.items():
        # A command opens its input only after it has accepted its flags.
        files = {"init": [], "reproduce": ["absent.json", "search.json"]}
        result = misfire(command, *files.get(command, ["absent.json"]), *flags)
        assert result.err.startswith("misfire: cannot read absent.json"), result


def test_a_stored_scenario_may_name_a_built_in_client_by_its_old_name(misfire):
    old, new = (misfire("run", misfire.scenario(client={"builtin": f"history/{name}"}))
                for name in ("mended", "fixed"))
    assert old.status == new.status != 2 and old.report["trace_hash"] == new.report["trace_hash"]
