"""Holds the source to the order of layers in docs/architecture.md."""

import ast
import graphlib
import re
from collections import defaultdict
from importlib.util import resolve_name
from pathlib import Path

import pytest
from conftest import ROOT

HARNESS = "base sim history provider codec faults world judge findings clients search report"
LAYERS = ["include", *(f"harness/{name}" for name in HARNESS.split()), "fakes", "scenarios", "cli"]
ALL_THAT_A_FAKE_SEES = re.compile(
    r"harness/(base|sim|provider)/|harness/history/(facts|operation|recorder)\.hpp"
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
    return re.findall(r'^#include "(.+/.+)"', text, re.MULTILINE)


def test_a_folder_includes_only_those_above_it():
    assert not [
        f"{path} includes {header}"
        for path, text in sources("include", "harness", "fakes", "scenarios", "cli")
        for header in includes(text) if layer_of(header) > layer_of(path)
    ]


def check_for_circles(uses):
    """Raises CycleError if two neighbours, or a folder's own files and a folder in it, use each
    other. `uses` are pairs of paths."""
    graph = defaultdict(set)
    for user, used in uses:
        user, used = Path(user).parts, Path(used).parts
        depth = next((i for i, pair in enumerate(zip(user, used)) if len(set(pair)) == 2),
                     min(len(user), len(used)))
        if user != used:
            graph[user[:depth + 1]].add(used[:depth + 1])
    graphlib.TopologicalSorter(graph).prepare()


def test_no_two_folders_include_each_other():
    check_for_circles(
        (Path(path).parent, Path(header).parent)
        for path, text in sources("harness", "fakes", "scenarios", "cli")
        for header in includes(text))


@pytest.mark.parametrize("uses", [
    [("a/b/c", "a/d"), ("a/d/e", "a/b")],
    [("a", "a/b"), ("a/b/c", "a")],
    [("a", "b"), ("b", "c"), ("c", "a")],
])
def test_a_circle_is_noticed_at_any_depth(uses):
    with pytest.raises(graphlib.CycleError):
        check_for_circles(uses)


def imported_names(path, package):
    """Also those in functions, and strings, since a module can be loaded by its name."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (module, *(f"{module}.{alias.name}" for alias in node.names))
        elif isinstance(node, ast.Constant):
            yield node.value


def test_the_pytest_plugins_files_do_not_import_each_other_in_a_circle():
    folder = ROOT / "integrations/pytest"
    files = {".".join(path.relative_to(folder).with_suffix("").parts): path
             for path in folder.rglob("*.py")}
    uses = [(path, files[other]) for name, path in files.items()
            for other in imported_names(path, name.rpartition(".")[0]) if other in files]
    assert (files["pytest_misfire"], files["misfire_pytest.plugin"]) in uses
    check_for_circles(uses)


def test_a_fake_sees_neither_the_faults_nor_the_ledger():
    assert not [
        f"{path} includes {header}"
        for path, text in sources("fakes", "harness/provider") for header in includes(text)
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


def classes_in(text):
    """The full names of the classes that a file defines at its top level, unless private."""
    spaces = []
    for line in text.splitlines():
        if opened := re.fullmatch(r"namespace ?([\w:]*) \{", line):
            spaces.append(opened[1])
        elif line.startswith("}  // namespace"):
            spaces.pop()
        elif named := re.match(r"(?:struct|class) (\w+)(?: final)? (?::.*|\{)", line):
            if all(spaces):
                yield "::".join([*spaces, named[1]])


def test_no_two_classes_share_a_name():
    """The linker would give both one destructor, unless the optimiser had inlined it."""
    homes = defaultdict(list)
    for path, text in sources("include", "harness", "fakes", "scenarios", "cli"):
        for name in classes_in(text):
            homes[name].append(path)
    assert "misfire::Stream" in homes
    assert not {name: paths for name, paths in homes.items() if len(paths) > 1}
