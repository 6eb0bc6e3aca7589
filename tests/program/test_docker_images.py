"""Images and builds through the docker CLI and docker-py. tests/conformance has the raw API."""

import os
import textwrap

import pytest
from conftest import PYTHON, need

DOCKERFILE = """\
FROM python:3.12
WORKDIR /app
COPY f .
RUN ./compile && echo made > out
CMD ["cat", "f", "out"]
"""


@pytest.fixture
def run(misfire):
    """Runs a shell script beside a Dockerfile. MISFIRE_DOCKER_CLI names another docker program."""
    program = os.environ.get("MISFIRE_DOCKER_CLI") or need("docker")

    def run_script(script, dockerfile=DOCKERFILE, **keys):
        context = misfire.folder / "context"
        context.mkdir(exist_ok=True)
        (context / "Dockerfile").write_text(textwrap.dedent(dockerfile))
        (context / "f").write_text("copied\n")
        return misfire.run(f'docker() {{ {program} "$@"; }}; cd context\n{script}',
                           "--allow-write=seen", "--allow-write=again", **keys)
    return run_script


@pytest.fixture
def seen(misfire, run):
    def printed(script, *dockerfile, **world):
        result = run(f"set -e; exec >../seen\n{script}", *dockerfile, world=world)
        assert result.status == 0, result
        return (misfire.folder / "seen").read_text()
    return printed


def test_everyday_lines(seen):
    built, listed, *removed, committed, rest = seen("""
        docker build -q -t x .
        docker images -q x
        docker rmi -f python:3.12
        docker tag busybox y
        docker commit box snap
        docker images --format '{{.Repository}}' | sort | xargs
    """).splitlines()
    assert built.startswith("sha256:" + listed) and committed.startswith("sha256:")
    assert removed[0] == "Untagged: python:3.12"
    assert rest == "busybox snap x y"


def test_a_container_has_what_was_built(seen, monkeypatch):
    monkeypatch.setenv("DOCKER_BUILDKIT", "1")
    assert seen("docker build -t x . >/dev/null; docker run --rm x") == "copied\nmade\n"


def test_an_image_is_there_until_it_is_removed(seen):
    assert seen("""
        count() { docker images -q "$1" | wc -l; }
        count any; count rare; docker rmi any >/dev/null; count any
        docker run --rm any echo pulled; count any
    """, missing_images=["rare"]).split() == ["1", "0", "0", "pulled", "1"]


def test_a_build_pulls_a_missing_base(seen):
    assert "Downloaded newer image for python:3.12\n ---> " in seen(
        "docker build .", missing_images=["python*"])


def test_a_rule_for_an_image_holds_in_what_is_made_from_it(seen):
    rule = {"image": "python", "match": "./compile", "stdout": "ruled\n"}
    assert seen("""
        docker build -t x . | grep ruled; docker run x ./compile
        docker tag python:3.12 y; docker run y ./compile
        docker run z ./compile | grep -c ruled || :
    """, commands=[rule]).split() == ["ruled", "ruled", "ruled", "0"]


def test_a_commit_keeps_what_became_of_the_scenarios_files(seen):
    assert seen("""
        docker exec box sh -c 'rm /gone; echo two >> /kept'; docker commit box x >/dev/null
        docker run x sh -c 'cat /kept; test -e /gone || echo gone'
    """, files={"/gone": "", "/kept": "one\n"}) == "one\ntwo\ngone\n"


def test_what_is_usual_with_buildkit_builds_too(seen):
    assert seen("docker build -t x . >/dev/null; docker run x", """
        FROM --platform=$BUILDPLATFORM golang AS tools
        RUN --mount=type=cache,target=/root/.cache go build -o /tool
        RUN <<EOF
        echo one > /f
        echo two >> /f
        EOF
        FROM debian
        COPY --from=tools /tool /usr/local/bin/
        COPY --link --chmod=700 --from=tools /f /g
        CMD cat /g; stat -c %a /g
    """) == "one\ntwo\n700\n"


@pytest.mark.parametrize("step, named", [
    ("ADD https://example.com/f /", "ADD from a URL"),
    ("RUN --mount=type=secret,id=s true", "RUN --mount=type=secret"),
    ("COPY <<EOF /f\nx\nEOF", "a here-document in COPY"),
    ("ENV A=a\n" + "ENV A=$A$A\n" * 30, "over 128 KiB"),
    ("USER 0\n" * 500, "over 500 instructions"),
], ids=lambda value: value[:12])
def test_a_step_that_is_not_modelled_proves_nothing(run, step, named):
    result = run("docker build . || true", f"FROM a\n{step}")
    assert result.status == 3 and named in result.out, result


def fault(kind, on, **parameters):
    return [{"fault": kind, "on": "docker." + on, **parameters}]


@pytest.mark.parametrize("script, faults, left", [
    ("docker build -q -t x . >/dev/null; docker rmi x >/dev/null || true",
     fault("drop_request", "image_remove", times="always"), "image behind: x:latest"),
    ("docker tag busybox y; docker rmi y >/dev/null || true",
     fault("drop_request", "image_remove", times="always"), "tag behind: y:latest"),
    ("docker rmi any >/dev/null || true",
     fault("drop_request", "image_remove", times="always"), "behind: any:latest"),
    ("docker commit box x >/dev/null || docker commit box x >/dev/null",
     fault("lose_reply", "commit"), "image behind: x:latest"),
])
def test_an_image_that_is_left_is_a_leak(run, script, faults, left):
    assert left in run(script, faults=faults).finding("no_leak")["message"]


@pytest.mark.parametrize("faults", [
    fault("cut", "build", after_frames=16),
    [{"fault": "kill", "on": "docker", "at": "500ms"}],
    [{"fault": "kill", "on": "docker", "at": "500ms", "then": "replaced"}],
])
def test_building_again_is_no_duplicate_and_no_leak(run, misfire, faults):
    result = run("set -e; docker build -t x . >&2 || { docker build -t x . >&2; touch ../again; }\n"
                 "docker run --rm x", faults=faults,
                 answer={"ignore_files": ["*again"]})
    assert result.status == 0 and (misfire.folder / "again").exists(), result


def test_a_build_whose_stream_is_ignored_is_a_false_success(misfire):
    script = ("import docker, io; api = docker.from_env().api\n"
              "list(api.build(fileobj=io.BytesIO(b'FROM a\\nRUN make'), tag='x'))")
    result = misfire.run([PYTHON, "-c", script], faults=fault("inband_error", "build"))
    assert "the image x:latest" in result.finding("truthful_outcome")["message"]
