"""A search that copies its client, or replays a known run, finds what a cold one finds."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

from conftest import BUILD, CLIENTS, MISFIRE, PYTHON, ROOT, eventually, in_soak, need

WARM = CLIENTS / "warm"
FEW_FAULTS = ["--faults", "lose_reply,drop_request,refuse,delay_reply"]
# Two fault-free runs, one with another seed and date, one with stacks, and the one that is copied.
COLD_STARTS = 5


@pytest.fixture
def events(tmp_path):
    """Returns what the clients have told of their starts and ends since it was last called."""
    os.mkfifo(tmp_path / "events")
    pipe = os.open(tmp_path / "events", os.O_RDWR | os.O_NONBLOCK)

    def told():
        os.write(pipe, b".")
        return os.read(pipe, 65536).decode()

    # The clients write no bytecode, and would compile these for every start.
    subprocess.run([PYTHON, "-c", "import http.client, subprocess, tempfile, pathlib"], check=True)
    yield told
    os.close(pipe)


@pytest.mark.slow
def test_a_later_search_changes_nothing_in_nodes_compile_cache(misfire, node, monkeypatch):
    cache = misfire.folder / "cache"
    monkeypatch.setenv("NODE_COMPILE_CACHE", str(cache))
    contents = []
    for flags in (["--cold"], []):
        result = misfire("check", "--faults", "stall", *flags, "--", node, WARM / "fetch.mjs")
        contents.append({path: path.stat().st_mtime_ns for path in cache.glob("*/*")})
    assert contents[0] and contents[0] == contents[1]
    assert not notices(result), result


def stateful(state, *more):
    return [PYTHON, "-B", str(WARM / "stateful.py"), state, *more]


def check(misfire, state, *flags):
    return misfire("check", "--jobs", 1, *FEW_FAULTS, *flags, "--", *stateful(state))


def notices(result):
    return [line for line in result.err.splitlines()
            if "plans, about" not in line and "were discarded" not in line]


@pytest.mark.parametrize("state", [
    "nothing", "pipe", "socket_pair", "epoll", "file_position", "temporary_folder", "deleted_file",
    "deadlines", "own_ids", "socket_timeout", "unread_replies", "early_output", "lock_folder",
    "own_file", "database", "mapped_database", "finalizer_in_a_cycle",
    "finalizer_in_a_module", "timerfds", "closed_timerfds", "moved_timerfds", "epoll_events"])
def test_a_copy_has_the_clients_state(misfire, events, state):
    result = check(misfire, state)
    assert result.status == 0 and not notices(result), result
    told = events()
    assert told.count("s") == COLD_STARTS and told.count("e") > 2 * COLD_STARTS


def test_a_copy_holds_the_clients_locks(misfire, events):
    result = check(misfire, "locked_file")
    assert result.status == 0 and not notices(result), result


def test_a_client_with_asios_timers_is_copied(misfire):
    # It aborts when it is refused, and a plan that ends with a signal is always run cold.
    faults = ["--faults", "drop_request,lose_reply,delay_reply,stall,cut"]
    warm, cold = (misfire("check", *faults, *flags, "--", BUILD / "patient_asio", 30)
                  for flags in ([], ["--cold"]))
    assert warm.report == cold.report and warm.report["runs"] > 2 * COLD_STARTS, warm
    assert not notices(warm), warm


def test_cold_starts_every_run_from_nothing(misfire, events):
    result = check(misfire, "nothing", "--cold")
    assert result.status == 0 and events().count("s") == result.report["runs"] > 2 * COLD_STARTS


def test_a_plan_that_shows_the_client_nothing_new_needs_no_client(misfire, events):
    # The command takes no time, so losing its reply looks like losing the request.
    scenario = misfire.scenario(client=stateful("nothing"), world={
        "commands": [{"match": "./job", "takes": "0s", "stdout": "done"}]})

    def ends(*flags):
        result = misfire("check", scenario, "--faults", "drop_request,lose_reply", *flags)
        assert result.status == 0, result
        return events().count("e"), result.report["runs"]

    real, runs = ends("--jobs", 1)
    all_real, all_runs = ends("--jobs", 1, "--exhaustive")
    # One control run is replayed too.
    assert all_real - real > all_runs - runs + 1


@pytest.mark.parametrize("state", ["old_finalizer_after_a_fault", "new_finalizer_after_a_fault"])
def test_a_copy_runs_the_finalizers_that_a_cold_run_does(misfire, events, state):
    result = check(misfire, state)
    assert "at_most_once" in result.broken and not notices(result), result


def test_a_client_that_writes_only_after_a_fault_is_still_copied(misfire, events):
    warm, cold = (check(misfire, "file_only_after_a_fault", *flags) for flags in ([], ["--cold"]))
    assert warm.report == cold.report and "FileExistsError" not in warm.out and not notices(warm)


def test_a_client_that_changes_a_real_file_is_not_copied_after_that(misfire, events):
    result = check(misfire, "own_file", "--allow-write", "log")
    assert result.status == 0 and "/log, which --allow-write lets through" in result.err, result


def test_the_users_own_sitecustomize_and_path_are_kept(misfire, events, monkeypatch, tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/sitecustomize.py").write_text(
        "import os, sys\nprint(os.environ['PYTHONPATH'], sys.path)")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    result = check(misfire, "nothing")
    assert result.status == 0 and events().count("s") == COLD_STARTS, result


@pytest.mark.parametrize("state, why", [
    ("child_process", "has child processes: cat\n"),
    ("shared_memory", "shares memory through /dev/zero (deleted)"),
    ("listener", "a port or a socket of its own open: descriptor 50 (TCP socket)"),
    ("knows_it_is_a_copy", "does not do what the client does"),
    ("looks_itself_up_after_a_fault", "looks itself up in /proc"),
    ("copy_crashes_after_a_fault", "killed by a signal"),
])
def test_one_line_says_what_stands_in_the_way_of_a_copy(misfire, events, state, why):
    warm, cold = check(misfire, state), check(misfire, state, "--cold")
    assert len(notices(warm)) == 1 and why in warm.err and not notices(cold), warm
    assert warm.report == cold.report and warm.status == (1 if "crashes" in state else 0)


@pytest.mark.parametrize("state, cause", [
    ("udp_socket", "descriptor 50 (UDP socket)"),
    ("watcher", "descriptor 50 (anon_inode:inotify)"),
    ("proc_file", "descriptor 50 (/proc/PID/stat)"),
    ("named_pipe", "descriptor 50 ($MISFIRE_FOLDER/tmp/queue)"),
    ("ended_child", "has not waited for: true"),
])
def test_that_line_names_the_cause_alike_in_every_run(misfire, events, state, cause):
    result = misfire("check", "--faults", "drop_request", "--", *stateful(state))
    assert [line.endswith(cause) for line in notices(result)] == [True], result


def test_a_finding_that_only_a_copy_shows_is_not_reported(misfire, events):
    result = check(misfire, "only_a_copy_is_wrong")
    assert result.status == 0 and "made again with --cold" in result.out, result


def test_each_copy_writes_the_answer_file_anew(misfire, events, tmp_path):
    (tmp_path / "answer").write_text("the user's")
    scenario = misfire.scenario(client=stateful("nothing", "answer"), answer={"file": "answer"})
    result = misfire("check", scenario, "--jobs", 1, *FEW_FAULTS)
    assert result.status == 0 and not notices(result), result
    assert events().count("s") == COLD_STARTS and (tmp_path / "answer").read_text() == "the user's"


def processes_in(folder):
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if os.readlink(process / "cwd") == str(folder):
                found[int(process.name)] = (process / "comm").read_text().strip()
        except OSError:
            continue
    return found


@pytest.mark.parametrize("ending", ["SIGKILL", "SIGTERM", "SIGKILL for the keeper too"])
def test_no_snapshot_outlives_misfire(misfire, events, tmp_path, tmp_path_factory, ending):
    (tmp_path / "answer").write_text("the user's")
    scratch = tmp_path_factory.mktemp("t")
    scenario = misfire.scenario(client=stateful("waits_after_a_fault", "answer"),
                                answer={"file": "answer"})
    search = subprocess.Popen([MISFIRE, "check", scenario, "--faults", "lose_reply", "--jobs=1"],
                              cwd=tmp_path, env={**os.environ, "TMPDIR": str(scratch)})
    try:
        assert eventually(lambda: "w" in events())
        running = processes_in(tmp_path)
        # Two snapshots and a copy.
        assert list(running.values()).count("python3") == 3
        if "keeper" in ending:
            search.send_signal(signal.SIGSTOP)
            os.kill(next(pid for pid in running if running[pid] == "misfire-keeper"), 9)
    finally:
        search.send_signal(getattr(signal, ending.split()[0]))
        search.wait()
    assert eventually(lambda: not processes_in(tmp_path))
    assert (tmp_path / "answer").read_text() == "the user's"


@pytest.mark.slow
@pytest.mark.parametrize("client, faults, copies_all", [
    ([PYTHON, WARM / "docker_exec.py"], "end_early,late_exit", True),
    ([PYTHON, WARM / "httpx_async.py"], "drop_request", True),
    in_soak(["node", CLIENTS / "vm/e2b-migrate.mjs"], "lose_reply,inband_error", True),
    (["docker", "exec", "box", "./migrate.sh"], "cut,lose_reply,refuse", True),
    (["docker", "inspect", "--format={{.Name}}", "box"], "drop_request,lose_reply", True),
    (["sh", ROOT / "examples/deploy.sh"], "lose_reply,error,refuse", False),
], ids=["docker-py", "httpx", "e2b", "docker-exec", "docker-inspect", "sh"])
def test_warm_and_cold_give_one_report(misfire, node, client, faults, copies_all):
    need(client[0])
    warm, cold = (misfire("check", "--faults", faults, *flags, "--", *client)
                  for flags in ([], ["--cold"]))
    assert warm.status in (0, 1) and warm.essence == cold.essence, (warm, cold)
    assert bool(notices(warm)) != copies_all, warm


@pytest.mark.parallel
def test_each_worker_has_its_own_snapshots(misfire, events):
    flags = [*FEW_FAULTS, "--depth", 2, "--", *stateful("temporary_folder")]
    alone = misfire("check", "--jobs", 1, *flags)
    events()
    together = misfire("check", "--jobs", 3, *flags)
    assert alone.status == 0 and together.report == alone.report, together
    assert COLD_STARTS < events().count("s") <= COLD_STARTS + 2


def test_a_client_that_reads_the_clock_while_a_fake_works_is_copied(misfire):
    """Node may do so at any time. Each 10,000 reads let a fake take one step, which the client does
    not always see."""
    code = """import http.client, os, time
box = http.client.HTTPConnection(os.environ["MISFIRE_SANDBOX_URL"][7:], timeout=30)
for _ in range(2):
    box.request("POST", "/process", '{"command": "echo a; echo b", "waitForCompletion": true}')
    for _ in range(11_000):
        time.monotonic()
    assert b'"exitCode":0' in box.getresponse().read()"""
    result = misfire("check", "--faults", "lose_reply,cut", "--", PYTHON, "-c", code)
    assert result.status in (0, 1) and not notices(result), result
