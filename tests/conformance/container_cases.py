"""The daemon itself, and a container's life."""

import time

from engine_client import case, pick
from engine_commands import ABSENT_IMAGE, IDLE, IMAGE, JOB, POLITE

TRUE = {"Image": IMAGE, "Cmd": ["true"]}
AUTO_REMOVE = {"HostConfig": {"AutoRemove": True}}


@case
def ping(d):
    for line in ("GET /_ping", "HEAD /_ping", f"GET /v{d.version}/_ping"):
        head = d.ask(line).head
        d.note("headers", [head.getheader(name) for name in ("Api-Version", "Ostype")])


@case
def version_and_info(d):
    # The fake says that it is the old daemon to any client that asks for an old version.
    asked = "1.24" if d.version == "1.41" else d.version
    d.ask(f"GET /v{asked}/version", fields="ApiVersion MinAPIVersion Os")
    d.ask("GET /info", fields="OSType LoggingDriver Swarm.LocalNodeState Swarm.ControlAvailable")


@case
def version_too_new(d):
    d.ask("GET /v1.99/containers/json")


@case
def unknown_container(d):
    for line in ("GET C/json", "POST C/start", "POST C/stop", "POST C/wait", "POST C/restart",
                 "DELETE C", "GET C/logs?stdout=1", "GET C/archive?path=/"):
        d.ask(line.replace("C", "/containers/@gone"))
    d.ask("POST /containers/@gone/exec", {"Cmd": ["true"]})


@case
def kill_unknown_container(d):
    d.ask("POST /containers/@gone/kill")


@case
def inspect_tries_other_kinds(d):
    for path in ("containers/X/json", "images/X/json", "networks/X", "volumes/X", "plugins/X/json"):
        d.ask("GET /" + path.replace("X", "@gone"))


@case
def image_inspect(d):
    for name in (IMAGE, IMAGE + ":latest", "docker.io/library/" + IMAGE):
        image = d.ask(f"GET /images/{name}/json", fields="Id RepoTags Os").json()["Id"]
    d.ask(f"GET /images/{image}/json", fields="RepoTags")


@case
def image_absent(d):
    d.ask(f"GET /images/{ABSENT_IMAGE}/json")
    d.ask(f"GET /images/{ABSENT_IMAGE}/tool:2/json")
    d.ask("POST /containers/create", {**TRUE, "Image": ABSENT_IMAGE})


@case
def image_name_invalid(d):
    d.ask("POST /containers/create", {**TRUE, "Image": "Upper"})
    d.ask("POST /images/create?fromImage=Upper&tag=1")


@case
def create(d):
    d.ask("POST /containers/create?name=@c", {**TRUE, "Unknown": None}, fields="Id")
    d.state()


@case
def create_name_conflict(d):
    d.create(IDLE)
    d.ask("POST /containers/create?name=@c", TRUE)
    d.ask("DELETE /containers/@c")
    d.ask("POST /containers/create?name=/@c", TRUE, fields="Id")


@case
def create_name_invalid(d):
    for name in ("x", "-ab", "a%20b"):
        d.ask(f"POST /containers/create?name={name}", TRUE)


@case
def create_from_nothing(d):
    d.ask("POST /containers/create", {})
    d.ask("POST /containers/create", {"Image": ""})


@case
def inspect_config(d):
    d.create(["a b"], Entrypoint=["echo", "-n"], Env=["K=v"], Labels={"k": "v"}, User="7",
             WorkingDir="/srv", Tty=True)
    config = "Cmd Entrypoint Env Labels User WorkingDir Tty OpenStdin StdinOnce Image".split()
    d.ask("GET /containers/@c/json", fields=" ".join("Config." + key for key in config)
          + " Id Name Path Args Image Created RestartCount ExecIDs Mounts HostConfig.LogConfig")


@case
def inspect_by_id_or_prefix(d):
    made = d.create(IDLE)
    d.note("names", [d.do(f"GET /containers/{key}/json").json()["Name"]
                     for key in (made, made[:12])])


@case
def start_twice(d):
    d.create(IDLE)
    d.ask("POST /containers/@c/start")
    d.ask("POST /containers/@c/start")
    d.state()


@case
def start_with_a_body(d):
    d.create(IDLE)
    d.ask("POST /containers/@c/start", {"Privileged": False})
    d.ask("POST /containers/@c/start", {})


@case
def start_runs_an_exited_container_again(d):
    d.run(["echo", "once"])
    d.ask("POST /containers/@c/start")
    d.ask("POST /containers/@c/wait")
    d.ask("GET /containers/@c/logs?stdout=1")


@case
def start_missing_executable(d):
    for name, program in (("c", "nope"), ("d", "./nope")):
        d.create([program], name)
        d.ask(f"POST /containers/@{name}/start")
        d.state(name)
        d.ask(f"POST /containers/@{name}/wait")
    d.ask("POST /containers/@c/restart")


@case
def start_missing_executable_with_auto_remove(d):
    d.create(["nope"], **AUTO_REMOVE)
    waiting = d.send("POST /containers/@c/wait?condition=removed")
    d.ask("POST /containers/@c/start")
    d.hear(waiting, "StatusCode")
    d.state()


