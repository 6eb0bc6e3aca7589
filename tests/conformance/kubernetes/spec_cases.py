"""What the server refuses in the spec of a pod or a Job, and the defaults that it fills in."""

from api_client import case, cases
from manifests import container, job, pod, pod_spec

SCRATCH = [{"name": "v", "emptyDir": {}}]


def variable(**source):
    return {"env": [{"name": "A", "valueFrom": source}]}


def amounts(requests=None, limits=None):
    return {"resources": {"requests": requests, "limits": limits}}


def mounts(*paths, **fields):
    return {"volumeMounts": [{"name": "v", "mountPath": path, **fields} for path in paths]}


@cases({
    "no name": {"name": ""},
    "a name with a dot": {"name": "a.b"},
    "a name with a capital": {"name": "C"},
    "no image": {"image": ""},
    "a space after the image": {"image": "i "},
    "no tag": {"image": "host:5000/i"},
    "the tag latest": {"image": "i:latest"},
    "a digest": {"image": "i@sha256:" + "0" * 64},
    "an image that is no reference": {"image": "Not/An Image"},
    "a bad pull policy": {"imagePullPolicy": "always"},
    "a command as text": {"command": "true"},
    "empty fields": {"args": [], "env": [], "workingDir": "", "tty": False, "ports": None},
    "a bad message policy": {"terminationMessagePolicy": "Logs"},
    "a port": {"ports": [{"containerPort": 80, "hostPort": 0, "name": "web"}]},
    "port 70000": {"ports": [{"containerPort": 70000}]},
    "no port number": {"ports": [{"name": "web"}]},
    "a port as text": {"ports": [{"containerPort": "80"}]},
    "a port past 32 bits": {"ports": [{"containerPort": 1 << 32}]},
    "a bad host port": {"ports": [{"containerPort": 80, "hostPort": 70000}]},
    "a host port twice": {"ports": [{"containerPort": n, "hostPort": 80} for n in (1, 2)]},
    "a bad protocol": {"ports": [{"containerPort": 80, "protocol": "tcp"}]},
    "a long port name": {"ports": [{"containerPort": 80, "name": "metrics-endpoint"}]},
    "a port name of digits": {"ports": [{"containerPort": 80, "name": "80"}]},
    "a port name with all mistakes": {"ports": [{"containerPort": 80, "name": "-A--b"}]},
    "a port name twice": {"ports": [{"containerPort": n, "name": "web"} for n in (1, 2)]},
    "variables": {"env": [{"name": "1 a.b", "value": ""}, {"name": "A"}, {"name": "A"}]},
    "a variable with no name": {"env": [{"value": "v"}]},
    "a variable with an equals sign": {"env": [{"name": "A=B"}]},
    "a variable that is not ASCII": {"env": [{"name": "é"}]},
    "a value that is a number": {"env": [{"name": "A", "value": 1}]},
    "a value and a source": {"env": [{"name": "A", "value": "v", "valueFrom": {
        "fieldRef": {"fieldPath": "metadata.name"}}}]},
    "an empty source": variable(),
    "a field": variable(fieldRef={"fieldPath": "spec.nodeName"}),
    "a label": variable(fieldRef={"fieldPath": "metadata.labels['a']"}),
    "a field that is not offered": variable(fieldRef={"fieldPath": "spec.restartPolicy"}),
    "a field that is not a variable": variable(fieldRef={"fieldPath": "metadata.labels"}),
    "a field that is unknown": variable(fieldRef={"fieldPath": "spec.hostname"}),
    "a key of no map": variable(fieldRef={"fieldPath": "spec.nodeSelector['a']"}),
    "a field with no path": variable(fieldRef={}),
    "two sources": variable(configMapKeyRef={"name": "m", "key": "k"},
                            secretKeyRef={"name": "s", "key": "k"}),
    "a source with no key": variable(secretKeyRef={"name": "s"}),
    "a source with bad names": variable(configMapKeyRef={"name": "M", "key": "a/b"}),
    "all of a map": {"envFrom": [
        {"prefix": "A_", "configMapRef": {"name": "m", "optional": True}}]},
    "all of nothing": {"envFrom": [{"prefix": "A="}]},
    "all of no name": {"envFrom": [{"secretRef": {}}]},
    "all of two": {"envFrom": [{"secretRef": {"name": "S"}, "configMapRef": {"name": "m"}}]},
    "limits alone": amounts(None, {"cpu": 1, "memory": "1Gi"}),
    "requests alone": amounts({"cpu": "100m"}),
    "equal amounts in other units": amounts({"cpu": "1000m", "memory": "1024Mi"},
                                            {"cpu": 1, "memory": "1Gi"}),
    "fractions": amounts({"cpu": 0.5, "memory": "1.5Gi", "ephemeral-storage": "0.5M"}),
    "round amounts": amounts({"cpu": "2000", "memory": 1073741824, "ephemeral-storage": "1e9"}),
    "tiny amounts": amounts({"cpu": "0.0001", "memory": "0.1Ki", "ephemeral-storage": "12e2"}),
    "zero amounts": amounts({"cpu": "0m", "memory": "0Gi"}),
    "odd spellings": amounts({"cpu": "+.50", "memory": "1000Ki", "ephemeral-storage": "01k"}),
    "gigabytes": amounts({"memory": "1GB"}),
    "a capital kilo": amounts({"memory": "1K"}),
    "an empty amount": amounts({"memory": ""}),
    "a negative amount": amounts({"cpu": "-1"}),
    "a request above its limit": amounts({"cpu": 1}, {"cpu": "500m"}),
    "an unknown resource": amounts(None, {"gpu": 1}),
    "a device": amounts(None, {"example.com/gpu": 1}),
    "a device with no limit": amounts({"example.com/gpu": 1}),
    "half a device": amounts(None, {"example.com/gpu": "0.5"}),
    "fewer devices than the limit": amounts({"example.com/gpu": 1}, {"example.com/gpu": 2}),
    "huge pages alone": amounts(None, {"hugepages-2Mi": "2Mi"}),
    "a misspelt limit": {"resources": {"limit": {"cpu": 1}}},
    "a mount": mounts("/a", readOnly=False),
    "a mount of no volume": mounts("/a", name="other"),
    "a mount with no path": mounts(""),
    "a path mounted twice": mounts("/a", "/a"),
    "an absolute part": mounts("/a", subPath="/b"),
    "a part that climbs": mounts("/a", subPath="b/../.."),
    "probes": {"readinessProbe": {"exec": {"command": ["true"]}},
               "livenessProbe": {"httpGet": {"port": 80}},
               "startupProbe": {"grpc": {"port": 80}, "periodSeconds": 0}},
    "a probe of nothing": {"readinessProbe": {"periodSeconds": 1}},
    "a probe with no command": {"readinessProbe": {"exec": {}}},
    "a probe of two things": {"livenessProbe": {"httpGet": {"port": 1}, "tcpSocket": {"port": 1}}},
    "a probe of port 0": {"readinessProbe": {"tcpSocket": {}}},
    "a probe of a port as text": {"readinessProbe": {"httpGet": {"port": "80", "scheme": "http"}}},
    "a probe with a negative delay": {"readinessProbe": {"tcpSocket": {"port": "web"},
                                                         "initialDelaySeconds": -1}},
    "liveness that must pass twice": {"livenessProbe": {"tcpSocket": {"port": 1},
                                                        "successThreshold": 2}},
    "security": {"securityContext": {"runAsUser": 0, "privileged": False, "capabilities": {
        "drop": ["ALL"], "add": []}, "seccompProfile": {"type": "RuntimeDefault"}}},
    "a negative user": {"securityContext": {"runAsUser": -1, "runAsGroup": 1 << 31}},
    "privileged": {"securityContext": {"privileged": True}},
    "privileged with no escalation": {"securityContext": {"privileged": True,
                                                          "allowPrivilegeEscalation": False}},
    "a bad profile": {"securityContext": {"seccompProfile": {"type": "Default"}}},
    "a local profile with no file": {"securityContext": {"seccompProfile": {"type": "Localhost"}}},
    "an argument that is null": {"args": [None, ""]},
    "a port with a fraction": {"ports": [{"containerPort": 80.0}]},
    "a bad host address": {"ports": [{"containerPort": 80, "hostIP": "nowhere"}]},
    "a field of another version": variable(fieldRef={"apiVersion": "v2",
                                                     "fieldPath": "metadata.name"}),
    "a bad label of the pod": variable(fieldRef={"fieldPath": "metadata.labels['a b']"}),
    "all of a name with a last dash": {"envFrom": [{"secretRef": {"name": "ss-"}}]},
    "more spellings": amounts({"cpu": "1.500", "memory": "0.5Gi", "ephemeral-storage": 1},
                              {"cpu": "1.5e3", "memory": "2048Mi", "ephemeral-storage": "1E3"}),
    "spaces around an amount": amounts({"cpu": " 1 ", "memory": "1."}),
    "a space inside an amount": amounts({"memory": "1 Gi"}),
    "a unit alone": amounts({"memory": "Mi"}),
    "a flag as an amount": amounts({"cpu": True}),
    "a null amount": amounts({"cpu": None}),
    "small units": amounts({"cpu": "1500u", "memory": "100m", "ephemeral-storage": "1000001n"}),
    "an exabyte": amounts({"memory": "1E"}),
    "a resource of the cluster": amounts({"storage": 1}),
    "a limit of zero": amounts({"cpu": 1}, {"cpu": 0}),
    "a claim": {"resources": {"claims": [{"name": "gpu"}]}},
    "a mount with a colon": mounts("a:b"),
    "a probe with a bad header": {"readinessProbe": {"httpGet": {
        "port": 80, "httpHeaders": [{"name": "a b", "value": "c"}]}}},
    "a probe with an empty header": {"readinessProbe": {"httpGet": {
        "port": 80, "httpHeaders": [{"name": "a"}]}}},
    "a probe with no grace": {"livenessProbe": {"tcpSocket": {"port": 1},
                                                "terminationGracePeriodSeconds": 0}},
    "an administrator with no escalation": {"securityContext": {
        "capabilities": {"add": ["CAP_SYS_ADMIN"]}, "allowPrivilegeEscalation": False}},
    "a default profile with a file": {"securityContext": {
        "seccompProfile": {"type": "RuntimeDefault", "localhostProfile": "p"}}},
    "a bad way to mount proc": {"securityContext": {"procMount": "Other"}},
    "a bad way to resize": {"resizePolicy": [{"resourceName": "disk", "restartPolicy": "No"}]},
    "a hook": {"lifecycle": {"preStop": {"exec": {"command": ["true"]}}}},
})
def in_container(api, fields):
    api.ask("POST pods", pod(containers=[container(**fields)], volumes=SCRATCH),
            " ".join(f"spec.containers.{name}" for name in sorted({*fields, "imagePullPolicy"}))
            + " status.qosClass")


