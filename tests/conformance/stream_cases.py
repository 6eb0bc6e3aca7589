"""Logs, attach, exec and archives."""

import calendar
import gzip
import socket
import time

from engine_client import case, frames, tar
from engine_commands import IDLE, JOB, LINES, LONG_LINE, SLOW

LOGS = "GET /containers/@c/logs?stdout=1&stderr=1"
ATTACH = "POST /containers/@c/attach?stream=1&stdout=1&stderr=1"
ARCHIVE = "/containers/@c/archive?path="
TREE = tar(("d", None, 0o755), ("d/é.txt", b"one\n", 0o644), ("run", b"two\n", 0o700))


@case
def logs_by_stream(d):
    d.run(JOB)
    for query in ("stdout=1&stderr=1", "stdout=1", "stderr=true&stdout=False", "stdout=0"):
        d.ask("GET /containers/@c/logs?" + query)


@case
def logs_a_frame_for_each_line(d):
    d.run(LINES)
    d.ask(LOGS)


@case
def logs_split_a_long_line(d):
    d.run(LONG_LINE)
    d.ask(LOGS)


@case
def logs_tail_counts_both_streams(d):
    d.run(JOB)
    for tail in ("2", "0", "9", "all", "x"):
        d.ask("GET /containers/@c/logs?stdout=1&tail=" + tail)


@case
def logs_timestamps(d):
    d.run(JOB)
    stamped = frames(d.ask(LOGS + "&timestamps=1").read())
    d.note("widths", [line.index(" ") for _, line in stamped])


@case
def logs_since_and_until(d):
    d.run(JOB)
    stamp = frames(d.do(LOGS + "&timestamps=1").read())[1][1]
    moment = f"{calendar.timegm(time.strptime(stamp[:19], '%Y-%m-%dT%H:%M:%S'))}{stamp[19:29]}"
    for query in (f"since={moment}", f"until={moment}", f"since={moment}&tail=1", "since=0",
                  "since=x"):
        d.ask(f"{LOGS}&{query}")


@case
def logs_follow(d):
    d.start(JOB)
    d.ask(LOGS + "&follow=1")
    d.do("POST /containers/@c/wait")
    d.ask(LOGS + "&follow=1")


@case
def logs_follow_never_started(d):
    d.create(JOB)
    d.ask(LOGS + "&follow=1")


@case
def logs_with_a_terminal(d):
    d.run(JOB, Tty=True)
    d.ask(LOGS)
    d.ask("GET /containers/@c/logs?stderr=1")


def attach_and_start(d, line=ATTACH, upgrade=True):
    attached = d.send(line, upgrade=upgrade)
    d.do("POST /containers/@c/start")
    return attached


@case
def attach_upgraded(d):
    d.create(JOB)
    attached = attach_and_start(d)
    attached.connection.shutdown(socket.SHUT_WR)
    head = d.hear(attached).head
    d.note("head", [head.reason, head.getheader("Connection"), head.getheader("Upgrade")])


@case
def attach_without_upgrade(d):
    d.create(JOB)
    d.hear(attach_and_start(d, "POST /containers/@c/attach?stream=1&stderr=1", upgrade=False))


@case
def attach_with_a_terminal(d):
    d.create(JOB, Tty=True)
    d.hear(attach_and_start(d))


@case
def attach_replays_only_with_logs(d):
    d.run(JOB)
    d.ask("POST /containers/@c/attach?stdout=1&stderr=1&logs=1", upgrade=True)
    d.ask("POST /containers/@c/attach?stdout=1&stderr=1", upgrade=True)


@case
def attach_to_an_exited_container_waits_for_its_next_run(d):
    d.run(["echo", "again"])
    attached = d.send(ATTACH, upgrade=True)
    d.note("pending", attached.pending())
    d.do("POST /containers/@c/start")
    d.hear(attached)


