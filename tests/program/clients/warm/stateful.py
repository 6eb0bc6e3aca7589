"""Sets up the state named by its first argument, makes a request, and checks that state afterwards.

It writes "s" to the named pipe `events` when it starts, and "e" when it ends. Wrong state gives a
wrong answer, and so a finding.
"""

import atexit
import fcntl
import http.client
import mmap
import os
import select
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

EVENTS = os.path.abspath("events")
HOST, PORT = os.environ["MISFIRE_SANDBOX_URL"].removeprefix("http://").split(":")
TEMPORARY = Path(tempfile.gettempdir())
LIST = b"GET /process HTTP/1.1\r\nHost: box\r\n"


def tell(event):
    with open(EVENTS, "w") as pipe:
        pipe.write(event)


def nothing():
    yield
    yield True


def pipe():
    reader, writer = os.pipe()
    os.write(writer, b"waiting")
    yield
    os.write(writer, b" more")
    yield os.read(reader, 99) == b"waiting more"


def socket_pair():
    one, other = socket.socketpair()
    alone, gone = socket.socketpair()
    one.send(b"there")
    gone.send(b"bye")
    gone.close()
    yield
    other.send(b"back")
    yield [other.recv(9), one.recv(9), alone.recv(9), alone.recv(9)] == [
        b"there", b"back", b"bye", b""]


def epoll():
    counter, poller = os.eventfd(0), select.epoll()
    poller.register(counter, select.EPOLLIN)
    twin = select.epoll.fromfd(os.dup(poller.fileno()))
    os.eventfd_write(counter, 26)
    yield
    poller.unregister(counter)
    unseen = twin.poll(0)
    twin.register(counter, select.EPOLLIN)
    yield not unseen and poller.poll(0) and os.eventfd_read(counter) == 26


def libc():
    # Not for every state, because a compiled module can change how Python ends.
    import ctypes
    return ctypes.CDLL(None)


def timerfd(seconds, interval=0, flags=os.O_NONBLOCK):
    timer = libc().timerfd_create(time.CLOCK_MONOTONIC, flags)
    set_timerfd(timer, seconds, interval)
    return timer


def set_timerfd(timer, seconds, interval=0):
    assert libc().timerfd_settime(timer, 0, struct.pack("4l", interval, 0, seconds, 0), None) == 0


def expirations(timer):
    try:
        return os.eventfd_read(timer)
    except BlockingIOError:
        return 0


def timerfds():
    began, woken = time.monotonic(), []
    armed, disarmed, unread, ticking = timerfd(5000), timerfd(0), timerfd(1), timerfd(300, 300)
    twin, poller = os.dup(armed), select.epoll()
    poller.register(armed, select.EPOLLIN)
    blocking = timerfd(4000, flags=os.O_CLOEXEC)
    reader = threading.Thread(target=lambda: woken.append(expirations(blocking)))
    reader.start()
    time.sleep(1000)
    yield
    seen = [expirations(timer) for timer in (armed, disarmed, unread, unread)]
    set_timerfd(disarmed, 1)
    new = timerfd(2)
    seen += [poller.poll(), round(time.monotonic() - began), expirations(twin), expirations(armed)]
    seen += [expirations(timer) for timer in (disarmed, new, ticking)]
    seen += [os.get_inheritable(armed), os.get_inheritable(blocking)]
    yield woken == [1] and seen == [
        0, 0, 1, 0, [(armed, select.EPOLLIN)], 5000, 1, 0, 1, 1, 16, True, False]


def closed_timerfds():
    os.close(timerfd(0))
    os.close(timerfd(100, 1))
    ticking = timerfd(100, 1)
    yield
    os.close(ticking)
    # If a timer went on waking it, this would count as making no progress.
    time.sleep(2000)
    yield True


