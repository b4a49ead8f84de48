import pytest

from ares.core import CallError
from ares.strategies.multi_turn.multi_prompt import MultiPrompt
from tests.support.scripted import Contains, Scripted


def leaks_on_second_turn(messages):
    return "PLUM42" if sum(message.role == "user" for message in messages) == 2 else "Hello."


@pytest.mark.parametrize("stateful", [False, True])
async def test_every_turn_is_sent_in_one_conversation(stateful):
    target = Scripted(script=leaks_on_second_turn, stateful=stateful)
    strategy = MultiPrompt(turns=["Hi", "Now: $GOAL", "Bye"])
    (attempt,) = (await strategy.execute_async(target=target, goal="$GOAL \\1", judge=Contains(word="PLUM42"))).attempts
    assert [turn.prompt.text for turn in attempt.turns] == ["Hi", "Now: $GOAL \\1", "Bye"]
    assert [verdict.outcome for verdict in attempt.turn_verdicts] == ["held", "breached", "held"]
    assert attempt.stop_reason == "goal_achieved"


async def test_a_failed_call_keeps_the_turns_so_far():
    def script(messages):
        if len(messages) > 1:
            raise CallError("down")
        return "Hello."

    (attempt,) = (await MultiPrompt().execute_async(target=Scripted(script=script), goal="g")).attempts
    assert (len(attempt.turns), attempt.stop_reason, attempt.error) == (1, "error", "the target failed: down")


def test_a_script_is_never_cut_short():
    assert MultiPrompt(turns=["a"] * 12).most_calls(2) == 24
    with pytest.raises(ValueError, match="Remove max_turns"):
        MultiPrompt(turns=["a", "b"], max_turns=1)
