"""An exec in either documented form. Usage: kubernetes_exec.py plain|checked"""

import sys

from kubernetes import client, config
from kubernetes.stream import stream

config.load_kube_config()
plain = sys.argv[1] == "plain"
reply = stream(client.CoreV1Api().connect_get_namespaced_pod_exec, "box", "default",
               command=["./migrate.sh"], stdout=True, stderr=True, _preload_content=plain)
if plain:
    print(reply)
else:
    reply.run_forever(timeout=60)
    print(reply.read_stdout(timeout=0))
    sys.exit(reply.returncode)
