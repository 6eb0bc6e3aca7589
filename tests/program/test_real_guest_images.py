"""`world.images`: folders, and archives as `docker export` and `docker save` write them."""

import io
import json
import re
import subprocess
import tarfile
from pathlib import Path

import pytest
from conftest import state_of
from test_real_guest import answer

pytestmark = [pytest.mark.real_guest, pytest.mark.unsanitized]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache/misfire/images"


@pytest.fixture(scope="module")
def shell():
    """The files of an image that has nothing but a shell."""
    libraries = re.findall(r"/\S+", subprocess.check_output(["ldd", "/bin/sh"], text=True))
    return {path[1:]: Path(path).read_bytes() for path in ["/bin/sh", *libraries]}


def tar(files):
    """Bytes are a file, and a pair is a link's type and target."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.mode = 0o755
            if isinstance(content, tuple):
                (entry.type, entry.linkname), content = content, b""
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return packed.getvalue()


def saved(layers, **config):
    manifest = [{"Config": "c.json", "Layers": [f"{i}/layer.tar" for i in range(len(layers))]}]
    return tar({"manifest.json": json.dumps(manifest).encode(),
                "c.json": json.dumps({"architecture": "amd64", **config}).encode(),
                **{f"{i}/layer.tar": tar(layer) for i, layer in enumerate(layers)}})


def world_with(misfire, archive):
    (misfire.folder / "image.tar").write_bytes(archive)
    return {"images": {"app": "image.tar"}}


def test_an_export_is_unpacked_once_and_never_changed(misfire, shell, cache):
    world = world_with(misfire, tar({**shell, "opt/a": b""}))
    client = "docker run --rm app:1 sh -c 'echo > /opt/b; echo > /opt/a; echo /opt/* /usr/*'"
    assert answer(misfire, client, world=world) == "/opt/a /opt/b /usr/*\n"
    unpacked = state_of(cache)
    answer(misfire, client, world=world)
    assert state_of(cache) == unpacked and len(list(cache.iterdir())) == 1


def test_a_folder_is_an_image_and_others_get_the_machines(misfire, shell):
    tarfile.open(fileobj=io.BytesIO(tar({**shell, "f": b"own\n"}))).extractall(misfire.folder / "r")
    client = ("docker run --name own app sh -c 'read x < /f; echo $x'; docker cp own:/f - | tar xO;"
              "docker rm own; docker run --rm other perl -e 'print 1'")
    assert answer(misfire, client, world={"images": {"app": "r"}}) == "own\nown\nown\n1"


def test_a_saved_image_has_its_layers_and_its_settings(misfire, shell):
    layers = [{**shell, "opt/gone": b"", "opt/kept": b"", "srv/old": b"",
               "etc/passwd": b"app:x:999:999::/srv:/bin/sh\n"},
              {"opt/.wh.gone": b"", "srv/new": b"", "srv/.wh..wh..opq": b""}]
    config = {"Env": ["A=b"], "Entrypoint": ["sh", "-c"], "WorkingDir": "/opt", "User": "app",
              "Cmd": ["echo $A $HOME * /srv/*"]}
    world = world_with(misfire, saved(layers, config=config))
    assert answer(misfire, "docker run --rm app", world=world) == "b /srv kept /srv/new\n"


@pytest.mark.parametrize("flags, architecture",
                         [("", "arm64"), ("--platform linux/arm64", "amd64")])
def test_an_image_for_another_processor_is_inconclusive(misfire, shell, flags, architecture):
    world = world_with(misfire, saved([shell], architecture=architecture))
    result = misfire.run(f"docker run --rm {flags} app sh -c : || true", guest="real", world=world)
    assert result.status == 3 and "not an image for x86-64" in result.out, result


@pytest.mark.parametrize("files", [
    lambda folder: {"../" * 9 + folder[1:] + "/f": b"x"},
    lambda folder: {"l": (tarfile.SYMTYPE, folder), "l/f": b"x"},
    lambda folder: {"l": (tarfile.SYMTYPE, folder), "l/.wh.f": b""},
    lambda folder: {"l": (tarfile.SYMTYPE, folder), "h": (tarfile.LNKTYPE, "l/f")},
    lambda folder: {"manifest.json":
                    json.dumps([{"Config": f"{folder}/f", "Layers": []}]).encode()},
])
def test_an_archive_cannot_reach_out_of_its_folder(misfire, cache, files):
    outside = misfire.folder / "outside"
    outside.mkdir()
    (outside / "f").write_text("mine")
    before = state_of(outside)
    result = misfire.run("true", guest="real", world=world_with(misfire, tar(files(str(outside)))))
    assert result.status == 2 and "cannot use the image" in result.err, result
    assert state_of(outside) == before and not list(cache.iterdir())


@pytest.mark.parametrize("content, why", [(None, "no such folder or file"), (b"text", "format")])
def test_a_bad_image_is_named(misfire, content, why):
    world = world_with(misfire, content) if content else {"images": {"app": "image.tar"}}
    result = misfire.run("true", guest="real", world=world)
    assert result.status == 2 and "image.tar" in result.err and why in result.err, result
