"""A client in each runtime that posts to https://jobs.example.test/jobs, and blindly retries."""

import shutil
import subprocess

from conftest import BUILD, CLIENTS, PYTHON

SOURCES = CLIENTS / "https"
POST = "curl -fsS -m 10 -X POST https://jobs.example.test/jobs"
WORLD = {"hosts": {"jobs.example.test": "http"},
         "routes": [{"name": "start", "method": "POST", "path": "/jobs",
                     "reply": {"text": "job 7"}}]}
LOST_REPLY = {"on": "http.start", "fault": "lose_reply"}

SCRIPTS = {
    "curl": ["sh", "-c", f"{POST} || {POST}"],
    "node": ["node", str(SOURCES / "retry.mjs")],
    **{library: [PYTHON, str(SOURCES / "retry.py"), library]
       for library in ("ssl", "certifi", "requests", "httpx", "aiohttp")},
}


def compiled():
    """These need toolchains that only ./dev soak installs."""
    out = BUILD / "https"
    shutil.copytree(SOURCES / "rust", out / "rust", dirs_exist_ok=True)
    subprocess.run(["go", "build", "-o", out / "retry", SOURCES / "retry.go"], check=True)
    subprocess.run(["javac", "-d", out, SOURCES / "Retry.java"], check=True)
    (out / "rust/.cargo").mkdir(exist_ok=True)
    (out / "rust/.cargo/config.toml").write_text(
        '[source.crates-io]\nreplace-with = "debian"\n'
        '[source.debian]\ndirectory = "/usr/share/cargo/registry"\n')
    subprocess.run(["cargo", "build", "--quiet", "--offline"], cwd=out / "rust", check=True)
    return {"go": [str(out / "retry")], "java": ["java", "-cp", str(out), "Retry"],
            "rust": [str(out / "rust/target/debug/retry")]}
