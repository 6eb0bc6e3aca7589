"""Patches of each type."""

from api_client import MERGE, STEPS, STRATEGIC, case, cases
from manifests import NO_SUCH_UID, data, job, pod, stranger

A, B, C = (f"example.com/{name}" for name in "abc")
LISTS = {"ownerReferences": [stranger("a"), stranger("b")], "finalizers": [A, B]}


def patch(api, kind, change, metadata=(), **fields):
    before = api.do("POST configmaps", data(
        metadata={"labels": {"a": "1"}, **dict(metadata)}, data={"k": "v", "l": "w"}, **fields))
    after = api.ask("PATCH configmaps/m", change, kind=kind)
    api.note("has a new version", after["metadata"].get("resourceVersion")
             not in (None, before["metadata"]["resourceVersion"]))


@cases({
    "nothing": {},
    "the same value": {"data": {"k": "v"}},
    "add and remove": {"data": {"k": None, "n": "x"}, "metadata": {"annotations": {"a": "b"}}},
    "the last label": {"metadata": {"labels": {"a": None}}},
    "all data": {"data": None},
    "all metadata": {"metadata": None},
    "a bad label": {"metadata": {"labels": {"a": "b c"}}},
    "a number": {"data": {"k": 1}},
    "a directive": {"data": {"$patch": "replace"}},
    "the name": {"metadata": {"name": "n"}},
    "the namespace": {"metadata": {"namespace": "other"}},
    "the uid": {"metadata": {"uid": NO_SUCH_UID}},
    "no uid and no version": {"metadata": {"uid": None, "resourceVersion": None}},
    "the time of creation": {"metadata": {"creationTimestamp": None, "generation": 5}},
    "the time of deletion": {"metadata": {"deletionTimestamp": "1999-01-01T00:00:00Z"}},
    "a stale version": {"metadata": {"resourceVersion": "1"}, "data": {"k": "x"}},
    "an empty version": {"metadata": {"resourceVersion": ""}, "data": {"k": "x"}},
    "a prefix": {"metadata": {"generateName": "m-", "selfLink": "/x"}},
    "the grace": {"metadata": {"deletionGracePeriodSeconds": 0}},
    "a version that is a word": {"metadata": {"resourceVersion": "new"}},
    "version 0": {"metadata": {"resourceVersion": "0"}, "data": {"k": "x"}},
    "a stale version and a mistake": {"metadata": {"resourceVersion": "1"}, "data": {"a b": ""}},
    "null": b"null",
    "too large": {"data": {"k": "x" * (3 << 20)}},
    "the kind": {"kind": "Secret"},
    "a list": [],
    "cut short": b'{"data',
    "no body": b"",
})
def merge_patch(api, change):
    patch(api, MERGE, change)


@case
def a_merge_patch_replaces_lists(api):
    patch(api, MERGE, {"metadata": {"ownerReferences": [stranger("c")], "finalizers": [C]}}, LISTS)


@cases({
    "add and remove": {"data": {"k": None, "n": "x"}},
    "replace a map": {"data": {"$patch": "replace", "n": "x"}},
    "delete a map": {"data": {"$patch": "delete"}},
    "an unknown directive": {"data": {"$patch": "other"}},
    "a directive in a new map": {"metadata": {"annotations": {"$patch": "replace", "a": "b"}}},
    "null in a new map": {"metadata": {"annotations": {"a": None, "b": "c"}}},
    "retain too few keys": {"data": {"$retainKeys": ["k"], "n": "x"}},
    "merge a map": {"data": {"$patch": "merge", "n": "x"}},
    "replace all": {"$patch": "replace", "metadata": {"name": "m"}},
    "a list for a map": {"data": ["k"]},
    "an empty map": {"data": {}},
    "retain keys": {"data": {"$retainKeys": ["k", "n"], "n": "x"}},
    "a number": {"data": {"k": 1}},
    "a list": [],
})
def strategic_patch(api, change):
    patch(api, STRATEGIC, change)


@cases({
    "add an owner": {"ownerReferences": [stranger("c")]},
    "change an owner": {"ownerReferences": [{"uid": "b", "controller": True}]},
    "change and add": {"ownerReferences": [stranger("b"), stranger("c")]},
    "delete an owner": {"ownerReferences": [{"uid": "a", "$patch": "delete"}]},
    "replace the owners": {"ownerReferences": [stranger("c"), {"$patch": "replace"}]},
    "an owner with no uid": {"ownerReferences": [{"name": "a"}]},
    "empty lists": {"ownerReferences": [], "finalizers": []},
    "null": {"ownerReferences": None, "finalizers": None},
    "add a finalizer": {"finalizers": [C]},
    "turn finalizers round": {"finalizers": [B, C, A]},
    "an unknown directive": {"ownerReferences": [{"uid": "a", "$patch": "other"}]},
    "replace the finalizers": {"finalizers": [C, {"$patch": "replace"}]},
    "an order that leaves one out": {"$setElementOrder/finalizers": [A], "finalizers": [C]},
    "an order against the patch": {"$setElementOrder/finalizers": [A, B], "finalizers": [B, A]},
    "add and delete one": {"$deleteFromPrimitiveList/finalizers": [A], "finalizers": [C]},
    "delete a finalizer": {"$deleteFromPrimitiveList/finalizers": [A]},
    "set the order": {"$setElementOrder/finalizers": [B, A, C], "finalizers": [C],
                      "$setElementOrder/ownerReferences": [{"uid": "b"}, {"uid": "a"}]},
})
def strategic_lists(api, metadata):
    patch(api, STRATEGIC, {"metadata": metadata}, LISTS)


