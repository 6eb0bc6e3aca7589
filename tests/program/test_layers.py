"""Holds the source to the order of layers in docs/architecture.md."""

import re

from conftest import ROOT

HARNESS = "base sim history service codec faults world judge subjects search report".split()
LAYERS = [
    "include", *(f"harness/{name}" for name in HARNESS), "fakes/kit", "fakes/guest",
    "fakes/docker", "fakes/sandbox", "fakes/vm", "fakes/declared", "fakes/real", "fakes",
    "scenarios", "cli",
]
ALL_THAT_A_FAKE_SEES = re.compile(
    r"harness/(base|sim|service)/|harness/history/(facts|operation|recorder)\.hpp"
)
VENDORS = "docker|e2b(?!ig)|blaxel|sprites|kube|modal|compose"
# These are also words that any server has, so only the layers keep a fake from acting on them.
PLAIN_WORDS = {"cut", "error", "forget", "kill", "refuse", "restart"}


def sources(*folders):
    found = [path for folder in folders for path in (ROOT / folder).rglob("*.?pp")]
    assert found
    return [(str(path.relative_to(ROOT)), path.read_text()) for path in sorted(found)]


def layer_of(path):
    path = re.sub("^misfire/", "include/", path)
    return next(i for i, layer in enumerate(LAYERS) if path.startswith(layer + "/"))


def includes(text):
    return re.findall(r'^#include "(.+)"', text, re.MULTILINE)


def test_a_folder_includes_only_those_above_it():
    assert not [
        f"{path} includes {header}"
        for path, text in sources("include", "harness", "fakes", "scenarios", "cli")
        for header in includes(text) if "/" in header and layer_of(header) > layer_of(path)
    ]


def test_a_fake_sees_neither_the_faults_nor_the_ledger():
    assert not [
        f"{path} includes {header}"
        for path, text in sources("fakes", "harness/service") for header in includes(text)
        if header == "misfire/fault.hpp"
        or header.startswith("harness/") and not ALL_THAT_A_FAKE_SEES.match(header)
    ]


def test_no_fault_is_named_in_the_fakes(misfire):
    names = set(re.findall(r"^\w+", misfire("list", "faults").out, re.MULTILINE))
    assert "lose_reply" in names
    named = re.compile(r"\b(%s)\b" % "|".join(names - PLAIN_WORDS))
    assert not [(path, name) for path, text in sources("fakes") for name in named.findall(text)]


def test_no_vendor_is_named_in_the_harness():
    named = re.compile(VENDORS, re.IGNORECASE)
    assert not [(path, name) for path, text in sources("harness") for name in named.findall(text)]


def test_no_librarys_private_names_are_used():
    private = re.compile(
        r"\b(?:asio|beast|boost|websocket|http|CLI|fmt|nlohmann)::detail\b|/detail/")
    assert not [path for path, text in sources("include", "harness", "fakes", "scenarios", "cli")
                if private.search(text)]
