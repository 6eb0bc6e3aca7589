"""The requests of C++, Rust and Go programs have the lines that made them."""

import os
import shutil
import subprocess

import pytest
from conftest import CLIENTS, Misfire, in_soak, need
from marked_clients import (assert_lines_are_as_marked, assert_stacks_change_nothing, duplicate,
                            write)

SOURCES = CLIENTS / "stacks"
BUILDS = {
    "c++": ("job.cpp", "g++ -O2 -g -pthread -o job job.cpp"),
    "clang": ("job.cpp", "clang++ -std=c++17 -O2 -g -pthread -o job job.cpp"),
    "unoptimised": ("job.cpp", "g++ -g -fcf-protection -pthread -static -o job job.cpp"),
    "rust": ("job.rs", "rustc --edition=2021 -O -g -o job job.rs"),
    "go": ("job.go", "go build -ldflags=-s -o job"),
    "go-trimpath-pie": ("job.go", "go build -trimpath -buildmode=pie -o job"),
    "cgo": ("job.go", "go build -trimpath -buildmode=pie -ldflags=-linkmode=external -o job"),
}
EVERY_BUILD = ["c++", "rust", "go",
               *map(in_soak, ["clang", "unoptimised", "go-trimpath-pie", "cgo"])]
RETRYING_FUNCTION = {"job.cpp": "job::with_retry", "job.rs": "job::with_retry",
                     "job.go": "main.withRetry"}


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """Gives misfire in the folder of a client that has been compiled."""
    def build(name):
        source, command = BUILDS[name]
        misfire = Misfire(tmp_path_factory.getbasetemp() / f"compiled-{name}")
        if not (misfire.folder / "job").exists():
            need(command.split()[0])
            shutil.copytree(SOURCES / "vendor", misfire.folder / "vendor", dirs_exist_ok=True)
            write(misfire, source, (SOURCES / source).read_text())
            write(misfire, "go.mod", "module example.com/job\n")
            subprocess.run(command.split(), cwd=misfire.folder, check=True,
                           env={**os.environ, "GOFLAGS": "-mod=mod -buildvcs=false"})
        return misfire

    return build


def line_that(does, source):
    lines = (SOURCES / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith(f"// {does}"))


@pytest.mark.parametrize("build", EVERY_BUILD)
def test_the_site_of_a_duplicate_is_the_loop_and_not_its_helper(built, build):
    source = BUILDS[build][0]
    found = duplicate(built(build), ["./job"])
    site = found["site"]
    assert (site["file"], site["line"], site["function"]) == (
        source, line_that("retries", source), RETRYING_FUNCTION[source])
    assert found["request"] == found["retry"] and "library" not in found["advice"]
    frames = found["request"]["frames"]
    assert [frames[at]["line"] for at in (0, -2, -1)] == [
        line_that(does, source) for does in ("sends", "retries", "begins")]


@pytest.mark.parametrize("clock", ["simulated", "real"])
@pytest.mark.parametrize("build", EVERY_BUILD)
def test_each_of_sixty_concurrent_requests_has_its_own_line(built, build, clock):
    """So have two on one connection, and a child's. That of C++'s event loop has none."""
    found = duplicate(built(build), ["./job", "marked"], "--clock", clock)
    assert_lines_are_as_marked(found, 64 if BUILDS[build][0] == "job.cpp" else 63)


def test_a_write_is_seen_although_no_other_call_has_stopped_the_program(built):
    """On the real clock, threads can start and write before the program's first stop is over."""
    script = "exec 3<>/dev/tcp/127.0.0.1/${MISFIRE_SANDBOX_URL##*:}; CONNECTED_ON_3=1 ./job"
    found = duplicate(built("c++"), ["bash", "-c", script], "--clock", "real")
    assert_lines_are_as_marked(found, 1)


@pytest.mark.parametrize("build", EVERY_BUILD)
def test_stacks_change_no_trace_hash(built, build):
    assert_stacks_change_nothing(built(build), ["./job"])


@pytest.mark.parametrize("build", ["c++", "go"])
def test_a_sleep_shows_that_an_inlined_helper_has_returned(built, build):
    site = duplicate(built(build), ["env", "BACK_OFF=1", "./job"])["site"]
    assert site["line"] == line_that("backs off", BUILDS[build][0])


def test_each_of_gos_http2_streams_has_its_own_line(built):
    found = duplicate(built("go"), ["env", "MISFIRE_SANDBOX_URL=https://box.example.test", "./job",
                                    "marked"], world={"hosts": {"box.example.test": "sandbox"}})
    assert_lines_are_as_marked(found, 60)


def test_a_retry_by_gos_transport_is_named(built):
    found = duplicate(built("go"), ["env", "KEY=1", "./job"])
    assert found["site"]["line"] == line_that("sends", "job.go")
    assert found["advice"].startswith("The retry is a library's: http.(*Transport).roundTrip")


def test_a_stripped_program_gets_a_finding_with_no_site(built):
    misfire = built("c++")
    subprocess.run(["strip", "-o", "stripped", "job"], cwd=misfire.folder, check=True)
    assert "site" not in duplicate(misfire, ["./stripped"])


def test_somebody_elses_program_belongs_to_the_line_that_started_it(built, misfire):
    write(misfire, "start.sh", f"true\n{built('go').folder}/job\n")
    frames = duplicate(misfire, ["bash", "start.sh"])["request"]["frames"]
    assert [(frame["file"], frame["line"]) for frame in frames] == [("start.sh", 2)]
