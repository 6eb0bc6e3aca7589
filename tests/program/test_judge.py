"""What the judge and the default search make of whole programs."""

import json

import pytest
from conftest import ROOT, need

PRELUDE = """
api() { curl -fsS -m 30 "$@"; }
send() {
  api "$MISFIRE_SANDBOX_URL/process" -d "{\\"command\\": \\"$1\\", \\"waitForCompletion\\": true}"
 }
run() { send "$1" | grep -q '"status":"completed".*"exitCode":0,'; }
get() { api "$MISFIRE_SANDBOX_URL/filesystem/$1?download=true"; }
"""
IDS = [f"{n:08x}-1111-4222-8333-{n:012x}" for n in range(0xA1B2C3D0, 0xA1B2C3D6)]
HISTORY = {"files": {"/history": "".join(f"{one}\n" for one in IDS)}}


def check(misfire, script, *flags, **keys):
    return misfire("check", misfire.scenario(client=["sh", "-c", PRELUDE + script], **keys), *flags)


def run(misfire, script, *faults, **keys):
    return misfire.run(PRELUDE + script, faults=list(faults), **keys)


def on(operation, fault, **more):
    return {"on": operation, "fault": fault, **more}


def test_half_a_history_of_uuids_fails(misfire):
    cut = on("sandbox.read_file", "cut")
    result = run(misfire, 'echo "last event: $(get history | tail -n 1)"', cut, world=HISTORY)
    assert "never had all of the file /history" in result.finding("complete_read")["advice"]


def test_a_fresh_name_in_any_spelling_is_the_same_command(misfire):
    script = 'job() { run "./charge --job $(tr -dc a-z </dev/urandom | head -c 8)"; }; job || job'
    result = run(misfire, script, on("sandbox.exec", "lose_reply"))
    assert result.finding("at_most_once")["subject"] == "./charge --job *"


def test_the_fraction_of_a_time_is_noise_although_that_word_stands_elsewhere(misfire):
    script = """job() { run "./job /tmp/$(date +%s.%1N)/in 0"; }; job || { sleep 0.5; job; }"""
    result = run(misfire, script, on("sandbox.exec", "lose_reply"))
    assert result.finding("at_most_once")["subject"] == "./job /tmp/*/in 0"


def test_a_long_command_is_named_without_its_noise(misfire):
    script = 'job="./run /tmp/$(od -An -N40 -tx1 -w40 /dev/urandom | tr -d " ")/charge.py";'
    result = run(misfire, script + 'run "$job" || run "$job"', on("sandbox.exec", "lose_reply"))
    assert result.finding("at_most_once")["message"].startswith("./run /tmp/*/charge.py started")


def test_another_version_of_a_program_may_have_done_the_work(misfire):
    script = 'run "python3 job.py" || run "python3.11 job.py"'
    result = run(misfire, script, on("sandbox.exec", "drop_request"))
    assert result.status == 3 and "may be the same command" in result.out, result


def test_numbered_commands_are_counted_apart(misfire):
    script = '{ run "./migrate 0001" || run "./migrate 0001"; } && run "./migrate 0002"'
    result = run(misfire, script, on("sandbox.exec", "lose_reply"))
    assert result.finding("at_most_once")["message"].startswith("./migrate 0001 started 2 times")


def test_data_in_a_local_file_is_part_of_the_result(misfire):
    script, cut = "get history >saved; date >>log; echo done", on("sandbox.read_file", "cut")
    assert "wrote saved with" in run(misfire, script, cut, world=HISTORY).out
    assert run(misfire, script, cut, world=HISTORY, answer={"ignore_files": ["saved"]}).status == 0


def test_an_upload_counts_in_each_guest(misfire, tmp_path):
    (tmp_path / "f").write_text("x")
    script = f"{need('docker')} cp f aa:/tmp; docker cp f bb:/tmp"
    result = run(misfire, script, on("docker.put_archive", "drop_request"),
                 world={"containers": [{"name": "aa"}, {"name": "bb"}]})
    assert "/tmp/f in aa was never written" in result.out


