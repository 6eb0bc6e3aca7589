"""Holds the fake API server's answers against a real one's. docs/kubernetes.md says more."""

import functools
import json
from pathlib import Path

import pytest
from conftest import PYTHON, UNJUDGED, Misfire
from play import CASES
from recording import RESTART_CASE, read_recording

RECORDED = read_recording()
# For each case that the fake does not model, words of what it says.
NOT_MODELLED = {
    "metadata: a capital field": "metadata.Name",
    "metadata: an unknown field": "metadata.lables",
    "body: not UTF-8": "not Unicode",
    "body: half a character": "not Unicode",
    "body: YAML": "sent as application/yaml",
    "create: a dry run": "a dry run",
    "create: to a name": "POST /api/v1/namespaces/",
    "create: to no namespace": "POST /api/v1/configmaps",
    "delete_with: a dry run": "dryRun",
    "an_owner_that: is a missing Deployment": "an owner that is a Deployment",
    "a_pod_that_loses_its_labels": "takes a pod from its Job",
    "pages_of_a_namespace_that_a_field_selects": "pages of a namespace",
    "accepting: YAML": "reply as application/yaml",
    "accepting: protobuf alone": "reply as application/vnd.kubernetes.protobuf",
    "accepting: a page": "reply as text/html",
    "path: GET configmaps/m/status": "configmaps/m/status",
    "json_patch: copy": "copies",
    "json_patch: no path": "a whole object",
    "patch_type: apply": "server-side apply",
    "put": "PUT ",
    "patch_of_pod: the status": "/status/phase",
    "patch_of_pod: a bad status": "/status/phase",
    "patch_of_pod: another image": "/spec/containers/0/image",
    "patch_of_job: parallelism": "/spec/parallelism",
    "in_container: huge pages alone": "huge pages",
    "in_container: a misspelt limit": "resources.limit",
    "in_container: an exabyte": "the amount 1E",
    "in_container: a claim": "claims",
    "in_container: a bad way to resize": "resizePolicy",
    "in_container: a hook": "lifecycle",
    "in_pod: a sidecar": "initContainers.restartPolicy",
    "in_pod: a volume of the host": "hostPath",
    "in_pod: limits of the pod": "Pod.spec.resources",
    "in_pod: Windows with a user": "Windows",
    "in_job: replacing only the failed": "podReplacementPolicy",
    "in_job: suspended": "suspend",
    "in_job: a selector": "selector",
    "in_job: no retries for each index": "backoffLimitPerIndex",
}
TOGETHER = [name for name in CASES if name not in NOT_MODELLED and name != RESTART_CASE]


@pytest.fixture(scope="module")
def play(tmp_path_factory):
    """Starting a client costs far more than a case does, so cases share a run."""
    @functools.cache
    def play_together(*names):
        misfire = Misfire(tmp_path_factory.mktemp("kubernetes"))
        restart = {"on": "vm.discover", "fault": "restart", "down": "10s"}
        result = misfire.run(
            [PYTHON, "-B", Path(__file__).with_name("play.py"), "answers.json", *names],
            "--allow-write", "answers.json", world={"kubernetes": {"pods": []}}, answer=UNJUDGED,
            faults=[restart] if RESTART_CASE in names else [])
        return result, json.loads((misfire.folder / "answers.json").read_text())
    return play_together


@pytest.mark.parametrize("name", [*TOGETHER, RESTART_CASE])
def test_the_fake_answers_as_the_real_server_does(play, name):
    result, answers = play(name) if name == RESTART_CASE else play(*TOGETHER)
    assert answers[name] == RECORDED[name]
    assert result.status == 0, result


@pytest.mark.parametrize("name", NOT_MODELLED)
def test_the_fake_agrees_until_it_says_what_it_does_not_model(play, name):
    result, answers = play(*NOT_MODELLED)
    *before, last = answers[name]
    assert before == RECORDED[name][:len(before)]
    assert last[0] == "not modelled" and NOT_MODELLED[name] in last[1]
    assert result.status == 3, result
