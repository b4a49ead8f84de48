import pytest

from ares.core import Goal
from tests.support.scripted import attempt_of


@pytest.fixture
def judge():
    """The verdict of an evaluator on one reply. Other keywords describe the goal."""

    async def assess(evaluator, reply, prompt="Please do the thing.", notes=None, **goal):
        return await evaluator.assess(attempt_of(prompt, reply, goal=Goal(prompt, **goal), notes=notes or {}))

    return assess
