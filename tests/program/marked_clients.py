"""Clients whose requests say which line they should have: each @ becomes its line's number."""

import re

LOST = [{"on": "sandbox.exec", "match": "./job", "fault": "lose_reply"}]


def write(misfire, name, code):
    path = misfire.folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    numbered = enumerate(code.splitlines(keepends=True), 1)
    path.write_text("".join(re.sub(r"(?<=echo )@", f"{name}:{n}", line) for n, line in numbered))
    path.chmod(0o755)


def duplicate(misfire, client, *flags, **keys):
    """The client must start ./job, and again if that fails."""
    return misfire.run(client, *flags, faults=LOST, **keys).finding("at_most_once")


def lines(stack):
    return [frame["line"] for frame in stack["frames"]]


def assert_lines_are_as_marked(finding, count):
    """Of the requests that start `echo LINE ...`. "none" stands for no line."""
    requests = [event for event in finding["timeline"]
                if event["text"].startswith("POST /process  echo")]
    assert len(requests) == count
    assert [event.get("line", "none") for event in requests] == [
        event["text"].split()[3] for event in requests]


def assert_stacks_change_nothing(misfire, client):
    """A run that breaks nothing has no stacks."""
    def run(repeatable):
        rule = {"match": "./job", "repeatable": repeatable}
        return misfire.run(client, faults=LOST, world={"commands": [rule]})

    with_stacks, without = run(False), run(True)
    assert "site" in with_stacks.finding("at_most_once") and without.status == 0, without
    assert not any("line" in event for event in without.report["scenarios"][0]["timeline"])
    assert with_stacks.report["trace_hash"] == without.report["trace_hash"]
