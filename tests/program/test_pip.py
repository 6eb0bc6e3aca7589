"""pip builds misfire from its source. test_packages.py compares the wheel with the packaged one."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import CLIENTS, MISFIRE, PYTHON, ROOT, need
from installing import PIP, git_url, install_and_search, run

pytestmark = pytest.mark.unsanitized


@pytest.fixture(autouse=True)
def outside_the_checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(CLIENTS / "suite", tmp_path / "my project"))
    for name in "MISFIRE", "PYTHONPATH":
        monkeypatch.delenv(name, raising=False)


def hook(call, status=0, **variables):
    """Calls the backend as pip would, without the seconds that pip takes."""
    done = subprocess.run([PYTHON, "-B", "-c", f"import backend; print(backend.{call})"],
                          env={**os.environ, "PYTHONPATH": str(ROOT / "packaging"), **variables},
                          capture_output=True, text=True)
    assert done.returncode == status and "Traceback" not in done.stderr, done.stdout + done.stderr
    return done.stderr if status else done.stdout.splitlines()[-1]


def failed_build(**variables):
    return hook(f"build_wheel('.', {{'build-dir': '{Path.cwd()}/b'}})", status=1, **variables)


def path_without(*hidden):
    folder = Path("bin").resolve()
    folder.mkdir()
    for program in Path("/usr/bin").iterdir():
        if program.name not in hidden:
            (folder / program.name).symlink_to(program)
    return str(folder)


def dpkg_database_without(*packages):
    need("dpkg-query")
    entries = Path("/var/lib/dpkg/status").read_text().split("\n\n")
    hidden = tuple(f"Package: {package}\n" for package in packages)
    Path("status").write_text("\n\n".join(e for e in entries if not e.startswith(hidden)))
    return os.getcwd()


def apt_line(message):
    packages, = re.findall(r"sudo apt-get install (.*)", message)
    return packages.split()


def test_one_apt_line_names_all_that_is_missing():
    database = dpkg_database_without("libfmt-dev", "libre2-dev", "ccache")
    message = failed_build(CMAKE_ARGS="-DCMAKE_DISABLE_FIND_PACKAGE_fmt=ON", DPKG_ADMINDIR=database)
    assert apt_line(message) == ["libfmt-dev", "libre2-dev"]


def test_without_cmake_or_dpkg_every_package_is_named(monkeypatch):
    monkeypatch.delenv("CMAKE_PREFIX_PATH", raising=False)
    message = failed_build(PATH=path_without("cmake", "dpkg-query", "apt-cache"))
    assert "outside Debian" in message and {"g++", "cmake", "libssl-dev"} < set(apt_line(message))
    assert re.fullmatch(r"libboost-url[\d.]*-dev", apt_line(message)[-1])


def test_another_failure_is_not_blamed_on_packages():
    message = failed_build(CMAKE_ARGS="-DCMAKE_CXX_COMPILER=/no/such/compiler")
    assert "/no/such/compiler" in message and "says why above" in message
    assert "apt-get" not in message


@pytest.mark.slow
def test_where_no_static_program_can_be_linked_the_wheel_has_the_usual_one(tmp_path):
    # The real program, in a build folder where the static link fails.
    build = tmp_path / "b"
    build.mkdir()
    (build / "CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.25)
        project(built NONE)
        add_custom_target(misfire)
        add_custom_target(misfire-static false)""")
    (build / "misfire").symlink_to(Path(MISFIRE).resolve())
    run("cmake", "-S", build, "-B", build, "-G", "Ninja")
    wheel = hook(f"build_wheel('.', {{'build-dir': '{build}'}})")
    assert wheel.endswith(f"-py3-none-linux_{os.uname().machine}.whl")
    run(*PIP, "install", "--no-index", "--target", "site", wheel)
    assert run("site/bin/misfire", "--version") == run(MISFIRE, "--version")


def test_pip_learns_the_version_from_a_source_archive_with_no_build():
    archive = hook("build_sdist('.')")
    run(*PIP, "install", "--no-index", "--dry-run", "--break-system-packages", "--report", "report",
        archive, env={**os.environ, "CMAKE_ARGS": "--no-such-flag"})
    package, = json.loads(Path("report").read_text())["install"]
    assert "{name} {version}\n".format(**package["metadata"]) == run(MISFIRE, "--version")


# It compiles the whole program. ./dev portable runs it too.
@pytest.mark.soak
def test_an_install_from_a_git_url_searches_a_suite(tmp_path):
    install_and_search(f"git+{git_url(tmp_path / 'origin')}")
    assert "statically linked" in run("file", "venv/bin/misfire")
