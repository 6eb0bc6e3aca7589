"""Metadata, ConfigMaps and Secrets, and how a body is read."""

from api_client import MERGE, case, cases
from manifests import NO_SUCH_UID, container, data, job, pod, stranger

MIB = 1 << 20


@cases({
    "no name": {"name": ""},
    "a capital": {"name": "Name"},
    "two dots": {"name": "a..b"},
    "a dash after a dot": {"name": "a.-b"},
    "a slash": {"name": "a/b"},
    "one dot": {"name": "."},
    "the longest name": {"name": "x" * 253},
    "a name too long": {"name": "x" * 254},
    "a generated name": {"name": "", "generateName": "m-"},
    "a long prefix": {"name": "", "generateName": "x" * 70 + "-"},
    "a bad prefix": {"name": "", "generateName": "M_-"},
    "a bad prefix beside a name": {"generateName": "M_"},
    "its own namespace": {"namespace": "@"},
    "another namespace": {"namespace": "other"},
    "labels": {"labels": {"example.com/App": "", "a_b.c-d": "A_b.c-9"}},
    "a label key with a space": {"labels": {"a b": "v"}},
    "a label key with two slashes": {"labels": {"a/b/c": "v"}},
    "a label key too long": {"labels": {"x" * 64: "v"}},
    "a label key with an empty prefix": {"labels": {"/a": "v"}},
    "a label key with an empty name": {"labels": {"a/": "v"}},
    "a label key with a capital prefix": {"labels": {"Example.com/a": "v"}},
    "a label value with a slash": {"labels": {"a": "b/c"}},
    "a label value too long": {"labels": {"a": "x" * 64}},
    "a label value with a quote and a line end": {"labels": {"a": 'b"\n'}},
    "a label that is a number": {"labels": {"a": 1}},
    "a label that is null": {"labels": {"a": None}},
    "empty maps and lists": {"labels": {}, "annotations": {}, "ownerReferences": [],
                             "finalizers": [], "generateName": ""},
    "an annotation key with a space": {"annotations": {"a b": "v"}},
    "an annotation key with a capital prefix": {"annotations": {"Example.com/a": "any thing"}},
    "annotations too large": {"annotations": {"a": "x" * (256 << 10)}},
    "two mistakes": {"name": "A", "labels": {"a": "-"}},
    "what the server sets": {"uid": NO_SUCH_UID, "selfLink": "/x", "generation": 7,
                             "creationTimestamp": "1999-01-01T00:00:00Z"},
    "a negative generation": {"generation": -1},
    "a time that is none": {"creationTimestamp": "yesterday"},
    "a version": {"resourceVersion": "5"},
    "a time of deletion": {"deletionTimestamp": "1999-01-01T00:00:00Z"},
    "an owner": {"ownerReferences": [stranger(controller=False, blockOwnerDeletion=False)]},
    "an owner with no uid": {"ownerReferences": [stranger(uid="")]},
    "an owner with nothing": {"ownerReferences": [{}]},
    "an owner twice": {"ownerReferences": [stranger(), stranger()]},
    "an Event as owner": {"ownerReferences": [stranger(apiVersion="v1", kind="Event")]},
    "two controllers": {"ownerReferences": [stranger(n, controller=True) for n in "ab"]},
    "a finalizer": {"finalizers": ["example.com/keep"]},
    "a finalizer with no prefix": {"finalizers": ["keep"]},
    "a finalizer with a space": {"finalizers": ["example.com/a b"]},
    "finalizers that conflict": {"finalizers": ["orphan", "foregroundDeletion"]},
    "a prefix of one dash": {"name": "", "generateName": "-"},
    "a prefix with a dot": {"name": "", "generateName": "a.b-"},
    "a namespace that is a number": {"namespace": 1},
    "an owner with a bad version": {"ownerReferences": [stranger(apiVersion="a/b/c")]},
    "an owner with no version": {"ownerReferences": [stranger(apiVersion="example.com/")]},
    "an owner that is null": {"ownerReferences": [None]},
    "one owner under two names": {"ownerReferences": [stranger(), stranger("b", uid="o")]},
    "a finalizer twice": {"finalizers": ["example.com/a"] * 2},
    "an empty finalizer": {"finalizers": [""]},
    "version 0": {"resourceVersion": "0"},
    "a version that is a word": {"resourceVersion": "new"},
    "a time that is null": {"creationTimestamp": None},
    "a time that is empty": {"creationTimestamp": ""},
    "a capital field": {"Name": "n"},
    "an unknown field": {"lables": {"a": "b"}},
    "an unknown field that is empty": {"lables": {}},
})
def metadata(api, fields):
    api.ask("POST configmaps", data(metadata=fields))


