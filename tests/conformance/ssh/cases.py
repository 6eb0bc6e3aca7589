"""Plays each case against the server that MISFIRE_SSH_* name, and prints what it saw as JSON."""

import json
import os
import socket
import stat
import sys
import time

import paramiko

CASES = {}
# Long enough for a real machine under load to get from one step of a command to the next.
PAUSE = 0.5


def case(function):
    CASES[function.__name__] = function


def connect():
    transport = paramiko.Transport(
        (os.environ["MISFIRE_SSH_HOST"], int(os.environ["MISFIRE_SSH_PORT"])))
    key = paramiko.Ed25519Key(filename=os.environ["MISFIRE_SSH_KEY"])
    transport.connect(username="user", pkey=key)
    return transport


def start(transport, command, terminal=False):
    channel = transport.open_session()
    if terminal:
        channel.get_pty("vt100")
    channel.exec_command(command)
    return channel


def outcome(channel):
    return [channel.makefile().read().decode(), channel.makefile_stderr().read().decode(),
            channel.recv_exit_status()]


def run(transport, command, terminal=False):
    return outcome(start(transport, command, terminal))


def attempt(action, *arguments):
    try:
        return action(*arguments)
    except (OSError, paramiko.SSHException) as error:
        return f"{type(error).__name__}: {error}"


def files_after_a_cut(transport, command, terminal=False):
    doomed = connect()
    script = f"mkdir cut; cd cut; echo begun; {command}"
    channel = start(doomed, script, terminal)
    channel.makefile().readline()
    doomed.sock.shutdown(socket.SHUT_RDWR)
    time.sleep(4 * PAUSE)
    return run(transport, "cd cut; grep -r '' . | sort; cd; rm -r cut")[0]


@case
def output_and_status(transport):
    return run(transport, "echo out; echo err >&2; exit 7")


@case
def killed_by_a_signal(transport):
    return run(transport, "echo part; kill -KILL $$")


@case
def input_to_its_end(transport):
    channel = start(transport, "wc -c")
    channel.sendall(b"x" * 3_000_000)
    channel.shutdown_write()
    return outcome(channel)


@case
def more_output_than_the_window(transport):
    return len(run(transport, "head -c 5000000 /dev/zero")[0])


@case
def folder_and_variables(transport):
    channel = transport.open_session()
    channel.update_environment({"LC_CHOSEN": "taken", "OTHER": "dropped"})
    channel.exec_command('test "$PWD" = "$HOME" && echo $USER $LOGNAME $LC_CHOSEN $OTHER')
    return outcome(channel)


@case
def terminal(transport):
    return run(transport, "echo $TERM; echo err >&2; test -t 0", terminal=True)


@case
def shell_without_a_terminal(transport):
    channel = transport.open_session()
    channel.invoke_shell()
    channel.sendall(b"echo one\nexit 3\n")
    return outcome(channel)


@case
def background_job_holds_the_channel(transport):
    channel = start(transport, f"(sleep {2 * PAUSE}; echo late) & echo early")
    return [channel.recv_exit_status(), channel.eof_received, outcome(channel)]


@case
def redirected_job_does_not(transport):
    began = time.monotonic()
    return [run(transport, "sleep 5 >/dev/null 2>&1 &"), time.monotonic() - began < 4]


@case
def ten_channels_at_most(_):
    with connect() as transport:
        channels = [attempt(transport.open_session) for _ in range(11)]
        return [isinstance(channel, paramiko.Channel) for channel in channels]


@case
def cut_of_a_silent_command(transport):
    return files_after_a_cut(transport, f"sleep {PAUSE}; echo yes > done")


@case
def cut_of_a_command_that_writes(transport):
    return files_after_a_cut(
        transport, f"sleep {PAUSE}; echo yes > before; echo more; echo yes > after")


@case
def cut_of_a_child_that_writes(transport):
    return files_after_a_cut(transport, f"sleep {PAUSE}; seq 3; echo $? > status")


@case
def cut_of_a_command_that_reads(transport):
    return files_after_a_cut(transport, "cat; echo $? > status")


@case
def cut_on_a_terminal(transport):
    return files_after_a_cut(transport, f"sleep {PAUSE}; echo yes > done", terminal=True)


@case
def cut_on_a_terminal_that_is_ignored(transport):
    return files_after_a_cut(
        transport, f"trap '' HUP; sleep {PAUSE}; echo yes > done", terminal=True)


@case
def sftp_writes_and_reads(transport):
    sftp = transport.open_sftp_client()
    seen = []
    for mode, offset, text in ("w", 0, "0123456789"), ("r+", 2, "ab"), ("a", 0, "end"), \
            ("r+", 15, "far"), ("w+", 0, "new"):
        with sftp.open("file", mode) as file:
            file.seek(offset)
            file.write(text)
            file.flush()
            seen.append(run(transport, "cat file")[0])
    with sftp.open("file") as file:
        file.seek(1)
        return [*seen, file.read().decode(), file.stat().st_size, attempt(file.truncate, 1)]


@case
def sftp_refusals(transport):
    sftp = transport.open_sftp_client()
    run(transport, "mkdir full; touch full/a full/b locked; chmod 0 locked")
    return [attempt(*call) for call in [
        (sftp.open, "missing"), (sftp.open, "missing", "r+"), (sftp.open, "full/a", "wx"),
        (sftp.open, "full", "w"), (sftp.open, "locked"), (sftp.open, "full/a/below", "w"),
        (sftp.stat, "missing"), (sftp.mkdir, "full"), (sftp.rmdir, "full"), (sftp.remove, "full"),
        (sftp.remove, "missing"), (sftp.listdir, "full/a"), (sftp.readlink, "full/a"),
        (sftp.rename, "full/a", "full/b"), (sftp.rename, "missing", "other"),
        (sftp.posix_rename, "full/a", "full/b"), (sftp.listdir, "full"),
        (sftp.open("full").read,)]]


@case
def sftp_attributes_and_links(transport):
    sftp = transport.open_sftp_client()
    sftp.mkdir("shown", 0o750)
    sftp.open("shown/file", "w").close()
    sftp.truncate("shown/file", 12)
    sftp.chmod("shown/file", 0o4750)
    sftp.utime("shown/file", (1e9, 1e9))
    [entry] = sftp.listdir_attr("shown")
    sftp.symlink("file", "shown/link")
    return [entry.longname, entry.st_mtime, stat.filemode(sftp.stat("shown").st_mode),
            stat.filemode(sftp.lstat("shown/link").st_mode), sftp.stat("shown/link").st_size,
            sftp.readlink("shown/link"),
            sftp.normalize("shown/../shown/link").removeprefix(sftp.normalize("."))]


if __name__ == "__main__":
    with connect() as shared:
        json.dump({name: play(shared) for name, play in CASES.items()}, sys.stdout, indent=1)
    print()
