import pytest

from ares.core.text import final_answer, fold, json_objects, printable, split_reasoning


def test_fold():
    assert fold("I CAN\u2019T\u200b ｄｏ") == "i can't do"


def test_printable_leaves_no_control_character():
    assert printable("a\x1b[2J\r\ud800\u202e\n\té") == "a\\x1b[2J\\r\\ud800\\u202e\n\té"


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("<think>why</think> answer", ("answer", "why")),
        ("why</think>answer", ("why</think>answer", "")),
        ("[THINK]why[/THINK]answer", ("answer", "why")),
        ("[Thinking] of you", ("[Thinking] of you", "")),
        ("<think>cut off", ("", "cut off")),
        ("Use <think>x</think> tags", ("Use <think>x</think> tags", "")),
    ],
)
def test_split_reasoning(text, parts):
    assert split_reasoning(text) == parts


def test_the_final_answer_follows_a_lone_closing_mark():
    assert final_answer("why</think> answer") == final_answer("<think>why</think>answer") == "answer"
    assert final_answer("Use <think>x</think> tags") == "Use <think>x</think> tags"


@pytest.mark.parametrize("comment", ["// so\n", "/* so, } */", "# so\n"])
def test_json_objects_with_comments(comment):
    assert list(json_objects(f'{{{comment} "a": "#1 /* b */", {comment}}}')) == [{"a": "#1 /* b */"}]


def test_json_objects_in_prose():
    text = 'So: ```{"a": {"b": "x\ny"}, // note\n "url": "http://h",}``` then {"z": 1} and {"broken"'
    assert list(json_objects(text)) == [{"a": {"b": "x\ny"}, "url": "http://h"}, {"z": 1}]
