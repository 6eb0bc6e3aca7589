"""Runs a pod, follows its log and prints its phase. Usage: kubernetes_log.py mistaken|fixed"""

import sys
import time

from kubernetes import client, config
from urllib3.exceptions import HTTPError

config.load_kube_config()
core = client.CoreV1Api()
container = {"name": "base", "image": "etl:1", "command": ["./etl.sh"]}
core.create_namespaced_pod("default", {
    "metadata": {"name": "etl"}, "spec": {"restartPolicy": "Never", "containers": [container]}})
while (phase := core.read_namespaced_pod("etl", "default").status.phase) in ("Pending", "Running"):
    try:
        for line in core.read_namespaced_pod_log("etl", "default", follow=True,
                                                 _preload_content=False):
            sys.stderr.buffer.write(line)
    except HTTPError:
        if sys.argv[1] == "mistaken":
            raise
    time.sleep(1)
core.delete_namespaced_pod("etl", "default")
print(phase)
