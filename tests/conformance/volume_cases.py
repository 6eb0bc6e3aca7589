"""Volumes, bind mounts and tmpfs."""

import tempfile
from pathlib import Path

from engine_client import case, pick, tar
from engine_commands import IDLE, IMAGE

AT_DATA = {"HostConfig": {"Binds": ["@v:/data"]}}


def volume(d, name="v", **config):
    d.do("POST /volumes/create", {"Name": "@" + name, **config})


def volumes(d, **filters):
    line = d.filtered("GET /volumes?", **{"name": ["@"], **filters})
    d.note(line, sorted(entry["Name"] for entry in d.do(line).json()["Volumes"]))


def mounts(d, fields="Type Name Destination Driver Mode RW"):
    found = d.do("GET /containers/@c/json").json()["Mounts"]
    d.note("mounts", [pick(mount, fields) for mount in found])
    return found


@case
def volume_create(d):
    fields = "Name Driver Labels Scope Options CreatedAt"
    d.ask("POST /volumes/create", {"Name": "@v", "Labels": {"k": "v"}}, fields=fields)
    d.ask("GET /volumes/@v", fields=fields)


@case
def volume_created_twice_is_the_first(d):
    volume(d, Labels={"k": "first"})
    d.ask("POST /volumes/create", {"Name": "@v", "Labels": {"k": "second"}}, fields="Labels")


@case
def volume_without_a_name(d):
    made = d.ask("POST /volumes/create", {}, fields="Name Labels").json()["Name"]
    d.ask(f"DELETE /volumes/{made}")


@case
def volume_name_invalid(d):
    d.ask("POST /volumes/create", {"Name": "a b"})


@case
def volume_unknown(d):
    d.ask("DELETE /volumes/@gone")
    d.ask("DELETE /volumes/@gone?force=1")


@case
def volume_in_use_until_its_container_is_removed(d):
    d.create(IDLE, **AT_DATA)
    d.ask("DELETE /volumes/@v")
    d.ask("DELETE /volumes/@v?force=1")
    d.do("DELETE /containers/@c?v=1")
    d.ask("DELETE /volumes/@v")


@case
def volume_list_filters(d):
    volume(d, "idle", Labels={"team": "a"})
    d.create(IDLE, **AT_DATA)
    for filters in ({}, {"label": ["team"]}, {"dangling": ["true"]}, {"dangling": ["false"]}):
        volumes(d, **filters)
    d.names(volume=["@v"])
    d.ask(d.filtered("GET /volumes?", colour=["red"]))


@case
def volume_shared_between_containers(d):
    d.start(name="reader", HostConfig={"Binds": ["@v:/in"]})
    d.output("echo hi > /data/f", **AT_DATA)
    d.ask(f"POST {d.exec(['cat', '/in/f'], 'reader')}/start", {})
    d.ask("GET /containers/@reader/archive?path=/in/f")


@case
def volume_read_only(d):
    d.start(HostConfig={"Binds": ["@v:/data:ro"]})
    mounts(d)
    script = "touch /data/f 2>/dev/null || echo refused"
    d.ask(f"POST {d.exec(['sh', '-c', script])}/start", {})
    d.ask("PUT /containers/@c/archive?path=/data", tar(("f", b"x", 0o644)))


@case
def volume_from_a_mount(d):
    mount = {"Type": "volume", "Source": "@v", "Target": "/data",
             "VolumeOptions": {"Labels": {"k": "v"}}}
    d.create(IDLE, HostConfig={"Mounts": [mount]})
    mounts(d)
    d.ask("GET /volumes/@v", fields="Labels")


@case
def volume_anonymous_goes_only_when_asked(d):
    for query in ("v=1", "v=0"):
        d.create(IDLE, Volumes={"/data": {}})
        (mount,) = mounts(d)
        d.do(f"DELETE /containers/@c?{query}")
        d.ask(f"DELETE /volumes/{mount['Name']}")


@case
def volume_of_another_container(d):
    d.output("echo hi > /data/f", **AT_DATA)
    d.output("cat /data/f", "second", HostConfig={"VolumesFrom": ["@c"]})


@case
def volume_takes_the_images_files_if_it_is_empty(d):
    d.build("RUN mkdir /data && echo image > /data/f", "t=@i")
    d.output("cat /data/f; echo changed > /data/f", Image="@i", **AT_DATA)
    d.output("cat /data/f", "second", Image="@i", **AT_DATA)


@case
def volume_prune_takes_named_ones_only_with_all(d):
    volume(d, Labels={"case": "@"})
    for filters in ({}, {"all": ["true"]}):
        d.ask(d.filtered("POST /volumes/prune?", label=["case=@"], **filters))


@case
def mount_refused(d):
    for host in ({"Binds": ["@v:data"]}, {"Binds": ["@v:/a", "@w:/a"]}, {"Binds": ["@v:/a:zz"]},
                 {"Mounts": [{"Type": "bind", "Source": "/@gone", "Target": "/a"}]}):
        d.ask("POST /containers/create", {"Image": IMAGE, "Cmd": IDLE, "HostConfig": host})


@case
def mount_of_a_folder(d):
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "f").write_text("from the host\n")
        d.output("cat /w/f", HostConfig={"Binds": [f"{folder}:/w:ro"]})
    mounts(d, "Type Destination Mode RW Propagation")


@case
def mount_of_a_tmpfs_is_empty_at_each_start(d):
    d.output("ls /scratch; touch /scratch/f; echo ran", HostConfig={"Tmpfs": {"/scratch": ""}})
    d.do("POST /containers/@c/start")
    d.do("POST /containers/@c/wait")
    d.ask("GET /containers/@c/logs?stdout=1")
