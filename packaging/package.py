"""package.py BUILD OUT packs the static program as a tarball, a .deb, a wheel and for npm."""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from notices import notices

ROOT = Path(__file__).resolve().parents[1]
SUMMARY = "Fault injection for clients of containers, sandboxes and VMs"
NOTICES = "THIRD-PARTY-NOTICES"


def run(*argv: str | Path) -> str:
    return subprocess.run(argv, check=True, stdout=subprocess.PIPE, text=True).stdout


def write(file: Path, text: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)


def copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, target, ignore=shutil.ignore_patterns("__pycache__"))
    else:
        shutil.copy(source, target)


def fields(values: dict[str, str]) -> str:
    return "".join(f"{name}: {value}\n" for name, value in values.items())


def tar(folder: Path, file: Path) -> None:
    run("tar", "--create", "--gzip", "--owner=0", "--group=0", "--sort=name", "--file", file,
        "--directory", folder.parent, folder.name)


class Packer:
    def __init__(self, build: Path, work: Path, out: Path) -> None:
        self.work, self.out = work, out
        self.program = build / "misfire-static"
        self.version = run(self.program, "--version").split()[1]
        self.notices = notices(build / "misfire-static.map")
        # The C++ libraries are left out: they link only with this system's Boost.
        run("cmake", "--install", build, "--prefix", work / "installed")
        self.prefix = work / f"misfire-{self.version}"
        copy(work / "installed/share", self.prefix / "share")
        copy(self.program, self.prefix / "bin/misfire")
        write(self.prefix / "share/doc/misfire" / NOTICES, self.notices)

    def tarball(self) -> None:
        tar(self.prefix, self.out / f"misfire-{self.version}-linux-x86_64.tar.gz")

    def deb(self) -> None:
        root = self.work / "deb"
        copy(self.prefix, root / "usr")
        write(root / "DEBIAN/control", fields({
            "Package": "misfire", "Version": self.version, "Architecture": "amd64",
            "Maintainer": "The misfire maintainers", "Section": "devel", "Priority": "optional",
            "Suggests": "python3", "Description": SUMMARY}))
        run("chmod", "-R", "u=rwX,go=rX", root)
        run("dpkg-deb", "--root-owner-group", "-Zgzip", "-z6", "--build", root, self.out)

    def wheel(self) -> None:
        root = self.work / "wheel"
        info = root / f"misfire-{self.version}.dist-info"
        copy(ROOT / "integrations/pytest", root)
        copy(self.program, root / f"misfire-{self.version}.data/scripts/misfire")
        write(info / NOTICES, self.notices)
        # Named as the module is, so that a `pytest_plugins` line does not load it a second time.
        write(info / "entry_points.txt", "[pytest11]\npytest_misfire = pytest_misfire\n")
        write(info / "METADATA", fields({
            "Metadata-Version": "2.1", "Name": "misfire", "Version": self.version,
            "Summary": SUMMARY, "Classifier": "Framework :: Pytest", "Requires-Python": ">=3.9",
            "Provides-Extra": "pytest", "Requires-Dist": 'pytest>=7; extra == "pytest"'}))
        write(info / "WHEEL", fields({
            "Wheel-Version": "1.0", "Generator": "misfire", "Root-Is-Purelib": "false",
            "Tag": "py3-none-manylinux2014_x86_64"}) + "Tag: py3-none-musllinux_1_1_x86_64\n")
        run(sys.executable, "-m", "wheel", "pack", "--dest-dir", self.out, root)

    def npm(self) -> None:
        root = self.work / "package"
        copy(ROOT / "integrations/node", root)
        copy(self.program, root / "misfire-linux-x64")
        write(root / NOTICES, self.notices)
        write(root / "package.json", json.dumps({
            "name": "misfire", "version": self.version, "description": SUMMARY, "type": "module",
            "bin": {"misfire": "misfire-linux-x64"},
            "exports": {".": "./misfire.mjs", "./search": "./search.mjs"},
            "os": ["linux"], "cpu": ["x64"], "engines": {"node": ">=20.16"}}, indent=2) + "\n")
        tar(root, self.out / f"misfire-{self.version}.tgz")


def main(build: Path, out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as work:
        packer = Packer(build.resolve(), Path(work), out.resolve())
        packer.tarball()
        packer.deb()
        packer.wheel()
        packer.npm()


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
