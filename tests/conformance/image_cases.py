"""Images: list, tag, remove, commit and prune."""

import json
from urllib.parse import quote

from engine_client import case, pick
from engine_commands import ABSENT_IMAGE, IDLE, IMAGE


def commit(d, query="repo=@i", body=None):
    return d.do(f"POST /commit?container=@c&{query}", body).json()["Id"]


def committed(d):
    """An image of this case's own, with no container that uses it."""
    d.create(IDLE, Labels={"case": "@"})
    return commit(d)


def images(d, query="", **filters):
    line = d.filtered(f"GET /images/json?{query}&", **filters)
    d.note(line, sorted(entry["RepoTags"] for entry in d.do(line).json()))


@case
def image_list_entry(d):
    committed(d)
    (entry,) = d.do(d.filtered("GET /images/json?", reference=["@i"])).json()
    d.note(sorted(entry), pick(entry, "Id ParentId RepoTags RepoDigests Labels Containers "
                                      "SharedSize"))


@case
def image_list_by_reference(d):
    committed(d)
    for name in ("repo=@i&tag=2", "repo=@owner/tool"):
        d.do(f"POST /images/@i/tag?{name}")
    for reference in ("@i", "@i:2", "@*", "@*/*", IMAGE, ABSENT_IMAGE):
        images(d, reference=[reference])


@case
def image_list_by_label_and_age(d):
    committed(d)
    commit(d, "repo=@newer")
    for filters in ({}, {"since": ["@i"]}, {"before": ["@newer"]}):
        images(d, label=["case=@"], **filters)


@case
def image_list_refused(d):
    for filters in ({"colour": ["red"]}, {"dangling": ["zz"]}, {"since": [ABSENT_IMAGE]}):
        d.ask(d.filtered("GET /images/json?", **filters))


@case
def image_that_loses_its_tag_dangles(d):
    committed(d)
    commit(d)
    for dangling in ("true", "false"):
        images(d, label=["case=@"], dangling=[dangling])


@case
def image_steps_are_listed_only_with_all(d):
    d.build("LABEL case=@\nENV a=1\nENV b=2", "t=@i")
    for query in ("all=0", "all=1"):
        images(d, query, label=["case=@"])


@case
def image_tag(d):
    made = committed(d)
    for query in ("repo=@j", "repo=@j:1", "repo=@j:1&tag=2", "repo=localhost:5000/@j&tag=A_b"):
        d.ask(f"POST /images/@i/tag?{query}")
    d.ask(f"GET /images/{made[7:19]}/json", fields="RepoTags RepoDigests")


@case
def image_tag_refused(d):
    d.ask(f"POST /images/{ABSENT_IMAGE}/tag?repo=@j")
    for query in ("repo=Upper", "repo=@j&tag=-x", "repo=a//b", "repo=sha256",
                  "repo=@j%40sha256:" + "1" * 64):
        d.ask(f"POST /images/{IMAGE}/tag?{query}")


@case
def image_tag_shares_the_image(d):
    d.do(f"POST /images/{IMAGE}/tag?repo=@j")
    d.output("echo hi", Image="@j")
    d.names(ancestor=[IMAGE])
    d.ask("DELETE /images/@j")
    d.ask("GET /containers/@c/json", fields="Config.Image")


@case
def image_remove(d):
    made = committed(d)
    d.ask("DELETE /images/@i")
    for name in ("@i", made):
        d.ask(f"GET /images/{name}/json")
        d.ask(f"DELETE /images/{name}")
    d.ask("POST /containers/create", {"Image": "@i", "Cmd": IDLE})


@case
def image_remove_by_id_with_two_tags(d):
    made = committed(d)
    d.do("POST /images/@i/tag?repo=@j")
    d.ask(f"DELETE /images/{made}")
    d.ask(f"DELETE /images/{made[7:19]}?force=1")


