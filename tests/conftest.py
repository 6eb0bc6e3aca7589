"""Runs the misfire program as a user would, each test in an empty folder."""

import functools
import json
import os
import shutil
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

# Or a failed assertion in one of these helpers would show no values.
pytest.register_assert_rewrite("drafts", "error_pairs", "https_clients", "installing",
                               "marked_clients", "own_service", "runtimes")

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("MISFIRE_BUILD", ROOT / "build"))
MISFIRE = str(BUILD / "misfire")
CLIENTS = ROOT / "tests/program/clients"
PYTHON = "/usr/bin/python3"
# For a test of what a client sees. It saves the control runs that a changed answer would need.
UNJUDGED = {"ignore": ["*"]}
# For a test that reads what its client wrote.
REAL_FILES = "--allow-write=."


def pytest_configure(config):
    config.addinivalue_line("markers", "unsanitized: it cannot work on a build with sanitizers")
    config.addinivalue_line("markers", "slow: ./dev sanitize quick leaves it out")
    config.addinivalue_line("markers", "soak: it is too long for CI, so ./dev soak runs it")
    config.addinivalue_line("markers", "parallel: it is run under ThreadSanitizer too")
    config.addinivalue_line("markers", "real_guest: it needs user namespaces")


@dataclass
class Result:
    status: int
    out: str
    err: str
    report: dict

    @property
    def broken(self):
        return {finding["invariant"] for finding in self.report["findings"]}

    @property
    def essence(self):
        """Of a search, without its times. Go's own wake-ups move those by a microsecond."""
        keys = "invariant", "cause", "subject", "faults", "classes", "plans"
        findings = [[finding[key] for key in keys] for finding in self.report["findings"]]
        scenario = self.report["scenarios"][0]
        return self.status, findings, [scenario[key] for key in ("coverage", "warnings", "doubts")]

    def finding(self, invariant):
        assert invariant in self.broken, self
        return next(f for f in self.report["findings"] if f["invariant"] == invariant)

    def __repr__(self):
        return f"exit {self.status}\n{self.out}{self.err}"


class Misfire:
    def __init__(self, folder):
        self.folder = folder

    def __call__(self, command, *arguments, **options):
        report = self.folder / "report.out"
        report.unlink(missing_ok=True)
        reports = command in ("check", "run", "shrink", "merge", "test")
        reports = reports and "--json" not in arguments
        flags = ["--json", report] if reports else []
        options.setdefault("cwd", self.folder)
        done = subprocess.run(
            [MISFIRE, command, *map(str, [*flags, *arguments])],
            capture_output=True, encoding="utf-8", timeout=900, **options,
        )
        parsed = json.loads(report.read_text()) if report.exists() else {}
        return Result(done.returncode, done.stdout, done.stderr, parsed)

    def scenario(self, file="scenario.json", /, **keys):
        path = self.folder / file
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps({"misfire": 1, **keys}))
        return path

    def run(self, client, *flags, **keys):
        """Runs `client`, a list of words or a shell script, under a scenario with these keys."""
        argv = ["sh", "-c", client] if isinstance(client, str) else list(map(str, client))
        return self("run", self.scenario(client=argv, **keys), *flags)


@pytest.fixture
def misfire(tmp_path):
    return Misfire(tmp_path)


def eventually(condition):
    for _ in range(3000):
        if condition():
            return True
        time.sleep(0.01)
    return False


def state_of(folder):
    """All that can be seen of what is in a folder, except when it was last read."""
    def state(path):
        status = path.lstat()
        content = os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes()
        return (status.st_mode, status.st_uid, status.st_nlink, status.st_mtime_ns,
                status.st_ctime_ns, content)

    return {path: state(path) for path in [folder, *folder.rglob("*")]}


def in_soak(*values):
    """One case of a test, which only ./dev soak runs."""
    return pytest.param(*values, marks=pytest.mark.soak)


def missing(what):
    """Skips loudly. CI installs everything, so there it fails."""
    if os.environ.get("CI"):
        pytest.fail(f"{what} is missing")
    pytest.skip(f"SKIPPED because {what} is missing; ./dev tools and ./dev test install it")


@functools.cache
def refusal_of_real_guests():
    command = [MISFIRE, "check", "--guest", "real", "--depth", "0", "--", "true"]
    done = subprocess.run(command, capture_output=True, text=True)
    return done.stderr if done.returncode == 2 else ""


def pytest_runtest_setup(item):
    if item.get_closest_marker("real_guest") and refusal_of_real_guests():
        missing(f"leave to make namespaces ({refusal_of_real_guests()})")


def need(program):
    return shutil.which(program) or missing(program)


@pytest.fixture(scope="session")
def node():
    version = subprocess.run([need("node"), "-v"], capture_output=True, text=True).stdout
    if int(version[1:].split(".")[0]) < 24 or not (ROOT / "tests/node_modules").exists():
        missing("Node 24 with the pinned npm clients")
    return "node"


@pytest.fixture
def current_clients(monkeypatch, tmp_path_factory):
    """The folder with the docker CLI 29.2, Compose, and a Python with docker-py and kubernetes."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    folder = cache / "misfire/clients/bin"
    if not folder.exists():
        missing("conda-forge's set of current clients")
    settings = tmp_path_factory.mktemp("docker")
    (settings / "cli-plugins").mkdir()
    (settings / "cli-plugins/docker-compose").symlink_to(folder / "docker-compose")
    monkeypatch.setenv("DOCKER_CONFIG", str(settings))
    return folder


@pytest.fixture(autouse=True)
def outside_github_actions(monkeypatch):
    monkeypatch.delenv("GITHUB_ACTIONS", raising=False)


@pytest.fixture(autouse=True)
def quick_clients(monkeypatch, tmp_path_factory):
    """A version manager's shim, or compiling the clients anew, would double the cost of a run."""
    folder = tmp_path_factory.getbasetemp() / "bin"
    if not folder.exists():
        folder.mkdir()
        (folder / "python3").symlink_to(PYTHON)
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
    monkeypatch.setenv("NODE_COMPILE_CACHE", str(tmp_path_factory.getbasetemp() / "bytecode"))
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
