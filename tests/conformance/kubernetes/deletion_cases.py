"""Deletion, its options, finalizers and owners."""

from api_client import MERGE, case, cases
from manifests import NO_SUCH_UID, data, job, pod, reference, stranger

KEEP = {"finalizers": ["example.com/keep"]}
MARKS = ("metadata.deletionTimestamp metadata.deletionGracePeriodSeconds metadata.finalizers "
         "metadata.generation")
FAMILY = "items.metadata.name items.metadata.ownerReferences.name items.metadata.finalizers"
POLICIES = {policy: policy for policy in ("Background", "Foreground", "Orphan")}


def release(api, target):
    api.ask("PATCH " + target, {"metadata": {"finalizers": None}}, MARKS, kind=MERGE)


def owned(api, name, *owners, **metadata):
    return api.do("POST configmaps", data(name, {"ownerReferences": owners, **metadata}))


@cases({
    "no options": ("", None),
    "grace": ("", {"gracePeriodSeconds": 30}),
    "a bad policy": ("", {"propagationPolicy": "background"}),
    "an empty policy": ("", {"propagationPolicy": ""}),
    "a policy in the query": ("?propagationPolicy=Foreground", None),
    "a body that hides the query": ("?propagationPolicy=Foreground", {}),
    "orphans": ("", {"orphanDependents": True}),
    "no orphans": ("?orphanDependents=false", None),
    "both ways to say it": ("", {"orphanDependents": True, "propagationPolicy": "Orphan"}),
    "another uid": ("", {"preconditions": {"uid": NO_SUCH_UID}}),
    "another version": ("", {"preconditions": {"resourceVersion": "1"}}),
    "bad grace": ("?gracePeriodSeconds=soon", None),
    "another kind": ("", {"kind": "ConfigMap", "apiVersion": "v1"}),
    "a uid in the query": ("?uid=" + NO_SUCH_UID, None),
    "a version in the query": ("?resourceVersion=1", None),
    "an empty uid": ("", {"preconditions": {"uid": ""}}),
    "a body that is no JSON": ("", b"now"),
    "a dry run": ("", {"dryRun": ["All"]}),
})
def delete_with(api, row):
    api.do("POST configmaps", data())
    api.ask("DELETE configmaps/m" + row[0], row[1])
    api.settle()
    api.names("configmaps")


@case
def preconditions_that_hold(api):
    made = api.do("POST secrets", data())["metadata"]
    api.ask("DELETE secrets/m",
            {"preconditions": {key: made[key] for key in ("uid", "resourceVersion")}})


@cases({query: query for query in [
    "labelSelector=x=1", "fieldSelector=metadata.name=b", "labelSelector=x=9", "labelSelector=x=,",
    "limit=1", "propagationPolicy=Orphan", "propagationPolicy=None"]})
def delete_all(api, query):
    for name, value in zip("abc", "112"):
        api.do("POST configmaps", data(name, {"labels": {"x": value}}))
    api.ask("DELETE configmaps?" + query, fields="kind metadata items.metadata")
    api.settle()
    api.names("configmaps")


@case
def delete_all_with_a_precondition(api):
    api.do("POST configmaps", data())
    api.ask("DELETE configmaps", {"preconditions": {"uid": NO_SUCH_UID}})


@case
def a_finalizer_holds_an_object(api):
    api.do("POST configmaps", data(metadata=KEEP))
    api.ask("DELETE configmaps/m")
    api.settle()
    api.ask("DELETE configmaps/m", fields=MARKS)
    api.ask("POST configmaps", data())
    api.ask("PATCH configmaps/m", {"data": {"k": "v"}}, "data", kind=MERGE)
    api.ask("PATCH configmaps/m", {"metadata": {"finalizers": ["example.com/new"]}}, kind=MERGE)
    api.ask("PATCH configmaps/m", {"metadata": {"deletionTimestamp": None}}, MARKS, kind=MERGE)
    release(api, "configmaps/m")
    api.ask("GET configmaps/m")


