"""All that a release made public is still there: names, class paths, keys, parameters, flags, JSON fields, goals."""

import json
from pathlib import Path

import pytest

from tests.released.surface import surface

RELEASED = {key: text.split() for key, text in json.loads((Path(__file__).parent / "971b0a8.json").read_text()).items()}


def positional(parameters):
    return [name.rstrip("=") for name in parameters if not name.startswith("*")]


def breaks(kind, then, now):
    if kind == "call":
        named = {name.lstrip("*,").rstrip("="): name for name in now}
        was = {name.lstrip("*,").rstrip("="): name for name in then}
        yield from (f"{name} is gone" for name in was.keys() - named.keys())
        for name, written in named.items():
            if (
                not written.endswith("=")
                and not written.startswith(("**", f"*{name}"))
                and was.get(name, "=")[-1] == "="
            ):
                yield f"{name} is now needed"
        if positional(now)[: len(positional(then))] != positional(then):
            yield "the order has changed"
    else:
        yield from (f"{name} is gone" for name in then if name not in now and name.rstrip("!") not in now)
        yield from (f"{name} is now needed" for name in now if kind == "keys" and name[-1] == "!" and name not in then)
        if kind == "columns" and now[: len(then)] != then:
            yield "the order has changed"


def test_nothing_released_is_gone(tmp_path):
    released = dict(RELEASED)
    today = {
        key: " ".join(items).split()
        for key, items in surface(tmp_path, released.pop("paths"), released.pop("classes")).items()
    }
    problems = [f"{key} is gone" for key in released.keys() - today.keys()]
    for key in released.keys() & today.keys():
        problems += [f"{key}: {problem}" for problem in breaks(key.split()[0], released[key], today[key])]
    assert sorted(problems) == []


@pytest.mark.parametrize(
    ("kind", "then", "now", "broken"),
    [
        ("call", "a b=", "a b= c= *,d= **rest", False),
        ("call", "a b=", "a c= b=", True),
        ("call", "a b=", "a b", True),
        ("call", "a b=", "a *,b=", True),
        ("call", "a", "a *,b", True),
        ("keys", "a! b", "a b c", False),
        ("keys", "a", "a b!", True),
        ("flags", "-n --first", "--first", True),
    ],
)
def test_what_counts_as_a_break(kind, then, now, broken):
    assert any(breaks(kind, then.split(), now.split())) == broken
