"""With no scenario, check finds the known mistakes of VM clients, and passes careful scripts."""

import pytest
from conftest import CLIENTS, in_soak, need

pytestmark = pytest.mark.slow

VM = CLIENTS / "vm"


def check(misfire, *client, faults=None):
    return misfire("check", "--jobs", 2, *(["--faults", faults] if faults else []), "--", *client)


# A broken socket also raises an uncaught exception, which ends a plain script too soon.
@pytest.mark.parametrize("fault, kind", [("end_early", "script"), ("cut", "server")])
def test_sprites_in_control_mode_runs_the_command_twice(misfire, node, fault, kind):
    result = check(misfire, node, VM / "sprites-control.mjs", kind, faults=fault)
    finding = result.finding("at_most_once")
    assert finding["faults"] == [{"on": "vm.exec", "nth": 1, "fault": fault}]
    assert "./migrate.sh started 2 times" in result.out
    replay = misfire.folder / finding["replay"]
    assert misfire("run", replay, "--", node, VM / "sprites-careful.mjs").status == 0


def test_kubectl_exits_0_with_partial_output(misfire):
    result = check(misfire, need("kubectl"), "exec", "db", "--", "./print-history",
                   faults="end_early")
    faults = result.finding("complete_read")["faults"]
    assert faults == [{"on": "vm.exec", "nth": 1, "fault": "end_early"}]
    assert "claimed success with 4 lines missing" in result.out


def test_e2b_never_repeats_a_command_or_cuts_it_short_but_can_leak_a_sandbox(misfire, node):
    result = check(misfire, node, VM / "e2b-migrate.mjs", faults="cut,end_early,lose_reply,error")
    assert result.broken == {"no_leak"}, result
    assert [fault["on"] for fault in result.finding("no_leak")["faults"]] == ["vm.create"]


@pytest.mark.parametrize("script", [
    "e2b-migrate.mjs", in_soak("kubernetes-careful.mjs"), in_soak("sprites-careful.mjs"),
    "kubectl-read.sh"])
def test_a_careful_script_passes_the_default_search(misfire, node, script):
    if script.endswith(".sh"):
        need("kubectl")
    result = check(misfire, node if script.endswith(".mjs") else "sh", VM / script, "careful")
    assert result.status == 0, result
