"""With no scenario, check catches mistakes made with unmodified clients, and passes their fixes."""

import pytest
from conftest import CLIENTS, ROOT, in_soak, need

CASES = {
    "curl": ("at_most_once", [ROOT / "examples/deploy.sh"], [ROOT / "examples/deploy-careful.sh"]),
    "docker": (
        "at_most_once", [CLIENTS / "docker-start.sh"], [CLIENTS / "docker-start.sh", "careful"]),
    "blaxel": (
        "at_most_once",
        ["node", CLIENTS / "blaxel-exec.mjs", "retry"], ["node", CLIENTS / "blaxel-exec.mjs"]),
    "sprites": (
        "complete_read",
        ["node", CLIENTS / "sprites-read.mjs", "ignore-exit"],
        ["node", CLIENTS / "sprites-read.mjs"]),
}


@pytest.fixture(params=["curl", in_soak("docker"), in_soak("blaxel"), "sprites"])
def case(request):
    if request.param in ("curl", "docker"):
        need(request.param)
    else:
        request.getfixturevalue("node")
    return CASES[request.param]


@pytest.mark.slow
def test_the_mistake_is_caught_and_its_replay_fails_until_fixed(misfire, case):
    invariant, mistaken, careful = case
    result = misfire("check", "--jobs", 2, "--", *mistaken)
    assert result.status == 1, result
    finding = result.finding(invariant)
    assert len(finding["faults"]) == 1

    replay = misfire.folder / finding["replay"]
    assert invariant in misfire("run", replay, cwd="/").broken
    assert misfire("run", replay, "--", *careful).status == 0


@pytest.mark.slow
def test_the_careful_version_passes(misfire, case):
    result = misfire("check", "--jobs", 2, "--", *case[2])
    assert result.status == 0, result


@pytest.mark.soak
def test_the_real_clock_finds_it_too(misfire):
    result = misfire("check", "--clock", "real", "--faults", "lose_reply", "--jobs", 4,
                     "--", ROOT / "examples/deploy.sh")
    assert result.finding("at_most_once")["faults"][0]["fault"] == "lose_reply"


@pytest.mark.parametrize("clock", ["real", "simulated"])
@pytest.mark.parametrize("fault, curl_status", [
    ({"fault": "refuse"}, 7),
    ({"fault": "drop_request"}, 52),
    ({"fault": "lose_reply", "close": "reset"}, 56),
    ({"fault": "cut"}, 18),
    ({"fault": "error"}, 22),
    ({"fault": "stall"}, 28),
])
def test_curl_sees_each_fault_as_it_would_a_real_one(misfire, clock, fault, curl_status):
    get = 'curl -fs -m 1 "$MISFIRE_SANDBOX_URL"'
    result = misfire.run(
        f"{get}/process && {get}/health", "--clock", clock,
        faults=[{"on": "sandbox.health", **fault}], expect={"error": f"exit {curl_status}"})
    assert result.status == 0, result
