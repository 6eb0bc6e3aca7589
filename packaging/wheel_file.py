"""Writes the wheel, with the standard library alone, so that pip has nothing to download."""

from __future__ import annotations

import base64
import hashlib
import platform
import stat
import zipfile
from pathlib import Path

from contents import NOTICES, ROOT, SUMMARY, VERSION, fields

NAME = f"misfire-{VERSION}"
INFO = f"{NAME}.dist-info"
METADATA = fields({
    "Metadata-Version": "2.2", "Name": "misfire", "Version": VERSION, "Summary": SUMMARY,
    "Classifier": "Framework :: Pytest", "Requires-Python": ">=3.9",
    "Provides-Extra": "pytest", "Requires-Dist": 'pytest>=7; extra == "pytest"'})
# Named as the module is, so that a `pytest_plugins` line does not load it a second time.
ENTRY_POINTS = "[pytest11]\npytest_misfire = pytest_misfire\n"


def static_wheel(program: Path, notices: str, out: Path) -> Path:
    platforms = ["manylinux2014_x86_64", "musllinux_1_1_x86_64"]
    return write_wheel(program, platforms, {NOTICES: notices}, out)


def local_wheel(program: Path, out: Path) -> Path:
    """For a program that needs this system's shared libraries."""
    return write_wheel(program, [f"linux_{platform.machine()}"], {}, out)


def plugin_files() -> dict[str, bytes]:
    folder = ROOT / "integrations/pytest"
    names = sorted(file.relative_to(folder) for file in folder.rglob("*") if file.is_file())
    return {str(name): (folder / name).read_bytes() for name in names
            if not any(part.startswith((".", "__pycache__")) for part in name.parts)}


def record(files: dict[str, bytes]) -> str:
    def digest(data: bytes) -> str:
        return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")

    return "".join(f"{name},sha256={digest(data)},{len(data)}\n"
                   for name, data in files.items()) + f"{INFO}/RECORD,,\n"


def write_wheel(program: Path, platforms: list[str], more_info: dict[str, str], out: Path) -> Path:
    wheel = fields({"Wheel-Version": "1.0", "Generator": "misfire", "Root-Is-Purelib": "false"})
    wheel += "".join(f"Tag: py3-none-{name}\n" for name in platforms)
    info = {"METADATA": METADATA, "WHEEL": wheel, "entry_points.txt": ENTRY_POINTS, **more_info}
    script = f"{NAME}.data/scripts/misfire"
    files = {**plugin_files(), script: program.read_bytes(),
             **{f"{INFO}/{name}": text.encode() for name, text in info.items()}}
    files[f"{INFO}/RECORD"] = record(files).encode()
    path = out / f"{NAME}-py3-none-{'.'.join(platforms)}.whl"
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (stat.S_IFREG | (0o755 if name == script else 0o644)) << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return path
