"""What unmodified SSH clients see of the fake VM, and the mistakes that a search finds in them."""

import json
import os
import shlex
import subprocess

import pytest
from conftest import CLIENTS, PYTHON, REAL_FILES, ROOT, UNJUDGED, missing, need, state_of

OWN = CLIENTS / "ssh"
RECORDED = ROOT / "tests/conformance/ssh"
SSH = 'ssh -F "$MISFIRE_SSH_CONFIG"'
SCP = 'scp -F "$MISFIRE_SSH_CONFIG"'
COMMANDS = [{"match": "./count", "stdout": ["1\n", "2\n", "3\n"], "takes": "3s"},
            {"match": "./quiet", "takes": "10m"}]


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """A made-up user's. ssh finds it through the password file, and other clients through HOME."""
    need("ssh")
    folder = tmp_path_factory.mktemp("home")
    passwd = tmp_path_factory.mktemp("accounts") / "passwd"
    passwd.write_text(f"someone:x:{os.getuid()}:{os.getgid()}::{folder}:/bin/sh\n")
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("NSS_WRAPPER_PASSWD", str(passwd))
    monkeypatch.setenv("NSS_WRAPPER_GROUP", "/etc/group")
    return folder


@pytest.fixture
def seen(misfire):
    """Runs a script, and gives what it printed under the faults."""
    def run(script, *faults, flags=(), **world):
        result = misfire.run(
            f"exec >> seen 2>&1; echo ---; {script}\nexit 1", REAL_FILES, *flags,
            faults=list(faults), world={"commands": COMMANDS, **world},
            expect={"succeeds": False}, answer=UNJUDGED)
        assert result.status == 0, result
        runs = (misfire.folder / "seen").read_bytes().decode().split("---\n")
        (misfire.folder / "seen").unlink()
        return runs[2 if faults else 1]
    return run


def on(fault, operation="vm.exec", **parameters):
    return {"on": operation, "fault": fault, **parameters}


@pytest.mark.slow
@pytest.mark.parametrize("client, faults, invariant", [
    (["sh", OWN / "with_openssh.sh"], "lose_reply,end_early,stall", "at_most_once"),
    ([PYTHON, OWN / "with_paramiko.py"], "cut", "complete_read"),
    ([PYTHON, OWN / "with_asyncssh.py"], "exit_minus_one", "complete_read"),
    (["node", OWN / "with-ssh2.mjs"], "end_early", "complete_read"),
], ids=["openssh", "paramiko", "asyncssh", "ssh2"])
def test_a_mistake_is_found_and_its_fix_passes(misfire, request, client, faults, invariant):
    if client[0] == "node":
        request.getfixturevalue("node")
    mistaken = misfire("check", "--faults", faults, "--source", OWN, "--", *client, "mistaken")
    assert mistaken.status == 1, mistaken
    assert mistaken.finding(invariant)["site"]["file"].endswith(client[1].name)
    fixed = misfire("check", "--faults", faults, "--", *client, "fixed")
    assert fixed.status == 0, fixed


def test_it_does_what_a_real_sshd_was_recorded_to_do(seen):
    played = json.loads(seen(f"{PYTHON} {RECORDED}/cases.py 2>/dev/null"))
    assert played == json.loads((RECORDED / "recorded.json").read_text())


CLOSED = "Connection to 127.0.0.1 closed by remote host.\r\n"


@pytest.mark.parametrize("fault, printed", [
    (on("rechunk", size=1), "1\n2\n3\n0\n"),
    (on("fail_command", code=12), "1\n2\n3\n12\n"),
    (on("cut"), f"1\n{CLOSED}255\n"),
    (on("cut", after_bytes=9), f"1\n2\n3\n{CLOSED}255\n"),
    (on("cut", close="reset"), "1\nclient_loop: send disconnect: Broken pipe\r\n255\n"),
    (on("kill", after_effect=True), f"{CLOSED}255\n"),
    (on("end_early"), "1\n255\n"),
    (on("end_early", after_bytes=11), "1\n2\n3\n255\n"),
    (on("exit_minus_one", keep_bytes=4), "1\n2\n255\n"),
    (on("stall", after_frames=2), "1\n2\nTimeout, server 127.0.0.1 not responding.\r\n255\n"),
    (on("stall_handshake"), "Connection timed out during banner exchange\r\n"),
])
def test_what_ssh_reports_of_a_fault(seen, fault, printed):
    options = "-o ConnectTimeout=5 -o ServerAliveInterval=5"
    assert seen(f"{SSH} -n {options} vm ./count; echo $?", fault).startswith(printed)


