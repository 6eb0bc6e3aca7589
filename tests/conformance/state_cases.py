"""Health checks, restart policies, pause, rename, top and stats."""

import time

from engine_client import case, pick
from engine_commands import IDLE, IMAGE

MILLISECOND = 1_000_000


def checked(d, *test, **settings):
    d.start(Healthcheck={"Test": test, "Interval": 200 * MILLISECOND, **settings})


def health(d, status):
    state = d.await_state(lambda state: state["Health"]["Status"] == status)
    d.note(status, pick(state["Health"]["Log"][0], "ExitCode Output Start End"))
    return state["Health"]


def status_word(d):
    (entry,) = d.do(d.filtered("GET /containers/json?all=1&", name=["@"])).json()
    d.note(entry["State"], entry["Status"].partition("(")[2])


@case
def health_starting(d):
    checked(d, "CMD", "true", Interval=60_000 * MILLISECOND)
    d.ask("GET /containers/@c/json", fields="State.Health Config.Healthcheck")
    status_word(d)


@case
def health_healthy(d):
    checked(d, "CMD-SHELL", "echo fine")
    d.note("streak", health(d, "healthy")["FailingStreak"])
    status_word(d)
    d.names(health=["healthy"])
    d.names(health=["none"])


@case
def health_unhealthy_after_its_retries(d):
    checked(d, "CMD-SHELL", "echo no >&2; exit 7", Retries=2)
    d.note("twice or more", health(d, "unhealthy")["FailingStreak"] >= 2)
    status_word(d)


@case
def health_recovers(d):
    checked(d, "CMD", "test", "-f", "/tmp/up", Retries=1)
    health(d, "unhealthy")
    d.do(f"POST {d.exec(['touch', '/tmp/up'])}/start", {})
    d.note("streak", d.await_state(lambda state: state["Health"]["Status"] == "healthy")
           ["Health"]["FailingStreak"])


@case
def health_check_that_times_out(d):
    checked(d, "CMD", "sleep", "60", Timeout=500 * MILLISECOND, Retries=1)
    health(d, "unhealthy")


@case
def health_failures_in_the_start_period_do_not_count(d):
    checked(d, "CMD", "false", Retries=1, StartPeriod=60_000 * MILLISECOND,
            StartInterval=200 * MILLISECOND)
    state = d.await_state(lambda state: len(state["Health"]["Log"]) > 1)
    d.note("health", pick(state["Health"], "Status FailingStreak"))


@case
def health_of_a_stopped_container(d):
    checked(d, "CMD", "true")
    health(d, "healthy")
    d.do("POST /containers/@c/kill")
    d.ask("GET /containers/@c/json", fields="State.Health.Status")


@case
def health_none(d):
    checked(d, "NONE")
    d.note("has health", "Health" in d.do("GET /containers/@c/json").json()["State"])


@case
def health_settings_refused(d):
    for settings in ({"Interval": 5}, {"Timeout": 5}, {"Retries": -1}):
        check = {"Test": ["CMD", "true"], **settings}
        d.ask("POST /containers/create", {"Image": IMAGE, "Cmd": IDLE, "Healthcheck": check})


def policy(name, retries=0, **host):
    return {"HostConfig": {"RestartPolicy": {"Name": name, "MaximumRetryCount": retries}, **host}}


@case
def policy_on_failure_gives_up(d):
    d.start(["sh", "-c", "echo ran; exit 4"], **policy("on-failure", 2))
    d.await_state(lambda state: state["Status"] == "exited")
    d.ask("GET /containers/@c/json", fields="RestartCount State.ExitCode HostConfig.RestartPolicy")
    d.ask("GET /containers/@c/logs?stdout=1")


@case
def policy_on_failure_leaves_a_success(d):
    d.run(["true"], **policy("on-failure"))
    time.sleep(1)
    d.ask("GET /containers/@c/json", fields="RestartCount State.Status")


@case
def policy_always_restarts_a_success(d):
    d.start(["sh", "-c", "test -f /tmp/f && exec sleep 600; touch /tmp/f"], **policy("always"))
    time.sleep(4)
    d.ask("GET /containers/@c/json", fields="RestartCount State.Status")


