"""What every kind of package says and holds."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SUMMARY = "Fault injection for clients of containers, sandboxes and VMs"
NOTICES = "THIRD-PARTY-NOTICES"
# From the source, because pip asks for it before anything is built.
VERSION: str = re.findall(r"^project\(misfire VERSION (\S+)",
                          (ROOT / "CMakeLists.txt").read_text(), re.MULTILINE)[0]


def fields(values: dict[str, str]) -> str:
    return "".join(f"{name}: {value}\n" for name, value in values.items())