def test_a_rule_that_prints_dies_of_a_cut_unless_its_output_goes_elsewhere(seen):
    script = (f"{SSH} -n vm './count %s; echo $? > status' >/dev/null 2>&1; sleep 9;"
              f"{SSH} -n vm cat status")
    assert seen(script % "", on("lose_reply")) == "141\n"
    assert seen(script % "> log", on("lose_reply")) == "0\n"


def test_an_idle_connection_is_dropped_in_silence_unless_it_is_kept_alive(seen):
    fault = on("cut_when_quiet", close="silent")
    script = f"timeout 1h {SSH} -n -o ServerAliveInterval=%d vm ./quiet; echo $?"
    assert seen(script % 30, fault) == "0\n"
    assert seen(script % 0, fault).endswith("124\n")
    assert seen(script % 90, fault) == "Timeout, server 127.0.0.1 not responding.\r\n255\n"


def test_a_search_tries_the_silent_drop_but_no_fault_of_http(misfire):
    client = ["sh", "-c", f"{SSH} -n vm ./quiet"]
    result = misfire("check", misfire.scenario(world={"commands": COMMANDS}), "--faults",
                     "cut_when_quiet,error,throttle,garble", "--", *client)
    [fault] = result.finding("bounded_time")["faults"]
    assert "silent" in json.dumps(fault)
    assert "1 kind of fault" in result.out


def test_input_waits_for_a_command_that_starts_late(seen):
    for flags in [], ["--clock=real"]:
        fault = on("delay_request", by="50ms")
        assert seen(f"echo abc | {SSH} vm 'tr a-z A-Z'", fault, flags=flags) == "ABC\n"


def test_a_shell_on_a_terminal(seen):
    printed = seen(f"(sleep 1; echo 'echo $((6 * 7)); exit 3') | {SSH} -qtt vm; echo $?")
    assert printed == "root@vm:~# echo $((6 * 7)); exit 3\r\n42\r\nlogout\r\n3\n"


def test_a_signal_from_the_client_and_one_that_ended_the_command(seen):
    script = """if True:
        import asyncio, asyncssh, os
        async def main():
            async with asyncssh.connect("vm", config=os.environ["MISFIRE_SSH_CONFIG"]) as vm:
                process = await vm.create_process("./quiet")
                process.terminate()
                print((await process.wait()).exit_signal[0])
        asyncio.run(main())"""
    assert seen(f"{PYTHON} -W ignore -c '{script}'") == "TERM\n"


def test_a_cut_ends_every_command_that_shares_a_control_master(seen):
    shared = f'{SSH} -nq -o ControlPath="$TMPDIR/master"'
    script = (f"{shared} -fNM vm; {shared} vm ./quiet & sleep 1; {shared} vm ./count; echo $?;"
              "wait $!; echo $?")
    assert seen(f"{script}; {shared} -O exit vm") == "1\n2\n3\n0\n0\n"
    assert seen(script, on("cut", match="./count")).replace(CLOSED, "") == "1\n255\n255\n"


@pytest.mark.parametrize("beside", ["", "$ssh ./quiet &"])
def test_a_request_through_a_control_master_has_the_line_of_its_own_ssh(misfire, beside):
    (misfire.folder / "job.sh").write_text(f"""
        ssh="ssh -n -F $MISFIRE_SSH_CONFIG -o ControlPath=$TMPDIR/master vm"
        $ssh -fNM
        {beside}
        $ssh ./charge || $ssh ./charge
        wait""")
    result = misfire.run(["bash", "job.sh"], faults=[on("end_early", match="./charge")])
    assert result.finding("at_most_once")["site"]["line"] == 5, result


