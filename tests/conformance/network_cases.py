"""Networks and published ports."""

from engine_client import case, pick
from engine_commands import IDLE

NETWORK = "Name Id Created Scope Driver EnableIPv6 Internal Attachable Ingress Options Labels"


def network(d, name="n", **config):
    return d.do("POST /networks/create", {"Name": "@" + name, **config}).json()["Id"]


def memberships(d, name="c"):
    settings = d.do(f"GET /containers/@{name}/json").json()["NetworkSettings"]
    d.note("networks", {key: bool(end["IPAddress"]) for key, end in settings["Networks"].items()})


def members(d):
    found = d.do("GET /networks/@n").json()["Containers"]
    d.note("members", sorted(end["Name"] for end in found.values()))


def networks(d, **filters):
    line = d.filtered("GET /networks?", **{"name": ["@"], **filters})
    d.note(line, sorted(entry["Name"] for entry in d.do(line).json()))


@case
def network_predefined(d):
    for name in ("bridge", "host", "none"):
        d.ask(f"GET /networks/{name}", fields="Name Scope Driver Internal Labels")
        d.ask(f"DELETE /networks/{name}")
    networks(d, name=[], type=["builtin"])


@case
def network_create(d):
    d.ask("POST /networks/create", {"Name": "@n", "Labels": {"k": "v"}, "Attachable": True})
    d.ask("GET /networks/@n", fields=NETWORK + " Containers IPAM.Driver")


@case
def network_internal_with_a_subnet(d):
    network(d, Internal=True, IPAM={"Config": [{"Subnet": "10.77.0.0/24", "Gateway": "10.77.0.1"}]})
    d.ask("GET /networks/@n", fields="Internal IPAM.Config")


@case
def network_name_conflict(d):
    network(d)
    d.ask("POST /networks/create", {"Name": "@n"})
    d.ask("POST /networks/create", {"Name": "bridge"})


@case
def network_by_id_or_prefix(d):
    made = network(d)
    d.note("names", [d.do(f"GET /networks/{key}").json()["Name"] for key in (made, made[:12])])


@case
def network_unknown(d):
    d.create(IDLE)
    d.ask("DELETE /networks/@gone")
    d.ask("POST /networks/@gone/disconnect", {"Container": "@c"})


@case
def network_list_filters(d):
    network(d, "one", Labels={"team": "a"})
    network(d, "two", Labels={"team": "b"})
    for filters in ({}, {"label": ["team=a"]}, {"name": ["@t"]}, {"driver": ["host"]}):
        networks(d, **filters)
    d.ask(d.filtered("GET /networks?", colour=["red"]))


@case
def network_remove(d):
    network(d)
    d.ask("DELETE /networks/@n")
    d.ask("GET /networks/@n")


@case
def network_in_use_only_while_its_container_runs(d):
    network(d)
    d.start(HostConfig={"NetworkMode": "@n"})
    d.ask("DELETE /networks/@n")
    d.do("POST /containers/@c/kill")
    d.ask("DELETE /networks/@n")


@case
def network_gives_an_address_while_running(d):
    network(d)
    d.create(IDLE, HostConfig={"NetworkMode": "@n"})
    for step in ("start", "kill"):
        memberships(d)
        members(d)
        d.do(f"POST /containers/@c/{step}")
    memberships(d)
    members(d)


@case
def network_default_host_and_none(d):
    for name in ("default", "host", "none"):
        d.start(name=name, HostConfig={"NetworkMode": name})
        memberships(d, name)


@case
def network_aliases_and_a_fixed_address(d):
    network(d, IPAM={"Config": [{"Subnet": "10.78.0.0/24"}]})
    wanted = {"Aliases": ["db"], "IPAMConfig": {"IPv4Address": "10.78.0.9"}}
    d.start(HostConfig={"NetworkMode": "@n"}, NetworkingConfig={"EndpointsConfig": {"@n": wanted}})
    (end,) = d.do("GET /containers/@c/json").json()["NetworkSettings"]["Networks"].values()
    d.note("endpoint", pick(end, "Aliases IPAddress IPPrefixLen Gateway NetworkID"))


@case
def network_missing_at_start(d):
    d.create(IDLE, HostConfig={"NetworkMode": "@gone"})
    d.ask("POST /containers/@c/start")
    d.ask("GET /containers/@c/json", fields="State.Status State.ExitCode State.Error")


@case
def network_connect_and_disconnect(d):
    network(d)
    d.start()
    for verb in ("connect", "connect", "disconnect", "disconnect"):
        d.ask(f"POST /networks/@n/{verb}", {"Container": "@c"})
        memberships(d)
    d.ask("POST /networks/@n/connect", {"Container": "@gone"})


@case
def network_prune_spares_one_in_use(d):
    for name in ("n", "idle"):
        network(d, name, Labels={"case": "@"})
    d.start(HostConfig={"NetworkMode": "@n"})
    d.ask(d.filtered("POST /networks/prune?", label=["case=@"]))


def publish(d, host_port="", name="c"):
    bindings = {"80/tcp": [{"HostIp": "127.0.0.1", "HostPort": host_port}]}
    d.create(IDLE, name, ExposedPorts={"80/tcp": {}, "81/tcp": {}},
             HostConfig={"PortBindings": bindings})


def ports(d):
    found = d.do("GET /containers/@c/json").json()["NetworkSettings"]["Ports"]
    d.note("ports", {port: bound and [[end["HostIp"], end["HostPort"].isdigit()] for end in bound]
                     for port, bound in found.items()})
    return found


@case
def port_published_while_running(d):
    publish(d)
    for step in ("start", "kill"):
        ports(d)
        d.do(f"POST /containers/@c/{step}")
    ports(d)
    d.ask("GET /containers/@c/json", fields="Config.ExposedPorts HostConfig.PortBindings")


@case
def port_in_the_list(d):
    publish(d)
    d.do("POST /containers/@c/start")
    (entry,) = d.do(d.filtered("GET /containers/json?", name=["@"])).json()
    d.note("ports", sorted([port["PrivatePort"], port["Type"], port.get("IP"), "PublicPort" in port]
                           for port in entry["Ports"]))


@case
def port_taken(d):
    publish(d)
    d.do("POST /containers/@c/start")
    taken = ports(d)["80/tcp"][0]["HostPort"]
    publish(d, taken, "second")
    refused = d.send("POST /containers/@second/start")
    d.note(refused.status, refused.json()["message"].replace(f":{taken} ", ":<port> "))


@case
def port_publish_all(d):
    d.start(ExposedPorts={"80/tcp": {}}, HostConfig={"PublishAllPorts": True})
    bound = d.do("GET /containers/@c/json").json()["NetworkSettings"]["Ports"]["80/tcp"]
    d.note("first", [bound[0]["HostIp"], bound[0]["HostPort"].isdigit()])
