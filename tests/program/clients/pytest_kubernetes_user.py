"""A user's tests, which load their own cluster as they are collected. None of them connects."""

import os
from unittest.mock import Mock

import pytest
from kubernetes import client, config

config.load_kube_config()
MADE_TOO_EARLY = client.CoreV1Api()


def host():
    return client.ApiClient().configuration.host


def test_loading_the_configuration_gives_the_fake(misfire):
    config.load_kube_config()
    assert host() == misfire.env["MISFIRE_VM_URL"]
    assert "KUBERNETES_SERVICE_HOST" not in os.environ


def test_the_default_configuration_is_the_fake(misfire):
    assert host() == misfire.env["MISFIRE_VM_URL"]


def test_a_client_that_was_made_too_early_sends_nothing(misfire):
    MADE_TOO_EARLY.api_client.rest_client = wire = Mock()
    with pytest.raises(pytest.fail.Exception, match="own.invalid"):
        MADE_TOO_EARLY.read_namespaced_pod("web", "default", _preload_content=False)
    assert not wire.mock_calls


def test_a_client_that_is_made_in_the_test_sends_to_the_fake(misfire):
    api = client.CoreV1Api()
    api.api_client.rest_client = wire = Mock()
    api.read_namespaced_pod("web", "default", _preload_content=False)
    assert misfire.env["MISFIRE_VM_URL"] in str(wire.mock_calls)


def test_other_tests_keep_the_users_settings():
    assert host() == "https://own.invalid"
    config.load_kube_config()
    assert host() == "https://own.invalid"
