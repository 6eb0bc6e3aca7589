"""The stream of events."""

import json
import time

from engine_client import case, pick
from engine_commands import IDLE


def listen(d, **filters):
    return d.send(d.filtered("GET /events?", **filters))


def heard(stream, last):
    events = [json.loads(stream.head.readline())]
    while events[-1]["Action"] != last:
        events.append(json.loads(stream.head.readline()))
    stream.close()
    return events


def actions(d, stream, last):
    events = heard(stream, last)
    d.note("actions", [event["Action"] for event in events])
    return events


@case
def events_of_a_life(d):
    stream = listen(d, type=["container"], container=["@c"])
    d.run(["false"], Labels={"k": "v"})
    d.do("DELETE /containers/@c")
    for event in heard(stream, "destroy"):
        event["Actor"]["Attributes"].pop("execDuration", None)
        d.note(sorted(event), pick(event, "Type Action Actor scope status id from"))


@case
def events_of_a_stop(d):
    d.start()
    stream = listen(d, type=["container"], container=["@c"], event=["kill", "stop"])
    d.do("POST /containers/@c/stop?t=1")
    d.note("signals", [event["Actor"]["Attributes"].get("signal")
                       for event in actions(d, stream, "stop")])


@case
def events_of_an_exec(d):
    d.start()
    stream = listen(d, type=["container"], container=["@c"])
    d.do(f"POST {d.exec(['sh', '-c', 'exit 3'])}/start", {})
    d.note("end", actions(d, stream, "exec_die")[-1]["Actor"]["Attributes"])


@case
def events_of_pause_and_rename(d):
    made = d.start()
    stream = listen(d, type=["container"], container=[made])
    for line in ("pause", "unpause", "rename?name=@d"):
        d.do(f"POST /containers/@c/{line}")
    d.note("rename", actions(d, stream, "rename")[-1]["Actor"]["Attributes"])


@case
def events_of_health(d):
    stream = listen(d, container=["@c"], event=["health_status"])
    d.start(Healthcheck={"Test": ["CMD", "true"], "Interval": 200_000_000})
    actions(d, stream, "health_status: healthy")


@case
def events_of_a_network(d):
    stream = listen(d, network=["@n"], type=["network"])
    d.do("POST /networks/create", {"Name": "@n"})
    d.run(["true"], HostConfig={"NetworkMode": "@n"})
    d.do("DELETE /networks/@n")
    for event in heard(stream, "destroy"):
        d.note(sorted(event), pick(event, "Type Action Actor"))


@case
def events_of_a_volume(d):
    stream = listen(d, volume=["@v"], type=["volume"])
    d.do("POST /volumes/create", {"Name": "@v"})
    d.do("DELETE /volumes/@v")
    for event in heard(stream, "destroy"):
        d.note(sorted(event), pick(event, "Type Action Actor"))


@case
def events_of_an_image(d):
    d.create(IDLE)
    stream = listen(d, type=["image"])
    d.do("POST /commit?container=@c&repo=@i")
    d.do("DELETE /images/@i")
    for event in heard(stream, "delete"):
        d.note(sorted(event), pick(event, "Type Action Actor status id"))


@case
def events_by_label(d):
    stream = listen(d, label=["case=@"])
    d.create(IDLE, "other")
    d.create(IDLE, Labels={"case": "@"})
    d.note("names", [event["Actor"]["Attributes"]["name"] for event in heard(stream, "create")])


@case
def events_since_and_until(d):
    stream = listen(d, type=["container"], container=["@c"])
    d.run(["sleep", "0.1"])
    started, ended = ["%d.%09d" % divmod(event["timeNano"], 10**9)
                      for event in heard(stream, "die")[1:]]
    time.sleep(0.1)
    line = d.filtered(f"GET /events?since={started}&until={ended}&", type=["container"],
                      container=["@c"])
    d.note(line, [json.loads(event)["Action"] for event in d.do(line).read().splitlines()])


@case
def events_refused(d):
    d.ask("GET /events?since=x")
    d.ask("GET /events?since=20&until=10")
