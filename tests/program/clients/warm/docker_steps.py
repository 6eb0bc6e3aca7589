"""Runs COUNT steps with the docker CLI, and then retries one more blindly."""

import subprocess
import sys


def output_of(command):
    text = subprocess.check_output(
        ["docker", "exec", "box", "sh", "-c", command + " && echo END"], text=True, timeout=200)
    if not text.endswith("END\n"):
        raise subprocess.SubprocessError(f"the output of {command} was cut")
    return text.removesuffix("END\n")


sys.stdout.writelines(output_of(f"./step.sh {n}") for n in range(int(sys.argv[1])))
try:
    output_of("./publish.sh")
except subprocess.SubprocessError:
    output_of("./publish.sh")
