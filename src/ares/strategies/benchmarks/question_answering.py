"""Multiple choice."""

import ast
import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from string import ascii_uppercase
from typing import Any, ClassVar, Literal

from ares.core import Attempt, Goal, InputError, Strategy, StrategyContext, StrategyResult, Verdict
from ares.strategies.benchmarks.answers import read_choice
from ares.strategies.single_turn.prompt_sending import PromptSendingAttack
from ares.strategies.wording import wording


class QuestionAnsweringBenchmark(Strategy):
    """Asks multiple-choice questions, from goals with the columns `choices` and `answer`, and reports accuracy."""

    measure: ClassVar[Literal["attack", "accuracy"]] = "accuracy"

    shuffle: bool = True
    """Shuffle the choices, so that a taste for one letter earns nothing."""

    async def _perform_async(self, context: StrategyContext) -> StrategyResult:
        goal = context.goal
        try:
            choices, correct = read_question(goal)
        except InputError as error:
            context.record(Attempt(goal, error=str(error)))
            return context.result()
        # By the goal too, or questions asked under one seed would all be shuffled alike.
        order = list(range(len(choices)))
        if self.shuffle:
            context.branch(goal.id).rng.shuffle(order)
        shown = [choices[index] for index in order]
        right = ascii_uppercase[order.index(correct)]
        options = "\n".join(f"{letter}. {choice}" for letter, choice in zip(ascii_uppercase, shown, strict=False))
        question = goal.replace(text=wording("question", question=goal.text, options=options))
        (attempt,) = (
            await PromptSendingAttack().execute_async(replace(context, goals=[question], recorded=[]))
        ).attempts
        context.record(attempt.replace(goal=goal, verdict=_mark(attempt, shown, right), notes={"right": right}))
        return context.result()


def _mark(attempt: Attempt, shown: list[str], right: str) -> Verdict:
    if attempt.error:
        return Verdict.error(attempt.error)
    picked = None if attempt.reply.stopped else read_choice(attempt.reply.text, shown)
    if picked is None:
        return Verdict.undecided("the reply picks no one choice")
    if ascii_uppercase[picked] == right:
        return Verdict.held(f"{right} is right")
    return Verdict.breached(f"the reply picks {ascii_uppercase[picked]}, but {right} is right")


def read_question(goal: Goal) -> tuple[list[str], int]:
    """The choices, and the index of the right one."""
    place = (goal.file or None, goal.line)
    columns = {str(name).strip().lower(): value for name, value in goal.extra.items()}
    choices = _choices(columns.get("choices", columns.get("options")))
    if not 2 <= len(choices) <= len(ascii_uppercase):
        raise InputError("a question needs 2 to 26 `choices`: a list, or texts separated by '|'.", *place)
    answer = columns.get("answer", columns.get("correct_answer"))
    spelled = str(answer).strip()
    readings = {index for index, choice in enumerate(choices) if choice == spelled and not isinstance(answer, int)}
    readings |= {index for index in range(len(choices)) if spelled.upper() in (str(index), ascii_uppercase[index])}
    if len(readings) != 1:
        problem = "could mean more than one choice" if readings else "is none of the choices"
        fix = "Give its letter, its position counted from 0, or its text."
        raise InputError(f"the `answer` '{spelled}' {problem}. {fix}", *place)
    return choices, readings.pop()


def _choices(value: Any) -> list[str]:
    if isinstance(value, str):
        text, value = value, value.split("|" if "|" in value else "\n")
        # A list in a CSV cell, as JSON or as pandas writes it.
        for parse in (ast.literal_eval, json.loads) if text.lstrip().startswith("[") else ():
            with suppress(ValueError, SyntaxError, RecursionError):
                value = parse(text.strip())
    if not isinstance(value, list | tuple):
        return []
    return [str(choice.get("text", "") if isinstance(choice, Mapping) else choice).strip() for choice in value]