@pytest.mark.parametrize("write, then", [
    ("""api -XPUT $MISFIRE_SANDBOX_URL/filesystem/tmp/f -d '{"content": "x"}'""",
     ("sandbox.health", "api $MISFIRE_SANDBOX_URL/health")),
    ("api -H 'E2b-Sandbox-Id: a' $MISFIRE_VM_URL/files?path=/tmp/f -d x",
     ("vm.health", "api -H 'E2b-Sandbox-Id: a' $MISFIRE_VM_URL/health")),
    ("echo x >$TMPDIR/f; docker cp $TMPDIR/f box:/tmp", ("docker.inspect", "docker inspect box")),
])
def test_a_file_that_went_with_its_guest_is_one_finding_on_every_fake(misfire, write, then):
    result = run(misfire, f"({write} && {then[1]}) >/dev/null",
                 on(then[0], "kill", then="replaced"))
    finding = result.finding("truthful_outcome")
    assert "/tmp/f was lost when its guest was replaced" in finding["message"] and finding["hidden"]


def test_a_hidden_finding_replays_as_hidden(misfire):
    found = check(misfire, "get history", "--faults", "all,end_early", world=HISTORY)
    finding = found.finding("complete_read")
    replayed = misfire("run", finding["replay"]).finding("complete_read")
    assert finding["hidden"] and (replayed["hidden"], replayed["cause"]) == (True, finding["cause"])


def test_a_retry_with_a_new_token_is_polite(misfire):
    script = """ask() { api -H "Authorization: $1" $MISFIRE_SANDBOX_URL/process; }
        ask old || ask %s"""
    refused = on("sandbox.list", "error", status=401)
    assert run(misfire, script % "new", refused).status == 0
    assert run(misfire, script % "old", refused).broken == {"polite_retry"}


def test_a_call_cannot_claim_a_step_that_was_skipped(misfire):
    script = """say() { echo "{\\"call\\": \\"$1\\", \\"$2\\": \\"\\"}" >>$MISFIRE_REPORT; }
        if run ./backup; then say first ok; run ./migrate; else say first error; fi
        say second ok"""
    result = run(misfire, script, on("sandbox.exec", "drop_request"))
    assert "./migrate never started" in result.finding("truthful_outcome")["message"]


def test_a_cache_is_inconclusive_only_if_it_outlives_its_run(misfire):
    script = "api $MISFIRE_SANDBOX_URL/process || exit; [ -s kept ] || get history >kept; cat kept"
    assert check(misfire, script, "--faults", "cut", world=HISTORY).status == 1
    result = check(misfire, script, "--allow-write", "kept", world=HISTORY)
    assert result.status == 3
    assert "only one of them made the request sandbox.read_file" in result.out


def test_runs_that_lose_a_lock_are_made_again_alone(misfire):
    script = "exec 9<.; flock -n 9 || exit 1; send ./migrate >/dev/null && echo migrated"
    result = check(misfire, script, "--jobs", 4, "--faults", "exit_minus_one,kill,error,stall")
    assert "truthful_outcome" in result.broken
    assert result.report["scenarios"][0]["coverage"]["never_fired"] == 0


def test_an_address_names_its_path(misfire):
    files = {"files": {"/a": "a1\n", "/b": "b1\n"}}
    result = check(misfire, "get a || exit; get b; true", "--faults", "lose_reply", world=files)
    assert result.finding("complete_read")["faults"][0]["match"] == "/b"


def test_an_accepted_duplicate_does_not_excuse_another(misfire):
    script = 'for job in %s; do run $job || run $job || exit; done'
    flags = ["--faults", "lose_reply", "--known", "known.json"]
    assert check(misfire, script % "./warm", *flags, "--accept").status == 0
    result = check(misfire, script % "./warm ./charge", *flags)
    new = [finding["subject"] for finding in result.report["findings"] if not finding["known"]]
    assert (result.status, new) == (1, ["./charge"])

    (misfire.folder / "known.json").write_text(json.dumps({"misfire": 1, "known": [
        {"scenario": "scenario", "invariant": "at_most_once", "cause": "sandbox.exec"}]}))
    result = check(misfire, script % "./warm ./charge", *flags)
    assert result.status == 0 and "To narrow it, remove it and run with --accept" in result.out


def test_what_is_known_of_the_fixed_gateway_does_not_excuse_the_mistaken_one(misfire):
    incident = sorted((ROOT / "scenarios/incidents/gateway-history").glob("*.json"))[0]
    world = json.loads(incident.read_text())["world"]

    def search(client, *flags):
        scenario = misfire.scenario(client={"builtin": client}, world=world)
        return misfire("check", scenario, "--known", "known.json", *flags)

    assert search("history/fixed", "--accept").report["findings"]
    assert search("history/fixed").status == 0
    result = search("history/ignores-exit")
    new = [finding for finding in result.report["findings"] if not finding["known"]]
    assert result.status == 1 and "exit_minus_one" in {f["faults"][-1]["fault"] for f in new}


