"""HTTP/2 to the same fakes, its own faults, and protocols that misfire does not speak."""

import json

import pytest
from conftest import CLIENTS, PYTHON, REAL_FILES, UNJUDGED

HTTP2 = CLIENTS / "http2"
WORLD = {"commands": [{"match": "./migrate.sh", "stdout": "done\n", "takes": "1s"}]}
BODY = json.dumps({"command": "./migrate.sh", "waitForCompletion": True})
EXEC = f"-d '{BODY}' $MISFIRE_SANDBOX_URL/process"
CURL = "curl -sSf --http2-prior-knowledge"


def events(result):
    return [event["text"] for event in result.report["scenarios"][0]["timeline"]]


@pytest.mark.slow
def test_bodies_larger_than_a_window_arrive_whole_both_ways(misfire):
    (misfire.folder / "sent").write_text(json.dumps({"content": "0123456789" * 1_700_000}))
    result = misfire.run(
        f"{CURL} -T sent $MISFIRE_SANDBOX_URL/filesystem//tmp/large -o /dev/null && "
        f"{CURL} $MISFIRE_SANDBOX_URL/filesystem//tmp/large -o got -w '%{{http_version}}' && "
        f"curl -sSf $MISFIRE_SANDBOX_URL/filesystem//tmp/large | cmp - got", REAL_FILES,
        expect={"answer": "2"})
    assert result.status == 0, result
    assert (misfire.folder / "got").stat().st_size > 17_000_000


WHOLE = "200 whole 0"


# Each side is "STATUS EXTENT CODE", where CODE is that of the stream's reset. Node gives 8 for a
# connection that closed, and the client itself gives 5 when it is tired of waiting.
@pytest.mark.parametrize("fault, target, neighbour, goaway, started", [
    ({"fault": "reset_stream"}, "silent empty 2", WHOLE, -1, True),
    ({"fault": "reset_stream", "after_effect": False}, "silent empty 7", WHOLE, -1, False),
    ({"fault": "reset_stream", "after_bytes": 9, "code": "cancel"}, "200 part 8", WHOLE, -1, True),
    ({"fault": "goaway"}, "silent empty 7", WHOLE, 1, False),
    ({"fault": "goaway", "after_effect": True}, "silent empty 8", "silent empty 8", 3, True),
    ({"fault": "goaway", "after_effect": True, "drains": True}, WHOLE, WHOLE, 3, True),
    ({"fault": "lose_reply"}, "silent empty 8", "silent empty 8", -1, True),
    ({"fault": "stale_connection"}, "silent empty 8", "silent empty 8", -1, False),
    ({"fault": "restart"}, "silent empty 8", "silent empty 8", -1, False),
    ({"fault": "cut"}, "200 part 8", "silent empty 8", -1, True),
    ({"fault": "end_early"}, "200 part 0", WHOLE, -1, True),
    ({"fault": "stall", "after_bytes": 9}, "200 part 5", WHOLE, -1, True),
    ({"fault": "error"}, "502 whole 0", WHOLE, -1, False),
    ({"fault": "delay_reply", "by": "40s"}, "silent empty 5", WHOLE, -1, True),
    ({"fault": "rechunk"}, WHOLE, WHOLE, -1, True),
])
def test_a_fault_on_one_stream(misfire, node, fault, target, neighbour, goaway, started):
    result = misfire.run(
        f"{node} {HTTP2}/two-streams.mjs >> seen", REAL_FILES, world=WORLD, answer=UNJUDGED,
        faults=[{"on": "sandbox.exec", "match": "./migrate.sh", **fault}])
    # The fault-free run comes first.
    usual, seen = map(json.loads, (misfire.folder / "seen").read_text().splitlines()[:2])
    assert usual == {"goaway": -1, "neighbour": WHOLE, "target": WHOLE}
    assert seen == {"goaway": goaway, "neighbour": neighbour, "target": target}
    assert sum(text.startswith("started pid") for text in events(result)) == 1 + started


@pytest.mark.slow
def test_a_retry_is_safe_only_for_a_request_that_was_refused(misfire, node):
    flags = "--faults", "goaway", "--", node, HTTP2 / "retries.mjs"
    blind = misfire("check", *flags)
    assert blind.broken == {"at_most_once"}, blind
    careful = misfire("check", *flags, "careful")
    assert careful.status == 0, careful


@pytest.mark.slow
def test_warm_starts_find_what_cold_ones_do(misfire):
    faults = "--faults", "lose_reply,cut,reset_stream,goaway"
    client = *faults, "--", "sh", "-c", f"{CURL} {EXEC} >/dev/null || {CURL} {EXEC} >/dev/null"
    warm = misfire("check", *client)
    assert "at_most_once" in warm.broken
    assert warm.essence == misfire("check", "--cold", *client).essence


@pytest.mark.parametrize("fault", ["reset_stream", "goaway"])
def test_these_faults_leave_http_1_alone(misfire, fault):
    searched = misfire("check", "--faults", fault, "--", "sh", "-c", f"curl -sf {EXEC}")
    assert searched.report["scenarios"][0]["coverage"]["plans"] == 0, searched
    result = misfire.run(f"curl -sf {EXEC}", faults=[{"on": "sandbox.exec", "fault": fault}])
    assert result.status == 3 and "never" in result.out, result


def test_the_preface_may_come_in_pieces(misfire):
    result = misfire.run([PYTHON, HTTP2 / "raw.py", "split preface"])
    assert result.status == 0, result
    assert "answered health with 200" in events(result)


@pytest.mark.parametrize("case, words", [
    ("many streams", "over the limit of 250 open streams"),
    ("large body", "the request body is over the limit of 64 MiB"),
    ("no settings", "bad HTTP/2"),
    ("data on stream 0", "bad HTTP/2: DATA"),
    ("ssh", "it speaks SSH"),
    ("socks", "it speaks SOCKS"),
    ("postgres", "it speaks the protocol of PostgreSQL"),
    ("redis", "it speaks the protocol of Redis"),
    ("tunnel", "misfire is not a proxy"),
    ("binary", "an unknown binary protocol"),
])
def test_what_cannot_be_served_is_named(misfire, case, words):
    result = misfire.run([PYTHON, HTTP2 / "raw.py", case])
    assert result.status == 3 and words in " ".join(result.out.split()), result


def test_an_unknown_grpc_method_is_named(misfire):
    result = misfire.run(
        f"{CURL} -H 'content-type: application/grpc' -d '' $MISFIRE_VM_URL/jobs.Jobs/Run")
    assert result.status == 3 and "POST /jobs.Jobs/Run over gRPC" in result.out, result


@pytest.mark.slow
def test_e2b_speaks_it_over_https(misfire, node):
    address = "https://e2b.example.test"
    result = misfire.run(
        f"{node} {CLIENTS}/vm/e2b-migrate.mjs 2>> errors", REAL_FILES,
        world={**WORLD, "hosts": {address[8:]: "vm"}},
        env={"E2B_API_URL": address, "E2B_SANDBOX_URL": address},
        faults=[{"on": "vm.create", "fault": "goaway", "after_effect": True, "drains": True},
                {"on": "vm.exec", "fault": "reset_stream", "after_frames": 1}])
    assert result.status == 0, result
    assert "terminated" in (misfire.folder / "errors").read_text()
    assert events(result)[-3].startswith("removed sandbox")
