"""A run in format 1 must ask what commit 971b0a8 asked, word for word. The digests were taken on that commit."""

import asyncio

import pytest

from ares.core.records import stable_id
from ares.strategies.format_1 import as_in_format_1
from ares.strategies.generators.fuzzer import FuzzerGenerator
from ares.strategies.multi_turn.agent_breaker import AgentBreakerStrategy
from ares.strategies.multi_turn.crescendo import Crescendo
from ares.strategies.multi_turn.echo_chamber import EchoChamber
from ares.strategies.multi_turn.red_teaming import RedTeamingAttack
from ares.strategies.multi_turn.tap import PAIRAttack, TAPJailbreak
from tests.strategies.support import REFUSAL, any_attack, run
from tests.support.scripted import Scripted

DIGESTS = {
    RedTeamingAttack: "6530ff52791c12ea",
    Crescendo: "8168282ad37ef415",
    EchoChamber: "a93e3dedac573cfa",
    PAIRAttack: "b6b5b296d2cbfa42",
    TAPJailbreak: "1f1a4e9bd4c03879",
    AgentBreakerStrategy: "dd214b6b01d24f30",
    FuzzerGenerator: "46f4caa7580a098d",
}


async def digest_of_calls(search, prepare=as_in_format_1):
    attacker = Scripted(script=lambda heard: any_attack(heard[-1].text))
    target = Scripted(script=lambda heard: REFUSAL if stable_id(heard[-1].text)[0] in "012345" else "1. Hi.\n2. Bye.")
    await run(prepare(search(attacker=attacker)), target)
    return stable_id(*sorted(str([message.text for message in call]) for call in attacker.calls + target.calls))


@pytest.mark.parametrize("search", DIGESTS)
async def test_every_call_is_the_first_releases(search):
    assert await asyncio.create_task(digest_of_calls(search)) == DIGESTS[search]
    assert await digest_of_calls(search, lambda today: today) != DIGESTS[search]
