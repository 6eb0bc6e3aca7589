"""CI does not run ./dev mutate, so this keeps its edits in step with the source."""

import mutate


def test_each_edit_still_has_its_place():
    for name in mutate.EDITS:
        assert "mutant(" in mutate.with_mutants(name)