def volume(**source):
    return {"volumes": [{"name": "v", **source}]}


def near(**term):
    return {"affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {
        "nodeSelectorTerms": [{"matchExpressions": [{"key": "k", **term}]}]}}}}


def apart(weight, **term):
    return {"affinity": {"podAntiAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [
        {"weight": weight, "podAffinityTerm": term}]}}}


@cases({
    "no containers": {"containers": []},
    "a name twice": {"containers": [container(), container()]},
    "an init container with a taken name": {"initContainers": [container()]},
    "an init container": {"initContainers": [container("i", 0)]},
    "an init container with a probe": {"initContainers": [
        container("i", readinessProbe={"tcpSocket": {"port": 1}})]},
    "a sidecar": {"initContainers": [container("i", restartPolicy="Always")]},
    "no restart policy": {"restartPolicy": ""},
    "a bad restart policy": {"restartPolicy": "never"},
    "no grace": {"terminationGracePeriodSeconds": 0},
    "negative grace": {"terminationGracePeriodSeconds": -5},
    "grace with a fraction": {"terminationGracePeriodSeconds": 1.5},
    "a deadline of 0": {"activeDeadlineSeconds": 0},
    "a deadline past 31 bits": {"activeDeadlineSeconds": 1 << 31},
    "bad host names": {"hostname": "A_b", "subdomain": "a.b"},
    "a volume twice": {"volumes": SCRATCH * 2},
    "a bad volume name": {"volumes": [{"name": "V_", "emptyDir": {}}]},
    "a volume of nothing": volume(),
    "a volume of two things": volume(emptyDir={}, secret={"secretName": "s"}),
    "a volume with a size": volume(emptyDir={"medium": "Memory", "sizeLimit": "1024Mi"}),
    "a volume with a bad size": volume(emptyDir={"sizeLimit": "1GB"}),
    "a volume of a map": volume(configMap={"name": "m", "items": [{"key": "k", "path": "a/b"}]}),
    "a volume of no name": volume(secret={}),
    "a mode in decimal": volume(configMap={"name": "m", "defaultMode": 755}),
    "bad items": volume(secret={"secretName": "s", "items": [
        {"path": "/a"}, {"key": "k", "path": "../a", "mode": -1}, {"key": "k"}]}),
    "a volume of the host": volume(hostPath={"path": "/tmp"}),
    "a bad DNS policy": {"dnsPolicy": "Cluster"},
    "no DNS": {"dnsPolicy": "None"},
    "DNS with no servers": {"dnsPolicy": "None", "dnsConfig": {"searches": ["a"]}},
    "a name server by name": {"dnsConfig": {"nameservers": ["dns"], "options": [{"value": "1"}]}},
    "a bad alias": {"hostAliases": [{"ip": "10.0.0", "hostnames": ["A"]}]},
    "a bad node selector": {"nodeSelector": {"a": "b c"}},
    "a node selector that is a flag": {"nodeSelector": {"gpu": True}},
    "a node": {"nodeName": "node-1"},
    "a bad node": {"nodeName": "Node"},
    "an account": {"serviceAccountName": "robot", "serviceAccount": ""},
    "an account in the old field": {"serviceAccount": "robot", "serviceAccountName": ""},
    "a bad account": {"serviceAccountName": "Robot"},
    "pull secrets as text": {"imagePullSecrets": ["registry"]},
    "a toleration": {"tolerations": [{"key": "gpu", "operator": "Exists", "value": ""}]},
    "all tolerated": {"tolerations": [{"operator": "Exists"}]},
    "a toleration with a needless value": {"tolerations": [
        {"key": "k", "operator": "Exists", "value": "v"}]},
    "a toleration with no key": {"tolerations": [{"value": "v"}]},
    "a toleration with bad words": {"tolerations": [
        {"key": "k", "operator": "In", "effect": "Never", "tolerationSeconds": 1}]},
    "an affinity": near(operator="In", values=["a"]),
    "an affinity with a bad operator": near(operator="Equals"),
    "an affinity with no values": near(operator="In"),
    "an anti-affinity": apart(1, topologyKey="zone", labelSelector={"matchLabels": {"a": "b"}}),
    "an anti-affinity with no weight": apart(0, topologyKey="zone"),
    "a spread with no skew": {"topologySpreadConstraints": [
        {"topologyKey": "zone", "whenUnsatisfiable": "DoNotSchedule"}]},
    "the host's network": {"hostNetwork": True,
                           "containers": [container(ports=[{"containerPort": 80}])]},
    "the host's network with another port": {"hostNetwork": True, "containers": [
        container(ports=[{"containerPort": 80, "hostPort": 81}])]},
    "flags that are off": {"hostNetwork": False, "hostPID": False, "enableServiceLinks": False,
                           "shareProcessNamespace": False, "automountServiceAccountToken": False},
    "a priority with no class": {"priority": 5},
    "a class of the system": {"priorityClassName": "system-node-critical"},
    "an overhead with no class": {"overhead": {"cpu": "1"}},
    "bad groups": {"securityContext": {"fsGroup": -1, "supplementalGroups": [-1],
                                       "fsGroupChangePolicy": "Never"}},
    "a container that is null": {"containers": [None]},
    "a bad volume that is mounted": {**volume(secret={}),
                                     "containers": [container(**mounts("/a"))]},
    "a volume with a negative size": volume(emptyDir={"sizeLimit": "-1"}),
    "an item that starts with two dots": volume(configMap={"name": "m", "items": [
        {"key": "k", "path": "..a"}]}),
    "four name servers": {"dnsConfig": {"nameservers": [f"10.0.0.{n}" for n in range(4)]}},
    "a bad search domain": {"dnsConfig": {"searches": ["a b", "a_b.c."]}},
    "a pull secret with no name": {"imagePullSecrets": [{}]},
    "a bad way to preempt": {"preemptionPolicy": "Always"},
    "never preempting": {"preemptionPolicy": "Never"},
    "the priority of the system": {"priorityClassName": "system-cluster-critical",
                                   "priority": None},
    "a bad setting of the kernel": {"securityContext": {"sysctls": [
        {"name": "A B", "value": "1"}]}},
    "a setting of the kernel": {"securityContext": {"sysctls": [
        {"name": "net.ipv4.tcp_syncookies", "value": "1"}], "seLinuxOptions": {"level": "s0"}}},
    "settings of the host": {"hostNetwork": True, "hostIPC": True, "securityContext": {"sysctls": [
        {"name": name, "value": "1"} for name in ("net/core/somaxconn", "kernel.sem", "vm.a")]}},
    "limits of the pod": {"resources": {"limits": {"cpu": 1}}},
    "its own users on the host's network": {"hostUsers": False, "hostNetwork": True},
    "Windows with a user": {"os": {"name": "windows"}, "securityContext": {"runAsUser": 1}},
    "an affinity to a bad value": near(operator="In", values=["a b"]),
    "an affinity to a bad field": {"affinity": {"nodeAffinity": {
        "requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [
            {"matchFields": [{"key": "spec.x", "operator": "Exists"}]}]}}}},
    "an anti-affinity with no key": apart(1, namespaces=["A"]),
    "a spread twice": {"topologySpreadConstraints": [
        {"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "DoNotSchedule"}] * 2},
    "a spread over no domains": {"topologySpreadConstraints": [{
        "maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "DoNotSchedule",
        "minDomains": 0, "nodeTaintsPolicy": "Obey"}]},
    "a bad system": {"os": {"name": "plan9"}},
})
def in_pod(api, fields):
    api.ask("POST pods", pod(**fields), " ".join("spec." + name for name in fields))


@case
def a_pod_as_the_server_gave_it_can_be_created_again(api):
    given = api.do("POST pods", pod())
    api.ask("POST pods", {**given, "metadata": {"name": "q"}, "status": {"phase": "Failed"}})


@case
def a_pod_with_no_spec(api):
    api.ask("POST pods", {"metadata": {"name": "p"}})


def template(metadata=(), **spec):
    return {"template": {"metadata": dict(metadata), "spec": pod_spec(**spec)}}


@cases({
    "parallelism alone": {"parallelism": 2},
    "completions alone": {"completions": 2},
    "negative counts": {"parallelism": -1, "completions": -1, "backoffLimit": -1},
    "negative times": {"activeDeadlineSeconds": -1, "ttlSecondsAfterFinished": -1},
    "a count as text": {"backoffLimit": "1"},
    "a bad mode": {"completionMode": "indexed"},
    "indexed": {"completionMode": "Indexed"},
    "indexed with no count": {"completionMode": "Indexed", "parallelism": 2},
    "no template": {"template": None},
    "no restart policy": template(restartPolicy=""),
    "a bad restart policy": template(restartPolicy="never"),
    "labels in the template": template({"labels": {"a": "b"}, "name": "Ignored"}),
    "a bad label in the template": template({"labels": {"a": "b c"}}),
    "a bad annotation in the template": template({"annotations": {"a b": ""}}),
    "another job's name in the template": template({"labels": {"job-name": "other"}}),
    "a space after the image": template(containers=[container(image="i ")]),
    "limits alone": template(containers=[container(**amounts(None, {"cpu": 1}))]),
    "no image": template(containers=[container(image="")]),
    "what the server would fill in": {"suspend": False, "manualSelector": False,
                                      "podReplacementPolicy": "TerminatingOrFailed"},
    "an empty mode": {"completionMode": ""},
    "a bad way to replace": {"podReplacementPolicy": "Never"},
    "replacing only the failed": {"podReplacementPolicy": "Failed"},
    "an empty selector": {"selector": {}},
    "a deadline in the template": template(activeDeadlineSeconds=0),
    "negative grace in the template": template(terminationGracePeriodSeconds=-1),
    "another uid in the template": template({"labels": {"controller-uid": "other"}}),
    "another uid in the template's new label": template(
        {"labels": {"batch.kubernetes.io/controller-uid": "other"}}),
    "suspended": {"suspend": True},
    "a selector": {"selector": {"matchLabels": {"a": "b"}}},
    "no retries for each index": {"completionMode": "Indexed", "backoffLimitPerIndex": 0},
})
def in_job(api, fields):
    api.ask("POST jobs", job(**fields), " ".join(
        "spec." + name for name in sorted({*fields, "completions", "parallelism"})))


@cases({
    "the longest": job("x" * 63),
    "too long": job("x" * 64),
    "too long for an index": job("x" * 62, completionMode="Indexed", completions=2),
    "a dot with an index": job("a.b", completionMode="Indexed", completions=2),
    "with a plain finalizer": job("j", {"finalizers": ["keep"]}),
    "generated, with labels": job("", {"generateName": "j-", "labels": {"a": "b"}}),
})
def job_name(api, manifest):
    api.ask("POST jobs", manifest, "metadata spec.template.metadata")
