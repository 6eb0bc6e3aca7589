"""Holds docs/incidents.md to what the reported incidents really do."""

import json
import re
from dataclasses import dataclass

import pytest
from conftest import ROOT

REPORTED = ROOT / "scenarios/incidents/reported"


@dataclass
class Row:
    number: int
    source: str
    fault: str
    invariant: str
    found: bool

    def file(self, fixed=False):
        files = REPORTED.glob(f"{self.number:02}-*.json")
        [path] = (file for file in files if file.stem.endswith("-fixed") == fixed)
        return path

    def scenario(self, fixed=False):
        return json.loads(self.file(fixed).read_text())


ROWS = [
    Row(int(number), source, fault, invariant, search.startswith("yes"))
    for number, source, fault, invariant, search in re.findall(
        r"^\| \[(\d+)\]\((\S+)\) \|[^|]+\| `(\w+)`[^|]*\| `(\w+)` \| (.+) \|$",
        (ROOT / "docs/incidents.md").read_text(),
        re.MULTILINE,
    )
]
FOUND = [row for row in ROWS if row.found]


def each(rows):
    return pytest.mark.parametrize("row", rows, ids=lambda row: f"{row.number:02}")


def test_the_table_lists_every_scenario_and_enough_of_them():
    listed = [row.file(fixed) for row in ROWS for fixed in (False, True)]
    assert sorted(listed) == sorted(REPORTED.glob("*.json"))
    assert len(ROWS) >= 30
    assert len(FOUND) >= 25


@each(ROWS)
def test_the_mistake_breaks_its_invariant_and_the_fix_holds(misfire, row):
    mistaken, fixed = row.scenario(), row.scenario(fixed=True)
    assert mistaken["source"] == fixed["source"] == row.source
    assert mistaken["faults"] == fixed["faults"]
    assert [fault["fault"] for fault in mistaken["faults"]] == [row.fault]

    result = misfire("run", row.file())
    assert result.status == 0 and row.invariant in result.broken, result
    result = misfire("run", row.file(fixed=True))
    assert result.status == 0 and not result.broken, result


def search(misfire, scenario, *flags):
    del scenario["faults"]
    # These describe the run with the faults that were just taken out.
    for key in "violates", "error", "answer", "attempts":
        scenario.get("expect", {}).pop(key, None)
    scenario["workdir"] = str(REPORTED / scenario["workdir"])
    # The tests themselves run side by side.
    return misfire("check", misfire.scenario(**scenario), "--jobs", 1, *flags)


@pytest.mark.slow
@each(FOUND)
def test_the_default_search_finds_the_mistake(misfire, row):
    # Most are found at once, and the rest of the search could only add to that.
    result = search(misfire, row.scenario(), "--budget", "1s")
    if row.invariant not in result.broken:
        result = search(misfire, row.scenario())
    assert result.status == 1 and row.invariant in result.broken, result


@pytest.mark.slow
@each(ROWS)
def test_the_fixed_client_passes_the_default_search(misfire, row):
    scenario = row.scenario(fixed=True)
    # It says how the incident's own fault ends, and so demands more than the invariants do.
    if scenario.get("expect", {}).get("succeeds") is not False:
        scenario.pop("expect", None)
    result = search(misfire, scenario)
    assert result.status == 0, result
