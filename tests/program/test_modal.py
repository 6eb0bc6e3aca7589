"""Modal's unmodified SDK against the fake VM."""

import json

import pytest
from conftest import CLIENTS, REAL_FILES, ROOT

MODAL = CLIENTS / "modal"
INCIDENT = ROOT / "scenarios/incidents/gateway-history/ignored-exit-gives-half-a-history.json"
REPORT = {"commands": [{"match": "python *", "stdout": ["1\n", "2\n", "3\n"], "takes": "3s"}]}


def requests(result, method):
    return sum(event["actor"] == "client" and f"/{method}" in event["text"]
               for event in result.report["scenarios"][0]["timeline"])


@pytest.mark.slow
def test_sandboxes_execs_and_files(misfire, node):
    result = misfire.run([node, MODAL / "tour.mjs"], expect={"answer": "all as expected\n"})
    assert result.status == 0, result


@pytest.mark.slow
def test_the_gateway_incident(misfire, node):
    incident = json.loads(INCIDENT.read_text())
    keys = {key: incident[key] for key in ("world", "faults")}
    first = misfire.run([node, MODAL / "history.mjs"], **keys)
    assert first.broken == {"complete_read"}, first
    assert "2 events: event_1 event_2\n" in first.out
    fixed = misfire.run([node, MODAL / "history.mjs", "fixed"], **keys,
                        expect={"succeeds": True, "answer": "4 events*"})
    assert fixed.status == 0, fixed
    assert requests(fixed, "TaskExecStart") == 3


@pytest.mark.slow
def test_the_sdks_own_retries_repeat_nothing_and_lose_nothing(misfire, node):
    faults = [
        {"on": "vm.create", "fault": "lose_reply"},
        {"on": "vm.exec", "fault": "goaway", "after_effect": True},
        {"on": "vm.attach", "fault": "reset_stream", "after_frames": 1},
        {"on": "vm.attach", "nth": 2, "fault": "end_early", "after_frames": 1},
        {"on": "vm.attach", "nth": 3, "fault": "inband_error", "after_frames": 0},
        {"on": "vm.wait", "fault": "error"},
    ]
    runs = [misfire.run([node, MODAL / "quick-start.mjs"], world=REPORT, faults=faults,
                        expect={"succeeds": True, "answer": "1\n2\n3\n"}) for _ in range(2)]
    assert runs[0].status == 0, runs[0]
    methods = "SandboxCreateV2", "TaskExecStart", "TaskExecStdioRead", "TaskExecWait"
    assert [requests(runs[0], method) for method in methods] == [2, 2, 4, 2]
    assert runs[0].report["trace_hash"] == runs[1].report["trace_hash"]


@pytest.mark.slow
def test_a_search_needs_no_scenario(misfire, node):
    careless = misfire("check", "--faults", "exit_minus_one", "--",
                       node, MODAL / "quick-start.mjs", "ignores-exit")
    assert careless.finding("complete_read")["faults"][0]["on"] == "vm.exec"


@pytest.mark.parametrize("clock", ["simulated", "real"])
def test_the_routers_https_address_speaks_tls_as_the_python_sdk_expects(misfire, clock):
    (misfire.folder / "body").write_bytes(bytes(5))
    call = ("curl -sf --http2 -H 'content-type: application/grpc' --data-binary @body "
            "https${MODAL_SERVER_URL#http}/modal.client.ModalClient/AuthTokenGet")
    result = misfire.run(f"{call} --insecure | grep -ao misfire", "--clock", clock,
                         expect={"answer": "misfire\n"})
    assert result.status == 0, result
    checking = misfire.run(call, "--clock", clock)
    assert checking.status == 3 and "only for the names in world.hosts" in checking.out, checking


@pytest.mark.parametrize("body, status, words", [
    (b"\0\0\0\0\x09\x0a", 0, "the request ends inside a gRPC message"),
    (b"\0\0\0\0\x02\x0a\x09", 0, "not a Protocol Buffers message"),
    (b"\1\0\0\0\0", 3, "a compressed gRPC message"),
    (bytes(5) * 100_001, 3, "over the limit of 100000 messages"),
    ((200_002).to_bytes(5, "big") + b"\x08\x01" * 100_001, 3, "over the limit of 100000 fields"),
], ids=["torn", "malformed", "compressed", "messages", "fields"])
def test_a_bad_message_is_refused(misfire, body, status, words):
    (misfire.folder / "body").write_bytes(body)
    result = misfire.run(
        "curl -sD head -o /dev/null --http2-prior-knowledge -H 'content-type: application/grpc' "
        "--data-binary @body $MODAL_SERVER_URL/modal.client.ModalClient/AppGetOrCreate", REAL_FILES)
    head = (misfire.folder / "head").read_text()
    assert result.status == status and words in (result.out if status else head), result
    assert status or "grpc-status: 3" in head
