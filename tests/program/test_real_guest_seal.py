"""A real guest reaches nothing outside it, and ends at its limits. All here is the tests' own."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import uuid
from pathlib import Path

import pytest
from conftest import MISFIRE, eventually, need, state_of
from test_real_guest import answer, in_box

pytestmark = [pytest.mark.real_guest, pytest.mark.unsanitized]


@pytest.fixture
def outside(tmp_path):
    folder = tmp_path / "outside"
    folder.mkdir()
    (folder / "private").write_text("top secret\n")
    before = state_of(folder)
    yield folder
    assert state_of(folder) == before


def test_a_guest_neither_reads_nor_changes_a_file_outside(misfire, outside, monkeypatch):
    monkeypatch.setenv("OUTSIDE_VARIABLE", "top secret")
    script = f"""for root in '' /proc/1/root /proc/self/cwd/../.. /dev/.misfire/../../..; do
        cat $root{outside}/private; echo x > $root{outside}/private; rm -r $root{outside}
    done 2> /dev/null; env; cat /proc/*/environ /proc/*/cmdline; ls /proc/self/fd; true"""
    seen = answer(misfire, in_box(script))
    assert "top secret" not in seen and "scenario.json" not in seen
    assert seen.endswith("0\n1\n2\n3\n")


def test_a_link_that_a_guest_plants_leads_no_upload_or_download_outside(misfire, outside):
    (misfire.folder / "private").write_text("uploaded\n")
    client = (f"{in_box(f'mkdir -p {outside}; ln -s {outside} /l; ln -s {outside}/private /p')};"
              "docker cp -L box:/p got 2> /dev/null || echo missing;"
              f"docker cp -q private box:/l/; {in_box('cat /p')}")
    assert answer(misfire, client) == "missing\nuploaded\n"


def test_a_bind_mount_shows_the_clients_files_and_keeps_the_guests_changes(misfire, outside):
    client = (f"echo new > {outside}/made; docker run --rm -v {outside}:/m x sh -c "
              "'cat /m/made /m/private; echo x > /m/private; rm /m/made; ls /m';"
              f"docker run --rm -v {outside}:/m:ro x sh -c 'cat /m/private; touch /m/f'; true")
    assert answer(misfire, client) == (
        "new\ntop secret\nprivate\nx\ntouch: cannot touch '/m/f': Read-only file system\n")


def test_a_guest_reaches_no_listener_outside(misfire):
    abstract = f"\0misfire-test-{uuid.uuid4()}"
    with (socket.create_server(("127.0.0.1", 0)) as tcp,
          socket.create_server(abstract, family=socket.AF_UNIX) as named,
          tempfile.TemporaryDirectory() as folder,
          socket.create_server(f"{folder}/s", family=socket.AF_UNIX) as in_a_mount):
        (misfire.folder / "reach.py").write_text(f"""from socket import *
for family, address in [(AF_INET, {tcp.getsockname()}), (AF_UNIX, {abstract!r}), (AF_UNIX, "/m/s")]:
    print(socket(family).connect_ex(address))""")
        client = f"docker run --rm -i -v {folder}:/m x python3 < reach.py"
        assert answer(misfire, client) == "111\n" * 3
        for listener in tcp, named, in_a_mount:
            listener.setblocking(False)
            with pytest.raises(BlockingIOError):
                listener.accept()


def test_a_guest_cannot_undo_its_mounts(misfire):
    script = "for try in 'umount /usr' 'mount -o remount,rw /proc' 'unshare -U true' "
    script += "'touch /dev/.misfire/f'; do $try 2> /dev/null; "
    script += "[ $? = 0 ] && echo $try; done; echo tried"
    assert answer(misfire, in_box(script)) == "tried\n"


@pytest.mark.parametrize("script, limit", [
    ("f() { f & f & sleep 9; }; f", "512 processes"),
    ("cat /dev/zero > /tmp/f; rm /tmp/f", "256 MiB of files"),
    ("yes", "MiB of output"),
    ("while :; do :; done", "without a pause"),
    ("python3 -c 'a = b\"x\" * (5 << 29)\nwhile 1: pass'", "2 GiB of memory"),
], ids=["fork bomb", "full disk", "flood", "endless loop", "memory"])
def test_a_guest_is_stopped_at_a_limit(misfire, script, limit):
    limits = {"busy": "300ms"} if "while :" in script else {}
    result = misfire.run(in_box(script), guest="real", limits=limits)
    assert result.status == 3 and limit in " ".join(result.out.split()), result


def processes_named(word):
    return subprocess.run(["pgrep", "-f", word], capture_output=True).stdout.split()


def test_nothing_outlives_a_misfire_that_is_killed(misfire):
    word = uuid.uuid4().hex
    script = f"(setsid bash -c 'while :; do :; done' {word[:9]}''{word[9:]} &); sleep 9"
    path = misfire.scenario(client=["sh", "-c", in_box(script)], guest="real")
    with subprocess.Popen([MISFIRE, "run", path], stdout=subprocess.DEVNULL) as run:
        assert eventually(lambda: processes_named(word))
        run.send_signal(signal.SIGKILL)
    assert eventually(lambda: not processes_named(word) and not processes_named(str(path)))


def test_without_namespaces_nothing_runs_and_the_way_to_allow_them_is_given(misfire):
    # The limit is that of the namespace which this makes.
    refuse = 'echo 0 > /proc/sys/user/max_user_namespaces; exec "$@"'
    done = subprocess.run(["unshare", "-Ur", "sh", "-c", refuse, "sh", MISFIRE, "check",
                           "--guest=real", "--", "true"], capture_output=True, text=True)
    assert done.returncode == 2, done
    assert "seccomp=unconfined" in done.stderr and "apparmor_restrict" in done.stderr


def test_it_needs_no_root():
    as_another = [need("setpriv"), "--reuid=4242", "--regid=4242", "--clear-groups"]
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        shutil.copy(MISFIRE, folder)
        Path(folder, "s.json").write_text('{"misfire": 1, "expect": {"answer": "root 42*"}}')
        script = "echo 42 > /usr/local/bin/f; chmod 0 /usr/local/bin/f; "
        script += "echo $(stat -c %U /usr/bin/env) $(cat /usr/local/bin/f)"
        done = subprocess.run([*(as_another if os.geteuid() == 0 else []), "./misfire", "run",
                               "s.json", "--guest=real", "--", "sh", "-c", in_box(script)],
                              cwd=folder, env={"PATH": os.environ["PATH"], "HOME": folder},
                              capture_output=True, text=True)
        assert done.returncode == 0, done
