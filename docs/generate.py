"""Fills the manual's generated tables from `misfire list`.

usage: python3 docs/generate.py PROGRAM

A table stands between the lines `<!-- generated: TOPIC -->` and `<!-- end -->`.
"""

import re
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

DOCS = Path(__file__).resolve().parent
REGION = re.compile(r"(?<=^<!-- generated: )(\w+) -->\n.*?(?=^<!-- end -->$)", re.M | re.S)
FAULT = re.compile(
    r"(\w+) +(.+)\. Took effect: (.+)\. Class: (\w+)\.\n(?: +(Only on .+)\n)?((?:    \w.*\n)*)")


def table(head: list[str], rows: list[list[str]]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |\n"
             for row in [head, *rows]]
    return "".join([lines[0], "|---" * len(head) + "|\n", *lines[1:]])


def pairs(listing: str) -> list[list[str]]:
    """Each line's first word, as code, and the rest of it."""
    split = (line.split(maxsplit=1) for line in listing.splitlines())
    return [[f"`{name}`", about] for name, about in split]


def faults(listing: str) -> str:
    if unread := FAULT.sub("", listing):
        raise ValueError(f"cannot read this part of `misfire list faults`:\n{unread}")
    rows = [
        [f"`{name}`", f"{about}. {only_on}".strip(), took_effect, fault_class,
         "<br>".join(": ".join(pair) for pair in pairs(parameters))]
        for name, about, took_effect, fault_class, only_on, parameters in FAULT.findall(listing)
    ]
    return table(["Fault", "The client sees", "Took effect", "Class", "Parameters"], rows)


TABLES: dict[str, Callable[[str], str]] = {
    "faults": faults,
    "operations": lambda listing: table(["Operation", "Meaning"], pairs(listing)),
    "invariants": lambda listing: table(["Invariant", "Holds when"], pairs(listing)),
}


def generated(page: str, program: str) -> str:
    """The page's text, with its tables as `program` prints them now."""
    def fill(region: re.Match[str]) -> str:
        listing = subprocess.check_output([program, "list", region[1]], encoding="utf-8")
        return f"{region[1]} -->\n{TABLES[region[1]](listing)}"

    return REGION.sub(fill, page)


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    for path in sorted(DOCS.glob("*.md")):
        old = path.read_text(encoding="utf-8")
        if (new := generated(old, sys.argv[1])) != old:
            path.write_text(new, encoding="utf-8")
            print(f"updated {path.name}")


if __name__ == "__main__":
    main()