def test_one_blind_retry_is_one_finding(misfire):
    result = misfire("check", misfire.scenario(client={"builtin": "sandbox/retries-exec"}))
    [finding] = (f for f in result.report["findings"] if f["invariant"] == "at_most_once")
    assert len(finding["classes"]) > 2


def test_the_default_search_puts_faults_on_a_recovery(misfire):
    script = "send ./job >/dev/null; [ $? = 7 ] || exit 0; sleep 2; run ./job || run ./job"
    result = check(misfire, script, "--faults", "refuse,lose_reply")
    faults = result.finding("at_most_once")["faults"]
    assert [fault["fault"] for fault in faults] == ["refuse", "lose_reply"]


def test_the_default_search_lets_a_command_fail(misfire):
    result = check(misfire, """send ./job | grep -q '"exitCode":[01],'""")
    assert "./job exited 1" in result.out


def test_both_sides_of_automatic_removal_are_tried(misfire):
    script = f"""{need('docker')} run -d --rm --name job app ./job >/dev/null &&
        docker wait job >/dev/null &&
        {{ docker inspect -f '{{{{.State.ExitCode}}}}' job || true; }}"""
    assert check(misfire, script, "--faults", "other_order").broken == {"complete_read"}


def test_giving_up_is_listed_and_a_finding_under_survive(misfire):
    script, flags = "get history && run ./job", ["--faults", "lose_reply"]
    result = check(misfire, script, *flags, world=HISTORY)
    coverage = result.report["scenarios"][0]["coverage"]
    assert result.status == 0 and coverage["gave_up"] == {"sandbox.read_file": ["lose_reply"]}
    assert "Empty reply from server  (lose_reply)" in result.out

    assert check(misfire, script, *flags, "--strict", world=HISTORY).status == 0
    strict = check(misfire, script, *flags, "--survive", world=HISTORY)
    assert [f["cause"] for f in strict.report["findings"]] == ["sandbox.read_file"]
    assert misfire("run", strict.finding("recovers")["replay"]).broken == {"recovers"}


def test_a_short_search_is_inconclusive_unless_it_has_the_coverage_that_is_asked_for(misfire):
    flags = [misfire.scenario(client={"builtin": "sandbox/careful"}), "--random", 9_000_000,
             "--budget", "1s"]
    result = misfire("check", *flags)
    assert result.status == 3 and result.report["scenarios"][0]["doubt_codes"] == ["low_coverage"]
    result = misfire("check", *flags, "--require-coverage", 0)
    assert result.status == 0 and "the search stopped after" in result.out.splitlines()[-1]
    result = misfire("check", *flags, "--require-coverage", 50)
    assert result.status == 3 and "--require-coverage asks for 50%" in result.out


@pytest.mark.parametrize("script, warning", [
    ("get history", None),
    ("get history >/dev/null && echo done", "depends on the data that it read"),
    ("get nope; get history", "sandbox.read_file of /nope got 404"),
    ("""api $MISFIRE_SANDBOX_URL/process -d '{"command": "./job"}' >/dev/null && sleep 2""",
     "never got the output of ./job"),
    ("""curl -sm 0.5 -H 'Accept: text/event-stream' $MISFIRE_SANDBOX_URL/process \\
        -d '{"command": "./job"}'; true""", "left sandbox.exec before its end"),
])
def test_it_warns_of_what_the_fault_free_run_leaves_untested(misfire, script, warning):
    result = check(misfire, script, "--faults", "refuse", world=HISTORY)
    warnings = result.report["scenarios"][0]["warnings"]
    assert any(warning in text for text in warnings) if warning else not warnings, result


def test_a_failing_fault_free_run_names_what_was_assumed_first(misfire):
    out = check(misfire, "run './build && cat /out/app'").out
    assert out.index("./build") < out.index("/out/app") < out.index("fails without any fault")


def test_a_program_called_by_another_path_is_the_same_program(misfire):
    script = 'run "cd /srv && ./charge now" || run "sh -lc \'/srv/charge now\'"'
    world = {"files": {"/srv/notes": ""}}
    result = run(misfire, script, on("sandbox.exec", "lose_reply"), world=world)
    assert "started 2 times" in result.finding("at_most_once")["message"]


