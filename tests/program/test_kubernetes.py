"""Pods, Jobs, logs and watches, through an unmodified kubectl."""

import pytest
from conftest import need

ETL = {"commands": [
    {"match": "./etl.sh", "stdout": ["extract\n", "load\n"], "takes": "10s"},
    {"match": "./broken.sh", "exit": 2, "takes": "1s"}]}
POD = "kubectl run etl --image=etl --restart=Never --command -- ./etl.sh >&2\n"
PHASE = "kubectl get pod etl -o 'jsonpath={.status.phase}'; echo\n"
PODS = "kubectl get --raw '/api/v1/namespaces/default/pods"


@pytest.fixture
def run(misfire):
    need("kubectl")
    return lambda script, world=ETL, **keys: misfire.run("set -e\n" + script, world=world, **keys)


@pytest.mark.parametrize("script, answer", [
    ("kubectl logs box --tail 1", "5 last line *\n"),
    ("kubectl wait --for=condition=Ready pod/box; kubectl delete pod box; kubectl get pods -o name",
     "pod/box condition met\npod \"box\" deleted*\n"),
    ("kubectl run p --image=x; sleep 60; kubectl get pods --no-headers",
     "pod/p created\np *1/1 *Running *0 *60s\n"),
    (POD + PHASE + "kubectl logs -f etl\n" + PHASE, "Running\nextract\nload\nSucceeded\n"),
    ("kubectl run etl --image=etl -i --rm -q --restart=Never --command -- sh -c "
     "'read line; echo $line; exit 3' <<END || echo $?\nin\nEND", "in\n3\n"),
    (POD + "kubectl run etl --image=etl 2>&1 || true", "*AlreadyExists*"),
    ("kubectl create job etl --image=etl -- ./etl.sh >&2\n"
     "kubectl wait --for=condition=complete job/etl; kubectl logs job/etl\n"
     "kubectl delete job etl >&2; kubectl get pods -o name",
     "job.batch/etl condition met\nextract\nload\n"),
    ("kubectl create job j --image=etl -- ./broken.sh >&2\n"
     "kubectl wait --for=condition=failed --timeout=1h job/j >&2\n"
     "kubectl get pods -l job-name=j -o name | wc -l", "7\n"),
    (POD + "timeout 20 kubectl get pods -w -o 'jsonpath={.status.phase} ' || true",
     "Running Succeeded "),
    (POD + f"sleep 400; kubectl delete pod etl >&2; {PODS}?watch=1&resourceVersion=1'",
     '*"ERROR"*'),
    ("for name in c a b; do kubectl create configmap $name >&2; done\n"
     "kubectl get configmaps --chunk-size 2 -o name", "configmap/a\nconfigmap/b\nconfigmap/c\n"),
    (POD + "kubectl get pods -o wide", "*NODE*\netl * 10.244.0.2 *node-1 *"),
    ("for more in '' '' ', \"labels\": {\"a\": \"b\"}'; do kubectl apply -f - <<END; done\n"
     '{"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "j"$more}, "spec": {\n'
     '"template": {"spec": {"restartPolicy": "Never", "containers": [{"name": "c", "image": "i",\n'
     '"resources": {"limits": {"cpu": 0.5}}}]}}}}\nEND',
     "job.batch/j created\njob.batch/j *\njob.batch/j configured\n"),
    # A pod that nobody has asked for is taken to exist, so what it owns stays.
    ("kubectl create configmap m >&2; kubectl patch configmap m >&2 -p '{\"metadata\": {"
     '"ownerReferences": [{"apiVersion": "v1", "kind": "Pod", "name": "me", "uid": "1"}]}}\'\n'
     "sleep 5; kubectl get configmaps -o name", "configmap/m\n"),
])
def test_kubectl_does_what_it_should(run, script, answer):
    result = run(script, expect={"answer": answer})
    assert result.status == 0, result


