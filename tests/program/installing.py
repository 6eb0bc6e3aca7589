"""Helpers for the tests that get misfire as another project does."""

import shutil
import subprocess

from conftest import PYTHON, ROOT

PIP = [PYTHON, "-m", "pip", "--disable-pip-version-check", "--no-cache-dir"]


def run(*argv, status=0, **options):
    done = subprocess.run(list(map(str, argv)), capture_output=True, text=True, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


def git_url(origin):
    """Of a new repository with this checkout's files, whether or not they are committed."""
    for name in run("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).is_file():
            (origin / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, origin / name)
    git = ["git", "-C", origin, "-c", "user.name=test", "-c", "user.email=test@example.test"]
    for command in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "A copy"]):
        run(*git, *command)
    return f"file://{origin}"


def install_and_search(requirement):
    """In the current folder, which is a copy of clients/suite."""
    run(PYTHON, "-m", "venv", "--system-site-packages", "--without-pip", "venv")
    run("venv/bin/python", *PIP[1:], "install", "--no-index", requirement)
    printed = run("venv/bin/python", "-m", "pytest", "--misfire", "-Werror::UserWarning",
                  "--misfire-args=--faults=lose_reply", "pytest_suite.py::test_careless_run",
                  status=1)
    assert "FAIL  at_most_once" in printed and "venv/bin/misfire' run" in printed
