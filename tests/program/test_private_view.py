"""A client sees its own changes to files, and the machine and later runs never do."""

import os
import subprocess
import time

import pytest
from conftest import MISFIRE, PYTHON, need, state_of

HEALTH = 'curl -fs -m 30 "$MISFIRE_SANDBOX_URL/health" >/dev/null'
ANSWER = f"[ ! -e out.txt ] && {HEALTH} && echo result >out.txt"
START = """start() { curl -fs -m 30 "$MISFIRE_SANDBOX_URL/process" \
    -d '{"command": "./charge", "waitForCompletion": true}' >/dev/null; }
"""
both_clocks = pytest.mark.parametrize("clock", ["simulated", "real"])


@pytest.fixture
def work(misfire):
    """The client's folder, which must be as it was after the test's first call of `watch`."""
    folder, before = misfire.folder / "work", []
    folder.mkdir()
    misfire.watch = lambda: before.append(state_of(folder))
    yield folder
    assert not before or state_of(folder) == before[0]


def sees(misfire, script, answer, *flags):
    misfire.watch()
    result = misfire.run(f"set -e; {HEALTH}; {script}", *flags, workdir="work",
                         expect={"answer": answer})
    assert result.status == 0, result
    return result


@both_clocks
def test_a_search_leaves_old_backups_alone_and_says_so_once(misfire, work, clock):
    (work / "dumps").mkdir()
    for number in 1, 2:
        (work / f"dumps/{number}").write_text(f"real {number}")
    misfire.watch()
    script = f"set -e; {HEALTH}; mv dumps/1 dumps/2; echo new >dumps/1; echo k >~/key; cat dumps/*"
    result = misfire("check", "--clock", clock, "--faults", "drop_request", "--", "sh", "-c",
                     script, cwd=work, env={**os.environ, "HOME": str(work)})
    assert result.status == 0 and result.err.count("were discarded") == 1, result


def test_a_client_that_writes_only_temporary_files_hears_nothing(misfire, work):
    assert sees(misfire, "echo x >$TMPDIR/f; cat $TMPDIR/f", "x\n").err == ""


def test_what_a_faulted_run_leaves_does_not_reach_the_next(misfire, work):
    misfire.watch()
    script = START + "start || { [ ! -e failed ] && : >failed && [ -e failed ] && start; }"
    result = misfire("check", "--faults", "lose_reply", "--out", misfire.folder, "--", "sh", "-c",
                     script, cwd=work)
    assert result.broken == {"at_most_once"}, result
    assert not result.report["scenarios"][0]["doubts"], result


def test_a_descriptor_from_before_a_change_sees_it(misfire, work):
    (work / "log").write_text("old\n")
    os.link(work / "log", work / "twin")
    sees(misfire, "exec 3<log; echo new >>twin; cat <&3", "old\nnew\n")