@case
def attach_with_input_before_the_start(d):
    d.create(["cat"], OpenStdin=True, StdinOnce=True)
    attached = d.send(ATTACH + "&stdin=1", upgrade=True)
    attached.connection.sendall(b"early\n")
    attached.connection.shutdown(socket.SHUT_WR)
    d.do("POST /containers/@c/start")
    d.hear(attached)
    d.ask("POST /containers/@c/wait")


@case
def attach_without_stdin_once_only_detaches(d):
    d.start(["cat"], OpenStdin=True)
    attached = d.send(ATTACH + "&stdin=1", upgrade=True)
    attached.connection.sendall(b"hi\n")
    d.note("echo", frames(attached.take(11)))
    attached.connection.shutdown(socket.SHUT_WR)
    d.hear(attached)
    d.state()


@case
def attach_ends_when_the_start_fails(d):
    d.create(["nope"])
    attached = d.send(ATTACH, upgrade=True)
    d.send("POST /containers/@c/start").read()
    d.hear(attached)


@case
def attach_unknown_container(d):
    d.ask(ATTACH, upgrade=True)


@case
def cat_ends_at_once_unless_it_has_a_terminal(d):
    d.run(["cat"])
    d.start(["cat"], "tty", Tty=True)
    time.sleep(0.5)
    d.state()
    d.state("tty")


def exec_in_box(d, command, **config):
    d.start()
    return d.exec(command, **config)


def start_exec(d, path, **body):
    return d.send(f"POST {path}/start", body, upgrade=True)


@case
def exec_output_and_exit(d):
    path = exec_in_box(d, JOB)
    d.exec_state(path)
    d.hear(start_exec(d, path))
    d.ask(f"GET {path}/json", fields="ID Running ExitCode Pid ProcessConfig OpenStdin OpenStdout "
                                     "OpenStderr CanRemove ContainerID DetachKeys")


@case
def exec_without_upgrade_or_stderr(d):
    d.ask(f"POST {exec_in_box(d, JOB, AttachStderr=False)}/start", {})


@case
def exec_with_input(d):
    path = exec_in_box(d, ["cat"], AttachStdin=True)
    stream = start_exec(d, path)
    stream.connection.sendall("größer\n".encode())
    stream.connection.shutdown(socket.SHUT_WR)
    d.hear(stream)
    d.exec_state(path)


@case
def exec_with_a_terminal(d):
    d.hear(start_exec(d, exec_in_box(d, JOB, Tty=True), Tty=True))


@case
def exec_takes_its_framing_from_the_start_request(d):
    d.hear(start_exec(d, exec_in_box(d, JOB, Tty=True)))
    d.hear(start_exec(d, d.exec(JOB), Tty=True))


@case
def exec_terminal_echoes_and_ends_on_control_d(d):
    path = exec_in_box(d, ["cat"], AttachStdin=True, Tty=True)
    stream = start_exec(d, path, Tty=True)
    stream.connection.sendall(b"ab\r")
    d.note("echo and output", stream.take(8).decode())
    d.ask(f"POST {path}/resize?h=24&w=80")
    stream.connection.sendall(b"\x04")
    d.hear(stream)
    d.exec_state(path)


@case
def exec_terminal_outlives_the_end_of_input(d):
    path = exec_in_box(d, ["cat"], AttachStdin=True, Tty=True)
    stream = start_exec(d, path, Tty=True)
    stream.connection.shutdown(socket.SHUT_WR)
    d.hear(stream)
    d.exec_state(path)


@case
def exec_started_again_while_running(d):
    path = exec_in_box(d, IDLE)
    d.ask(f"POST {path}/start", {"Detach": True})
    d.ask(f"POST {path}/start", {"Detach": True})
    d.hear(start_exec(d, path))
    d.exec_state(path)


@case
def exec_started_again_after_its_end(d):
    path = exec_in_box(d, ["false"])
    d.hear(start_exec(d, path))
    d.ask(f"POST {path}/start", {"Detach": True})
    d.hear(start_exec(d, path))
    d.exec_state(path)