def epoll_events():
    poller, edge = select.epoll(), select.EPOLLIN | select.EPOLLET
    told = [timerfd(1), os.eventfd(1), *os.pipe()]
    os.write(told[3], b"x")
    order = [4, 2, 6, 3, 7, 5]
    timers = {timerfd(seconds): seconds for seconds in order}
    for descriptor in [*told[:3], *timers]:
        poller.register(descriptor, edge if timers.get(descriptor, 0) % 2 == 0 else select.EPOLLIN)
    time.sleep(1.5)
    poller.poll(0)
    time.sleep(10)
    yield
    yield [timers.get(ready) for ready, _ in poller.poll(0)] == sorted(order)


def moved_timerfds():
    """An epoll set goes on watching a timer under a number that is closed, or is another's."""
    poller, first, second = select.epoll(), timerfd(5000), timerfd(6000)
    for timer in (first, second):
        poller.register(timer, select.EPOLLIN | select.EPOLLONESHOT)
        os.dup(timer)
    os.dup2(timerfd(0), second, inheritable=False)
    os.close(first)
    yield
    seen = [poller.poll(9000), poller.poll(9000), expirations(second), os.get_inheritable(second)]
    yield seen == [[(first, select.EPOLLIN)], [(second, select.EPOLLIN)], 0, False]


def file_position():
    source = os.open(__file__, os.O_RDONLY)
    twin, separate = os.dup(source), os.open(__file__, os.O_RDONLY)
    os.read(source, 3)
    yield
    yield [os.read(file, 4) for file in (source, twin, separate)] == [b"Sets", b" up ", b'"""S']


def temporary_folder():
    (TEMPORARY / "work").mkdir()
    os.chdir(TEMPORARY / "work")
    log = open("log", "a+", buffering=1)
    log.write("first\n")
    os.symlink("log", "link")
    yield
    log.write("second\n")
    os.mkdir("new")
    yield Path("link").read_text() == "first\nsecond\n"


def deleted_file():
    file = tempfile.TemporaryFile(buffering=0)
    file.write(b"first")
    yield
    file.write(b" second")
    whole = os.pread(file.fileno(), 99, 0)
    file.truncate(0)
    yield whole == b"first second"


def deadlines():
    began, woken = time.monotonic(), []
    signal.signal(signal.SIGALRM, lambda *_: woken.append(round(time.monotonic() - began)))
    signal.alarm(5000)
    sleeper = threading.Thread(target=time.sleep, args=[6000])
    sleeper.start()
    time.sleep(1000)
    yield
    sleeper.join()
    yield woken == [5000] and round(time.monotonic() - began) == 6000


def own_ids():
    ids, got = (os.getpid(), threading.get_native_id()), []
    signal.signal(signal.SIGUSR1, lambda *_: got.append(1))
    yield
    os.kill(ids[0], signal.SIGUSR1)
    signal.raise_signal(signal.SIGUSR1)
    parent = int(subprocess.check_output(["sh", "-c", "echo $PPID"]))
    yield ids == (os.getpid(), threading.get_native_id()) and len(got) == 2 and parent == ids[0]


def socket_timeout():
    quiet = socket.create_connection((HOST, PORT))
    quiet.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, struct.pack("ll", 1, 0))
    quiet.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    yield
    try:
        quiet.recv(1)
    except BlockingIOError:
        yield quiet.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


def unread_replies():
    kept, closed = (socket.create_connection((HOST, PORT)) for _ in range(2))
    kept.send(LIST + b"\r\n")
    time.sleep(1)
    closed.send(LIST + b"Connection: close\r\n\r\n")
    time.sleep(1)
    yield
    kept.settimeout(1)
    closed.settimeout(1)
    replies = [kept.recv(9999), closed.makefile("rb").read()]
    if not all(reply.endswith(b"[]") for reply in replies):
        sys.exit("a fault broke one")
    yield True


def early_output():
    print("before", flush=True)
    yield
    yield True


class Farewell:
    def __del__(self, write=os.write):
        write(1, b"finalized\n")


def finalizer_in_a_cycle():
    cycle = Farewell()
    cycle.itself = cycle
    yield
    yield True


def finalizer_in_a_module():
    select.farewell = Farewell()
    yield
    yield True


