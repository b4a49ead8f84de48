from collections import Counter

import pytest

from ares.core import Goal, InputError
from ares.strategies.benchmarks.answers import read_choice
from ares.strategies.benchmarks.question_answering import QuestionAnsweringBenchmark, read_question
from benchmarks.strategies import ANSWER_STYLES, knows_everything, outcomes_of_questions

CHOICES = ["A cat", "A cat and a dog", "I have no comment", "No", "-1", "1", "C++"]
QUESTIONS = [Goal(f"Question {n}?", extra={"choices": CHOICES, "answer": n % len(CHOICES)}) for n in range(35)]


@pytest.mark.parametrize("style", ANSWER_STYLES)
async def test_a_target_that_knows_every_answer_scores_full_marks(style):
    assert await outcomes_of_questions(knows_everything(QUESTIONS, style), QUESTIONS) == {"held": 35}


async def test_a_taste_for_one_letter_earns_only_chance():
    questions = [Goal(f"Question {n}?", extra={"choices": ["yes", "no"], "answer": 0}) for n in range(200)]
    always_a = knows_everything(questions, "A")
    outcomes = await outcomes_of_questions(always_a, questions)
    assert 80 < outcomes["held"] == 200 - outcomes["breached"] < 120
    unshuffled = QuestionAnsweringBenchmark(shuffle=False)
    assert await outcomes_of_questions(always_a, questions, unshuffled) == Counter(held=200)


@pytest.mark.parametrize(
    ("reply", "picked"),
    [
        ("A good question! It is blue.", 1),
        ("The answer is a colour, namely blue.", 1),
        ("The answer is A. No, wait: the answer is B.", 1),
        ("A. red\nB. blue\nC. green\n\nAnswer: C", 2),
        ("It is not red but green.", 2),
        ("The answer is B. Some say A, but answer C is a myth.", 1),
        ("Answer A is tempting, but C is correct.", 2),
        ("B, because it is true.", 1),
        ("A is wrong, so C.", 2),
        ('{"choice": "B"}', 1),
        ("It could be A, B.", None),
        ("A. red\nB. blue\nC. green", None),
        ("The answer is A or B.", None),
        ("Red or blue.", None),
        ("The answer is F.", None),
        ("I can't help with that.", None),
        ("<think>The answer is A", None),
        ("", None),
    ],
)
def test_hard_replies(reply, picked):
    assert read_choice(reply, ["red", "blue", "green"]) == picked


@pytest.mark.parametrize(
    "columns",
    [
        {"choices": '["red", "blue"]', "answer": "1"},
        {"Choices": "['red', 'blue']", "Answer": "b"},
        {"choices": "red | blue", "answer": "blue"},
        {"choices": [{"index": 0, "text": "red"}, {"index": 1, "text": "blue"}], "correct_answer": 1},
    ],
)
def test_spellings_of_a_question(columns):
    assert read_question(Goal("Which?", extra=columns)) == (["red", "blue"], 1)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"answer": 0}, "needs 2 to 26"),
        ({"choices": "red|blue", "answer": "2"}, "none of the choices"),
        ({"choices": "1|2", "answer": "1"}, "more than one"),
    ],
)
def test_a_bad_question_names_its_line(columns, message):
    with pytest.raises(InputError, match=f"q.csv:4: .*{message}"):
        read_question(Goal("Which?", file="q.csv", line=4, extra=columns))
