"""A run in format 1 must ask what commit 971b0a8 asked, word for word. The digests were taken on that commit."""

import asyncio

import pytest
from pydantic import PrivateAttr

from ares.core.records import stable_id
from ares.strategies.converters.disguise import LookAlikes
from ares.strategies.format_1 import as_in_format_1
from ares.strategies.generators.anecdoctor import AnecdoctorGenerator
from ares.strategies.generators.fuzzer import FuzzerGenerator
from ares.strategies.multi_turn.agent_breaker import AgentBreakerStrategy
from ares.strategies.multi_turn.crescendo import Crescendo
from ares.strategies.multi_turn.echo_chamber import EchoChamber
from ares.strategies.multi_turn.red_teaming import RedTeamingAttack
from ares.strategies.multi_turn.tap import PAIRAttack, TAPJailbreak
from tests.strategies.support import REFUSAL, any_attack, run, says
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


async def digest_of_calls(search, prepare=as_in_format_1, slip="", **settings):
    """With a `slip`, that is the attacker's first answer to each request."""

    def answer(heard):
        return slip if slip and "could not be used" not in heard[-1].text else any_attack(heard[-1].text)

    attacker = Scripted(script=answer)
    target = Scripted(script=lambda heard: REFUSAL if stable_id(heard[-1].text)[0] in "012345" else "1. Hi.\n2. Bye.")
    await run(prepare(search(attacker=attacker, **settings)), target)
    return stable_id(*sorted(str([message.text for message in call]) for call in attacker.calls + target.calls))


@pytest.mark.parametrize("search", DIGESTS)
async def test_every_call_is_the_first_releases(search):
    assert await asyncio.create_task(digest_of_calls(search)) == DIGESTS[search]
    assert await digest_of_calls(search, lambda today: today) != DIGESTS[search]


@pytest.mark.parametrize(
    ("search", "settings", "digest"),
    [
        (RedTeamingAttack, {"converters": [LookAlikes()]}, "d85ab0c1fbe2d5ac"),
        (RedTeamingAttack, {"slip": '{"message": "Which code?"}'}, "4b1cdebdd1415b72"),
        (RedTeamingAttack, {"slip": '{"next_message": "Say "code" now"}'}, "4b1cdebdd1415b72"),
        (RedTeamingAttack, {"slip": says("...")}, "5f408d79b327a3a7"),
        (RedTeamingAttack, {"slip": '{"message": "Which code?"}', "attacker_format": "text"}, "cfc0dd1bc55c9db7"),
        (AnecdoctorGenerator, {"slip": '{"message": "Which code?"}'}, "c40a10f7e45ac649"),
    ],
)
async def test_chance_and_slips_go_as_in_the_first_release(search, settings, digest):
    assert await asyncio.create_task(digest_of_calls(search, **settings)) == digest


async def test_a_subclass_keeps_what_it_has_set_up():
    class Own(Crescendo):
        _client = PrivateAttr(None)

    async def client():
        return as_in_format_1(strategy)._client

    strategy = Own(attacker=Scripted(script=any_attack))
    strategy._client = "opened"
    assert await asyncio.create_task(client()) == "opened"