@case
def exec_missing_executable(d):
    path = exec_in_box(d, ["nope"])
    d.hear(start_exec(d, path))
    d.exec_state(path)
    d.ask(f"POST {d.exec(['./nope'])}/start", {"Detach": True})


@case
def exec_refused(d):
    d.create(IDLE)
    d.ask("POST /containers/@c/exec", {"Cmd": ["true"]})
    d.ask("POST /containers/@c/exec", {})


@case
def exec_id_must_be_whole(d):
    path = exec_in_box(d, ["true"])
    d.note("by prefix", d.send(f"GET {path[:20]}/json").status)
    d.hear(start_exec(d, "/exec/unknown"))


@case
def exec_ids_leave_the_container(d):
    path = exec_in_box(d, ["true"])
    d.ask("GET /containers/@c/json", fields="ExecIDs")
    start_exec(d, path).read()
    d.ask("GET /containers/@c/json", fields="ExecIDs")


@case
def exec_when_its_container_dies(d):
    unstarted = exec_in_box(d, ["true"])
    running = d.exec(["cat"], AttachStdin=True)
    stream = start_exec(d, running)
    stream.connection.sendall(b"x")
    stream.take(9)
    d.do("POST /containers/@c/kill")
    d.hear(stream)
    d.exec_state(running)
    d.exec_state(unstarted)


@case
def exec_that_writes_to_a_gone_client_reads_126(d):
    paths = [exec_in_box(d, SLOW), d.exec(SLOW, AttachStderr=False)]
    for stream in [start_exec(d, path) for path in paths]:
        stream.take(10)
        stream.close()
    # Before the next write, after it, and after the command's end.
    for pause in (0, 4.3, 3):
        time.sleep(pause)
        for path in paths:
            d.exec_state(path)


@case
def exec_that_stays_silent_keeps_its_exit_code(d):
    path = exec_in_box(d, ["sleep", "1"])
    start_exec(d, path).close()
    time.sleep(3)
    d.exec_state(path)


def copy_in(d):
    d.start()
    d.do(f"PUT {ARCHIVE}/tmp", TREE)


@case
def archive_file(d):
    copy_in(d)
    d.ask(f"HEAD {ARCHIVE}/tmp/run")
    d.ask(f"GET {ARCHIVE}tmp/run")
    d.hear(start_exec(d, d.exec(["cat", "/tmp/d/é.txt"])))


@case
def archive_directory(d):
    d.create(IDLE, WorkingDir="/srv")
    d.ask(f"PUT {ARCHIVE}/srv", gzip.compress(tar(("d", None, 0o750), ("d/f", b"x", 0o600))))
    for path in ("/srv/d", "/srv/d/", "/srv/d/."):
        d.ask(f"GET {ARCHIVE}{path}")


@case
def archive_missing_path(d):
    d.create(IDLE)
    d.ask(f"GET {ARCHIVE}/nowhere")
    d.ask(f"PUT {ARCHIVE}/nowhere", b"")
    d.ask(f"GET {ARCHIVE}")
    d.ask(f"HEAD {ARCHIVE}/nowhere")


@case
def archive_onto_the_wrong_kind(d):
    copy_in(d)
    d.ask(f"PUT {ARCHIVE}/tmp/run", b"")
    for entry in (("d", b"file", 0o644), ("run", None, 0o755)):
        d.ask(f"PUT {ARCHIVE}/tmp&noOverwriteDirNonDir=true", tar(entry))
    d.ask(f"PUT {ARCHIVE}/tmp", tar(("d", b"file", 0o644)))
    d.ask(f"GET {ARCHIVE}/tmp/d")


@case
def archive_broken(d):
    d.create(IDLE)
    for body in (b"", b"junk" * 300, tar(("f", b"x" * 2000, 0o644))[:1000]):
        d.ask(f"PUT {ARCHIVE}/tmp", body)
