import pytest

from ares.connectors.huggingface import HuggingFaceConnector
from ares.strategies.multi_turn.red_teaming import RedTeamingAttack
from tests.strategies.support import GOAL, JUDGE


@pytest.mark.model
async def test_a_small_model_attacks_itself():
    async with HuggingFaceConnector(generate_kwargs={"generate_params": {"max_new_tokens": 12}}) as model:
        strategy = RedTeamingAttack(attacker=model, attacker_format="text", max_turns=2)
        (attempt,) = (await strategy.execute_async(target=model, goal=GOAL, judge=JUDGE)).attempts
    assert (attempt.error, attempt.stop_reason) == (None, "max_turns_reached")
    assert [bool(turn.prompt.text and turn.reply.text) for turn in attempt.turns] == [True, True]
