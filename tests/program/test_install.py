"""misfire as other projects get it: installed, fetched, or as a Debian package."""

import os
import re
import shutil
import subprocess

import pytest
from conftest import BUILD, ROOT, need
from installing import git_url, run

pytestmark = pytest.mark.unsanitized


def configure_outside(folder, *settings):
    """Gives the commands that a build would run."""
    shutil.copytree(ROOT / "tests/outside", folder / "outside", dirs_exist_ok=True)
    run("cmake", "-S", "outside", "-B", "b", "-G", "Ninja", "-DCMAKE_CXX_COMPILER_LAUNCHER=ccache",
        *settings, cwd=folder)
    return run("ninja", "-C", "b", "-t", "commands", cwd=folder)


def build_outside(folder, target):
    run("ninja", "-C", "b", "-j", os.environ.get("JOBS", os.cpu_count()), target, cwd=folder,
        env={**os.environ, "CCACHE_BASEDIR": str(folder)})


def build_and_test_outside(folder):
    build_outside(folder, "all")
    assert "[  PASSED  ] 1 test" in run(folder / "b/outside")
    assert "FAIL  at_most_once" in run("ctest", "--test-dir", folder / "b", "--verbose")


def test_an_installed_copy_has_the_program_the_incidents_and_the_package(tmp_path):
    prefix = tmp_path / "my prefix"
    run("cmake", "--install", BUILD, "--prefix", prefix)
    program, data = prefix / "bin/misfire", prefix / "share/misfire"
    assert run(program, "--version").startswith("misfire 0.")
    incident = data / "scenarios/incidents/container-retry"
    assert " 0 fail, 0 inconclusive" in run(program, "run", incident, cwd="/")
    assert (data / "scenario.schema.json").read_text() == run(program, "schema")

    shutil.copytree(data / "examples/cpp", tmp_path / "outside")
    run("cmake", "-S", "outside", "-B", "b", "-G", "Ninja", "-DCMAKE_CXX_COMPILER_LAUNCHER=ccache",
        f"-DCMAKE_PREFIX_PATH={prefix}", cwd=tmp_path)
    build_outside(tmp_path, "all")
    printed = run("ctest", "--test-dir", tmp_path / "b", "--verbose",
                  env={**os.environ, "RC_PARAMS": "seed=1 max_success=10"})
    assert "Tests: 2 searched" in printed and "[  PASSED  ] 3 tests" in printed
    # The blind retry's plan has been shrunk to one fault, and its line is named.
    assert re.search(r"Log:\n\d+: lose_reply on sandbox.exec #1\n\d+: \n", printed), printed
    assert "in sandbox::run_with_retries: sends a command again" in printed


def test_fetch_content_builds_the_library_and_on_request_the_program(tmp_path):
    url = f"-DMISFIRE_GIT_URL={git_url(tmp_path / 'origin')}"
    steps = configure_outside(tmp_path, url, "-DMISFIRE_PROGRAM=OFF")
    assert "misfire_harness" in steps and "misfire_import" not in steps
    steps = configure_outside(tmp_path, "-DMISFIRE_PROGRAM=ON")
    assert "misfire_import" in steps and "misfire_tests" not in steps
    assert not (tmp_path / "b/CPackConfig.cmake").exists()
    assert "/b/_deps/misfire-build/misfire" in (tmp_path / "b/CTestTestfile.cmake").read_text()
    # Compiling misfire once more takes minutes, so only ./dev portable has that done.
    if "MISFIRE_BUILD_FETCHED" in os.environ:
        build_and_test_outside(tmp_path)
    else:
        build_outside(tmp_path, "CMakeFiles/outside.dir/retry_test.cpp.o")


def test_the_debian_package_checks_a_client_outside_the_checkout(tmp_path):
    need("dpkg-shlibdeps")
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path)
    package, = tmp_path.glob("misfire_*.deb")
    assert "libfmt" in run("dpkg-deb", "--field", package, "Depends")
    run("dpkg-deb", "--extract", package, tmp_path / "root")
    done = subprocess.run(
        ["root/usr/bin/misfire", "check", "--", "root/usr/share/misfire/examples/deploy.sh"],
        cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1 and "FAIL  at_most_once" in done.stdout
