"""Selectors, versions, pages, tables and discovery."""

import re

from api_client import MERGE, case, cases
from manifests import data, job, pod

LABELS = {"a": {"x": "1", "y": "in"}, "b": {"x": "2"}, "c": {"x": ""}, "d": {"notin": "v"}}
PAGE = "metadata items.metadata.name"
TABLE = "application/json;as=Table;v=v1;g=meta.k8s.io,application/json"


def fill(api):
    for name in "dbca":
        api.do("POST configmaps", data(name, {"labels": LABELS[name]}))


@cases({repr(text) if len(text) < 40 else "a value too long": text for text in [
    "x=1", "x==1", "x!=1", "x", "!x", "x=", "x!=", " x = 1 ", " ", "x=1,y=in", "x=1,x=2", "x=,y",
    "x in (1,2)", "x in(1, 2)", "x notin (1)", "x in (1,)", "x in (,1)", "x in ()", "x in (1,,2)",
    "x notin ()", "y in (in)", "notin", "! x,notin=v", "x>1", "x<2", "x>a", "x>", "x>=1",
    "x=a/b", "x=a b", "x=1,", ",x=1", "x=1,,y", "=1", "x===1", "!x=1", "!", "x in 1", "x in (1",
    "x in (1 2)", "x in (1))", "x IN (1)", "x inside (1)", "x y", "a/b/c=1", "x=(1)", "x=1;y=in",
    "x:1", "x>-1", "x in (1,,)", "x in (,,1)", "x!", "in in (in)", "x=in", "x<1,x>1",
    "x='1'", "x\tin\t(1)", "x=" + "x" * 64]})
def label_selector(api, text):
    fill(api)
    api.names("configmaps?labelSelector=" + text)


@cases({repr(text): text for text in [
    "metadata.name=a", "metadata.name==a", "metadata.name!=a", "metadata.name=", "metadata.name",
    "metadata.name=a,metadata.namespace=@", "metadata.name=a,", ",", "metadata.name = a",
    "metadata.name= a", "metadata.name in (a)", "metadata.name=a=b", r"metadata.name!=a\,b",
    r"metadata.name=\a", "metadata.name=a/b", "metadata.name!=(a,metadata.name=b", "data.k=v",
    "=a"]})
def field_selector(api, text):
    fill(api)
    api.names("configmaps?fieldSelector=" + text)


@cases({text: text for text in [
    "status.phase=Succeeded", "status.phase!=Succeeded", "spec.nodeName=node-1", "spec.nodeName=",
    "spec.restartPolicy=Never", "spec.schedulerName=default-scheduler", "spec.hostNetwork=false",
    "spec.serviceAccountName=robot", "status.nominatedNodeName=", "spec.hostname=p"]})
def pod_selector(api, text):
    api.do("POST pods", pod(serviceAccountName="robot"))
    api.do("POST pods", pod("q", seconds=0))
    api.until("pods", "items.status.phase", ["Running", "Succeeded"])
    api.names("pods?fieldSelector=" + text)


@case
def secrets_by_type(api):
    api.do("POST secrets", data("a"))
    api.do("POST secrets", data("b", type="example.com/other"))
    api.names("secrets?fieldSelector=type=Opaque")


@case
def jobs_by_successes(api):
    api.do("POST jobs", job())
    api.names("jobs?fieldSelector=status.successful=0")
    api.names("jobs?fieldSelector=status.succeeded=0")


@case
def events_by_fields(api):
    api.ask("GET events?fieldSelector=involvedObject.name=p,involvedObject.kind=Pod,type=Warning")
    api.ask("GET events?fieldSelector=involvedObject=p")


@case
def whole_lists(api):
    for plural in "pods", "jobs", "secrets":
        api.ask("GET " + plural)
    fill(api)
    api.ask("GET configmaps")
    api.names("/api/v1/configmaps?fieldSelector=metadata.namespace=@")


@cases({query: query for query in [
    "resourceVersion=0", "resourceVersion=1", "resourceVersion=abc", "resourceVersion=-1",
    "resourceVersion=999999999", "resourceVersion=999999999&resourceVersionMatch=Exact",
    "resourceVersionMatch=NotOlderThan", "resourceVersion=0&resourceVersionMatch=NotOlderThan",
    "resourceVersion=0&resourceVersionMatch=Exact", "resourceVersion=1&resourceVersionMatch=Newest",
    "sendInitialEvents=true", "limit=0", "limit=-1", "limit=3", "limit=4", "limit=many",
    "limit=1&resourceVersion=0", "limit=1&labelSelector=x", "limit=1&labelSelector=y",
    "limit=1&labelSelector=notin", "limit=1&fieldSelector=metadata.name=b", "continue=nonsense",
    "timeoutSeconds=soon", "watch=false", "unknown=1",
    "limit=", "limit=1&limit=2", "resourceVersion=00&limit=1",
    "labelSelector=x&labelSelector=y"]})
def list_with(api, query):
    fill(api)
    api.settle()
    api.ask("GET configmaps?" + query, fields=PAGE)


@cases({version: version for version in ["0", "1", "abc", "999999999"]})
def get_at_version(api, version):
    api.do("POST configmaps", data())
    api.settle()
    api.ask("GET configmaps/m?resourceVersion=" + version)


def change(api):
    api.do("DELETE configmaps/c")
    api.do("POST configmaps", data("bb"))
    api.do("PATCH configmaps/d", {"data": {"k": "v"}}, kind=MERGE)


