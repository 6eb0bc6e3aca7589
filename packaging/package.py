"""package.py BUILD OUT packs the static program as a tarball, a .deb, a wheel and for npm."""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from contents import NOTICES, ROOT, SUMMARY, VERSION, fields
from notices import notices
from wheel_file import static_wheel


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


def tar(folder: Path, file: Path) -> None:
    run("tar", "--create", "--gzip", "--owner=0", "--group=0", "--sort=name", "--file", file,
        "--directory", folder.parent, folder.name)


class Packer:
    def __init__(self, build: Path, work: Path, out: Path) -> None:
        self.work, self.out = work, out
        self.program = build / "misfire-static"
        self.notices = notices(build / "misfire-static.map")
        # The C++ libraries are left out: they link only with this system's Boost.
        run("cmake", "--install", build, "--prefix", work / "installed")
        self.prefix = work / f"misfire-{VERSION}"
        copy(work / "installed/share", self.prefix / "share")
        copy(self.program, self.prefix / "bin/misfire")
        write(self.prefix / "share/doc/misfire" / NOTICES, self.notices)

    def tarball(self) -> None:
        tar(self.prefix, self.out / f"misfire-{VERSION}-linux-x86_64.tar.gz")

    def deb(self) -> None:
        root = self.work / "deb"
        copy(self.prefix, root / "usr")
        write(root / "DEBIAN/control", fields({
            "Package": "misfire", "Version": VERSION, "Architecture": "amd64",
            "Maintainer": "The misfire maintainers", "Section": "devel", "Priority": "optional",
            "Suggests": "python3", "Description": SUMMARY}))
        run("chmod", "-R", "u=rwX,go=rX", root)
        run("dpkg-deb", "--root-owner-group", "-Zgzip", "-z6", "--build", root, self.out)

    def wheel(self) -> None:
        static_wheel(self.program, self.notices, self.out)

    def npm(self) -> None:
        root = self.work / "package"
        copy(ROOT / "integrations/node", root)
        copy(self.program, root / "misfire-linux-x64")
        write(root / NOTICES, self.notices)
        write(root / "package.json", json.dumps({
            "name": "misfire", "version": VERSION, "description": SUMMARY, "type": "module",
            "bin": {"misfire": "misfire-linux-x64"},
            "exports": {".": "./misfire.mjs", "./search": "./search.mjs"},
            "os": ["linux"], "cpu": ["x64"], "engines": {"node": ">=20.16"}}, indent=2) + "\n")
        tar(root, self.out / f"misfire-{VERSION}.tgz")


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
