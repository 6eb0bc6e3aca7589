"""./dev picks the Boost that the system has. Stubs stand in for apt and CMake."""

import os
import shutil
import subprocess

import pytest
from conftest import ROOT


def build(folder, installed="", default="", available=""):
    """Returns the result of ./dev build, and the Boost packages that it installed."""
    stubs = {
        "dpkg-query": f"[ $# -gt 3 ] || for v in {installed}; do "
                      "echo installed libboost-url$v-dev; done",
        "apt-cache": f"[ $1 = depends ] && set -- {default} || set -- {available}\n"
                     "for v; do echo libboost-url$v-dev; done",
        "apt-get": 'echo "$@" >>log', "sudo": '"$@"', "cmake": "",
    }
    for name, script in stubs.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
    (folder / "log").touch()
    done = subprocess.run([shutil.copy(ROOT / "dev", folder), "build"], capture_output=True,
                          text=True, env={"PATH": f"{folder}:{os.defpath}", "HOME": str(folder)})
    return done, [word for word in (folder / "log").read_text().split() if "boost" in word]


@pytest.mark.parametrize("system, version", [
    ({"available": "1.81"}, "1.81"),
    ({"available": "1.100 1.88"}, "1.100"),
    ({"default": "1.83", "available": "1.83 1.88"}, "1.83"),
    ({"installed": "1.88", "default": "1.83", "available": "1.83 1.88"}, None),
])
def test_boost_is_the_installed_one_or_the_default_or_the_newest(tmp_path, system, version):
    done, packages = build(tmp_path, **system)
    assert done.returncode == 0, done.stderr
    assert packages == ([f"libboost{version}-dev", f"libboost-url{version}-dev"] if version else [])


def test_a_system_with_no_boost_is_told_what_to_do(tmp_path):
    done, packages = build(tmp_path)
    assert (done.returncode, packages) == (1, [])
    assert "Boost 1.81 or later" in done.stderr and "CMAKE_PREFIX_PATH" in done.stderr