@case
def policy_yields_to_stop_and_kill(d):
    for name in ("stop", "kill"):
        d.start(name=name, StopTimeout=0, **policy("always"))
        d.do(f"POST /containers/@{name}/{name}")
        time.sleep(1)
        d.ask(f"GET /containers/@{name}/json", fields="RestartCount State.Status")


@case
def policy_refused(d):
    for wrong in (policy("sometimes"), policy("always", 2), policy("on-failure", -1),
                  policy("always", AutoRemove=True)):
        d.ask("POST /containers/create", {"Image": IMAGE, "Cmd": IDLE, **wrong})


def paused(d, command=IDLE):
    d.start(command)
    d.do("POST /containers/@c/pause")


@case
def pause_and_unpause(d):
    d.start()
    for verb in ("pause", "pause", "unpause", "unpause"):
        d.ask(f"POST /containers/@c/{verb}")
        d.ask("GET /containers/@c/json", fields="State.Status State.Running State.Paused")


@case
def pause_not_running(d):
    d.create(IDLE)
    d.ask("POST /containers/@c/pause")
    d.ask("POST /containers/@c/unpause")
    d.ask("POST /containers/@gone/pause")


@case
def pause_refuses_exec_start_attach_and_remove(d):
    paused(d)
    d.ask("POST /containers/@c/exec", {"Cmd": ["true"]})
    d.ask("POST /containers/@c/start")
    d.ask("POST /containers/@c/attach?stream=1&stdout=1", upgrade=True)
    d.ask("DELETE /containers/@c")


@case
def pause_holds_the_command(d):
    paused(d, ["sh", "-c", "sleep 2; echo woke"])
    time.sleep(3)
    d.ask("GET /containers/@c/logs?stdout=1")
    d.do("POST /containers/@c/unpause")
    d.ask("POST /containers/@c/wait")
    d.ask("GET /containers/@c/logs?stdout=1")


@case
def pause_in_the_list(d):
    paused(d)
    status_word(d)
    d.names("all=0")
    d.names(status=["running"])


@case
def pause_then_stop_or_kill(d):
    for name, line in (("c", "stop?t=1"), ("d", "kill")):
        d.start(name=name)
        d.do(f"POST /containers/@{name}/pause")
        d.ask(f"POST /containers/@{name}/{line}")
        d.ask(f"GET /containers/@{name}/json", fields="State.Status State.Paused State.ExitCode")


@case
def rename(d):
    d.start()
    d.ask("POST /containers/@c/rename?name=@d")
    d.ask("GET /containers/@d/json", fields="Name State.Status")
    d.ask("GET /containers/@c/json")


@case
def rename_frees_the_old_name(d):
    d.create(IDLE)
    d.do("POST /containers/@c/rename?name=/@d")
    d.create(IDLE)
    d.names()


@case
def rename_refused(d):
    d.create(IDLE)
    d.create(IDLE, "d")
    for name in ("@d", "@c", "", "a%20b"):
        d.ask(f"POST /containers/@c/rename?name={name}")
    d.ask("POST /containers/@gone/rename?name=@e")


@case
def top(d):
    d.start()
    table = d.ask("GET /containers/@c/top", fields="Titles").json()
    d.note("processes", [[row[0], row[-1]] for row in table["Processes"]])


@case
def top_not_running(d):
    d.create(IDLE)
    d.ask("GET /containers/@c/top")


@case
def stats_once(d):
    d.start()
    sample = d.do("GET /containers/@c/stats?stream=0").json()
    d.note("sample", pick(sample, "id name read preread pids_stats.current"))
    d.note("figures", [sample["memory_stats"]["usage"] > 0, sample["memory_stats"]["limit"] > 0,
                       sample["cpu_stats"]["system_cpu_usage"] > 0])


@case
def stats_not_running(d):
    d.create(IDLE)
    d.note("sample", pick(d.do("GET /containers/@c/stats?stream=0").json(), "name read"))
    d.ask("GET /containers/@gone/stats?stream=0")