@cases({
    "both kinds of data": {"data": {"a.B-_1": "é\n"}, "binaryData": {"b": "AAE="}},
    "empty": {"data": {}, "binaryData": {}, "immutable": False},
    "a key with a slash": {"data": {"a/b": ""}},
    "a key of two dots": {"data": {"..": ""}},
    "a key that starts with two dots": {"data": {"..a": ""}},
    "a key too long": {"data": {"x" * 254: ""}},
    "an empty key": {"data": {"": ""}},
    "a key in both": {"data": {"a": ""}, "binaryData": {"a": ""}},
    "a bad binary key": {"binaryData": {"a b": ""}},
    "a value that is a number": {"data": {"a": 1}},
    "data that is a list": {"data": ["a"]},
    "the most data": {"data": {"a": "x" * MIB}},
    "too much data": {"data": {"a": "x" * MIB, "b": "x"}},
    "a body too large": {"data": {"a": "x" * 3 * MIB}},
    "immutable as text": {"immutable": "true"},
    "another kind": {"kind": "Secret", "apiVersion": "v1"},
    "another version": {"kind": "ConfigMap", "apiVersion": "v2"},
    "a kind that is a number": {"kind": 1},
})
def config_map(api, fields):
    api.ask("POST configmaps", data(**fields))


@cases({
    "empty": {},
    "text over data": {"data": {"a": "YQ==", "b": "Yg=="}, "stringData": {"a": "new"}},
    "not base64": {"data": {"a": "not base64!"}},
    "no padding": {"data": {"a": "YQ"}},
    "padding inside": {"data": {"a": "YQ==YQ=="}},
    "the alphabet of URLs": {"data": {"a": "-_-_"}},
    "base64 in lines": {"data": {"a": "YWJj\nZGVm\n"}},
    "stray bits": {"data": {"a": "YR=="}},
    "a bad key in text": {"stringData": {"a b": ""}},
    "too much": {"stringData": {"a": "x" * MIB + "x"}},
    "a type of its own": {"type": "Any Thing"},
    "TLS with no keys": {"type": "kubernetes.io/tls"},
    "TLS": {"type": "kubernetes.io/tls", "stringData": {"tls.crt": "", "tls.key": ""}},
    "basic auth with no keys": {"type": "kubernetes.io/basic-auth"},
    "basic auth": {"type": "kubernetes.io/basic-auth", "stringData": {"username": ""}},
    "SSH with an empty key": {"type": "kubernetes.io/ssh-auth",
                              "stringData": {"ssh-privatekey": ""}},
    "a registry with no file": {"type": "kubernetes.io/dockerconfigjson"},
    "a registry with no JSON": {"type": "kubernetes.io/dockerconfigjson",
                                "stringData": {".dockerconfigjson": "nonsense"}},
    "an old registry": {"type": "kubernetes.io/dockercfg", "stringData": {".dockercfg": "{}"}},
    "a registry with an empty file": {"type": "kubernetes.io/dockerconfigjson",
                                      "stringData": {".dockerconfigjson": ""}},
    "null data": {"data": {"a": None}, "stringData": {"b": None}},
    "only padding": {"data": {"a": "===="}},
    "a token with no account": {"type": "kubernetes.io/service-account-token"},
})
def secret(api, fields):
    api.ask("POST secrets", data(**fields))


