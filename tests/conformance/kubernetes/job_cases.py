"""What the Job controller does."""

import time

from api_client import MERGE, case, cases
from manifests import container, job

QUICK = {"seconds": 1}
FAILING = {"seconds": 1, "code": 3}


def until_ended(api):
    for _ in range(400):
        if len(api.do("GET jobs/j")["status"].get("conditions", [])) == 2:
            return
        time.sleep(0.25)
    raise AssertionError("the Job did not end")


def report(api):
    api.ask("GET jobs/j", fields="status")
    api.note("pods", sorted(
        [one["metadata"]["generateName"], one["status"]["phase"],
         "deletionTimestamp" in one["metadata"], one["metadata"].get("finalizers", [])]
        for one in api.do("GET pods")["items"]))


def only_pod(api):
    api.until("jobs/j", "status.ready", 1)
    [one] = api.do("GET pods")["items"]
    return "pods/" + one["metadata"]["name"]


@cases({
    "one success": job(pods=QUICK),
    "three in turn": job(pods=QUICK, completions=3),
    "a shared queue": job(pods=QUICK, parallelism=2),
    "no completions": job(completions=0),
    "indexes": job(pods=QUICK, completions=3, parallelism=3, completionMode="Indexed"),
    "two indexes": job(pods=QUICK, completions=2, completionMode="Indexed"),
    "no retry": job(pods=FAILING, backoffLimit=0),
    "one retry": job(pods=FAILING, backoffLimit=1),
    "a failed index": job(pods=FAILING, backoffLimit=0, completions=2, completionMode="Indexed"),
    "a deadline": job(pods={"terminationGracePeriodSeconds": 1}, activeDeadlineSeconds=3),
    "two failures at once": job(pods=FAILING, backoffLimit=1, completions=2, parallelism=2),
    "a queue that fails": job(pods=FAILING, backoffLimit=0, parallelism=2),
    "no pods wanted": job(completions=0, parallelism=0),
    "a deadline of 0": job(activeDeadlineSeconds=0),
})
def the_end_of(api, manifest):
    api.do("POST jobs", manifest)
    until_ended(api)
    api.settle()
    report(api)


@cases({
    "one pod": job(),
    "more room than work": job(parallelism=5, completions=2),
    "more work than room": job(parallelism=2, completions=5, completionMode="Indexed"),
    "no room": job(parallelism=0),
    "a pause after a failure": job(pods=FAILING),
    "a failure that waits for its pods": job(activeDeadlineSeconds=3),
    "a pod that the server refuses": job(pods={"containers": [container(image="i ")]}),
})
def the_middle_of(api, manifest):
    api.do("POST jobs", manifest)
    time.sleep(8)
    report(api)


@cases({
    "a plain Job": job(),
    "an indexed Job": job(completions=1, completionMode="Indexed"),
    "a template with metadata": job(template={**job()["spec"]["template"], "metadata": {
        "name": "ignored", "labels": {"a": "b"}, "annotations": {"c": "d"}}}),
    "an index of its own": job(completions=1, completionMode="Indexed", pods={"containers": [
        container(env=[{"name": "JOB_COMPLETION_INDEX", "value": "7"}])]}),
    "limits and a finalizer": job(template={
        "metadata": {"finalizers": ["example.com/keep"]},
        "spec": {"restartPolicy": "OnFailure",
                 "containers": [container(resources={"limits": {"cpu": 1, "memory": "1Gi"}})]}}),
    "a long name": job("x" * 61, completions=1, completionMode="Indexed"),
})
def the_pod_of(api, manifest):
    api.do("POST jobs", manifest)
    api.until("pods", "items.status.phase", ["Running"])
    api.ask("GET pods", fields="items.metadata items.spec items.status.qosClass")


@cases({"with retries left": 6, "with none": 0})
def a_deleted_pod_has_failed(api, retries):
    api.do("POST jobs", job(backoffLimit=retries))
    api.do("DELETE " + only_pod(api))
    api.settle()
    report(api)
    time.sleep(11)
    report(api)


@case
def a_pod_that_is_forced_out_is_replaced(api):
    api.do("POST jobs", job())
    api.ask(f"DELETE {only_pod(api)}?gracePeriodSeconds=0", fields="metadata.finalizers")
    api.settle()
    report(api)
    only_pod(api)
    report(api)


@case
def a_job_that_is_held_in_deletion_still_counts(api):
    api.do("POST jobs", job("j", {"finalizers": ["example.com/keep"]}, {"seconds": 4}))
    only_pod(api)
    api.do("DELETE jobs/j", {"propagationPolicy": "Background"})
    time.sleep(8)
    report(api)


@case
def the_pauses_grow(api):
    api.do("POST jobs", job(pods=FAILING))
    for seconds in 7, 11, 8, 14:
        time.sleep(seconds)
        api.ask("GET jobs/j", fields="status.failed")


@case
def a_deleted_success_still_counts(api):
    api.do("POST jobs", job(pods=QUICK))
    until_ended(api)
    api.do("DELETE pods")
    api.settle()
    report(api)


@case
def a_pod_that_loses_its_labels(api):
    api.do("POST jobs", job())
    api.do("PATCH " + only_pod(api), {"metadata": {"labels": None}}, kind=MERGE)
    api.settle()
    report(api)


@cases({"at once": 0, "later": 8})
def a_finished_job_expires(api, seconds):
    api.do("POST jobs", job(pods=QUICK, ttlSecondsAfterFinished=seconds))
    time.sleep(7)
    api.names("jobs")
    api.until_gone("jobs/j")
    api.names("pods")
