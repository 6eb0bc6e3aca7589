"""A user's tests, which load a cluster as they are collected. None of them connects."""

import os
from unittest.mock import Mock

import pytest
from kubernetes import client, config

config.load_kube_config()
MADE_ON_IMPORT = client.CoreV1Api()


def host():
    return client.ApiClient().configuration.host


def test_loading_the_configuration_gives_the_fake(misfire):
    config.load_kube_config()
    assert host() == misfire.env["MISFIRE_VM_URL"]
    assert "KUBERNETES_SERVICE_HOST" not in os.environ
    assert "own-secret" not in os.environ.values()


def test_the_default_configuration_is_the_fake(misfire):
    assert host() == misfire.env["MISFIRE_VM_URL"]


def test_a_client_of_another_cluster_sends_nothing(misfire):
    api = client.CoreV1Api(config.new_client_from_config(os.path.expanduser("~/.kube/config")))
    api.api_client.rest_client = wire = Mock()
    with pytest.raises(pytest.fail.Exception, match="own.invalid"):
        api.read_namespaced_pod("web", "default", _preload_content=False)
    assert not wire.mock_calls


def test_a_client_that_was_made_on_import_sends_to_the_fake(misfire):
    MADE_ON_IMPORT.api_client.rest_client = wire = Mock()
    MADE_ON_IMPORT.read_namespaced_pod("web", "default", _preload_content=False)
    assert misfire.env["MISFIRE_VM_URL"] in str(wire.mock_calls)


def test_other_tests_keep_the_users_settings():
    config.load_kube_config()
    assert host() == "https://own.invalid"
