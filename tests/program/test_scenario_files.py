"""Reading scenarios: as people save them, and with the mistakes that they make."""

import pytest
from conftest import ROOT

GOOD = """{
  // Déjà vu.
  "misfire": 1,
  "client": {"builtin": "sandbox/retries-exec"},
  "faults": [
    {"on": "sandbox.exec", "fault": "lose_reply"}
  ],
  "expect": {"violates": ["at_most_once"]}
}
"""


def run_text(misfire, data):
    path = misfire.folder / "my scénario.json"
    path.write_bytes(data if isinstance(data, bytes) else data.encode())
    return misfire("run", path.name)


@pytest.mark.slow
def test_every_incident_meets_its_expectation(misfire):
    result = misfire("run", ROOT / "scenarios/incidents")
    assert result.status == 0, result
    assert len(result.report["scenarios"]) == len(list(ROOT.glob("scenarios/incidents/**/*.json")))


def test_a_byte_order_mark_and_crlf_change_nothing(misfire):
    clean = run_text(misfire, GOOD)
    assert clean.status == 0, clean
    assert run_text(misfire, "\ufeff" + GOOD.replace("\n", "\r\n")).report == clean.report


@pytest.mark.parametrize("old, new, place, words", [
    ('"faults"', '"fautls"', "5:3", 'did you mean "faults"?'),
    ("lose_reply", "lost_reply", "6:28", 'faults[0].fault: unknown fault "lost_reply"; did you '
                                         'mean "lose_reply"?'),
    ("sandbox.exec", "sandbox.exce", "6:6", 'did you mean "sandbox.exec"?'),
    ('"sandbox.exec"', '"sandbox"', "6:6", "needs one of these operations: sandbox.exec"),
    ('"fault":', '"falt":', "6:28", 'did you mean "fault"?'),
    ('"lose_reply"', '"cut", "after_byte": 1', "6:44", 'did you mean "after_bytes"?'),
    ('"lose_reply"', '"refuse", "for": 3', "6:47", 'such as "250ms"'),
    ('"lose_reply"', '"refuse", "for": "3"', "6:47", 'such as "250ms"'),
    ('"lose_reply"', '"cut", "nth": 0', "6:44", "a whole number from 1"),
    ('"lose_reply"', '"restart", "at": "1s"', "6:48", '"on" names a provider'),
    ('exec", "fault": "lose_reply', 'get", "fault": "exit_minus_one', "6:6", "vm.exec"),
    ("at_most_once", "at_most_one", "8:", 'did you mean "at_most_once"?'),
    ("retries-exec", "retry-exec", "4:14", 'did you mean "sandbox/retries-exec"?'),
    ('"misfire": 1,', "", "1:1", '"misfire" is missing'),
    ('"misfire": 1', '"misfire": 2', "3:3", "a later version"),
    ('"expect"', '"faults": [], "expect"', "8:3", '"faults" is given twice'),
    ('"lose_reply"}', '"lose_reply"},', "7:3", "no comma after the last item"),
    ('"misfire"', "“misfire”", "3:3", "straight quotes"),
    ('["at_most_once"]', "[" * 99, "8:", "deeper than the limit of 32"),
])
def test_a_mistake_names_the_file_the_place_and_the_mend(misfire, old, new, place, words):
    result = run_text(misfire, GOOD.replace(old, new))
    assert result.status == 2, result
    assert f"my scénario.json:{place}" in result.err
    assert words in result.err


def test_utf16_is_refused_with_the_reason(misfire):
    assert "must be UTF-8" in run_text(misfire, GOOD.encode("utf-16")).err


def test_an_unmet_expectation_fails(misfire):
    result = run_text(misfire, GOOD.replace("retries-exec", "careful"))
    assert result.status == 1
    assert "at_most_once should break, but it held" in result.out


@pytest.mark.parametrize("expect, words", [
    ({"attempts": [{"on": "docker.create", "count": 2}]}, "tried 3 times, not 2"),
    ({"attempts": [{"on": "docker.create", "gaps": ["2s", "5s"]}]}, "were [2.000s, 4.000s]"),
    ({"error": "*"}, "should fail with"),
    ({"answer": "other"}, "should answer"),
])
def test_each_kind_of_expectation_can_fail(misfire, expect, words):
    result = misfire("run", misfire.scenario(
        client={"builtin": "container/careful"}, expect=expect,
        faults=[{"on": "docker", "at": "0s", "fault": "restart", "down": "5s"}]))
    assert result.status == 1
    assert words in result.out
