"""Migrates a database. usage: with_fabric.py ATTEMPTS"""

import io
import sys

from fabric import Connection

for attempts_left in reversed(range(int(sys.argv[1]))):
    try:
        with Connection("vm") as vm:
            vm.put(io.StringIO("port = 8080\n"), "app.conf")
            vm.sudo("./migrate.sh")
            vm.get("app.conf", "app.conf")
        break
    except Exception:
        if not attempts_left:
            raise
