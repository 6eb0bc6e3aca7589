"""The classic builder."""

import gzip
import json
import time
from urllib.parse import quote

from engine_client import case, tar
from engine_commands import IMAGE

SOURCES = (("a.txt", b"a\n", 0o644), ("b.txt", b"b\n", 0o600), ("d", None, 0o750),
           ("d/run", b"#!/bin/sh\necho ran\n", 0o755), ("d/e", None, 0o755),
           ("d/e/f", b"f\n", 0o644))


def config(d, fields):
    d.ask("GET /images/@i/json", fields=" ".join("Config." + key for key in fields.split()))


def built(d, steps, query="", files=()):
    d.hear_build(d.send_build(f"FROM {IMAGE}\n{steps}", f"t=@i&{query}", files))


def tree(d, steps, files=SOURCES):
    d.build(steps, "t=@i", files)
    d.output("cd /out; find . -exec stat -c '%n %a %u:%g' {} + | sort", Image="@i")


@case
def build_runs_commands(d):
    built(d, 'RUN echo one > /f\nRUN ["cat", "/f"]\nRUN echo oops >&2', "t=@j:2")
    d.output("cat /f", Image="@j:2")


@case
def build_quietly(d):
    built(d, "RUN echo hi", "q=1")


@case
def build_quietly_tells_all_when_it_fails(d):
    built(d, "RUN echo hi; false", "q=1&forcerm=1")


@case
def build_that_fails_leaves_its_container(d):
    built(d, "LABEL case=@\nRUN exit 3\nRUN echo never")
    line = d.filtered("GET /containers/json?all=1&", label=["case=@"])
    d.note("left", [[entry["State"], entry["Command"]] for entry in d.do(line).json()])


@case
def build_without_removing_containers(d):
    built(d, "LABEL case=@\nRUN true", "rm=0")
    line = d.filtered("GET /containers/json?all=1&", label=["case=@"])
    d.note("left", [[entry["State"], entry["Command"]] for entry in d.do(line).json()])


@case
def build_with_a_missing_executable(d):
    built(d, 'RUN ["nope"]', "forcerm=1")


@case
def build_uses_its_cache(d):
    steps = "RUN echo first\nCOPY a.txt /\nRUN cat /a.txt"
    first = d.build(steps, files=SOURCES)
    built(d, steps, files=SOURCES)
    d.note("the same image", d.do("GET /images/@i/json").json()["Id"] == first)
    built(d, steps, files=[("a.txt", b"other\n", 0o644)])
    built(d, steps, "nocache=1", SOURCES)


@case
def build_is_cancelled_when_its_client_goes(d):
    stream = d.send_build(f"FROM {IMAGE}\nLABEL case=@\nRUN echo up; sleep 600")
    while json.loads(stream.head.readline()).get("stream") != "up\n":
        pass
    stream.close()
    time.sleep(3)
    d.ask(d.filtered("GET /containers/json?all=1&", label=["case=@"]))
    d.ask(d.filtered("POST /images/prune?", label=["case=@"]))


@case
def build_sets_the_configuration(d):
    built(d, 'MAINTAINER me\nENV A=1 B="two words"\nENV C old style\nLABEL k=v "a b"=c\n'
             "WORKDIR /srv\nWORKDIR app\nUSER 7\nEXPOSE 80 53/udp 90-91\nVOLUME /x /y\n"
             'STOPSIGNAL SIGTERM\nENTRYPOINT ["echo"]\nCMD ["a b"]')
    config(d, "Env Labels WorkingDir User ExposedPorts Volumes StopSignal Entrypoint Cmd")
    d.ask("GET /images/@i/json", fields="Author")


@case
def build_configuration_yields_to_the_containers(d):
    d.build('ENV A=1 B=2\nLABEL k=image l=image\nENTRYPOINT ["echo"]\nCMD ["own"]', "t=@i")
    asked = ({}, {"Cmd": ["given"]}, {"Entrypoint": ["true"]}, {"Entrypoint": [""], "Cmd": ["id"]},
             {"Env": ["B=3"], "Labels": {"k": "mine"}})
    for number, settings in enumerate(asked):
        d.create(None, f"c{number}", Image="@i", **settings)
        d.ask(f"GET /containers/@c{number}/json", fields="Path Args Config.Env Config.Labels")


@case
def build_runs_with_the_configuration(d):
    built(d, 'ENV A=1\nWORKDIR /made/here\nENTRYPOINT ["false"]\nUSER 7:8\n'
             "RUN echo $A $PWD $(id -u) $(id -g); touch f 2>/dev/null || echo refused")


@case
def build_shell_forms(d):
    built(d, 'CMD echo hi\nSHELL ["/bin/sh", "-ec"]\nENTRYPOINT echo [x\nRUN echo a')
    config(d, "Cmd Entrypoint Shell")


@case
def build_entrypoint_clears_an_inherited_command(d):
    d.build('CMD ["inherited"]', "t=@base")
    d.hear_build(d.send_build('FROM @base\nENTRYPOINT ["echo"]', "t=@i"))
    config(d, "Cmd Entrypoint")


@case
def build_health_check(d):
    d.build("HEALTHCHECK --interval=200ms --retries=2 CMD test -d /tmp", "t=@i")
    config(d, "Healthcheck")
    d.start(Image="@i")
    d.await_state(lambda state: state["Health"]["Status"] == "healthy")
    built(d, 'HEALTHCHECK CMD ["a", "b"]\nHEALTHCHECK NONE')