@case
def pages_show_the_time_of_the_first(api):
    fill(api)
    first = page = api.ask("GET configmaps?limit=1", fields=PAGE)["metadata"]
    change(api)
    while "continue" in page:
        page = api.ask("GET configmaps?limit=2&continue=" + page["continue"],
                       fields=PAGE + " items.data")["metadata"]
        api.note("at the same version", page["resourceVersion"] == first["resourceVersion"])


@cases({query: query for query in [
    "limit=0", "resourceVersion=0", "resourceVersion=5", "labelSelector=x",
    "resourceVersion=5&resourceVersionMatch=Exact"]})
def continue_with(api, query):
    fill(api)
    token = api.do("GET configmaps?limit=1")["metadata"]["continue"]
    api.ask(f"GET configmaps?continue={token}&{query}", fields=PAGE)


@case
def pages_across_namespaces(api):
    for name in "abc":
        api.do("POST configmaps", data(name, {"labels": {"case": "@"}}))
    token = ""
    while token is not None:
        page = api.do("GET /api/v1/configmaps?limit=2&labelSelector=case=@&continue=" + token)
        token = page["metadata"].get("continue")
        # Whether an empty page follows depends on the other cases' objects.
        if page["items"]:
            api.note("page", [item["metadata"]["name"] for item in page["items"]])


@case
def pages_of_a_namespace_that_a_field_selects(api):
    fill(api)
    line = "GET /api/v1/configmaps?limit=3&fieldSelector=metadata.namespace=@"
    token = api.ask(line, fields=PAGE)["metadata"]["continue"]
    api.ask(f"{line}&continue={token}", fields=PAGE)


@cases({query: query for query in ["resourceVersionMatch=Exact", "limit=9"]})
def list_of_the_past(api, query):
    fill(api)
    version = api.version()
    change(api)
    api.ask(f"GET configmaps?resourceVersion={version}&{query}", fields=PAGE + " items.data")


def table(api, target):
    found = api.do("GET " + target, accept=TABLE)
    columns = [[column[key] for key in ("name", "type", "format", "priority")]
               for column in found["columnDefinitions"]]
    rows = [[[re.sub(r"^(\d+[ms])+$|^10\.[\d.]+$", "<varies>", cell) if isinstance(cell, str)
              else cell for cell in row["cells"]], (row["object"] or {}).get("kind")]
            for row in found["rows"]]
    api.note(target, [found["kind"], found["metadata"], columns, rows])


@case
def table_of_data(api):
    fill(api)
    api.do("POST secrets", data(stringData={"k": "v"}))
    for target in ("configmaps?limit=2", "secrets/m", "secrets?includeObject=Object",
                   "secrets?includeObject=None"):
        table(api, target)


@case
def table_of_others(api):
    table(api, "events")
    table(api, "/api/v1/namespaces/@")
    api.ask("GET configmaps?includeObject=All", accept=TABLE)


@case
def table_of_pods(api):
    api.do("POST pods", pod("a"))
    api.do("POST pods", pod("b", seconds=0))
    api.do("POST pods", pod("c", seconds=0, code=1))
    api.until("pods", "items.status.phase", ["Running", "Succeeded", "Failed"])
    table(api, "pods")
    api.do("DELETE pods/a")
    table(api, "pods/a")


@case
def table_of_jobs(api):
    api.do("POST jobs", job("a", parallelism=2))
    api.do("POST jobs", job("b", pods={"seconds": 0}))
    api.do("POST jobs", job("c", {"finalizers": ["example.com/keep"]}))
    api.do("DELETE jobs/c")
    api.until("jobs/b", "status.succeeded", 1)
    api.settle()
    table(api, "jobs")


@cases({
    "anything": "*/*",
    "YAML": "application/yaml",
    "protobuf alone": "application/vnd.kubernetes.protobuf",
    "a page": "text/html",
    "metadata": "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json",
})
def accepting(api, accept):
    api.do("POST configmaps", data(data={"k": "v"}))
    api.ask("GET configmaps/m", accept=accept)


@case
def a_list_of_metadata(api):
    api.do("POST configmaps", data(data={"k": "v"}))
    api.ask("GET configmaps", accept="application/json;as=PartialObjectMetadataList;"
                                     "g=meta.k8s.io;v=v1,application/json")


@cases({line: line for line in [
    "GET /api/v1/namespaces/@", "GET configmaps/m/status", "GET configmaps/m/", "GET configmaps/M_",
    "GET configmaps/m?watch=1", "GET jobs/j/status", "GET events/e",
    "GET configmaps/a%b"]})
def path(api, line):
    api.do("POST configmaps", data())
    api.do("POST jobs", job())
    api.ask(line, fields="kind metadata spec.finalizers status.phase")


@cases({query: query for query in [
    "tailLines=-1", "limitBytes=0", "sinceSeconds=0", "tailLines=all", "sinceTime=noon",
    "sinceSeconds=1&sinceTime=1999-01-01T00:00:00Z", "container=other"]})
def a_log_refused_before_the_kubelet(api, query):
    api.ask("GET pods/p/log?" + query)
    api.do("POST pods", pod())
    api.ask("GET pods/p/log?" + query)


@cases({"core": "/api/v1", "batch": "/apis/batch/v1"})
def discovery(api, root):
    for resource in api.do("GET " + root)["resources"]:
        if resource["name"] in ("pods", "jobs", "configmaps", "secrets", "events", "namespaces"):
            api.note(resource["name"], {**resource, "storageVersionHash": None})
