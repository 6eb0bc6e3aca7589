"""Watches."""

from api_client import MERGE, case, cases
from list_cases import TABLE
from manifests import data, job, pod

INITIAL = "sendInitialEvents=true&resourceVersionMatch=NotOlderThan"


def label(api, value):
    api.do("PATCH configmaps/m", {"metadata": {"labels": {"x": value}}}, kind=MERGE)


@cases({query: query for query in [
    "resourceVersion=", "resourceVersion=0", "resourceVersion=abc", "resourceVersion=999999999",
    "fieldSelector=metadata.name=m", "labelSelector=x=1,", "limit=1", "resourceVersion=1",
    "resourceVersion=999999999&" + INITIAL, "resourceVersion=1&" + INITIAL,
    "continue=nonsense",
    "sendInitialEvents=true", "sendInitialEvents=false", "resourceVersionMatch=NotOlderThan",
    "sendInitialEvents=true&resourceVersionMatch=Exact", INITIAL,
    "sendInitialEvents=false&resourceVersionMatch=NotOlderThan"]})
def watch_with(api, query):
    api.do("POST configmaps", data())
    api.settle()
    watch = api.watch("configmaps?" + query, 6)
    api.settle()
    api.do("POST configmaps", data("n"))
    api.hear(watch)


@case
def a_life_in_events(api):
    watch = api.watch("configmaps?resourceVersion=" + api.version())
    api.do("POST configmaps", data())
    label(api, "1")
    label(api, "1")
    api.do("DELETE configmaps/m")
    api.hear(watch, None)


@case
def a_watch_replays_what_came_after_its_version(api):
    version = api.do("POST configmaps", data())["metadata"]["resourceVersion"]
    label(api, "1")
    api.do("DELETE configmaps/m")
    api.do("POST secrets", data())
    api.hear(api.watch("configmaps?resourceVersion=" + version), "metadata.labels")


@case
def an_object_that_starts_and_stops_matching(api):
    api.do("POST configmaps", data())
    watch = api.watch("configmaps?labelSelector=x in (1,2)&resourceVersion=" + api.version())
    for value in "0123":
        label(api, value)
    api.hear(watch, "metadata.labels")


@case
def the_last_finalizer_goes_in_one_event(api):
    api.do("POST configmaps", data(metadata={"finalizers": ["example.com/keep"]}))
    watch = api.watch("configmaps?resourceVersion=" + api.version())
    api.do("DELETE configmaps/m")
    api.do("PATCH configmaps/m", {"metadata": {"finalizers": None}}, kind=MERGE)
    api.hear(watch, "metadata")


def hear_bookmarks(api, query="", **options):
    watch = api.watch("configmaps?fieldSelector=metadata.name=m&allowWatchBookmarks=true" + query,
                      6, **options)
    # A bookmark needs a newer version to tell of.
    api.do("POST configmaps", data("n"))
    api.hear(watch, None)


@cases({"the start": "", "any version": "&resourceVersion=0", "a version": "&resourceVersion={}",
        "initial events": "&resourceVersion={}&" + INITIAL})
def bookmarks_from(api, query):
    api.do("POST configmaps", data())
    api.settle()
    hear_bookmarks(api, query.format(api.version()))


@case
def a_watch_of_a_table_has_its_columns_once(api):
    watch = api.watch("configmaps?resourceVersion=" + api.version(), accept=TABLE)
    api.do("POST configmaps", data())
    label(api, "1")
    api.hear(watch, "kind columnDefinitions.name rows.object.metadata.name")


@case
def a_watch_of_metadata(api):
    api.do("POST configmaps", data(data={"k": "v"}))
    hear_bookmarks(api, accept="application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1")


@case
def a_job_is_first_seen_with_no_status(api):
    watch = api.watch("jobs?resourceVersion=" + api.do("GET jobs")["metadata"]["resourceVersion"])
    api.do("POST jobs", job(parallelism=0))
    api.hear(watch, "metadata.labels status")


@case
def a_pod_that_leaves_a_phase(api):
    watch = api.watch("pods?fieldSelector=status.phase=Running", 8)
    api.do("POST pods", pod(seconds=3))
    api.hear(watch, "status.phase")


@case
def a_finished_pod_is_marked_and_deleted(api):
    api.do("POST pods", pod(seconds=0))
    api.until("pods/p", "status.phase", "Succeeded")
    watch = api.watch("pods?resourceVersion=" + api.do("GET pods")["metadata"]["resourceVersion"])
    api.do("DELETE pods/p")
    api.hear(watch, "metadata")


@case
def after_a_restart(api):
    version = api.do("POST configmaps", data())["metadata"]["resourceVersion"]
    api.do("POST configmaps", data("n"))
    token = api.do("GET configmaps?limit=1")["metadata"]["continue"]
    api.restart()
    api.hear(api.watch("configmaps?resourceVersion=" + version))
    api.hear(api.watch("configmaps?fieldSelector=metadata.name=m&resourceVersion=0"))
    api.names("configmaps?continue=" + token)
