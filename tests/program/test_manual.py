"""The manual's generated tables are current, and its links lead somewhere."""

import re
import runpy

import pytest
from conftest import MISFIRE, ROOT

MANUAL = sorted((ROOT / "docs").glob("*.md"))
GENERATOR = runpy.run_path(str(ROOT / "docs/generate.py"))


@pytest.mark.parametrize("topic", GENERATOR["TABLES"])
def test_a_generated_table_is_current(topic):
    [page] = (page for page in MANUAL if f"\n<!-- generated: {topic} -->\n" in page.read_text())
    text = page.read_text()
    assert topic in GENERATOR["REGION"].findall(text), "its <!-- end --> is missing"
    assert text == GENERATOR["generated"](text, MISFIRE), (
        "run: python3 docs/generate.py build/misfire")


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    """As GitHub makes them. A heading that comes again gets -1, -2 and so on."""
    names = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
             for heading in re.findall(r"^#+ (.+)", prose(page), re.M)]
    return {f"{name}-{names[:i].count(name)}" if name in names[:i] else name
            for i, name in enumerate(names)}


def relative_links(page):
    text = re.sub(r"`[^`\n]*`", "", prose(page))
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", text) if not re.match(r"\w+:", link)]


def resolves(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or target.is_file() and anchor in anchors(target))


def test_every_relative_link_and_anchor_resolves():
    links = [(page, link) for page in [ROOT / "README.md", ROOT / "CHANGELOG.md", *MANUAL]
             for link in relative_links(page)]
    assert len(links) > len(MANUAL)
    assert not [f"{page.name}: {link}" for page, link in links if not resolves(page, link)]


def test_the_readme_leads_to_every_page():
    linked = {link.partition("#")[0] for link in relative_links(ROOT / "README.md")}
    assert not {f"docs/{page.name}" for page in MANUAL} - linked
