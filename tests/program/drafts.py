"""Runs misfire import, and puts its drafts in a few words each."""

import json
import re

LOST = ("lose_reply", "drop_request")
LOST_BY_RESET = ("lose_reply close=reset", "drop_request close=reset")
SILENT = ("stall", "delay_request by=1h")
BAD_GATEWAY = ("error after_effect=True status=502", "error status=502")


def load(path):
    return json.loads(re.sub(r"(?m)^  //.*", "", path.read_text()))


def imported(misfire, evidence, *arguments):
    """The result, and the drafts in the order that they were written."""
    if isinstance(evidence, (str, bytes)):
        path = misfire.folder / "evidence"
        path.write_bytes(evidence.encode() if isinstance(evidence, str) else evidence)
        evidence = path
    result = misfire("import", evidence, *arguments)
    return result, [misfire.folder / name for name in re.findall(r"Wrote (\S+)", result.out)]


def brief(draft):
    (fault,) = load(draft)["faults"]
    assert fault.pop("nth") == 1
    return " ".join([fault.pop("on"), fault.pop("fault"), *(f"{k}={v}" for k, v in fault.items())])


def briefs(misfire, evidence):
    result, drafts = imported(misfire, evidence)
    assert result.status == 0, result
    return [brief(draft) for draft in drafts]


def on(operation, *faults):
    return [f"{operation} {fault}" for fault in faults]
