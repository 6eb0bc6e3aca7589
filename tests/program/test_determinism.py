import os
import subprocess

import pytest
from conftest import BUILD, ROOT, in_soak


@pytest.mark.slow
@pytest.mark.parametrize("seeds", [200, in_soak(1000)])
def test_seeds_agree_across_processes(tmp_path, seeds):
    lists = [tmp_path / "first", tmp_path / "second"]
    for path in lists:
        subprocess.run(
            [BUILD / "misfire_tests", "--gtest_filter=Determinism.*"], check=True,
            env={**os.environ, "MISFIRE_TEST_HASHES": str(path), "MISFIRE_TEST_SEEDS": str(seeds)})
    assert len(lists[0].read_text().split()) == seeds
    assert lists[0].read_text() == lists[1].read_text()


def test_the_seed_decides_the_trace(misfire):
    scenario = ROOT / "scenarios/incidents/retried-exec/wrapper-runs-twice.json"
    hashes = [misfire("run", scenario, "--seed", seed).report["trace_hash"] for seed in (1, 1, 2)]
    assert hashes[0] == hashes[1] != hashes[2]
