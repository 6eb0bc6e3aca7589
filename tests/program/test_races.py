"""Requests that are sent at one time, signals to the client, and a second start."""

import subprocess

import pytest
from conftest import CLIENTS, PYTHON, in_soak, need
from test_judge import check

RACES = CLIENTS / "races"


@pytest.fixture
def racer(request, tmp_path):
    file = RACES / request.param
    if file.suffix == ".go":
        subprocess.run([need("go"), "build", "-o", tmp_path / "racer", file], check=True)
        return [tmp_path / "racer"]
    if file.suffix == ".sh":
        need("docker")
    interpreter = {".py": PYTHON, ".sh": "bash"}.get(file.suffix) or request.getfixturevalue("node")
    return [interpreter, file]


@pytest.mark.slow
@pytest.mark.parametrize("racer, times", [
    *((name, 3) for name in ("threads.py", "goroutines.go", "programs.sh")),
    *(in_soak(name, 100)
      for name in ("threads.py", "tasks.py", "files.mjs", "goroutines.go", "programs.sh")),
], indirect=["racer"])
def test_a_racing_client_has_one_trace_and_its_finding_always_replays(misfire, racer, times):
    assert len({misfire.run(racer).report["trace_hash"] for _ in range(times)}) == 1
    found = misfire("check", "--faults=lose_reply", "--only=./work*", "--", *racer)
    saved = found.finding("at_most_once")["replay"]
    replays = [misfire("run", saved) for _ in range(times)]
    assert all("at_most_once" in replay.broken for replay in replays)
    assert len({replay.report["trace_hash"] for replay in replays}) == 1


PRELUDE = """
import contextlib, json, os, signal, sys, threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from urllib.error import HTTPError
from urllib.request import Request, urlopen
FIXED = sys.argv[1] == "fixed"
def ask(path, body=None, method=None):
    data = body and json.dumps(body).encode()
    return urlopen(Request(os.environ["MISFIRE_SANDBOX_URL"] + path, data, method=method),
                   timeout=60).read().decode()
def run(command):
    return json.loads(ask("/process", {"command": command, "waitForCompletion": True}))
pool = ThreadPoolExecutor()
"""
CHECK_THEN_CREATE = """
lock = threading.Lock() if FIXED else contextlib.nullcontext()
def ensure(_):
    with lock:
        if "./server" not in ask("/process"):
            ask("/process", {"command": "./server"})
list(pool.map(ensure, range(2)))
"""
OUT_OF_ORDER = """
names = ["alpha", "bravo"]
asked = [pool.submit(run, f"echo the rows of {name}") for name in names]
for name, reply in zip(names, asked if FIXED else as_completed(asked)):
    print(name, reply.result()["stdout"].splitlines()[0])
"""
AS_THEY_COME = """
for reply in as_completed([pool.submit(run, f"echo line of {name}") for name in "abc"]):
    print(reply.result()["stdout"], end="")
"""


def search(misfire, code, version, *flags):
    (misfire.folder / "client.py").write_text(PRELUDE + code)
    return misfire("check", *flags, "--", PYTHON, "client.py", version)


@pytest.mark.parametrize("code, invariant", [(CHECK_THEN_CREATE, "at_most_once"),
                                             (OUT_OF_ORDER, "complete_read")], ids=["made", "read"])
def test_another_order_shows_a_race_and_its_fix_passes(misfire, code, invariant):
    result = search(misfire, code, "mistaken", "--faults=reorder")
    assert "served in the other order" in result.finding(invariant)["advice"]
    assert "FAULT    reorder on" in result.out
    assert search(misfire, code, "fixed", "--faults=reorder,delay_reply").status == 0


def test_lines_may_come_in_the_order_of_completion(misfire):
    result = search(misfire, AS_THEY_COME, "fixed", "--faults=reorder,delay_reply")
    assert result.status == 0, result
    assert "reorder" in result.report["scenarios"][0]["coverage"]["grid"]["sandbox.exec"]