def test_a_result_in_the_temporary_folder_counts_unless_it_is_read_back(misfire):
    cut = on("sandbox.read_file", "cut")
    result = run(misfire, "get history >$TMPDIR/report; echo done", cut, world=HISTORY)
    assert result.finding("complete_read")
    scratch = "get history >$TMPDIR/first; cat $TMPDIR/first >/dev/null; get history"
    assert run(misfire, scratch, cut, world=HISTORY).status == 0


def test_what_a_failed_try_leaves_in_the_temporary_folder_is_no_result(misfire):
    script = """for try in 1 2 3; do
      f=$(mktemp); get history >$f 2>$(mktemp) && exec cat $f; sleep 1
    done; exit 1"""
    result = check(misfire, script, world=HISTORY)
    assert result.status == 0, result


OUTPUT = """
out() {
  reply=$(send "$1") && echo "$reply" | grep -q '"exitCode":0,' &&
    printf %s "$reply" | sed 's/.*"stdout":"\\([^"]*\\)".*/\\1/; s/\\\\n/ /g' | xargs -n 1
}
"""


@pytest.mark.parametrize("other_way", [
    'b=$(out "base64 /history") && all=$(echo "$b" | base64 -d)',
    'a=$(out "sed -n 1,3p /history") && b=$(out "sed 1,3d /history") && '
    'all=$(echo "$a"; echo "$b")',
])
def test_data_that_is_read_in_another_way_is_the_same_data(misfire, other_way):
    script = OUTPUT + f"""all=$(get history) && how=download ||
      {{ {other_way} || exit 1; how=shell; }}
    echo "$(echo "$all" | wc -l) events by $how, the last $(echo "$all" | tail -n 1)" """
    result = run(misfire, script, on("sandbox.read_file", "cut"), world=HISTORY,
                 expect={"answer": "6 events by shell*"})
    assert result.status == 0, result


def test_a_file_that_is_looked_for_and_then_made_brings_no_warning(misfire):
    result = check(misfire, "run 'test -e /mark || touch /mark' && get history", "--faults", "cut",
                   world=HISTORY)
    assert result.status == 0 and "Warning" not in result.out, result


def test_errors_that_differ_only_in_misfires_own_folder_are_one(misfire):
    result = check(misfire, """{ get history && get history; } 2>/dev/null ||
        { echo "no $DOCKER_HOST" >&2; exit 1; }""", "--faults", "refuse", world=HISTORY)
    assert result.out.count("no unix://$MISFIRE_FOLDER/docker.sock") == 1, result


@pytest.mark.parametrize("rules, status", [
    ([{"match": "git apply p"}], 3),
    ([{"match": "git apply *", "one_command": True}], 0),
    ([{"match": "git apply --3way p"}], 1),
])
def test_a_second_way_after_a_real_failure_is_for_the_scenario_to_settle(misfire, rules, status):
    result = run(misfire, "run 'git apply p' || run 'git apply --3way p'",
                 on("sandbox.exec", "fail_command"), world={"commands": rules})
    assert result.status == status, result


def test_a_step_that_a_killed_shell_never_reached_is_not_blamed_on_the_request(misfire):
    killed = on("docker.start", "kill", after_effect=True)
    result = run(misfire, f"{need('docker')} run alpine sh -c ./migrate; true", killed)
    finding = result.finding("truthful_outcome")
    assert "its shell was killed before ./migrate started" in finding["message"]
    assert "request for it failed" not in finding["advice"]


def test_the_default_search_finds_a_status_that_is_trusted_without_its_exit_code(misfire):
    result = check(misfire, """
        { send ./migrate || { sleep 10; api "$MISFIRE_SANDBOX_URL/process"; }; } |
            grep -q '"status":"completed"'""")
    assert "./migrate exited 1" in result.finding("truthful_outcome")["message"], result


def test_a_random_word_that_was_the_same_in_two_runs_is_no_data(misfire):
    """The third run is the second with no fault."""
    script = """
        curl -fs -m 9 "$MISFIRE_SANDBOX_URL/health" >/dev/null
        echo >>runs; run=$(wc -l <runs)
        [ $run = 3 ] && run=1
        echo "made tmp.name$run"
    """
    result = misfire.run(script, "--allow-write", "runs",
                         faults=[{"on": "sandbox.health", "fault": "error"}])
    assert result.status == 0, result