def test_a_pod_is_pending_until_it_has_started(run):
    world = {**ETL, "kubernetes": {"pods": [], "pod_startup": "5s"}}
    result = run(POD + PHASE + "sleep 5\n" + PHASE, world, expect={"answer": "Pending\nRunning\n"})
    assert result.status == 0, result


def test_a_forgotten_version_is_an_error_inside_a_200(run):
    result = run(POD + f"v=$(kubectl get pod etl -o 'jsonpath={{.metadata.resourceVersion}}')\n"
                 f"sleep 20; {PODS}?watch=1&timeoutSeconds=1&resourceVersion='$v",
                 faults=[{"on": "vm.watch", "fault": "forget"}], answer={"ignore": ["*"]},
                 expect={"answer": '*"code":410*"ERROR"*'})
    assert result.status == 0, result


def test_the_pages_of_a_list_expire(run):
    result = run("kubectl create configmap a >&2; kubectl create configmap b >&2\n"
                 "list=/api/v1/namespaces/default/configmaps\n"
                 "page=$(kubectl get --raw $list?limit=1)\n"
                 """token=$(echo "$page" | sed 's/.*"continue":"//; s/".*//')\n"""
                 "for pause in 240 120; do\n"
                 "  sleep $pause; kubectl get --raw $list?continue=$token 2>&1 || true\n"
                 "done", expect={"answer": '*"name":"b"*(Expired)*'})
    assert result.status == 0, result


def test_an_object_that_its_own_finalizer_holds_has_leaked(run):
    result = run("""
        finalizers() { kubectl patch configmap m -p '{"metadata": {"finalizers": '$1'}}' >&2; }
        kubectl create configmap m >&2; finalizers '["example.com/keep"]'
        kubectl delete configmap m --wait=false >&2
        finalizers null || true
    """, faults=[{"on": "vm.patch", "nth": 2, "fault": "error"}])
    assert result.broken == {"no_leak"}, result


@pytest.mark.parametrize("then, pods", [("dead", 2), ("removed", 1), ("replaced", 1)])
def test_a_job_replaces_a_pod_that_is_killed(run, then, pods):
    result = run("kubectl create job etl --image=etl -- ./etl.sh >&2; kubectl get job etl >&2\n"
                 "kubectl wait --for=condition=complete --timeout=1m job/etl >&2\n"
                 "kubectl get job etl -o 'jsonpath={.status.failed} '\n"
                 "kubectl get pods -o name | wc -l",
                 faults=[{"on": "vm.get", "match": "etl", "fault": "kill", "then": then}],
                 answer={"ignore": ["*"]}, expect={"answer": f"1 {pods}\n"})
    assert result.status == 0, result


@pytest.mark.parametrize("marker, broken", [("", True), ("| grep -x END", False)])
def test_a_lost_kubelet_is_reported_as_success(run, marker, broken):
    result = run(f"kubectl exec box -- sh -c './etl.sh && echo END' {marker}",
                 faults=[{"on": "vm.exec", "fault": "exit_minus_one"}])
    assert result.status == broken, result


def test_a_retry_under_a_new_name_runs_twice_and_leaks(run):
    result = run("""
        for try in 1 2; do
          kubectl run etl$try --image=etl --restart=Never --command -- ./etl.sh >&2 && break
        done
        kubectl logs -f etl$try; kubectl delete pod etl$try >&2
    """, faults=[{"on": "vm.run", "fault": "lose_reply"}])
    assert result.broken == {"at_most_once", "no_leak"}, result


@pytest.mark.parametrize("script, named", [
    ("KUBECTL_REMOTE_COMMAND_WEBSOCKETS=false kubectl exec box -- true", "SPDY"),
    ("kubectl exec deploy/web -- true", "deployments"),
    ("""kubectl run p --image=x --overrides '{"spec": {"hostPID": true}}'""", "hostPID"),
])
def test_what_is_not_modelled_is_named(run, script, named):
    result = run(script + " || true")
    assert result.status == 3 and named in result.out, result
