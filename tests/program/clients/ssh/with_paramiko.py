"""Prints a history. usage: with_paramiko.py mistaken|fixed"""

import os
import signal
import sys

import paramiko

# No timeout of paramiko's covers the wait for a command to start.
signal.alarm(30)
with paramiko.SSHClient() as client:
    client.set_missing_host_key_policy(paramiko.AutoAddPolicy)
    client.connect(os.environ["MISFIRE_SSH_HOST"], int(os.environ["MISFIRE_SSH_PORT"]), "deploy",
                   key_filename=os.environ["MISFIRE_SSH_KEY"])
    _, output, _ = client.exec_command("./print-history")
    history = output.read()
    status = output.channel.recv_exit_status()
# The mistake: after a cut the status is -1.
if status > 0 if sys.argv[1] == "mistaken" else status != 0:
    sys.exit(f"it ended with {status}")
sys.stdout.buffer.write(history)