@case
def start_missing_executable_in_a_shell(d):
    d.run(["sh", "-c", "nope"])
    d.state()


@case
def wait_never_started(d):
    d.create(JOB)
    d.ask("POST /containers/@c/wait")


@case
def wait_running_then_exited(d):
    d.start(JOB)
    for query in ("", "", "?condition=not-running", "?condition=unknown"):
        d.ask("POST /containers/@c/wait" + query)
    d.state()


@case
def wait_next_exit(d):
    d.run(["false"])
    waiting = d.send("POST /containers/@c/wait?condition=next-exit")
    d.note("pending", waiting.pending())
    d.do("POST /containers/@c/start")
    d.hear(waiting)


@case
def wait_removed(d):
    d.run(["false"])
    waiting = d.send("POST /containers/@c/wait?condition=removed")
    d.note("pending", waiting.pending())
    d.do("DELETE /containers/@c")
    d.hear(waiting)


@case
def auto_remove(d):
    d.create(JOB, **AUTO_REMOVE)
    waiting = d.send("POST /containers/@c/wait?condition=removed")
    d.do("POST /containers/@c/start")
    d.hear(waiting)
    time.sleep(0.5)
    d.state()


@case
def stop_kills_after_the_grace(d):
    d.start()
    d.ask("POST /containers/@c/stop?t=1")
    d.state()
    d.ask("POST /containers/@c/stop")


@case
def stop_a_polite_command(d):
    d.start(POLITE)
    d.await_output()
    d.ask("POST /containers/@c/stop")
    d.state()


@case
def stop_timeout_from_create(d):
    d.start(StopTimeout=1)
    began = time.monotonic()
    d.ask("POST /containers/@c/stop")
    d.note("before the usual grace", time.monotonic() - began < 10)


@case
def stop_never_started(d):
    d.create(IDLE)
    d.ask("POST /containers/@c/stop")
    d.ask("POST /containers/@c/stop?t=x")


@case
def kill(d):
    d.start()
    d.ask("POST /containers/@c/kill")
    d.state()
    d.ask("POST /containers/@c/kill")


@case
def kill_with_signals_that_pid_1_ignores(d):
    d.start()
    for signal in ("TERM", "SIGINT", "1", "CONT", "zz"):
        d.ask(f"POST /containers/@c/kill?signal={signal}")
    d.state()


@case
def restart_running(d):
    d.start(POLITE)
    d.await_output()
    waiting = d.send("POST /containers/@c/wait")
    d.ask("POST /containers/@c/restart")
    d.hear(waiting)
    d.state()


@case
def restart_never_started(d):
    d.create(IDLE)
    d.ask("POST /containers/@c/restart")
    d.state()


@case
def restart_keeps_an_auto_remove_container(d):
    d.start(**AUTO_REMOVE)
    d.ask("POST /containers/@c/restart?t=1")
    d.state()


@case
def remove_running(d):
    d.start()
    waiting = d.send("POST /containers/@c/wait")
    d.ask("DELETE /containers/@c?force=False")
    d.ask("DELETE /containers/@c?force=True")
    d.hear(waiting)
    d.state()


@case
def resize(d):
    d.create(IDLE, Tty=True)
    d.ask("POST /containers/@c/resize?h=24&w=80")
    d.do("POST /containers/@c/start")
    d.ask("POST /containers/@c/resize?h=24&w=80")
    d.ask("POST /containers/@c/resize")


def three_containers(d):
    d.run(["false"], "old", Labels={"team": "a", "tier": "db"})
    d.start(IDLE, "box", Labels={"team": "a"})
    d.create(["echo", "a b"], "sandbox")


@case
def list_newest_first(d):
    three_containers(d)
    for query in ("all=0", "all=true", "limit=2", "limit=-1&all=1"):
        d.names(query)
    for entry in d.do('GET /containers/json?all=1&filters={"name":{"@":true}}').json():
        d.note(entry["Status"].split()[0], pick(entry, "Id Names Image ImageID Command State "
                                                       "Labels Ports Mounts"))


@case
def list_by_label(d):
    three_containers(d)
    for labels in (["team"], ["team=a", "tier=db"], ["team=b"]):
        d.names(label=labels)


@case
def list_by_name(d):
    three_containers(d)
    for names in (["@.*box"], ["^@box$"], ["^/@box$"], ["@old", "@sand"]):
        d.names(name=names)


@case
def list_by_state(d):
    three_containers(d)
    d.names("all=0", status=["exited", "created"])
    d.names(exited=["1"])
    d.names(exited=["0"])
    d.names(health=["healthy"])


@case
def list_by_age_id_and_image(d):
    three_containers(d)
    d.names(before=["@box"])
    d.names(since=["@box"])
    d.names(id=[d.created[0]])
    d.names(ancestor=[IMAGE + ":latest"])
    d.names(ancestor=[ABSENT_IMAGE])


@case
def list_invalid_filters(d):
    for name in ("colour", "status", "exited", "health", "before"):
        d.ask('GET /containers/json?filters={"%s":["zz"]}' % name)
    d.ask("GET /containers/json?limit=x")