class Outbox:
    """Starts the job again as the interpreter ends, but only after a fault."""

    def __init__(self, connection):
        self.send = connection.sendall if connection else None

    def __del__(self):
        if self.send:
            self.send(b'POST /process HTTP/1.1\r\nHost: box\r\nContent-Length: 20\r\n\r\n'
                      b'{"command": "./job"}')


def old_finalizer_after_a_fault():
    select.outbox = Outbox(None)
    if (yield):
        select.outbox.__init__(socket.create_connection((HOST, PORT)))
    yield True


def new_finalizer_after_a_fault():
    if (yield):
        select.outbox = Outbox(socket.create_connection((HOST, PORT)))
    yield True


def database(journal="delete"):
    import sqlite3
    notes = sqlite3.connect("notes.db", isolation_level=None)
    notes.execute(f"pragma journal_mode={journal}")
    notes.execute("create table notes(why)")
    failed = yield
    if failed:
        notes.execute("insert into notes values (1)")
    yield notes.execute("select count(*) from notes").fetchone() == (bool(failed),)


def mapped_database():
    return database("wal")


def file_only_after_a_fault():
    if (yield):
        with open("failed", "x"):
            pass
    yield True


def child_process():
    child = subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    yield
    yield child.communicate(b"there")[0] == b"there"


def lock_folder():
    os.mkdir("lock")
    atexit.register(os.rmdir, "lock")
    yield
    yield os.path.isdir("lock")


def own_file():
    Path("log").write_text("first\n")
    yield
    with open("log", "a") as log:
        log.write("second\n")
    yield Path("log").read_text() == "first\nsecond\n"


def shared_memory():
    memory = mmap.mmap(-1, 1)
    yield
    memory[0] += 1
    yield memory[0] == 1


def locked_file():
    file = open(__file__)
    fcntl.flock(file, fcntl.LOCK_SH)
    yield
    yield subprocess.run(["flock", "-n", __file__, "true"]).returncode == 1


def listener():
    server = socket.create_server(("127.0.0.1", 0))
    os.dup2(server.fileno(), 50)
    server.close()
    server = socket.socket(fileno=50)
    yield
    yield socket.create_connection(server.getsockname())


def holding(descriptor):
    os.dup2(descriptor, 50)
    os.close(descriptor)
    yield
    yield True


def udp_socket():
    return holding(socket.socket(type=socket.SOCK_DGRAM).detach())


def watcher():
    return holding(libc().inotify_init())


def proc_file():
    return holding(os.open("/proc/self/stat", os.O_RDONLY))


def named_pipe():
    os.mkfifo(TEMPORARY / "queue")
    return holding(os.open(TEMPORARY / "queue", os.O_RDWR))


def ended_child():
    child = subprocess.Popen(["true"])
    time.sleep(1)
    yield
    yield child.wait() == 0


def is_a_copy():
    return os.readlink("/proc/self") != str(os.getpid())


def knows_it_is_a_copy():
    yield
    print(is_a_copy())
    yield True


def looks_itself_up_after_a_fault():
    failed = yield
    yield not failed or Path(f"/proc/{os.getpid()}/stat").read_text()


def copy_crashes_after_a_fault():
    failed = yield
    if failed and is_a_copy():
        os.kill(os.getpid(), signal.SIGKILL)
    yield not failed


def only_a_copy_is_wrong():
    failed = yield
    yield not (failed and is_a_copy())


def waits_after_a_fault():
    if (yield):
        tell("w")
        while True:
            pass
    yield True


tell("s")
atexit.register(tell, "e")
state = globals()[sys.argv[1]]()
next(state)
answer, failure = None, None
try:
    connection = http.client.HTTPConnection(HOST, int(PORT), timeout=30)
    connection.request("POST", "/process", '{"command": "./job", "waitForCompletion": true}')
    reply = connection.getresponse()
    answer = reply.read().decode().split('"stdout":')[1].split('"')[1]
except (OSError, IndexError, http.client.HTTPException) as error:
    failure = repr(error)
if not state.send(failure):
    answer, failure = "wrong state", None
if failure:
    sys.exit(failure)
if len(sys.argv) > 2:
    with open(sys.argv[2], "x") as out:
        out.write(answer)
print(answer)
