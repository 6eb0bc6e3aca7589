"""Runs one command in a container that is already there."""

import sys

import docker

code, output = docker.from_env().containers.get("box").exec_run(["./migrate.sh"])
print(output.decode())
sys.exit(code != 0)