@pytest.mark.parametrize("guest", [
    "model", pytest.param("real", marks=[pytest.mark.real_guest, pytest.mark.unsanitized])])
def test_whoever_signs_in_has_an_account(seen, guest):
    script = f"{SSH} -n deploy@vm 'echo ~deploy; whoami; grep -c ^deploy: /etc/passwd';"
    assert seen(script * 2, flags=[f"--guest={guest}"]) == "/home/deploy\ndeploy\n1\n" * 2


def test_a_time_in_an_upload_is_noise_although_its_digits_stand_in_another_line(misfire):
    script = f"""{SSH} -n vm true; date '+at %-S%nyear %Y try 0' > f; {SCP} f vm:"""
    assert misfire.run(script, faults=[on("overrun", by="7s")]).status == 0


@pytest.mark.parametrize("options, command", [
    ("-S -p 'password: '", "./count"), ("-Hu app", "./count -u b"),
    ("--user app --prompt=x --", "./count"), ("-H -S -n  -u root", "./count && true"),
])
def test_a_command_is_known_without_the_options_of_its_sudo(misfire, options, command):
    result = misfire.run(f'{SSH} vm "sudo {options} {command}"', "--verbose")
    assert result.status == 0 and f"started pid 101: {command}\n" in result.out, result


@pytest.mark.soak
def test_fabric_needs_no_scenario(misfire):
    search = "check", "--faults=lose_reply,rechunk", "--only=vm.exec", "--", PYTHON
    assert misfire(*search, OWN / "with_fabric.py", "1").broken == {"complete_read"}
    retried = misfire(*search, OWN / "with_fabric.py", "2")
    assert retried.finding("at_most_once")["subject"] == "./migrate.sh"


@pytest.mark.soak
@pytest.mark.real_guest
@pytest.mark.parametrize("retries, broken", [("0", set()), ("2", {"at_most_once"})])
def test_ansible_runs_a_task_twice_if_it_may_retry(misfire, monkeypatch, retries, broken):
    monkeypatch.setenv("ANSIBLE_SSH_RETRIES", retries)
    result = misfire("check", "--guest=real", "--faults=lose_reply", "--only=vm.exec", "--",
                     need("ansible-playbook"), "-i", "vm,", OWN / "playbook.yml")
    assert (result.status, result.broken) == (len(broken), broken), result
    assert "Not proved" not in result.out, result


def test_scp_copies_both_ways_and_over_a_file(misfire, seen):
    (misfire.folder / "tree/inner").mkdir(parents=True)
    (misfire.folder / "tree/inner/large").write_bytes(bytes(range(256)) * 20_000)
    assert seen(f"{SCP} -r tree vm: && {SCP} -r tree vm: && {SCP} -r vm:tree $TMPDIR &&"
                f"diff -r tree $TMPDIR/tree && {SSH} -n vm 'wc -c tree/inner/large'"
                ) == "5120000 tree/inner/large\n"


@pytest.mark.parametrize("copy, use, invariant", [
    ("data vm:", "true", "truthful_outcome"),
    ("vm:/logs/app.log .", "cat app.log", "complete_read"),
])
def test_a_copy_that_breaks_off_unnoticed_is_found(misfire, copy, use, invariant):
    (misfire.folder / "data").write_text("line\n" * 20_000)
    scenario = misfire.scenario(world={"files": {"/logs/app.log": "one\ntwo\n"}})
    for joint, broken in (";", {invariant}), ("&&", set()):
        script = f"{SCP} {copy} {joint} {use}"
        result = misfire("check", scenario, "--faults=cut", "--", "sh", "-c", script)
        assert (result.status, result.broken) == (len(broken), broken), result


@pytest.mark.parametrize("command, words", [
    (f"{SSH} -W db:5432 vm", "SSH port forwarding"),
    (f"{SSH} -R 9000:db:5432 vm true", "SSH port forwarding"),
    (f"{SSH} -s vm netconf", "the SSH subsystem netconf"),
    (f"{SCP} -O vm:file .", "the old protocol of scp"),
])
def test_what_is_not_modelled_is_named(misfire, command, words):
    result = misfire.run(f"{command}; {SSH} vm true")
    assert result.status == 3 and words in " ".join(result.out.split()), result


