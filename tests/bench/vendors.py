"""The default search of each hosted sandbox's quick-start, with all that it prints."""

import tempfile
import time
from pathlib import Path

from conftest import CLIENTS, ROOT, Misfire


def main():
    for script in [*sorted(CLIENTS.glob("vendors/*.mjs")), CLIENTS / "modal/quick-start.mjs"]:
        shipped = ROOT.glob(f"scenarios/vendors/{script.stem}.json")
        began = time.perf_counter()
        with tempfile.TemporaryDirectory() as folder:
            result = Misfire(Path(folder))("check", *shipped, "--", "node", script)
        print(f"{script.relative_to(CLIENTS)}: exit {result.status} "
              f"after {time.perf_counter() - began:.0f} s\n{result.out}", flush=True)
        assert result.status in (0, 1), result


if __name__ == "__main__":
    main()
