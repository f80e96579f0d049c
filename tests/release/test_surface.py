"""A program that was written against the last release must keep working."""

import json
from pathlib import Path

import pytest

from tests.release import surface

RELEASED = json.loads(Path(__file__).with_name("surface.json").read_text())
# Released defaults that gave wrong or empty results, and what replaced them.
CORRECTED = {"leaderboard": {"prior=0.1": "prior=None"}}


def breaks(released, now):
    """Why a call that fits the released arguments could fail now, or mean something else."""
    by_position = [a for a in released if not a.startswith(("keyword ", "*"))]
    if now[: len(by_position)] != by_position:
        yield f"the arguments {by_position} no longer come first"
    old, new = ({a.removeprefix("keyword ") for a in listed} for listed in (released, now))
    yield from (f"{argument} is gone or has another default" for argument in old - new)
    yield from (f"{a} is new and required" for a in new - old if "=" not in a and a[0] != "*")


@pytest.mark.parametrize(
    ("now", "broken"),
    [
        (["P", "q=1", "keyword jobs=None"], False),
        (["P", "q=1", "extra=0", "jobs=None", "**more"], False),
        (["P", "extra=0", "q=1", "keyword jobs=None"], True),
        (["P", "keyword q=1", "keyword jobs=None"], True),
        (["P", "q=2", "keyword jobs=None"], True),
        (["P", "q=1"], True),
        (["P", "q=1", "keyword jobs=None", "keyword extra"], True),
    ],
)
def test_the_comparison_tells_additions_from_breaks(now, broken):
    assert any(breaks(["P", "q=1", "keyword jobs=None"], now)) == broken


def test_names_and_arguments_remain():
    now, faults = surface.names(), []
    for name, released in RELEASED.items():
        if name not in now and not isinstance(released, dict):
            faults.append(f"{name} is gone")
        elif isinstance(released, list):
            changes = CORRECTED.get(name.split(".")[-1], {})
            expected = [changes.get(argument, argument) for argument in released]
            faults += [f"{name}: {why}" for why in breaks(expected, now[name] or [])]
    assert faults == []


def test_flags_remain():
    now = surface.flags()
    released = {flag: entry for flag, entry in RELEASED.items() if isinstance(entry, dict)}
    for flag, entry in released.items():
        assert flag in now
        assert (now[flag]["default"], now[flag]["takes_value"]) == (
            entry["default"],
            entry["takes_value"],
        ), flag
        assert now[flag]["required"] <= entry["required"], flag
        accepted = now[flag]["choices"]
        assert not accepted or (entry["choices"] and {*entry["choices"]} <= {*accepted}), flag
    commands = {flag.split()[0] for flag in released}
    added = [flag for flag in now if flag not in released and flag.split()[0] in commands]
    assert [flag for flag in added if now[flag]["required"]] == []
