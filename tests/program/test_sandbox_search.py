"""What check finds in clients of the HTTP sandbox."""

import pytest
from conftest import CLIENTS

pytestmark = pytest.mark.slow


def test_with_no_scenario_a_log_stream_that_resolves_after_a_cut_is_found(misfire, node):
    result = misfire("check", "--faults", "cut", "--", node, CLIENTS / "sandbox/stream-logs.mjs")
    [fault] = result.finding("complete_read")["faults"]
    assert (fault["on"], fault["fault"]) == ("sandbox.stream_logs", "cut")


def test_a_careful_script_that_streams_logs_passes_the_default_search(misfire, node):
    result = misfire("check", "--jobs", 2, "--", node, CLIENTS / "sandbox/stream-logs-careful.mjs")
    assert result.status == 0, result


def test_the_careful_built_in_client_passes_two_faults_deep(misfire):
    scenario = misfire.scenario(client={"builtin": "sandbox/careful"})
    result = misfire("check", scenario, "--depth", 2, "--jobs", 2)
    assert result.status == 0, result