def test_a_scan_gets_the_host_key_and_the_handshakes_that_fail_are_only_a_warning(misfire):
    scan = 'ssh-keyscan -p "$MISFIRE_SSH_PORT" "$MISFIRE_SSH_HOST" > "$TMPDIR/known"'
    result = misfire.run(f'{scan}; {SSH} -o UserKnownHostsFile="$TMPDIR/known" vm true')
    assert result.status == 0 and "an SSH handshake with vm failed" in result.out, result


WANTS_AN_RSA_KEY_AT_ONCE = r"""
import os, socket, struct
lists = [b"curve25519-sha256", b"ssh-rsa", *[b"aes128-ctr"] * 2, *[b"hmac-sha2-256"] * 2,
         b"none", b"none", b"", b""]
offer = b"\x14" + bytes(16) + b"".join(struct.pack(">I", len(x)) + x for x in lists) + bytes(5)
padding = 16 - (len(offer) + 5) % 8
packet = struct.pack(">IB", len(offer) + padding + 1, padding) + offer + bytes(padding)
peer = socket.create_connection((os.environ["MISFIRE_SSH_HOST"], os.environ["MISFIRE_SSH_PORT"]))
peer.sendall(b"SSH-2.0-test\r\n" + packet)
peer.recv(1)
"""


def test_a_handshake_that_fails_in_its_first_write_is_named_too(misfire):
    result = misfire.run(f"python3 -c {shlex.quote(WANTS_AN_RSA_KEY_AT_ONCE)}; {SSH} vm true")
    assert result.status == 0 and "an SSH handshake with vm failed" in result.out, result


@pytest.mark.unsanitized
def test_each_name_is_a_vm_and_the_users_own_files_are_not_used(seen, home, monkeypatch):
    loaded = subprocess.run(["true"], env={"LD_PRELOAD": "libnss_wrapper.so"}, capture_output=True)
    if loaded.stderr:
        missing("libnss-wrapper")
    (home / ".ssh").mkdir()
    (home / ".ssh/config").write_text("ProxyCommand false\n")
    (home / ".ssh/id_rsa").write_text("the user's own\n")
    before = state_of(home)
    monkeypatch.setenv("LD_PRELOAD", "libnss_wrapper.so")
    monkeypatch.setenv("SSH_AUTH_SOCK", str(home / "agent"))
    monkeypatch.setenv("HOME", str(home.parent))
    printed = seen(f"""ssh -n a.test 'touch mark; hostname'; ssh -n b.test 'hostname; ls'
                       echo changed >> {home}/.ssh/known_hosts; ls {home}/.ssh; echo $SSH_AUTH_SOCK
                   """, hosts={"a.test": "vm", "b.test": "vm"})
    assert printed == "a.test\nb.test\nconfig\nid_ed25519\nid_ed25519.pub\nknown_hosts\n\n"
    assert state_of(home) == before


def test_the_folder_in_home_is_hidden_too_and_its_key_is_a_true_pair(seen, home):
    (home / ".ssh").mkdir()
    (home / ".ssh/id_ed25519").write_text("the user's own\n")
    printed = seen(f"""cmp ~/.ssh/id_ed25519 "$MISFIRE_SSH_KEY"; echo signed > text
        ssh-keygen -q -Y sign -n test -f "$MISFIRE_SSH_KEY" < text > signature
        ssh-keygen -q -Y check-novalidate -n test -s signature < text && {SSH} -n vm whoami""")
    assert printed == "root\n"


@pytest.mark.parallel
def test_every_run_has_the_same_trace(misfire):
    (misfire.folder / "data").write_text("line\n" * 20_000)
    script = (f"{SCP} data vm: ; {SSH} vm 'wc -l; ./count' < data; {SCP} vm:data back; cksum back;"
              f"for job in a b c d; do {SSH} -n vm true $job & done; wait")
    results = [misfire.run(script, world={"commands": COMMANDS}, faults=[on("cut", after_frames=2)],
                           answer=UNJUDGED) for _ in range(3)]
    assert all(result.status in (0, 1) for result in results), results
    assert len({result.report["trace_hash"] for result in results}) == 1
