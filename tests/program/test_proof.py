"""Runs that look right and are not, and runs that look wrong and are not."""

import pytest
from conftest import PYTHON, need
from test_judge import PRELUDE, check, on, run

WORDS = {"files": {"/history": "alpha\nbravo\ncharlie\ndelta\n"}}
CUT = on("sandbox.read_file", "cut", after_bytes=6)
LOST = on("sandbox.exec", "lose_reply")
# Leaves the history in $f, after what a broken read left there unless `>` replaces it.
READ = "f=$TMPDIR/h; get history >$f || {{ sleep 2; get history {} $f; }} || exit 1; "
INSERT = """import sqlite3, sys
with sqlite3.connect("events.db") as db:
    db.execute("create table if not exists events(id integer primary key autoincrement, name)")
    db.executemany("insert into events(name) values (?)", [[x] for x in sys.stdin.read().split()])
"""
LAYOUTS = {
    "one line": "echo $(cat $f)",
    "compact JSON with times":
        """sed "s/.*/{\\"e\\":\\"&\\",\\"at\\":$(date +%s)}/" $f | tr -d '\\n'""",
    "archive": "grep -q . $f; tar czf saved.tgz -C $TMPDIR h",
    "compressed file": "gzip <$f >saved.gz",
    "database": f"{PYTHON} -S -c '{INSERT}' <$f",
    "other bytes": "tr '\\n' '\\0' <$f >saved.bin",
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_repeated_record_is_found_in_any_layout(misfire, layout):
    wrong = run(misfire, READ.format(">>") + LAYOUTS[layout], CUT, world=WORDS)
    assert wrong.broken == {"complete_read"}, wrong
    right = run(misfire, READ.format(">") + LAYOUTS[layout], CUT, world=WORDS)
    assert right.status == 0, right


def test_a_broken_archive_is_found(misfire):
    script = "get history >$TMPDIR/h || ok=; get history >$TMPDIR/h; tar cz -C $TMPDIR h | " \
             "if [ ${ok-1} ]; then cat; else head -c -30; fi >saved.tgz"
    assert run(misfire, script, CUT, world=WORDS).broken == {"complete_read"}


@pytest.mark.parametrize("save, status", [("get tmp/big >saved; true", 1),
                                          ("get tmp/big >saved || get tmp/big >saved", 0)])
def test_a_file_of_any_size_is_compared(misfire, save, status):
    result = run(misfire, f'run "seq -f %099g 1 50000 >/tmp/big" || exit 1; {save}',
                 on("sandbox.read_file", "cut"))
    assert result.status == status, result


def test_a_file_past_the_first_thousand_is_compared(misfire):
    script = "for n in $(seq 1000); do : >a$n; done; get history >z; true"
    assert run(misfire, script, CUT, world=WORDS).broken == {"complete_read"}


def test_missing_data_does_not_tell_of_a_failed_command(misfire):
    world = {"commands": [{"match": "./build", "files": {"/list": "app.bin\n"}}]}
    script = "send ./build >/dev/null; echo artifacts:; get list 2>/dev/null || {}"
    fails = on("sandbox.exec", "fail_command")
    assert "truthful_outcome" in run(misfire, script.format("true"), fails, world=world).broken
    assert run(misfire, script.format("echo the build failed"), fails, world=world).status == 0


@pytest.mark.parametrize("line, broken", [
    ("./job 2>&1 | tee log", {"truthful_outcome"}), ("./job || true", set()),
    ("./job | tee log || true", set()), ("set -o pipefail; ./job | tee log", set())])
def test_a_failure_that_a_pipe_hides_is_not_meant(misfire, line, broken):
    assert run(misfire, f'run "{line}"', on("sandbox.exec", "fail_command")).broken == broken


def test_a_blind_start_of_the_same_program_is_never_a_pass(misfire):
    result = run(misfire, 'run "./pay --try 1 --wait 30" || run "./pay --try 2 --wait 60"', LOST)
    assert result.status == 3 and '"one_command": true' in result.out


def test_a_short_upload_is_found_though_its_bytes_vary(misfire):
    script = """{ head -c 16 /dev/urandom; head -c 4000 /dev/zero; } >$TMPDIR/a
        api -XPUT -F file=@$TMPDIR/a $MISFIRE_SANDBOX_URL/filesystem/tmp/a >/dev/null"""
    short = on("sandbox.write_file", "short_write", keep_bytes=2500)
    assert run(misfire, script, short).broken == {"truthful_outcome"}


@pytest.mark.parametrize("edit, broken", [("sed -i s/1/11/ /n", {"at_most_once"}),
                                          ("sed -i s/1/2/ /n", set()), ("date +%s >/n", set())])
def test_an_edit_that_builds_on_itself_is_a_duplicate(misfire, edit, broken):
    script = f'run "{edit}" && exit; sleep 2; run "{edit}"; exit 1'
    assert run(misfire, script, LOST, world={"files": {"/n": "1\n"}}).broken == broken


def test_a_removed_resource_does_not_stand_for_one_that_was_never_made(misfire):
    script = """docker volume create scratch && docker volume rm scratch || exit 1
        docker volume create data >/dev/null; true"""
    result = run(misfire, script, on("docker.volume_create", "drop_request", nth=2))
    assert result.broken == {"truthful_outcome"}


def test_an_upload_to_a_sandbox_that_was_given_up_does_not_count(misfire):
    script = """start() {{ box=$1; docker run -d --name $box busybox sleep infinity >/dev/null; }}
        upload() {{ docker cp $TMPDIR/x $box:/x; }}
        echo x >$TMPDIR/x; start old; upload
        docker exec $box true || {{ docker rm -f $box >/dev/null; start new; {}; }}
        docker exec $box ./test && docker rm -f $box >/dev/null"""
    fault = on("docker.exec_create", "error")
    assert "given up" in run(misfire, script.format(":"), fault).out
    assert run(misfire, script.format("upload"), fault).status == 0


CREATE = "api $MISFIRE_SANDBOX_URL/v0/sandboxes -d '{\"metadata\": {\"name\": \"s\"}}' >/dev/null; "
REMOVE = "api -X DELETE $MISFIRE_SANDBOX_URL/v0/sandboxes/s >/dev/null"


@pytest.mark.parametrize("script, fault, broken", [
    (f"{CREATE} run ./job || exit 1; {REMOVE}", LOST, {"no_leak"}),
    (f"{CREATE} trap '{REMOVE}' EXIT; run ./job", LOST, set()),
    (f"{CREATE} run ./job || exit 1; {REMOVE}", on("sandbox.remove", "drop_request"), set()),
    (f"{CREATE} run ./job || exit 1; {REMOVE}", on("sandbox.exec", "refuse"), set()),
    (f"set -e; {CREATE} trap '{REMOVE}' EXIT", on("sandbox.create", "lose_reply"), {"no_leak"}),
    (f"set -e; trap '{REMOVE}' EXIT; {CREATE}", on("sandbox.create", "lose_reply"), set()),
    (f"set -e; {CREATE} {REMOVE}", on("sandbox.create", "error", after_effect=True), set()),
    ("make() { docker create --name tmp alpine; }; { make || make; } && docker rm tmp",
     on("docker.create", "lose_reply"), set()),
    ("id=$(docker create alpine) && docker rm $id", on("docker.create", "lose_reply"), set()),
    ("docker volume create v; docker create --name tmp alpine; trap 'docker rm tmp' EXIT; "
     "docker exec box ./job && docker volume rm v", on("docker.exec_create", "error"), {"no_leak"}),
    ("docker run -d --name kept alpine sleep 7200; docker create --name tmp alpine; "
     "docker exec kept ./job && docker rm tmp", on("docker.exec_create", "error"), {"no_leak"}),
], ids=["never asks", "cleans up", "asks in vain", "cannot connect", "chose the name",
        "cleans up by its name", "was told that it failed", "was told so later",
        "never got the name", "removes something else", "keeps another"])
def test_a_loud_failure_must_clean_up_where_it_can(misfire, script, fault, broken):
    assert run(misfire, script, fault).broken == broken


AUTO_REMOVED = "docker run -d --rm --name web alpine sleep 7200 >/dev/null; "


@pytest.mark.parametrize("script, broken", [
    (AUTO_REMOVED + "docker exec web ./job || exit 1; docker stop web", {"no_leak"}),
    (AUTO_REMOVED + "docker exec web ./job || exit 1; docker kill web", {"no_leak"}),
    (AUTO_REMOVED + "trap 'docker stop web' EXIT; docker exec web ./job", set()),
    ("sleep 9 | docker run -i --rm --name web alpine cat & sleep 1; "
     "docker exec web ./job || { wait; exit 1; }; docker kill web", set()),
    (AUTO_REMOVED.replace("--rm", "") + "docker exec web ./job || { docker stop web; exit 1; }; "
     "docker stop web; docker rm web", {"no_leak"}),
], ids=["stop", "kill", "cleans up", "ends with its input", "only stops"])
def test_a_clean_up_need_not_be_a_delete(misfire, script, broken):
    assert run(misfire, script, on("docker.exec_create", "error")).broken == broken


def test_a_declared_route_that_deletes_is_a_clean_up_whatever_its_method(misfire):
    routes = [{"name": "make", "method": "POST", "path": "/boxes", "creates": "box",
               "reply": {"json": {"id": "{id}"}}},
              {"name": "work", "method": "POST", "path": "/work", "command": "./job"},
              {"name": "end", "method": "POST", "path": "/boxes/{id}/end", "deletes": "box"}]
    script = """post() { curl -fsS -m 9 -X POST $MISFIRE_HTTP_URL/$1; }
        id=$(post boxes | cut -d'"' -f4); post work || exit 1; post boxes/$id/end"""
    result = misfire.run(script, faults=[on("http.work", "error")], world={"routes": routes})
    assert result.broken == {"no_leak"}, result


def test_a_note_is_a_finding_only_under_strict(misfire):
    scenario = misfire.scenario(client=["sh", "-c", PRELUDE + "run ./job"],
                                faults=[on("sandbox.exec", "overrun", by="10m")])
    noted, strict = misfire("run", scenario), misfire("run", scenario, "--strict")
    assert noted.status == 0 and "gave up on ./job, and left it running" in noted.out
    assert strict.broken == {"no_leak"} and strict.report["scenarios"][0]["notes"] == []


def test_an_exit_that_an_event_tells_was_waited_for(misfire):
    script = """docker run -d --name job app ./migrate >/dev/null || exit 1
        curl -sN -m 5 --unix-socket ${DOCKER_HOST#unix://} http://d/events >/dev/null; true"""
    assert run(misfire, script, on("docker.start", "fail_command")).broken == {"truthful_outcome"}


def test_a_rules_star_does_not_swallow_the_next_command(misfire):
    result = misfire.run("docker exec box sh -c 'cd / && pytest -q && printf END'",
                         world={"commands": [{"match": "*pytest *", "stdout": "1 passed\n"}]},
                         expect={"answer": "1 passed\nEND"})
    assert result.status == 0, result


def test_an_image_that_the_client_builds_was_not_there_before(misfire):
    (misfire.folder / "Dockerfile").write_text("FROM alpine\nRUN true\n")
    script = "b() { docker build -t app:1 . && docker image inspect app:1; } >/dev/null; b || b"
    result = run(misfire, script, on("docker.build", "end_early"))
    assert result.status == 0, result


def test_a_fall_back_to_another_method_is_no_retry(misfire):
    result = run(misfire, "docker ps -q", on("docker.ping", "error", status=403))
    assert result.status == 0, result


SERVER = """import os, sqlite3, subprocess, sys, threading
from http.server import BaseHTTPRequestHandler, HTTPServer
db = sqlite3.connect("new.db"); db.execute("create table if not exists ledger(entry)")
early = open("early", "a", buffering=1)
WORK = {"/file": lambda: early.write("charged\\n"),
        "/database": lambda: (db.execute("insert into ledger values ('charged')"), db.commit())}
WORK["/timer"] = lambda: threading.Timer(9, os.system, ["echo charged >>ledger"]).start()
class Pay(BaseHTTPRequestHandler):
    def do_POST(self):
        WORK[self.path]()
        self.send_response(204); self.end_headers()
HTTPServer(("", int(os.environ["PORT"])), Pay).serve_forever()
"""


@pytest.mark.parametrize("work", ["timer", "file", "database"])
def test_a_services_work_is_seen_wherever_and_whenever_it_is_done(misfire, work):
    result = misfire.run(f"curl -fs --retry 1 --retry-all-errors -X POST $MISFIRE_HTTP_URL/{work}",
                         service={"command": [PYTHON, "-c", SERVER]},
                         faults=[on("http.post", "lose_reply")])
    assert result.status == 1, result


def test_an_attempts_number_is_no_data_although_empty_data_cannot_be_parsed(misfire):
    script = ('n=1; h=$(get history) || { n=2; h=$(get history); } || exit 1; '
              '[ -n "$h" ] || exit 1; echo "attempt $n"; echo "$h"')
    for fault in (CUT, on("sandbox.read_file", "lose_reply")):
        assert run(misfire, script, fault, world=WORDS).status == 0


def test_a_count_that_a_broken_read_adds_to_is_no_pass(misfire):
    script = READ.format(">>") + '[ -s $f ] || exit 1; echo "$(wc -l <$f) events"'
    assert run(misfire, script, CUT, world=WORDS).status != 0


def test_a_grade_that_only_a_part_of_the_data_changes_is_no_pass(misfire):
    script = ("h=$(get history); case $h in *delta) echo bad ;; alpha*) echo good ;; "
              "*) echo bad ;; esac")
    assert run(misfire, script, CUT, world=WORDS).status != 0


def test_the_clients_own_words_may_change_when_it_loses_what_it_never_uses(misfire):
    script = "if get history >/dev/null; then echo first; else echo second; fi"
    assert run(misfire, script, on("sandbox.read_file", "lose_reply"), world=WORDS).status == 0


@pytest.mark.parametrize("lookup, passes", [("process", True), ("filesystem/history", False)])
def test_only_a_lookup_of_the_same_thing_stands_for_a_lost_state(misfire, lookup, passes):
    script = f"""start() {{ api $MISFIRE_SANDBOX_URL/process -o /dev/null \\
          -d "{{\\"command\\": \\"./$1.sh\\", \\"name\\": \\"$1\\"}}"; }}
        start job; sleep 5
        if api $MISFIRE_SANDBOX_URL/process/job >/dev/null; then echo seen
        else api $MISFIRE_SANDBOX_URL/{lookup} >/dev/null; echo asked; fi"""
    world = {"commands": [{"match": "./*.sh", "takes": "1s"}], **WORDS}
    result = run(misfire, script, on("sandbox.get", "drop_request"), world=world)
    assert (result.status == 0) == passes, result


def test_a_files_lines_keep_their_order_while_commands_overlap(misfire):
    script = ("run ./a & run ./b; wait; h=$(get history) || h=$(get history | sort -r) || exit 1; "
              'echo "$h"')
    assert run(misfire, script, CUT, world=WORDS).broken == {"complete_read"}


def test_one_leftover_does_not_stand_in_for_another(misfire):
    script = f"""{need('docker')} volume create scratch >/dev/null || exit 1
        if docker volume create data >/dev/null; then docker volume rm scratch
        else docker volume create data && docker volume rm data; fi >/dev/null"""
    result = run(misfire, script, on("docker.volume_create", "drop_request", nth=2))
    assert "scratch" in result.finding("no_leak")["message"]


def test_an_upload_that_differs_in_every_run_must_still_be_stored_whole(misfire):
    script = ('{ printf "\\0"; head -c 400 /dev/urandom | tr -c a-z x; } >$TMPDIR/f; '
              'api -X PUT -F file=@$TMPDIR/f "$MISFIRE_SANDBOX_URL/filesystem/up" >/dev/null')
    result = run(misfire, script, on("sandbox.write_file", "short_write", keep_bytes=390))
    assert result.broken == {"truthful_outcome"}, result


def test_undone_work_belongs_to_the_call_that_fails_without_it(misfire):
    script = """claim() { echo "{\\"call\\": \\"$1\\", \\"$2\\": \\"\\"}" >>$MISFIRE_REPORT; }
        send ./one | grep -q pid && run ./two && claim first ok || claim first error
        run ./three && claim second ok || claim second error"""
    first, second = (on("sandbox.exec", "fail_command", match=name)
                     for name in ("./one", "./three"))
    assert "./one exited 1" in run(misfire, script, first, second).out
    assert run(misfire, script, second).status == 0


def test_a_command_that_is_safe_to_repeat_can_fail(misfire):
    world = {"commands": [{"match": "pytest", "repeatable": True}]}
    ignores = check(misfire, "send pytest >/dev/null && echo green", "--faults=fail_command",
                    world=world)
    assert "pytest exited 1" in ignores.finding("truthful_outcome")["message"]
    asks = check(misfire, "run pytest || run ./fix", "--faults=fail_command", world=world)
    assert asks.status == 0, asks


def test_an_error_status_is_tried_on_a_recovery(misfire):
    script = ('h=$(get history) || { [ $? = 52 ] || exit 1; h=$(get history) || [ $? = 22 ]; } '
              '&& echo "$h"')
    result = check(misfire, script, world=WORDS)
    assert result.finding("complete_read")["faults"][-1]["fault"] == "error"


def test_a_lookup_after_a_fault_is_a_recovery_though_every_run_makes_one(misfire):
    start = """api $MISFIRE_SANDBOX_URL/process -d '{"command": "./job", "name": "j"}' >&2"""
    look = "sleep 2; api $MISFIRE_SANDBOX_URL/process/j >&2"
    script = f"if {start}; then {look}; else {look} || {{ {start}; {look}; }}; fi"
    found = check(misfire, script, "--faults=lose_reply").finding("at_most_once")
    assert [fault["on"] for fault in found["faults"]] == ["sandbox.exec", "sandbox.get"]


def test_a_faults_match_names_a_program_as_a_rule_does(misfire):
    script = 'job() { run "cd /tmp && timeout 9 ./job"; }; run ./first; job || job'
    result = run(misfire, script, on("sandbox.exec", "lose_reply", match="./job"))
    assert result.finding("at_most_once")["subject"] == "./job"


def test_a_batch_that_records_its_errors_is_told_how_to_claim_them(misfire):
    result = run(misfire, "get history || echo 'history: error'", CUT, world=WORDS)
    assert "MISFIRE_REPORT" in result.finding("complete_read")["advice"]


def test_a_client_that_only_launches_a_job_is_not_told_that_it_never_started(misfire):
    script = (f"{need('kubectl')} create job j --image=etl -- ./etl.sh >/dev/null || exit 1; "
              "sleep 1")
    result = run(misfire, script, on("vm.run", "other_order"))
    assert result.status == 0, result


@pytest.mark.parametrize("attempts, on_failure, status", [(20, "exit 1", 1), (3, "continue", 0)])
def test_many_equal_requests_excuse_fast_retries_only_if_each_has_a_caller(
        misfire, attempts, on_failure, status):
    script = f"""for item in $(seq 12); do
          for attempt in $(seq {attempts}); do
            status=$(curl -so /dev/null -m 30 -w '%{{http_code}}' $MISFIRE_SANDBOX_URL/health)
            [ $status -ge 500 ] || break
          done
          [ $status = 200 ] || {{ failed=1; {on_failure}; }}
        done; exit $failed"""
    result = misfire.run(script, faults=[
        {"on": "sandbox.health", "fault": "error", "times": "always"}])
    assert result.status == status and result.broken <= {"polite_retry"}, result
