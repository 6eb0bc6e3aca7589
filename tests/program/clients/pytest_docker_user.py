"""A user's tests of Docker clients that are made before any test starts."""

import functools

import docker
import pytest
from conftest import FROM_CONFTEST

ON_IMPORT = docker.from_env()
cached = functools.cache(docker.from_env)


@pytest.fixture
def volume():
    return ON_IMPORT.volumes.create()


def test_without_the_fixture_keeps_the_users_daemon():
    docker.from_env().api.remove_container("meant")
    cached()


@pytest.mark.parametrize("name", [
    pytest.param(name, marks=pytest.mark.misfire(
        scenario={"misfire": 1, "world": {"containers": [{"name": name}]}}))
    for name in ("web", "db")])
def test_each_client_reaches_this_tests_fake(volume, misfire, name):
    assert ON_IMPORT.volumes.list() == [volume]
    for client in ON_IMPORT, FROM_CONFTEST, cached():
        client.api.remove_container(name, force=True)
        assert client.api.containers(all=True) == []
        misfire.reset()


def test_without_the_fixture_is_warned_of_an_early_client():
    assert ON_IMPORT.ping()
