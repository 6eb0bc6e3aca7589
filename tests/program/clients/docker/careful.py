"""Runs a migration in a container of its own, and never starts it twice."""

import sys
import time

import docker
import requests


def retry(action):
    for pause in (1, 2, 4, 8):
        try:
            return action()
        except (docker.errors.DockerException, requests.RequestException):
            time.sleep(pause)
    return action()


def create():
    try:
        return client.api.create_container("busybox", "./migrate.sh", name="job")
    except docker.errors.APIError:
        return client.api.inspect_container("job")


def start():
    job.reload()
    if job.status == "created":
        job.start()


client = docker.from_env(version="1.41")
job = client.containers.prepare_model(retry(create))
try:
    retry(start)
    if retry(lambda: job.wait(timeout=60))["StatusCode"] != 0:
        sys.exit("the migration failed, or its outcome is unknown")
    # Not streamed: only the buffered read notices a body that breaks off.
    log = retry(job.logs)
finally:
    retry(lambda: job.remove(force=True))
sys.stdout.buffer.write(log)
