"""Finds out under misfire which tests are safe to run in the runner's own process."""

from __future__ import annotations

import fcntl
import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import pytest

from .marks import MARK, WHOLE_RUN, key_of, key_of_test
from .search import Check, Searcher, is_contact, is_refusal

Items = Sequence[pytest.Item]

# Their marks stay well within a run's limit of requests.
MOST_TESTS_IN_A_RUN = 3000


def keys_of_all_that_runs_for(item: pytest.Item) -> set[str]:
    fixtures = getattr(getattr(item, "_fixtureinfo", None), "name2fixturedefs", {})
    return {key_of_test(item), *(key_of(fixture.baseid, fixture.argname)
                                 for overridden in fixtures.values() for fixture in overridden)}


def suspects_in(check: Check, items: Items) -> set[pytest.Item]:
    """Those that touched a fake, were refused a connection, or could not be seen to their end."""
    running: list[str] = []
    # A fixture is torn down in a later test than the one that it was set up for.
    set_up_for: dict[str, list[str]] = {}
    seen: dict[str, set[str]] = defaultdict(set)
    blamed: set[str] = set()
    refused_on_import = False
    for event in check.events:
        if mark := MARK.match(event["text"]):
            verb, key = mark.groups()
            seen[verb].add(key)
            if verb == "enter":
                set_up_for[key] = running[:1]
            if verb in ("enter", "resume"):
                running.append(key)
            elif verb == "leave" and key in running:
                running.remove(key)
        elif is_contact(event) or is_refusal(event):
            if running:
                blamed.update([running[-1], *set_up_for[running[-1]]])
            else:
                refused_on_import |= is_refusal(event)
    if refused_on_import:
        # That may be why they skipped or failed.
        blamed |= seen["stumble"]
    blamed.update(running)
    if WHOLE_RUN in seen["leave"] or not running:
        blamed |= {key_of_test(item) for item in items} - seen["enter"]
    return {item for item in items if blamed & keys_of_all_that_runs_for(item)}


def safe_among(items: Items, searcher: Searcher) -> Items:
    """Those that run, in this order and without the others, with no suspect among them.

    One run is not enough: a test may have used what a suspect left in a cache.
    """
    while items and (suspects := suspects_in(searcher.rehearse(items), items)):
        first = next(i for i, item in enumerate(items) if item in suspects)
        items = [item for item in items if item not in suspects]
        if len(items) == first:
            break
    return items


def is_safe_after(earlier: Items, item: pytest.Item, searcher: Searcher) -> bool:
    items = [*earlier[-MOST_TESTS_IN_A_RUN:], item]
    return item not in suspects_in(searcher.rehearse(items), items)


def safe_keys(items: Items, searcher: Searcher) -> set[str]:
    return {key_of_test(item) for start in range(0, len(items), MOST_TESTS_IN_A_RUN)
            for item in safe_among(items[start:start + MOST_TESTS_IN_A_RUN], searcher)}


def safe_keys_with_other_workers(
    items: Items, searcher: Searcher, folder: Path, worker: int, workers: int
) -> set[str]:
    """Each of xdist's workers rehearses a share of the files, and then reads the other shares."""
    paths = dict.fromkeys(item.path for item in items)
    shares = {path: i % workers for i, path in enumerate(paths)}
    keys: set[str] = set()
    folder.mkdir(parents=True, exist_ok=True)
    for share in ((worker + i) % workers for i in range(workers)):
        with open(folder / str(share), "a+") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            if file.seek(0, 2) == 0:
                own = [item for item in items if shares[item.path] == share]
                json.dump(list(safe_keys(own, searcher)), file)
            file.seek(0)
            keys.update(json.load(file))
    return keys
