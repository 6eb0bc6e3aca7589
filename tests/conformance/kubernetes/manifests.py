"""The smallest valid objects, for a case to vary."""

# The node that stands in for a kubelet knows only commands of this form.
SCRIPT = "sleep {}; exit {}"
NO_SUCH_UID = "11111111-2222-4333-8444-555555555555"


def container(name="c", seconds=900, code=0, **fields):
    return {"name": name, "image": "i:1", "command": ["sh", "-c", SCRIPT.format(seconds, code)],
            **fields}


def pod_spec(seconds=900, code=0, **fields):
    return {"restartPolicy": "Never", "containers": [container("c", seconds, code)], **fields}


def pod(name="p", metadata=(), **spec):
    return {"metadata": {"name": name, **dict(metadata)}, "spec": pod_spec(**spec)}


def job(name="j", metadata=(), pods=(), **spec):
    return {"metadata": {"name": name, **dict(metadata)},
            "spec": {"template": {"spec": pod_spec(**dict(pods))}, **spec}}


def data(name="m", metadata=(), **fields):
    """A ConfigMap or a Secret."""
    return {"metadata": {"name": name, **dict(metadata)}, **fields}


def reference(owner, **fields):
    return {"apiVersion": owner["apiVersion"], "kind": owner["kind"],
            "name": owner["metadata"]["name"], "uid": owner["metadata"]["uid"], **fields}


def stranger(name="o", **fields):
    """An owner of a kind that the cluster lacks, which its garbage collector leaves alone."""
    return {"apiVersion": "example.com/v1", "kind": "Thing", "name": name, "uid": name, **fields}
