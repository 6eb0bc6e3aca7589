"""misfire as other projects get it: installed, fetched, or as a Debian package."""

import os
import shutil
import subprocess

import pytest
from conftest import BUILD, ROOT, need

pytestmark = pytest.mark.unsanitized


def run(*argv, **options):
    done = subprocess.run(list(map(str, argv)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def build_and_run_outside(folder, *settings, dry=False):
    shutil.copytree(ROOT / "tests/outside", folder / "outside")
    env = {**os.environ, "CCACHE_BASEDIR": str(folder)}
    run("cmake", "-S", "outside", "-B", "b", "-G", "Ninja", "-DCMAKE_CXX_COMPILER_LAUNCHER=ccache",
        *settings, cwd=folder, env=env)
    if dry:
        run("ninja", "-C", "b", "CMakeFiles/outside.dir/retry_test.cpp.o", cwd=folder, env=env)
        return run("ninja", "-C", "b", "-t", "commands", cwd=folder)
    log = run("cmake", "--build", "b", "--parallel", os.cpu_count(), cwd=folder, env=env)
    assert "[  PASSED  ] 1 test" in run(folder / "b/outside")
    return log


def test_an_installed_copy_has_the_program_the_incidents_and_the_package(tmp_path):
    prefix = tmp_path / "my prefix"
    run("cmake", "--install", BUILD, "--prefix", prefix)
    program, data = prefix / "bin/misfire", prefix / "share/misfire"
    assert run(program, "--version").startswith("misfire 0.")
    incident = data / "scenarios/incidents/container-retry"
    assert " 0 fail, 0 inconclusive" in run(program, "run", incident, cwd="/")
    assert (data / "scenario.schema.json").read_text() == run(program, "schema")
    build_and_run_outside(tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")


def test_fetch_content_builds_the_library_and_not_our_tests(tmp_path):
    origin = tmp_path / "origin"
    for name in run("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).is_file():
            (origin / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, origin / name)
    git = ["git", "-C", origin, "-c", "user.name=test", "-c", "user.email=test@example.test"]
    for command in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "A copy"]):
        run(*git, *command)
    # Compiling the library once more takes minutes, so only ./dev portable has that done.
    log = build_and_run_outside(tmp_path, f"-DMISFIRE_GIT_URL=file://{origin}",
                                dry="MISFIRE_BUILD_FETCHED" not in os.environ)
    assert "misfire_harness" in log and "misfire_tests" not in log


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
