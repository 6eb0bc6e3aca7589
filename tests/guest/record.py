"""Records what real bash and GNU's utilities do with the scripts in tests/guest/scripts.

    ./dev record [NAME...]

scripts/NAME.txt holds many scripts. Each follows a line `### its title`. A title that ends in
`[any stderr]` compares only whether anything was written there. Text before the first title is a
comment. recorded/NAME.jsonl gets one line for each script, and the Recorded tests replay those in
the guest. Only new and changed scripts are run; delete the recording to run them all.

A script runs as `bash -c`, on this machine, so it must be harmless: relative paths only, and
signals only to its own children. It starts in an empty folder that is recorded as /work, with no
input, and must not depend on who runs it.
"""
import contextlib
import json
import os
import re
import signal
import stat
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
ANY_STDERR = "[any stderr]"


def read_scripts(path: Path) -> dict[str, str]:
    parts = re.split(r"^### (.*)\n", path.read_text(encoding="utf-8"), flags=re.MULTILINE)
    titles = parts[1::2]
    if repeated := {title for title in titles if titles.count(title) > 1}:
        sys.exit(f"{path}: more than one script is called {min(repeated)!r}")
    return {title: script.rstrip("\n") + "\n" for title, script in zip(titles, parts[2::2])}


def as_text(data: bytes, root: Path) -> str:
    """One character for each byte, with the temporary folder taken as the root."""
    return data.replace(bytes(root), b"").decode("latin-1")


def describe(path: Path, root: Path) -> str:
    status = path.lstat()
    mode = f"{stat.S_IMODE(status.st_mode):o}"
    if path.is_symlink():
        return "link " + as_text(os.readlink(bytes(path)), root)
    if path.is_dir():
        return "folder " + mode
    if not path.is_file():
        return "special " + mode
    return f"file {mode} {as_text(path.read_bytes(), root)}"


def record(title: str, script: str) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve()
        work = root / "work"
        work.mkdir()
        (root / "tmp").mkdir()
        environment = {"PATH": "/usr/bin:/bin", "LC_ALL": "C", "TZ": "UTC", "HOME": str(work),
                       "TMPDIR": str(root / "tmp")}
        shell = subprocess.Popen(
            ["bash", "-c", script], cwd=work, env=environment, start_new_session=True,
            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        try:
            out, err = shell.communicate(timeout=10)
        except subprocess.TimeoutExpired:
            sys.exit(f"{title!r} did not end")
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
        return {
            "title": title,
            "script": script,
            "stdout": as_text(out, root),
            "stderr": bool(err) if title.endswith(ANY_STDERR) else as_text(err, root),
            "exit": shell.returncode if shell.returncode >= 0 else 128 - shell.returncode,
            "files": {as_text(bytes(path.relative_to(work)), root): describe(path, root)
                      for path in sorted(work.rglob("*"))},
        }


def update(name: str) -> None:
    target = HERE / "recorded" / f"{name}.jsonl"
    old = map(json.loads, target.read_text().splitlines() if target.exists() else [])
    known = {(each["title"], each["script"]): each for each in old}
    scripts = read_scripts(HERE / "scripts" / f"{name}.txt")
    recordings = [known.get(each) or record(*each) for each in scripts.items()]
    target.write_text("".join(json.dumps(each) + "\n" for each in recordings))
    print(f"{name}: {len(recordings)} scripts")


if __name__ == "__main__":
    os.umask(0o022)
    for each in sys.argv[1:] or sorted(path.stem for path in HERE.glob("scripts/*.txt")):
        update(each)
