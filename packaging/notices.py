"""The licences of the libraries inside the static program, from their Debian packages."""

import re
import subprocess
from pathlib import Path

# These leave no trace in the linker's map.
HEADER_ONLY = ["libcli11-dev", "libfmt-dev", "libprotozero-dev", "nlohmann-json3-dev"]

PREFACE = """\
Third-party software in the misfire program

The program is linked statically with parts of the Debian packages below, which are unchanged. Each
one's notice follows, and then the licences that those refer to. `apt-get source NAME=VERSION` gives
a package's source.

The GNU C Library and libssh are under the LGPL, and elfutils' libdw and libelf are used under its
version 3. You may link misfire with a changed version of any of them: install that version, and run
`./dev package` in misfire's source.
"""


def dpkg_query(*arguments: str) -> list[str]:
    return subprocess.run(["dpkg-query", *arguments], check=True, stdout=subprocess.PIPE,
                          text=True).stdout.splitlines()


def linked_packages(link_map: Path) -> set[str]:
    archives = re.findall(r"^(/\S+\.a)\(", link_map.read_text(), re.MULTILINE)
    paths = {Path(archive).resolve() for archive in archives}
    theirs = [str(path) for path in paths if not path.name.startswith("libmisfire_")]
    return {line.partition(":")[0] for line in dpkg_query("--search", *theirs)}


def notices(link_map: Path) -> str:
    packages = sorted(linked_packages(link_map) | set(HEADER_ONLY))
    sources = dpkg_query("--show", "-f", "${source:Package}=${source:Version}\n", *packages)
    parts = {source: Path("/usr/share/doc", package, "copyright").read_text()
             for package, source in zip(packages, sources)}
    common = re.findall(r"/usr/share/common-licenses/[\w.-]*\w", "".join(parts.values()))
    parts |= {name: Path(name).read_text() for name in sorted(common) if Path(name).exists()}
    rule = "=" * 80
    return PREFACE + "".join(f"\n{rule}\n{name}\n{rule}\n\n{text}" for name, text in parts.items())
