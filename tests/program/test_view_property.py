"""Generated file operations give the same results in the private view as in a real copy, and leave
the original as it was. MISFIRE_SEEDS=FIRST,COUNT tries others."""

import os
import runpy
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from conftest import CLIENTS, MISFIRE, PYTHON, eventually, state_of

OPERATIONS = CLIENTS / "file_operations.py"
FIRST, COUNT = map(int, os.environ.get("MISFIRE_SEEDS", "0,40").split(","))
make_tree = runpy.run_path(str(OPERATIONS))["make_tree"]


class Folder:
    """The trees, for this user or, if the tests run as root, for one that permissions stop."""

    def __init__(self, path, user, seeds):
        self.path, self.top, self.user, self.seeds = path, path / "top", user, seeds
        shutil.copy(OPERATIONS, path)
        shutil.copy(MISFIRE, path)
        (path / "s.json").write_text('{"misfire": 1, "answer": {"ignore_files": ["*"]}}')
        self.top.mkdir()
        for seed in seeds:
            make_tree(f"{self.top}/{seed}", seed)
        if user:
            subprocess.run(["chown", "-hR", f"{user}:{user}", path], check=True)

    def start(self, *command, **options):
        return subprocess.Popen(list(map(str, command)), cwd=self.path, user=self.user,
                                group=self.user, env={"PATH": "/usr/bin:/bin"}, **options)

    def client(self, *more):
        return [PYTHON, "-B", OPERATIONS.name, self.top, 120, *more]

    def seen_for_real(self, *more):
        seen = self.start(*self.client(*more), stdout=subprocess.PIPE, text=True).communicate()[0]
        assert seen.count("\nseed") == len(self.seeds) - 1 and "do_rename None" in seen
        return seen.splitlines()


@pytest.fixture(params=[None, 65534] if os.geteuid() == 0 else [None])
def folder(request):
    with tempfile.TemporaryDirectory() as path:
        yield lambda count: Folder(Path(path), request.param, range(FIRST, FIRST + count))


@pytest.mark.parametrize("clock", ["simulated", "real"])
def test_the_view_is_like_a_real_copy(folder, clock):
    place = folder(COUNT)
    before = state_of(place.top)
    run = place.start("./misfire", "run", "s.json", "--clock", clock, "--allow-write", "seen", "--",
                      "sh", "-c", '"$@" >seen', "-", *place.client())
    assert run.wait() == 0
    assert state_of(place.top) == before
    assert (place.path / "seen").read_text().splitlines() == place.seen_for_real()


def test_a_warm_copy_goes_on_as_a_cold_run_does(folder):
    place = folder(COUNT // 4)
    before = state_of(place.top)
    # Each snapshot is used only if a copy of it prints what the cold runs print.
    search = place.start("./misfire", "check", "s.json", "--faults", "drop_request", "--",
                         *place.client("pause"), stderr=subprocess.PIPE, text=True)
    notices = search.communicate()[1]
    assert search.returncode == 0 and "slower" not in notices, notices
    assert state_of(place.top) == before


@pytest.mark.parametrize("clock", ["simulated", "real"])
def test_the_original_is_unchanged_after_a_kill(folder, clock):
    place = folder(COUNT)
    before = state_of(place.top)
    seen = place.path / "seen"
    run = place.start("./misfire", "run", "s.json", "--clock", clock, "--allow-write", "seen", "--",
                      "sh", "-c", '"$@" >seen', "-", *place.client())
    assert eventually(lambda: seen.exists() and seen.stat().st_size > 0)
    run.send_signal(signal.SIGKILL)
    assert run.wait() == -signal.SIGKILL
    assert eventually(lambda: subprocess.run(["pgrep", "-f", place.top]).returncode == 1)
    assert state_of(place.top) == before