def test_a_request_that_never_waits_does_not_starve_the_others(misfire):
    result = search(misfire, """
def poll():
    assert any("./job" in ask("/process") for _ in range(400))
list(pool.map(lambda work: work(), [poll, lambda: run("./job")]))
""", "fixed", "--faults=reorder")
    assert result.status == 0, result


def test_a_client_that_sends_one_request_at_a_time_gets_no_other_order(misfire):
    result = check(misfire, "run ./a; run ./b", "--faults=reorder")
    assert result.report["scenarios"][0]["coverage"]["plans"] == 0


STOPS = """
def stop(*_):
    sys.exit(1 if FIXED else 0)
signal.signal(signal.SIGTERM, stop)
ask("/v0/sandboxes", {"metadata": {"name": "scratch"}})
run("./first"); run("./second")
ask("/v0/sandboxes/scratch", method="DELETE")
"""


def test_a_handler_that_exits_with_success_is_a_finding_and_what_a_failure_leaves_a_note(misfire):
    result = search(misfire, STOPS, "mistaken", "--faults=signal_client")
    assert "caught the signal" in result.finding("truthful_outcome")["advice"]
    result = search(misfire, STOPS, "fixed", "--faults=signal_client")
    assert result.status == 0 and "never asked to remove a sandbox" in result.out, result


def test_a_client_that_is_interrupted_has_not_given_up_on_its_command(misfire):
    result = search(misfire, 'run("./job")', "", "--faults=signal_client", "--strict")
    assert result.status == 0 and result.report["scenarios"][0]["coverage"]["plans"] > 0, result


def test_a_client_with_no_handler_gets_no_signal(misfire):
    result = misfire("check", "--faults=signal_client", "--", "env", "--ignore-signal=INT", "sh",
                     "-c", "exec curl -sm 9 $MISFIRE_SANDBOX_URL/health")
    assert result.report["scenarios"][0]["coverage"]["plans"] == 0


@pytest.mark.parametrize("fault, flags, broken", [
    ("crash_client", ["--rerun"], {"at_most_once"}),
    ("lose_reply", ["--rerun"], {"at_most_once"}),
    ("lose_reply", [], set()),
])
def test_a_checkpoint_that_is_written_late_shows_in_a_second_start(misfire, fault, flags, broken):
    result = check(misfire, "[ -e done ] || { run ./charge || exit; touch done; }",
                   f"--faults={fault}", *flags)
    assert result.broken == broken, result
    if broken:
        replay = misfire("run", result.finding("at_most_once")["replay"])
        assert replay.broken == broken and "client   is started again" in replay.out


def test_a_checkpoint_that_is_written_first_passes_with_the_output_of_both_starts(misfire):
    script = """for step in a b c; do
          [ -e $step.done ] && continue
          [ -e $step.began ] && [ $step != c ] && exit 1
          touch $step.began
          api $MISFIRE_SANDBOX_URL/filesystem/$step?download=true || exit
          [ $step = c ] || run ./charge-$step || exit
          touch $step.done
        done"""
    world = {"files": {f"/{step}": f"the rows of {step}\n" for step in "abc"}}
    result = check(misfire, script, "--rerun", "--faults=crash_client,drop_request", world=world)
    assert result.status == 0, result


def test_a_second_start_draws_other_random_numbers(misfire):
    code = """
name = os.urandom(8).hex()
try: ask("/process", {"command": "./charge", "name": name, "waitForCompletion": True})
except HTTPError as known: assert known.code == 400
"""
    assert search(misfire, code, "", "--rerun", "--faults=crash_client").broken == {"at_most_once"}


def test_rerun_is_refused_on_the_real_clock(misfire):
    result = misfire("check", "--rerun", "--clock=real", "--", "true")
    assert result.status == 2 and "--rerun needs" in result.err


def test_answers_that_differ_only_in_an_id_have_other_hashes_unless_it_is_random(misfire):
    def hash_of(answer):
        return misfire.run(f"curl -s $MISFIRE_SANDBOX_URL/health; {answer}").report["trace_hash"]
    assert hash_of("echo 00c0ffee11") != hash_of("echo 00c0ffee22")
    assert hash_of("od -An -N8 -tx8 /dev/urandom") == hash_of("od -An -N8 -tx8 /dev/urandom")