@case
def build_expands_variables(d):
    d.build("ENV A=x.tar.gz E=\nENV B=${A:-no}-${U:-yes}-${A:+set}-${E-unset}-${E:-empty} "
            "C='$A' D=\"\\$A $A\" F=a\\ b A=new G=$A H=$ I=${A%.*},${A%%.*},${A#*.},${A##*.}",
            "t=@i")
    config(d, "Env")
    for value in ("${U:?why}", "${A", '"open'):
        built(d, f"ENV A={value}")


@case
def build_arguments(d):
    given = quote(json.dumps({"B": "given", "UNUSED": "1", "HTTP_PROXY": "p"}))
    text = (f"ARG BASE={IMAGE}\nARG OUTER=o\nFROM $BASE\nARG A=default B=b\nARG OUTER\n"
            "RUN echo $A $B $OUTER $HTTP_PROXY [$BASE]\nENV A=env\nRUN echo $A\nLABEL b=$B")
    d.hear_build(d.send_build(text, f"t=@i&buildargs={given}"))
    config(d, "Env Labels")


@case
def build_labels_from_the_request(d):
    built(d, "ENV A=1", "labels=" + quote(json.dumps({"k": "$A b", "a": ""})))
    config(d, "Labels")


@case
def build_reads_comments_and_continuations(d):
    built(d, "# note\n\n  run echo a \\\n  # inside\n   b \\  \r\n c # kept\r\n")
    d.hear_build(d.send_build(f"# escape=`\nFROM {IMAGE}\nRUN echo a`\nb"))


@case
def build_copies_files(d):
    tree(d, "COPY a.txt /out/renamed\nCOPY b.txt /out/sub/\nWORKDIR /out\nCOPY ./a.txt .\n"
            'COPY ["b.txt", "with space"]\nCOPY a.txt sub')


@case
def build_copies_what_is_in_a_folder(d):
    tree(d, "COPY d /out/one\nCOPY d/ a.txt /out/two/")


@case
def build_copies_by_pattern(d):
    tree(d, "COPY *.txt none* d/r?n /out/")


@case
def build_copies_with_an_owner(d):
    tree(d, "COPY --chown=7:8 d /out/d\nCOPY --chown=9 a.txt /out/new/a")


@case
def build_copies_links(d):
    d.build("COPY . /out\nCOPY link /followed", "t=@i", SOURCES + (("link", "d/e/f", 0o777),))
    d.output("readlink /out/link; test -L /followed || cat /followed; /out/d/run", Image="@i")


@case
def build_adds_an_archive(d):
    packed = gzip.compress(tar(*SOURCES[2:]))
    tree(d, "ADD p.tgz a.txt /out/\nCOPY p.tgz /out/", SOURCES + (("p.tgz", packed, 0o644),))


@case
def build_copy_refused(d):
    for step in ("COPY gone /", "ADD gone* /", "COPY a.txt b.txt /out", "COPY --from=0 a /"):
        built(d, step, files=SOURCES)


@case
def build_leaves_out_an_ignored_dockerfile(d):
    tree(d, "COPY . /out", SOURCES[:1] + ((".dockerignore", b"# no\nDocker*\n.*\n", 0o644),))


@case
def build_in_stages(d):
    text = (f"FROM {IMAGE} AS First\nRUN mkdir /d; echo made > /d/f; chown 7 /d/f\n"
            f"FROM first AS second\nRUN echo more > /d/g\n"
            f"FROM {IMAGE}\nCOPY --from=0 /d /zero\nCOPY --from=second /d/g /")
    d.hear_build(d.send_build(text, "t=@i"))
    d.output("cat /zero/* /g; stat -c %u /zero/f; test -e /d || echo no", Image="@i")
    for target in ("second", "gone"):
        d.hear_build(d.send_build(text, f"target={target}"))


@case
def build_from_scratch(d):
    for text in ("FROM scratch\nCOPY a.txt /", "FROM scratch"):
        d.hear_build(d.send_build(text, files=SOURCES))


@case
def build_triggers(d):
    d.build("ONBUILD RUN echo triggered\nONBUILD ENV A=1", "t=@base")
    d.hear_build(d.send_build("FROM @base\nRUN echo $A", "t=@i"))
    config(d, "OnBuild")


@case
def build_finds_its_dockerfile(d):
    text = f"FROM {IMAGE}\nENV A=1".encode()
    for name, query in (("d/other", "dockerfile=d/other"), ("dockerfile", ""), ("other", "")):
        d.hear_build(d.send(f"POST /build?{query}", gzip.compress(tar((name, text, 0o644)))))


@case
def build_refused(d):
    for text in ("", "# nothing", "RUN true", f"FROM {IMAGE}\nFLY away", "FROM a b",
                 f"FROM {IMAGE}\n\nCOPY one", f"FROM {IMAGE}\nENV A", f"FROM {IMAGE}\nSHELL sh",
                 f"FROM {IMAGE}\nCOPY --colour=red a b", "FROM $NONE", "FROM Upper"):
        d.hear_build(d.send_build(text))
    d.hear_build(d.send_build(f"FROM {IMAGE}", "t=Upper"))
    d.hear_build(d.send("POST /build", b"junk" * 300))
