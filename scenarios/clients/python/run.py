"""Runs one incident's client: python3 -S run.py MODULE.FUNCTION mistaken|fixed"""

import sys

if len(sys.argv) != 3 or "." not in sys.argv[1] or sys.argv[2] not in ("mistaken", "fixed"):
    sys.exit(__doc__)
module, function = sys.argv[1].split(".", 1)
getattr(__import__(module), function)(fixed=sys.argv[2] == "fixed")