@case
def image_remove_with_a_stopped_container(d):
    made = committed(d)
    d.create(IDLE, "user", Image="@i")
    for line in ("@i", made, "@i?force=1"):
        d.ask(f"DELETE /images/{line}")
    d.ask("POST /containers/@user/start")


@case
def image_remove_with_a_running_container(d):
    made = committed(d)
    d.start(IDLE, "user", Image="@i")
    for line in (made + "?force=1", "@i?force=1"):
        d.ask(f"DELETE /images/{line}")
    d.ask(f"GET /images/{made}/json", fields="RepoTags")


@case
def image_remove_takes_its_untagged_parents(d):
    parent = d.build("ENV a=1", "t=@parent")
    d.build("ENV a=1\nRUN touch /f", "t=@child")
    for name in (parent, "@parent", "@child"):
        d.ask(f"DELETE /images/{name}")


@case
def image_remove_without_pruning(d):
    d.build("LABEL case=@\nENV a=1", "t=@i")
    d.ask("DELETE /images/@i?noprune=1")
    images(d, label=["case=@"], dangling=["true"])


@case
def image_prune(d):
    committed(d)
    commit(d)
    for filters in ({}, {}, {"dangling": ["false"]}):
        d.ask(d.filtered("POST /images/prune?", label=["case=@"], **filters))


@case
def image_history(d):
    d.build('ENV a=1\nRUN true\nCMD ["a b"]', "t=@i")
    for entry in d.do("GET /images/@i/history").json()[:3]:
        d.note(sorted(entry), pick(entry, "Id CreatedBy Tags Comment"))


@case
def commit_carries_files(d):
    d.output("mkdir /d; echo one > /d/f; ln /d/f /d/hard; ln -s f /d/soft; chmod 600 /d/f; "
             "chown 7:8 /d/f; rm /bin/tac")
    d.ask("POST /commit?container=@c&repo=@i&tag=1")
    d.output("cat /d/soft; stat -c '%a %u:%g %h' /d/f; ls /bin/tac 2>/dev/null; echo two > /d/f",
             "second", Image="@i:1")
    d.output("cat /d/f; test $(cat /etc/hostname) = $HOSTNAME && echo own", "third", Image="@i:1")


@case
def commit_leaves_out_volumes(d):
    d.output("echo x > /data/f", HostConfig={"Binds": ["@v:/data"]})
    commit(d)
    d.output("ls -A /data && echo empty", "second", Image="@i")


@case
def commit_carries_the_configuration(d):
    d.create(["echo $K; pwd; id -u"], Entrypoint=["sh", "-c"], Env=["K=v"], WorkingDir="/tmp",
             User="7", Labels={"k": "v"})
    commit(d, "repo=@i&author=me&comment=why")
    config = "Cmd Entrypoint Env WorkingDir User Labels".split()
    d.ask("GET /images/@i/json",
          fields="Author Comment Parent " + " ".join("Config." + key for key in config))
    d.run(None, "second", Image="@i")
    d.ask("GET /containers/@second/logs?stdout=1")


@case
def commit_with_changes(d):
    d.create(IDLE, Env=["A=1", "B=2"])
    changes = "".join("&changes=" + quote(line) for line in
                      ("ENV B=3$A", "CMD " + json.dumps(["true"]), "EXPOSE 80\nWORKDIR /srv"))
    commit(d, "repo=@i" + changes)
    commit(d, "repo=@j", {"Env": ["B=4"], "Labels": {"k": "v"}})
    d.ask("GET /images/@i/json",
          fields="Config.Env Config.Cmd Config.ExposedPorts Config.WorkingDir")
    d.ask("GET /images/@j/json", fields="Config.Env Config.Cmd Config.Labels")


@case
def commit_refused(d):
    d.create(IDLE)
    for query in ("container=@gone", "container=@c&repo=Upper", "container=@c&changes=RUN+true"):
        d.ask(f"POST /commit?{query}")
