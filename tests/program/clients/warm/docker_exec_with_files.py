"""docker_exec.py, with a log, a checkpoint in SQLite and a result that is renamed into place."""

import os
import sqlite3
import sys

import docker

os.makedirs("state", exist_ok=True)
with open("state/log", "a") as log, sqlite3.connect("state/steps.db") as steps:
    print("starting", file=log, flush=True)
    steps.executescript("create table if not exists steps(name); insert into steps values (1)")
    code, output = docker.from_env().containers.get("box").exec_run(["./migrate.sh"])
    steps.execute("delete from steps")
    print("ended with", code, file=log)
with open("state/result.part", "wb") as result:
    result.write(output)
os.rename("state/result.part", "state/result")
print(output.decode())
sys.exit(code != 0)