@case
def a_finalizer_holds_a_pod_that_has_stopped(api):
    api.do("POST pods", pod("p", KEEP, terminationGracePeriodSeconds=1))
    api.until("pods/p", "status.phase", "Running")
    api.ask("DELETE pods/p", fields=MARKS)
    api.settle()
    api.ask("GET pods/p", fields=MARKS + " status.phase")
    release(api, "pods/p")
    api.ask("GET pods/p")


@case
def a_pod_keeps_its_grace_when_its_finalizer_goes(api):
    api.do("POST pods", pod("p", KEEP))
    api.until("pods/p", "status.phase", "Running")
    api.do("DELETE pods/p")
    release(api, "pods/p")
    api.settle()
    api.ask("GET pods/p", fields=MARKS)


@case
def a_finalizer_of_the_collector_is_the_default_policy(api):
    owned(api, "child", reference(api.do("POST secrets", data("o", {"finalizers": ["orphan"]}))))
    api.ask("DELETE secrets/o", fields=MARKS)
    api.until_gone("secrets/o")
    api.settle()
    api.ask("GET configmaps", fields=FAMILY)


@cases({"by default": [None], "shortened": [60, 20], "not lengthened": [20, 60], "none": [0],
        "forced later": [None, 0], "negative": [-1], "asked twice": [60, None]})
def grace(api, periods):
    api.do("POST pods", pod())
    api.until("pods/p", "status.phase", "Running")
    for period in periods:
        api.ask("DELETE pods/p", {"gracePeriodSeconds": period}, MARKS + " status.phase")
    api.ask("POST pods", pod(), "kind")


@cases(POLICIES)
def dependents_under(api, policy):
    child = owned(api, "child", reference(owned(api, "owner")))
    owned(api, "grandchild", reference(child))
    api.settle()
    api.ask("DELETE configmaps/owner", {"propagationPolicy": policy}, MARKS)
    api.settle()
    api.ask("GET configmaps", fields=FAMILY)


@cases(POLICIES)
def a_pod_as_owner_under(api, policy):
    owned(api, "child", reference(api.do("POST pods", pod())))
    api.settle()
    api.ask("DELETE pods/p", {"propagationPolicy": policy}, MARKS)
    api.settle()
    api.ask("GET pods/p", fields=MARKS)
    api.ask("GET configmaps", fields=FAMILY)


@cases({"blocks": True, "does not block": False})
def a_held_dependent_that(api, blocks):
    owned(api, "child", reference(owned(api, "owner"), blockOwnerDeletion=blocks), **KEEP)
    api.settle()
    api.do("DELETE configmaps/owner", {"propagationPolicy": "Foreground"})
    api.settle()
    api.ask("GET configmaps", fields=FAMILY + " items.metadata.deletionTimestamp")
    release(api, "configmaps/child")
    api.settle()
    api.names("configmaps")


@case
def the_foreground_reaches_grandchildren(api):
    child = owned(api, "child", reference(owned(api, "owner"), blockOwnerDeletion=True))
    owned(api, "grandchild", reference(child, blockOwnerDeletion=True), **KEEP)
    api.settle()
    api.do("DELETE configmaps/owner", {"propagationPolicy": "Foreground"})
    api.settle()
    api.ask("GET configmaps", fields=FAMILY)
    api.ask("DELETE configmaps/owner", {"propagationPolicy": "Background"})
    api.settle()
    api.ask("GET configmaps", fields=FAMILY)


@case
def owners_that_block_each_other(api):
    first = owned(api, "a")
    second = owned(api, "b", reference(first, blockOwnerDeletion=True))
    api.do("PATCH configmaps/a", {"metadata": {"ownerReferences": [
        reference(second, blockOwnerDeletion=True)]}}, kind=MERGE)
    api.settle()
    api.do("DELETE configmaps/a", {"propagationPolicy": "Foreground"})
    api.settle()
    api.names("configmaps")


