"""The requests of a bash or sh script have the lines that made them."""

import pytest
from conftest import ROOT
from marked_clients import (assert_lines_are_as_marked, assert_stacks_change_nothing, duplicate,
                            lines, write)

START = """URL=$MISFIRE_SANDBOX_URL/process; export URL
run() { curl -fsS -o /dev/null "$URL" -d "{\\"command\\": \\"$1\\"}"; }
"""
END = "run ./job || run ./job\n"


def test_each_kind_of_command_has_its_line(misfire):
    write(misfire, "lib/sourced.sh", """helper() {
  curl -s "$URL" -d '{"command": "echo @"}'
}
""")
    write(misfire, "nested.sh", """#!/usr/bin/env bash
curl -s "$URL" -d '{"command": "echo @"}'
""")
    write(misfire, "job.sh", START + r"""set -euo pipefail
here=$PWD; cd lib; . ./sourced.sh; cd /
helper
"$here/nested.sh"
true | curl -s "$URL" -d '{"command": "echo @"}' | cat
(
  curl -s "$URL" -d '{"command": "echo @"}'
)
reply=$(curl -s "$URL" -d '{"command": "echo @"}' \
  --max-time 5 |
  cat)
curl -s "$URL" -d '{"command": "echo @"
}'
eval "curl -s $URL -d '{\"command\": \"echo @\"}'"
bash -c 'inner() { curl -s "$URL" -d "$1"; }; inner "$1"; true' job.sh '{"command": "echo @"}'
sh -c 'curl -s "$URL" -d "$0"' '{"command": "echo @"}'
trap 'curl -s "$URL" -d "{\"command\": \"echo @\"}"' EXIT
""" + END)
    assert_lines_are_as_marked(duplicate(misfire, ["bash", "job.sh"]), 10)


@pytest.mark.parametrize("retry, line, function", [
    ("main() {\n  run ./job || run ./job\n}\nmain", 4, "main"),
    ("for _ in 1 2; do\n  reply=$(run ./job) && break\ndone", 4, "<script>"),
])
def test_the_site_of_a_duplicate_is_the_caller_that_tried_again(misfire, retry, line, function):
    write(misfire, "job.sh", START + retry)
    found = duplicate(misfire, ["bash", "job.sh"])
    assert (found["site"]["line"], found["site"]["function"]) == (line, function)
    assert lines(found["request"])[:2] == lines(found["retry"])[:2] == [2, line]


@pytest.mark.soak
def test_each_of_sixty_background_jobs_has_its_own_line(misfire):
    write(misfire, "job.sh", START + r"""one() { curl -s "$URL" -d "{\"command\": \"echo @ $1\"}"; }
for i in {1..20}; do
  one $i &
  curl -s "$URL" -d "{\"command\": \"echo @ $i\"}" &
  (true; curl -s "$URL" -d "{\"command\": \"echo @ $i\"}") &
done >/dev/null
wait
""" + END)
    assert_lines_are_as_marked(duplicate(misfire, ["bash", "job.sh"]), 60)


def test_a_bash_script_sees_no_change(misfire, monkeypatch):
    write(misfire, "settings", "greeting=hello\n")
    monkeypatch.setenv("BASH_ENV", "$PWD/settings")
    write(misfire, "job.sh", 'echo "$greeting"\n' + START + r"""set -au
: last; echo "$_"
false | true | (exit 3); echo "$? ${PIPESTATUS[*]}"
[[ abc =~ (b) ]]; true; echo "${BASH_REMATCH[1]}"
env | grep -c ^_misfire
{ set -x; echo traced; set +x; } 2>&1
exec 7>&1; BASH_XTRACEFD=7; set -x; echo traced; set +x
""" + END + """inner() { :; }
outer() { trap 'echo returned' RETURN; inner; }
outer
""")
    assert_stacks_change_nothing(misfire, ["bash", "job.sh"])


def test_a_script_with_its_own_debug_trap_gets_no_stale_line(misfire):
    write(misfire, "job.sh", START + END + """trap : DEBUG
curl -s "$URL" -d '{"command": "echo none"}'
""")
    assert_lines_are_as_marked(duplicate(misfire, ["bash", "job.sh"]), 1)


@pytest.mark.parametrize("first_line, client", [
    ("#!/bin/sh -e", ["./job.sh"]),
    ("#!/usr/bin/env sh", ["./job.sh"]),
    ("", ["sh", "-eu", "job.sh", "an argument"]),
])
def test_an_sh_script_has_lines_and_acts_as_in_dash(misfire, first_line, client):
    write(misfire, "job.sh", first_line + "\n" + START + r"""echo "$0 $# ${1-} ${BASH_VERSION-}"
echo -n 'a\tb' {c,d}; echo -e 'e\c'; echo
""" + END)
    assert_stacks_change_nothing(misfire, client)


def test_the_example_has_its_line(misfire):
    client = [ROOT / "examples/deploy.sh"]
    result = misfire.run(client, faults=[{"on": "sandbox.exec", "fault": "lose_reply"}])
    site = result.finding("at_most_once")["site"]
    assert (site["file"], site["line"]) == ("examples/deploy.sh", 4)


def test_a_handler_is_called_from_the_line_that_set_it(misfire):
    write(misfire, "job.sh", START + "clean_up() {\n  " + END + """}
trap clean_up EXIT
finish() {
  exit 0
}
finish
""")
    assert lines(duplicate(misfire, ["bash", "job.sh"])["retry"]) == [2, 4, 6]
