"""A private etcd, API server and controller manager on loopback."""

import contextlib
import http.client
import json
import secrets
import socket
import ssl
import subprocess
import time

from api_client import Api


def free_ports(count):
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
                for _ in range(count)]


class ControlPlane(contextlib.ExitStack):
    def __init__(self, programs, folder):
        super().__init__()
        self.programs = programs
        self.folder = folder
        self.port, self.etcd_port, self.peer_port = free_ports(3)
        self.token = secrets.token_hex()
        self.certificate = folder / "certs/apiserver.crt"

    def start(self):
        subprocess.run(["openssl", "genrsa", "-out", self.folder / "accounts.key"], check=True)
        (self.folder / "tokens.csv").write_text(f"{self.token},admin,1,system:masters\n")
        (self.folder / "kubeconfig").write_text(json.dumps({
            "current-context": "it",
            "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
            "users": [{"name": "it", "user": {"token": self.token}}],
            "clusters": [{"name": "it", "cluster": {
                "server": f"https://127.0.0.1:{self.port}",
                "certificate-authority": str(self.certificate)}}]}))
        clients, peers = (f"http://127.0.0.1:{port}" for port in (self.etcd_port, self.peer_port))
        self.launch("etcd", f"""
            --data-dir etcd --unsafe-no-fsync --initial-cluster default={peers}
            --listen-client-urls {clients} --advertise-client-urls {clients}
            --listen-peer-urls {peers} --initial-advertise-peer-urls {peers}""")
        self.start_server()
        self.launch("kube-controller-manager", """
            --kubeconfig kubeconfig --secure-port 0 --leader-elect=false
            --controllers job,garbagecollector,ttl-after-finished""")

    def launch(self, program, flags):
        log = self.enter_context(open(self.folder / f"{program}.log", "a"))
        process = self.enter_context(subprocess.Popen(
            [self.programs / program, *flags.split()], cwd=self.folder, stdout=log, stderr=log))
        self.callback(process.kill)
        return process

    def start_server(self):
        self.server = self.launch("kube-apiserver", f"""
            --etcd-servers http://127.0.0.1:{self.etcd_port} --cert-dir certs
            --bind-address 127.0.0.1 --advertise-address 127.0.0.1 --secure-port {self.port}
            --endpoint-reconciler-type none --service-cluster-ip-range 10.96.0.0/24
            --token-auth-file tokens.csv --service-account-issuer https://localhost
            --service-account-key-file accounts.key --service-account-signing-key-file accounts.key
            --allow-privileged --disable-admission-plugins ServiceAccount""")
        for _ in range(240):
            time.sleep(0.5)
            with contextlib.suppress(OSError):
                self.trust = ssl.create_default_context(cafile=self.certificate)
                if self.client("default").send("GET /readyz").status == 200:
                    return
        raise TimeoutError((self.folder / "kube-apiserver.log").read_text()[-2000:])

    def restart_server(self):
        self.server.kill()
        self.server.wait()
        self.start_server()

    def client(self, namespace):
        api = Api(lambda: http.client.HTTPSConnection("127.0.0.1", self.port, context=self.trust),
                  namespace, {"Authorization": "Bearer " + self.token})
        api.restart = self.restart_server
        return api
