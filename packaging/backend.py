"""The hooks (PEP 517) through which pip builds misfire from its source."""

from __future__ import annotations

import io
import os
import platform
import shlex
import shutil
import subprocess
import sys
import tarfile
import textwrap
from pathlib import Path

from contents import ROOT
from notices import notices
from wheel_file import ENTRY_POINTS, INFO, METADATA, NAME, local_wheel, static_wheel


def cmake(*arguments: str | Path) -> bool:
    return subprocess.run(["cmake", *arguments]).returncode == 0


def why_not_configured() -> str:
    packages = subprocess.run(["bash", ROOT / "dev", "missing"], check=True,
                              stdout=subprocess.PIPE, text=True).stdout.split()
    if not packages:
        return "misfire: CMake could not set up the build, and says why above."
    lacks = ("this system lacks some packages. Install them" if shutil.which("dpkg-query") else
             "it needs these packages, which go by other names outside Debian. Install them")
    words = f"misfire is compiled from C++, and {lacks}, and then try again:"
    return (f"\n{textwrap.fill(words, 80)}\n\n"
            f"  sudo apt-get update && sudo apt-get install {' '.join(packages)}\n")


def configure(build: Path) -> None:
    """CMake decides what is there, since a library need not come from a Debian package."""
    if (build / "build.ninja").exists():
        return
    settings = shlex.split(os.environ.get("CMAKE_ARGS", ""))
    if not (shutil.which("cmake") and
            cmake("-S", ROOT, "-B", build, "-G", "Ninja", "-DMISFIRE_TESTS=OFF", *settings)):
        sys.exit(why_not_configured())


def make(build: Path, target: str) -> bool:
    # Ninja's own choice is more jobs than cores, and each one takes much memory.
    jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or str(len(os.sched_getaffinity(0)))
    return cmake("--build", build, "--parallel", jobs, "--target", target)


def make_static(build: Path) -> str | None:
    """Gives the static program's licence notices, or None if this system cannot make both."""
    if platform.machine() != "x86_64" or not make(build, "misfire-static"):
        return None
    try:
        return notices(build / "misfire-static.map")
    except (OSError, subprocess.CalledProcessError):
        return None


def build_wheel(wheel_directory: str, config_settings: dict[str, str] | None = None,
                metadata_directory: str | None = None) -> str:
    if platform.system() != "Linux":
        sys.exit("misfire runs only on Linux.")
    build = ROOT / (config_settings or {}).get("build-dir", "build-wheel")
    configure(build)
    if not make(build, "misfire"):
        sys.exit("misfire: the program did not compile. The errors are above.")
    licences = make_static(build)
    if licences is None:
        print("misfire: there is no static program here, so the wheel suits only this system")
        return local_wheel(build / "misfire", Path(wheel_directory)).name
    return static_wheel(build / "misfire-static", licences, Path(wheel_directory)).name


def prepare_metadata_for_build_wheel(metadata_directory: str,
                                     config_settings: dict[str, str] | None = None) -> str:
    """Spares a resolver the minutes of a build."""
    folder = Path(metadata_directory, INFO)
    folder.mkdir(exist_ok=True)
    (folder / "METADATA").write_text(METADATA)
    (folder / "entry_points.txt").write_text(ENTRY_POINTS)
    return INFO


def build_sdist(sdist_directory: str, config_settings: dict[str, str] | None = None) -> str:
    names = subprocess.run(["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"],
                           cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout
    path = Path(sdist_directory, f"{NAME}.tar.gz")
    with tarfile.open(path, "w:gz") as archive:
        for name in names.split("\0"):
            if (ROOT / name).is_file():
                archive.add(ROOT / name, f"{NAME}/{name}")
        entry, data = tarfile.TarInfo(f"{NAME}/PKG-INFO"), METADATA.encode()
        entry.size = len(data)
        archive.addfile(entry, io.BytesIO(data))
    return path.name