def step(op, path, *value, **more):
    return {"op": op, "path": path, **({"value": value[0]} if value else {}), **more}


@cases({
    "no steps": [],
    "add, replace and remove": [step("add", "/metadata/labels/a.b~1c", "x"),
                                step("replace", "/data/k", "x"), step("remove", "/data/l")],
    "replace what is missing": [step("replace", "/data/n", "x")],
    "remove what is missing": [step("remove", "/data/n")],
    "add under what is missing": [step("add", "/metadata/annotations/a", "x")],
    "replace under what is missing": [step("replace", "/metadata/annotations/a", "x")],
    "a test that holds": [step("test", "/data/k", "v"), step("add", "/data/n", "x")],
    "a test that fails": [step("add", "/data/n", "x"), step("test", "/data/k", "x")],
    "a test for null": [step("test", "/data/n", None)],
    "move": [step("move", "/data/n", **{"from": "/data/k"})],
    "move what is missing": [step("move", "/data/n", **{"from": "/data/o"})],
    "copy": [step("copy", "/data/n", **{"from": "/data/k"})],
    "add with no value": [step("add", "/data/n")],
    "a test of a map": [step("test", "/data", {"k": "v", "l": "w"})],
    "a test of a stale version": [step("test", "/metadata/resourceVersion", "1")],
    "a stale version": [step("replace", "/metadata/resourceVersion", "1")],
    "a bad escape": [step("add", "/metadata/labels/a~b", "x")],
    "no path": [{"op": "add", "value": 1}],
    "too many steps": [step("test", "/data/k", "v")] * 10_001,
    "an unknown step": [step("append", "/data/n", "x")],
    "a path with no slash": [step("add", "data", {})],
    "a step that is text": ["add"],
    "a number": [step("add", "/data/n", 1)],
    "an object": {"data": {}},
})
def json_patch(api, steps):
    patch(api, STEPS, steps)


@cases({
    "append and insert": [step("add", "/metadata/finalizers/-", C),
                          step("add", "/metadata/ownerReferences/0", stranger("c"))],
    "past the end": [step("replace", "/metadata/finalizers/2", C)],
    "from the end": [step("remove", "/metadata/finalizers/-1")],
})
def json_patch_of_lists(api, steps):
    patch(api, STEPS, steps, LISTS)


@cases({"plain JSON": "application/json", "apply": "application/apply-patch+yaml",
        "unknown": "application/other-patch+json"})
def patch_type(api, kind):
    patch(api, kind, {"apiVersion": "v1", "kind": "ConfigMap", "data": {"k": "x"}})


@cases({"data": {"data": {"k": "x"}}, "the flag": {"immutable": False},
        "binary data": {"binaryData": {"b": ""}}, "labels": {"metadata": {"labels": {"b": "2"}}}})
def patch_of_immutable(api, change):
    patch(api, MERGE, change, immutable=True)


@cases({"text": {"stringData": {"k": "x"}}, "the type": {"type": "other"},
        "no type": {"type": None}, "not base64": {"data": {"k": "!"}}})
def patch_of_secret(api, change):
    api.do("POST secrets", data(stringData={"k": "v"}))
    api.ask("PATCH secrets/m", change, kind=MERGE)


@case
def a_secret_that_is_made_immutable(api):
    api.do("POST secrets", data())
    api.ask("PATCH secrets/m", {"immutable": True, "stringData": {"k": "v"}}, kind=MERGE)
    api.ask("PATCH secrets/m", {"stringData": {"k": "x"}}, kind=MERGE)


@case
def a_patch_at_the_right_version(api):
    version = api.do("POST configmaps", data())["metadata"]["resourceVersion"]
    for value in "12":
        api.ask("PATCH configmaps/m", {"metadata": {"resourceVersion": version},
                                       "data": {"k": value}}, "data", kind=STRATEGIC)


@case
def a_patch_cannot_be_forced(api):
    api.do("POST configmaps", data())
    api.ask("PATCH configmaps/m?force=true", {}, kind=MERGE)


@case
def put(api):
    api.do("POST configmaps", data())
    api.ask("PUT configmaps/m", data(data={"k": "v"}))


@cases({
    "labels": (STRATEGIC, {"metadata": {"labels": {"a": "b"}}}),
    "the status": (MERGE, {"status": {"phase": "Failed"}}),
    "the same command": (STRATEGIC, {"spec": {"containers": pod()["spec"]["containers"]}}),
    "a bad status": (MERGE, {"status": {"phase": 1}}),
    "the same containers": (MERGE, {"spec": {"containers": pod()["spec"]["containers"]}}),
    "the same image": (STRATEGIC, {"spec": {"$setElementOrder/containers": [{"name": "c"}],
                                            "containers": [{"name": "c", "image": "i:1"}]}}),
    "another image": (STRATEGIC, {"spec": {"containers": [{"name": "c", "image": "i:2"}]}}),
})
def patch_of_pod(api, row):
    api.do("POST pods", pod())
    api.until("pods/p", "status.phase", "Running")
    api.ask("PATCH pods/p", row[1], "metadata spec.containers status.phase", kind=row[0])


@cases({"an annotation": {"metadata": {"annotations": {"a": "b"}}},
        "no labels": {"metadata": {"labels": None}}, "parallelism": {"spec": {"parallelism": 2}}})
def patch_of_job(api, change):
    api.do("POST jobs", job())
    api.ask("PATCH jobs/j", change, "metadata", kind=MERGE)