@cases({
    "empty": (b"", "application/json"),
    "cut short": (b'{"metadata": {"na', "application/json"),
    "a key twice": (b'{"metadata": {"name": "a", "name": "m"}}', "application/json"),
    "more after the end": (b'{"metadata": {"name": "m"}} {}', "application/json"),
    "not UTF-8": (b'{"metadata": {"name": "m"}, "data": {"k": "\xff"}}', "application/json"),
    "half a character": (rb'{"metadata": {"name": "m"}, "data": {"k": "\ud83d"}}',
                         "application/json"),
    "a type in capitals": (b'{"metadata": {"name": "m"}}', "Application/JSON"),
    "a type that only starts well": (b'{"metadata": {"name": "m"}}', "application/json-patch+json"),
    "a list": (b"[]", "application/json"),
    "null": (b"null", "application/json"),
    "with a character set": (b'{"metadata": {"name": "m"}}', "application/json; charset=utf-8"),
    "as a form": (b'{"metadata": {"name": "m"}}', "application/x-www-form-urlencoded"),
    "YAML": (b"metadata: {name: m}", "application/yaml"),
    "protobuf with no prefix": (b"\n\0", "application/vnd.kubernetes.protobuf"),
})
def body(api, row):
    api.ask("POST configmaps", row[0], kind=row[1])


@cases({
    "a dry run": "POST configmaps?dryRun=All",
    "strict": "POST configmaps?fieldValidation=Strict&fieldManager=me",
    "a bad kind of validation": "POST configmaps?fieldValidation=strict",
    "a manager too long": "POST configmaps?fieldManager=" + "x" * 129,
    "a bad timeout": "POST configmaps?timeout=soon",
    "a timeout": "POST configmaps?timeout=1m30s&pretty=true",
    "to a name": "POST configmaps/m",
    "to no namespace": "POST /api/v1/configmaps",
})
def create(api, line):
    api.ask(line, data())


@cases({row[0]: row for row in [
    ("configmaps", data("n")), ("secrets", data("n")), ("pods", pod("n")), ("jobs", job("n"))]})
def missing_then_taken(api, row):
    plural, manifest = row
    api.ask(f"GET {plural}/n")
    api.ask(f"DELETE {plural}/n")
    api.ask(f"PATCH {plural}/n", {}, kind=MERGE)
    api.ask(f"POST {plural}", manifest)
    api.ask(f"POST {plural}", manifest)


@case
def a_mistake_comes_before_a_taken_name(api):
    api.do("POST configmaps", data())
    api.ask("POST configmaps", data(data={"a b": ""}))


@case
def a_namespace_that_cannot_exist(api):
    api.ask("GET /api/v1/namespaces/No_Such")
    api.ask("GET /api/v1/namespaces/No_Such/configmaps")
    api.ask("POST /api/v1/namespaces/No_Such/configmaps", data())


@case
def a_pod_too_large_for_etcd(api):
    api.ask("POST pods", pod(containers=[container(args=["x" * 1800_000])]))


@case
def a_pod_too_large_to_send_to_etcd(api):
    reply = api.send("POST pods", pod(containers=[container(args=["x" * 2500_000])]))
    api.note("status", reply.status)


def protobuf(*fields):
    """Numbers and values in turn. A tuple is a message."""
    def varint(number):
        more = varint(number >> 7) if number > 127 else b""
        return bytes([number & 127 | 128 * bool(more)]) + more
    wire = b""
    for number, value in zip(fields[::2], fields[1::2]):
        if isinstance(value, int):
            wire += varint(number << 3) + varint(value)
        else:
            value = protobuf(*value) if isinstance(value, tuple) else value.encode()
            wire += varint(number << 3 | 2) + varint(len(value)) + value
    return wire


