"""The four kinds of restart: SIGTERM or SIGKILL, with live-restore or without."""

import errno
import time

from engine_client import CASES
from engine_commands import IDLE, POLITE, SLOW, SURVIVOR

RESTARTS = {}
KINDS = [(signal, live) for live in (False, True) for signal in ("term", "kill")]


def under(kinds):
    def register(function):
        for signal, live in kinds:
            name = f"restart_{signal}{'_live' if live else ''}_{function.__name__}"
            CASES[name] = function
            RESTARTS[name] = {"signal": signal, "live_restore": live}
        return function
    return register


@under(KINDS)
def what_is_remembered(d):
    d.run(["echo", "kept"], "done")
    d.create(IDLE, "new")
    d.create(IDLE, "new-rm", HostConfig={"AutoRemove": True})
    d.start(POLITE, "rm", HostConfig={"AutoRemove": True})
    d.start(POLITE)
    d.await_output()
    execs = [d.exec(["true"]), d.exec(["true"]), d.exec(IDLE)]
    for path in execs[1:]:
        d.do(f"POST {path}/start", {"Detach": True})
    d.go_down()
    try:
        d.connect().close()
    except OSError as error:
        d.note("connect", errno.errorcode[error.errno])
    d.come_up()
    for name in ("done", "new", "new-rm", "rm", "c"):
        d.state(name)
    d.ask("GET /containers/@done/logs?stdout=1")
    for path in execs:
        d.exec_state(path)


@under(KINDS)
def calls_in_flight(d):
    d.start(StopTimeout=1)
    calls = [d.send("POST /containers/@c/wait"),
             d.send("GET /containers/@c/logs?stdout=1&follow=1"),
             d.send("POST /containers/@c/attach?stdout=1&stream=1", upgrade=True),
             d.send(f"POST {d.exec(IDLE)}/start", {}, upgrade=True)]
    time.sleep(1)
    d.go_down()
    for call in calls:
        d.hear(call)
    d.come_up()
    d.state()


@under(KINDS[1:])
def output_while_down(d):
    d.start(SURVIVOR, "survivor", StopTimeout=1)
    d.start(SLOW)
    d.await_output()
    d.go_down()
    time.sleep(8)
    d.come_up()
    d.state()
    d.ask("GET /containers/@c/logs?stdout=1")
    d.ask("GET /containers/@survivor/logs?stdout=1")
