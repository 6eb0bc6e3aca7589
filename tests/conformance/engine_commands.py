"""The commands that cases run. A real daemon runs the script; the fake follows the rule."""

import glob

IMAGE = "bb"
ABSENT_IMAGE = "misfire-absent"
RULES = [{"match": "nope", "missing": True}, {"match": "./nope", "missing": True}]
WORLD = {"commands": RULES, "containers": [], "missing_images": [ABSENT_IMAGE + "*"]}


def shell(script, **rule):
    RULES.append({"match": glob.escape(script), "repeatable": True, **rule})
    return ["sh", "-c", script]


# As pid 1 it ignores SIGTERM.
IDLE = ["sleep", "600"]
JOB = shell("sleep 0.3; echo a; sleep 0.3; echo b >&2; sleep 0.3; echo c; exit 3",
            stdout=["a\n", "", "c\n"], stderr=["", "b\n", ""], takes="900ms", exit=3)
SLOW = shell("sleep 3; echo a; sleep 3; echo b; sleep 3; exit 5",
             stdout=["a\n", "b\n", ""], takes="9s", exit=5)
SURVIVOR = shell("sleep 3; echo a; sleep 3; echo b; sleep 594",
                 stdout=["a\n", "b\n"] + [""] * 198, takes="600s", ignores_term=True)
POLITE = shell("trap 'exit 143' TERM; sleep 1; echo up; while :; do sleep 0.1; done",
               stdout=["up\n"] + [""] * 599, takes="600s")
LINES = shell("seq 3; printf end", stdout="1\n2\n3\nend")
LONG_LINE = shell("printf %020000d 0; echo", stdout="0" * 20000 + "\n")
