"""Records what a real sshd does with cases.py, in recorded.json.

usage: /usr/bin/python3 tests/conformance/ssh/record.py SSHD SFTP_SERVER

Run it as an ordinary user. The server listens on loopback, has keys of its own, and knows one
account, whose home is a temporary folder. It needs libnss-wrapper.
"""

import os
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def prepare(folder, port, sftp_server):
    (folder / "home").mkdir()
    (folder / "home/.hushlogin").touch()
    (folder / "passwd").write_text(f"user:x:{os.getuid()}:{os.getgid()}::{folder}/home:/bin/bash\n")
    (folder / "group").write_text(f"user:x:{os.getgid()}:\n")
    accounts = {"LD_PRELOAD": "libnss_wrapper.so", "NSS_WRAPPER_PASSWD": f"{folder}/passwd",
                "NSS_WRAPPER_GROUP": f"{folder}/group"}
    for key in "host", "client":
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key],
                       check=True, env={**os.environ, **accounts})
    (folder / "config").write_text(f"""
        ListenAddress 127.0.0.1:{port}
        HostKey {folder}/host
        AuthorizedKeysFile {folder}/client.pub
        StrictModes no
        PidFile none
        AcceptEnv LANG LC_*
        SetEnv {" ".join(f"{name}={value}" for name, value in accounts.items())}
        Subsystem sftp {sftp_server}
    """)
    return accounts


def main(sshd, sftp_server):
    os.umask(0o022)
    with tempfile.TemporaryDirectory() as name:
        folder, port = Path(name), free_port()
        accounts = prepare(folder, port, sftp_server)
        with subprocess.Popen([sshd, "-D", "-e", "-f", folder / "config"],
                              env={**os.environ, **accounts}) as server:
            try:
                time.sleep(1)
                seen = subprocess.check_output([sys.executable, HERE / "cases.py"], env={
                    "MISFIRE_SSH_HOST": "127.0.0.1", "MISFIRE_SSH_PORT": str(port),
                    "MISFIRE_SSH_KEY": f"{folder}/client"})
            finally:
                server.terminate()
    (HERE / "recorded.json").write_bytes(seen)


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) == 3 else sys.exit(__doc__)
