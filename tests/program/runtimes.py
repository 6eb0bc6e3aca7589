"""One client for each runtime: it sleeps for 300 s, and then makes a request with a timeout.

On a timeout it fails with "timeout at SECONDS", by its own clock.
"""

import subprocess

from conftest import BUILD, CLIENTS, PYTHON

SHELL = """start=$(date +%s); sleep 300; {} >/dev/null ||
           {{ echo "timeout at $(($(date +%s) - start))" >&2; exit 1; }}"""


def rust_client():
    source, program = CLIENTS / "patient.rs", BUILD / "patient_rust"
    if not program.exists() or program.stat().st_mtime < source.stat().st_mtime:
        subprocess.run(["rustc", "--edition=2021", "-Dwarnings", "-o", program, source], check=True)
    return [program]


def python_client(style):
    return lambda: [PYTHON, CLIENTS / "patient.py", style]


def shell_client(request):
    return lambda: ["sh", "-c", SHELL.format(request), "client"]


# The program that each needs, its operation, and its command line without the timeout.
RUNTIMES = {
    "python": (PYTHON, "sandbox.list", python_client("urllib")),
    "asyncio": (PYTHON, "sandbox.list", python_client("asyncio")),
    "threads": (PYTHON, "sandbox.list", python_client("threads")),
    "httpx": (PYTHON, "sandbox.list", python_client("httpx")),
    "docker-py": (PYTHON, "docker.list", python_client("docker")),
    "node": ("node", "sandbox.list", lambda: ["node", CLIENTS / "patient.mjs"]),
    "docker-cli": ("docker", "docker.list", shell_client('timeout "$1" docker ps')),
    "rust": ("rustc", "sandbox.list", rust_client),
    "asio": ("sh", "sandbox.list", lambda: [BUILD / "patient_asio"]),
    "sh": ("curl", "sandbox.list", shell_client('curl -sm "$1" "$MISFIRE_SANDBOX_URL/process"')),
}


def scenario(runtime, timeout, reply_after):
    """The keys of a scenario that passes only with the right outcome. None is no reply at all."""
    _, operation, command = RUNTIMES[runtime]
    in_time = reply_after is not None and reply_after < timeout
    fault = {"fault": "delay_reply", "by": f"{reply_after}s"} if reply_after else {"fault": "stall"}
    return {
        "client": [*map(str, command()), str(timeout)],
        "faults": [{"on": operation, **fault}],
        "expect": {"succeeds": True} if in_time else {"error": f"*timeout at {300 + timeout}"},
    }
