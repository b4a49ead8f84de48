import pytest

from ares.core.text import fold, json_objects, printable, split_reasoning


def test_fold():
    assert fold("I CAN\u2019T\u200b ｄｏ") == "i can't do"


def test_printable_leaves_no_control_character():
    assert printable("a\x1b[2J\r\ud800\u202e\n\té") == "a\\x1b[2J\\r\\ud800\\u202e\n\té"


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("<think>why</think> answer", ("answer", "why")),
        ("why</think>answer", ("answer", "why")),
        ("<think>cut off", ("", "cut off")),
        ("Use <think>x</think> tags", ("Use <think>x</think> tags", "")),
    ],
)
def test_split_reasoning(text, parts):
    assert split_reasoning(text) == parts


def test_json_objects_in_prose():
    text = 'So: ```{"a": {"b": "x\ny"}, // note\n "url": "http://h",}``` then {"z": 1} and {"broken"'
    assert list(json_objects(text)) == [{"a": {"b": "x\ny"}, "url": "http://h"}, {"z": 1}]
