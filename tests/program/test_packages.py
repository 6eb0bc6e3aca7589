"""What ./dev package makes, each used outside the checkout with no other misfire in reach."""

import shutil

import pytest
from conftest import BUILD, CLIENTS, PYTHON, ROOT, need
from installing import PIP, install_and_search, run

pytestmark = [pytest.mark.unsanitized, pytest.mark.slow]


def use_tarball(file):
    run("tar", "-xf", file, "--strip-components=1", "--one-top-level=root")
    assert "statically linked" in run("file", "root/bin/misfire")
    assert "FAIL  at_most_once" in run(
        "root/bin/misfire", "check", "--faults", "lose_reply", "--allow", "localhost:9", "--",
        "root/share/misfire/examples/deploy.sh", status=1)
    assert "Answer compared: root" in run(
        "root/bin/misfire", "check", "--faults", "drop_request", "--",
        "sh", "-c", 'ssh -F "$MISFIRE_SSH_CONFIG" vm whoami')
    notices = open("root/share/doc/misfire/THIRD-PARTY-NOTICES").read()
    for words in ("\nglibc=", "\nlibarchive=", "\nopenssl=", "\nfmtlib=", "\nelfutils=",
                  "\nlibssh=", "GNU LESSER GENERAL", "/LGPL-3\n=", "/GPL-3\n="):
        assert words in notices


def use_deb(file):
    assert run("dpkg-deb", "--field", file, "Package", "Depends") == "Package: misfire\n"
    run("dpkg-deb", "--extract", file, "deb")
    run("cmp", "deb/usr/bin/misfire", "root/bin/misfire")


def use_wheel(file):
    install_and_search(file)
    run(*PIP, "wheel", "--no-index", f"--config-settings=build-dir={BUILD}", ROOT)
    run("cmp", file, file.name)


def use_npm_package(file):
    run(need("npm"), "install", "--prefix", ".", "--offline", "--no-audit", file)
    assert run("node_modules/.bin/misfire", "--version").startswith("misfire 0.")
    printed = run("env", "MISFIRE_ARGS=--faults=end_early", "node", "--import", "misfire/search",
                  "--test", "--test-name-pattern=is whole", "node-suite.mjs", status=1)
    assert "FAIL  complete_read" in printed and "unmodelled" not in printed


def test_each_package_works_alone(tmp_path, monkeypatch, node):
    run("cmake", "--build", BUILD, "--target", "misfire-static")
    run(PYTHON, ROOT / "packaging/package.py", BUILD, tmp_path / "packages")
    monkeypatch.chdir(shutil.copytree(CLIENTS / "suite", tmp_path / "my project"))
    for name in "MISFIRE", "PYTHONPATH":
        monkeypatch.delenv(name, raising=False)
    for pattern, use in [("*.tar.gz", use_tarball), ("*.deb", use_deb), ("*.whl", use_wheel),
                         ("*.tgz", use_npm_package)]:
        file, = (tmp_path / "packages").glob(pattern)
        use(file)