def send_protobuf(api, plural, version, kind, *fields):
    wire = b"k8s\0" + protobuf(1, (1, version, 2, kind), 2, fields)
    api.ask("POST " + plural, wire, kind="application/vnd.kubernetes.protobuf")


@case
def a_secret_in_protobuf(api):
    metadata = (1, "s", 2, "", 7, 0, 8, (), 11, (1, "a", 2, "b"), 14, "example.com/keep",
                13, (1, "Thing", 3, "o", 4, "o", 5, "example.com/v1", 7, 1))
    send_protobuf(api, "secrets", "v1", "Secret", 1, metadata, 2, (1, "k", 2, "v"), 3, "", 5, 1)


@case
def scheduling_in_protobuf(api):
    term = (1, (1, "k", 2, "In", 3, "v"), 2, (1, "metadata.name", 2, "In", 3, "node-1"))
    selector = (1, (1, "a", 2, "b"), 2, (1, "c", 2, "Exists"))
    pods = (1, (1, selector, 2, "space", 3, "zone", 4, ()), 2, (1, 5, 2, (3, "host")))
    affinity = (1, (1, (1, term), 2, (1, 9, 2, term)), 2, pods, 3, pods)
    main = (1, "c", 2, "i", 3, "true", 15, (
        3, (1, "u", 2, "r", 3, "t", 4, "s0"), 9, "Default", 12, (1, "Localhost", 2, "profile")))
    spec = (2, main, 13, 1, 18, affinity, 19, "mine", 25, 0, 27, 0, 35, 0,
            31, "PreemptLowerPriority", 14, (1, (4, "s0"), 7, (1, "net.core.somaxconn", 2, "0")),
            33, (1, 1, 2, "zone", 3, "DoNotSchedule", 4, selector, 5, 2, 6, "Honor", 7, "Ignore"))
    send_protobuf(api, "pods", "v1", "Pod", 1, (1, "p"), 2, spec)


@case
def a_job_in_protobuf(api):
    probe = (1, (2, (1, "/up", 2, (1, 0, 2, 80, 3, ""), 4, "HTTPS", 5, (1, "A", 2, "b"))),
             2, 0, 6, 5)
    security = (1, (1, "NET_ADMIN", 2, "ALL"), 2, 0, 4, 0, 5, 0, 6, 1, 7, 1, 11, (1, "Unconfined"))
    main = (1, "c", 2, "i", 3, "true", 5, "", 6, (1, "", 2, 8080, 3, 80, 4, "", 5, ""), 16, 0,
            8, (1, (1, "cpu", 2, (1, "0.5")), 2, (1, "memory", 2, (1, "1Gi"))), 10, probe,
            11, (1, (3, (1, (1, 1, 2, 0, 3, "web")))), 22, (1, (4, (1, 90, 2, "s"))),
            14, "Never", 15, security)
    spec = (1, (1, "v", 2, (2, (1, "Memory", 2, (1, "1Mi")))), 2, main, 3, "Never", 6, "Default",
            7, (1, "disk", 2, "ssd"), 8, "robot", 11, 0, 12, 0, 14, (3, 1, 4, 7, 5, 8),
            15, (1, "registry"), 17, "sub", 21, 0, 30, 0,
            22, (1, "k", 2, "Equal", 3, "v", 4, "NoExecute", 5, 0), 23, (1, "10.0.0.9", 2, "db"),
            26, (1, "10.0.0.8", 2, "local", 3, (1, "ndots", 2, "2")), 36, (1, "linux"))
    send_protobuf(api, "jobs", "batch/v1", "Job", 1, (1, "j"), 2, (
        1, 0, 5, 0, 6, (1, (), 2, spec), 7, 0, 10, 0, 14, "TerminatingOrFailed"))