def test_locks_hold_within_a_run_and_not_on_the_machine(misfire, work):
    (work / "lock").touch()
    with subprocess.Popen(["flock", work / "lock", "sh", "-c", "echo; read line"],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        sees(misfire, 'for f in lock .; do flock -n $f sh -c "flock -n $f true || echo held"; done',
             "held\nheld\n")


def test_a_large_folder_is_renamed_listed_and_emptied(misfire, work):
    (work / "old").mkdir()
    for number in range(3000):
        (work / f"old/a-name-that-fills-several-buffers-{number}").touch()
    sees(misfire, "cd old; mv ../old ../new; basename $(pwd -P); touch x y; ls | wc -l;"
                  "cd ..; find new -type f -delete; rmdir new; ls", "new\n3002\n")


@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_sqlite(misfire, work, journal):
    code = f"""import sqlite3, sys
db, reader = sqlite3.connect("app.db"), sqlite3.connect("app.db")
db.executescript("pragma journal_mode={journal}; create table if not exists t(x)")
db.execute("insert into t values (1)"); db.commit()
print(*reader.execute("select count(*) from t").fetchone())"""
    (work / "add.py").write_text(code)
    subprocess.run([PYTHON, "add.py"], cwd=work, check=True, capture_output=True)
    sees(misfire, "python3 add.py; python3 add.py", "2\n3\n")


def test_git(misfire, work):
    git = "git -c user.name=a -c user.email=a@example.test"
    subprocess.run(f"git init -q; echo a >a; touch -d yesterday a; git add a; {git} commit -qm 1",
                   shell=True, cwd=work, check=True)
    sees(misfire, f"""git diff-index --quiet HEAD; git checkout -qb b; echo b >a; git mv a c
                      {git} commit -qam 2; git gc -q; git status -s; git log --format=%s
                      git checkout -q -; cat a; git fsck""", "2\n1\na\n")


@pytest.mark.parametrize("age", ["date -r old +%s", "stat -c %Y - <old",
                                 "python3 -c 'import os; print(int(os.fstat(0)[8]))' <old"])
def test_a_file_is_as_old_in_every_run_as_it_really_is(misfire, work, age):
    (work / "old").touch()
    os.utime(work / "old", (time.time() - 40.5 * 86400,) * 2)
    script = f'{HEALTH} && test $((($(date +%s) - $({age})) / 86400)) = 40'
    result = misfire("check", "--faults", "delay_reply", "--", "sh", "-c", script, cwd=work)
    assert result.status == 0 and "another seed and date" not in result.out, result


def test_a_file_that_is_written_gets_the_simulated_time(misfire, work):
    sees(misfire, "exec 3>a; : >b; [ b -nt a ]; sleep 60; echo >&3; sleep 60;"
                  "date -u -r a +%FT%R; date -u -r b +%R; date -u -r . +%R",
         "2026-01-01T00:01\n00:00\n00:00\n")


def test_a_program_that_the_client_made_can_be_run(misfire, work):
    sees(misfire, r"""mkdir bin; cp /bin/sh bin/own; cd bin
                      printf '#!%s/own\necho $0 $1' $PWD >tool; chmod +x tool; cd ..
                      bin/tool one; bin/own -c 'readlink /proc/$$/exe'""",
         "bin/tool one\n*/work/bin/own\n")


@pytest.mark.parametrize("script, what", [
    ("echo x >>huge", "is over 1 GiB"),
    ("chattr +d small", "a change to the flags of"),
    ("""python3 -c 'import ctypes; c = ctypes.CDLL(None)
c.inotify_add_watch(c.inotify_init(), b".", 256); open("new", "w")'""", "watched with inotify"),
    ("python3 -c 'import fcntl, os; fcntl.flock(os.open(\"small\", os.O_PATH), 2)'", "a lock on"),
    ("python3 -c 'import os; os.chroot(\".\")'", "changes its root"),
], ids=["size", "flags", "watch", "lock", "root"])
@both_clocks
def test_what_cannot_be_kept_private_is_inconclusive(misfire, work, script, what, clock):
    need(script.split()[0])
    (work / "small").touch()
    subprocess.run(["truncate", "-s", "1025M", work / "huge"], check=True)
    result = misfire.run(f"{HEALTH}; {script}", "--clock", clock, workdir="work")
    assert result.status == 3 and "cannot keep private" in result.out and what in result.out, result
    assert sorted(os.listdir(work)) == ["huge", "small"]
    assert (work / "huge").stat().st_size == 1025 << 20


@both_clocks
def test_allow_write_lets_only_its_paths_through(misfire, work, clock):
    script = f"""{HEALTH}; mkdir -p out/logs; echo a >out/logs/a; echo b >out/b
                 echo c >draft; mv draft whole; echo d >other"""
    result = misfire.run(script, "--clock", clock, "--allow-write", "work/out/logs/",
                         "--allow-write", "work/whole", workdir="work")
    assert result.status == 0, result
    assert {str(path.relative_to(work)): path.read_text() for path in work.rglob("*")
            if path.is_file()} == {"out/logs/a": "a\n", "whole": "c\n"}


def test_keep_files_saves_each_reported_run_and_replaces_nothing(misfire, work):
    (work / "log").write_text("old\n")
    misfire.watch()
    script = START + "echo first >>log; start || { echo again >>log; start; }"
    for suffix in "", "-2":
        result = misfire("check", "--faults", "lose_reply", "--out", misfire.folder, "--keep-files",
                         misfire.folder / "kept", "--", "sh", "-c", script, cwd=work)
        assert result.status == 1 and "discarded" not in result.err, result
        assert (misfire.folder / f"kept/fault-free{suffix}/log").read_text() == "old\nfirst\n"
        assert (misfire.folder / f"kept/at_most_once-sandbox.exec-lose_reply{suffix}/log"
                ).read_text() == "old\nfirst\nagain\n"


def test_where_tracing_is_refused_only_named_folders_are_written(misfire, work):
    (work / "out").mkdir()
    scenario = misfire.scenario(client=["sh", "-c", f"{HEALTH}; echo >out/a"], workdir="work")
    # A process has only one tracer.
    command = [need("strace"), "-f", "-o", os.devnull, MISFIRE, "run", scenario, "--clock", "real"]
    options = {"capture_output": True, "text": True,
               "env": {**os.environ, "ASAN_OPTIONS": "detect_leaks=0"}}
    refused = subprocess.run(command, **options)
    assert refused.returncode == 2 and "--allow-write" in refused.stderr
    assert not os.listdir(work / "out")
    assert subprocess.run([*command, "--allow-write", work / "out"], **options).returncode == 0
    assert os.listdir(work / "out") == ["a"]


def test_a_named_pipe_of_the_machines_can_be_written_to(misfire, work, monkeypatch):
    monkeypatch.delenv("NODE_COMPILE_CACHE")
    os.mkfifo(work / "pipe")
    with open(os.open(work / "pipe", os.O_RDWR | os.O_NONBLOCK), "rb", buffering=0) as pipe:
        assert misfire.run(f"{HEALTH} && echo >pipe", workdir="work").status == 0
        assert pipe.read() == b"\n\n"


@pytest.mark.parallel
def test_runs_that_listen_on_one_port_take_turns(misfire):
    code = f"""import os, socket, sys, urllib.request
own = socket.socket(socket.AF_UNIX); own.bind("\\0{misfire.folder}")
sum(range(300_000))
urllib.request.urlopen(os.environ["MISFIRE_SANDBOX_URL"] + "/health", timeout=30)"""
    result = misfire("check", "--jobs", 4, "--", PYTHON, "-c", code)
    assert result.status == 0, result
    assert not result.report["scenarios"][0]["coverage"]["never_fired"]


def test_bytecode_is_compiled_once_and_never_saved(misfire, work):
    (work / "library.py").write_text("assert 1 is 1\n")
    misfire.watch()
    # Compiling that line prints a warning, and loading its bytecode does not.
    script = f"{HEALTH}; python3 -c 'import library' 2>&1 | grep -c Warning >>../compiled; true"
    result = misfire.run(script, "--allow-write", "compiled", workdir="work")
    assert result.status == 0 and "discarded" not in result.err, result
    assert (misfire.folder / "compiled").read_text() == "1\n0\n"


def test_only_pythons_own_bytecode_reaches_the_next_run(misfire, work):
    sees(misfire, "cat got.pyc || echo missing; echo data >got.pyc", "missing\n")


def test_a_bind_mount_shows_what_the_client_wrote(misfire, work):
    (work / "gone").touch()
    (work / "input").write_text("old\n")
    misfire.watch()
    script = ("mkdir new; echo a >new/a; echo b >>input; rm gone;"
              "docker run --rm -v $PWD:/w alpine sh -c 'ls /w; cat /w/new/a /w/input'")
    need("docker")
    scenario = misfire.scenario(client=["sh", "-c", script], workdir="work",
                                expect={"answer": "input\nnew\na\nold\nb\n"})
    warm, cold = (misfire("check", scenario, "--faults", "drop_request,delay_reply", *flags)
                  for flags in ([], ["--cold"]))
    assert not warm.report["scenarios"][0]["unmet"] and warm.essence == cold.essence, warm


def test_a_write_to_a_bundle_of_authorities_stays_in_the_run(misfire, work):
    (work / "certifi").mkdir()
    (work / "certifi/cacert.pem").write_text("# real\n")
    misfire.watch()
    script = ("echo '# ours' >>certifi/cacert.pem; tail -1 certifi/cacert.pem;"
              "curl -fs --cacert certifi/cacert.pem https://jobs.example.test/jobs >/dev/null")
    result = misfire.run(script, workdir="work", expect={"answer": "# ours\n"}, world={
        "hosts": {"jobs.example.test": "http"}, "routes": [{"name": "jobs", "path": "/jobs"}]})
    assert result.status == 0, result


SERVER = """import os
from http.server import BaseHTTPRequestHandler, HTTPServer
class Orders(BaseHTTPRequestHandler):
    def do_POST(self):
        print("order", file=open("orders", "a"), flush=True)
        for name in sorted(os.listdir("uploads"))[:1]: os.remove("uploads/" + name)
        self.send_response(200); self.end_headers()
        self.wfile.write(f"{len(open('orders').readlines())} {os.listdir('uploads')}".encode())
HTTPServer(("", int(os.environ["PORT"])), Orders).serve_forever()"""


@pytest.mark.parametrize("fault, answer", [
    ({"fault": "restart", "down": "1s"}, "3 \\[]"),
    ({"fault": "kill", "then": "replaced"}, "2 \\['b']"),
])
def test_a_service_keeps_its_files_until_it_is_replaced(misfire, work, fault, answer):
    (work / "uploads").mkdir()
    for name in "orders", "uploads/a", "uploads/b":
        (work / name).write_text("mine\n")
    misfire.watch()
    result = misfire.run("curl -fs --retry 9 --retry-all-errors -X POST $MISFIRE_HTTP_URL/orders",
                         workdir="work", service={"command": [PYTHON, "-c", SERVER]},
                         faults=[{"on": "http.post", "after_effect": True, **fault}],
                         expect={"answer": answer})
    assert result.status in (0, 1) and not result.report["scenarios"][0]["unmet"], result


@both_clocks
def test_an_old_answer_file_is_neither_read_nor_touched(misfire, work, clock):
    (work / "out.txt").write_text("mine")
    misfire.watch()
    result = misfire.run(ANSWER, "--clock", clock, workdir="work", answer={"file": "out.txt"},
                         expect={"answer": "result\n"})
    assert result.status == 0 and result.err == "", result


def test_a_folder_is_refused_as_the_answer_file(misfire):
    (misfire.folder / "out.txt").mkdir()
    result = misfire.run(ANSWER, answer={"file": "out.txt"})
    assert result.status == 2 and "it is not a plain file" in result.err, result


def test_the_client_may_make_the_folder_of_its_answer(misfire):
    result = misfire.run(f"mkdir -p made && cd made && {ANSWER}", answer={"file": "made/out.txt"},
                         expect={"answer": "result\n"})
    assert result.status == 0, result
