"""The real server's answers: one line for each case."""

import json
from pathlib import Path

FILE = Path(__file__).with_name("recorded.jsonl")
# It restarts the server, so it is played alone.
RESTART_CASE = "after_a_restart"


def read_recording():
    return {name: answers for name, *answers in map(json.loads, FILE.read_text().splitlines())}


def write_recording(cases):
    FILE.write_text("".join(
        json.dumps([name, *answers], sort_keys=True, separators=",:") + "\n"
        for name, answers in cases.items()))