@case
def a_held_object_deleted_again_with_no_orphans(api):
    api.do("POST configmaps", data(metadata=KEEP))
    api.ask("DELETE configmaps/m", {"orphanDependents": False}, MARKS)
    api.ask("DELETE configmaps/m", {"propagationPolicy": "Orphan"}, MARKS)
    api.settle()
    api.ask("GET configmaps/m", fields=MARKS)


@case
def a_job_that_another_object_owns(api):
    api.do("POST jobs", job(metadata={"ownerReferences": [reference(owned(api, "owner"))]}))
    api.until("jobs/j", "status.ready", 1)
    api.do("DELETE configmaps/owner")
    api.settle()
    api.names("jobs")
    api.ask("GET pods", fields=FAMILY + " items.metadata.deletionGracePeriodSeconds")


@case
def a_jobs_precondition(api):
    api.do("POST jobs", job())
    api.ask("DELETE jobs/j", {"preconditions": {"uid": NO_SUCH_UID}})


@case
def a_held_owner_keeps_its_dependents(api):
    owned(api, "child", reference(owned(api, "owner", **KEEP)))
    api.do("DELETE configmaps/owner")
    api.settle()
    api.ask("GET configmaps", fields=FAMILY)


@cases(POLICIES)
def one_of_two_owners_under(api, policy):
    owned(api, "child", reference(owned(api, "a")), reference(owned(api, "b")))
    api.settle()
    for name in "ab":
        api.do("DELETE configmaps/" + name, {"propagationPolicy": policy})
        api.settle()
        api.ask("GET configmaps", fields=FAMILY)


@cases({
    "never existed": {"name": "other", "uid": NO_SUCH_UID},
    "has another uid": {"uid": NO_SUCH_UID},
    "is a missing pod": {"kind": "Pod", "uid": NO_SUCH_UID},
    "is a missing Deployment": {"apiVersion": "apps/v1", "kind": "Deployment", "uid": NO_SUCH_UID},
    "is of an unknown kind": stranger(),
    "is a Job in the wrong group": {"kind": "Job", "uid": NO_SUCH_UID},
})
def an_owner_that(api, fields):
    owned(api, "child", reference(owned(api, "owner"), **fields))
    api.settle()
    api.ask("GET configmaps", fields=FAMILY)


@case
def a_missing_owner_that_a_patch_adds(api):
    owner = owned(api, "owner")
    owned(api, "child")
    api.do("DELETE configmaps/owner")
    api.do("PATCH configmaps/child", {"metadata": {"ownerReferences": [reference(owner)]}},
           kind=MERGE)
    api.settle()
    api.names("configmaps")


@cases({"none": None, **POLICIES})
def a_job_deleted_with_policy(api, policy):
    api.do("POST jobs", job(pods={"terminationGracePeriodSeconds": 10}))
    api.until("jobs/j", "status.ready", 1)
    api.ask("DELETE jobs/j", {"propagationPolicy": policy}, MARKS)
    api.settle()
    api.names("jobs")
    api.ask("GET pods", fields=FAMILY + " items.metadata.deletionGracePeriodSeconds")
    api.until_gone("jobs/j")


@cases({"none": None, "Foreground": "Foreground"})
def a_jobs_name_stays_taken_with_policy(api, policy):
    api.do("POST jobs", job(pods={"seconds": 0}, completions=4, parallelism=4))
    api.until("jobs/j", "status.succeeded", 4)
    api.do("DELETE jobs/j", {"propagationPolicy": policy})
    api.ask("POST jobs", job(), "kind")
    api.until_gone("jobs/j")
    api.ask("POST jobs", job(), "kind")


@case
def deleting_all_jobs_leaves_their_pods(api):
    api.do("POST jobs", job())
    api.until("jobs/j", "status.ready", 1)
    api.ask("DELETE jobs", fields="kind items.metadata.name")
    api.settle()
    api.names("jobs")
    api.ask("GET pods", fields=FAMILY)
