import base64
import binascii
import codecs
import quopri
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ares.core import StrategyConverterConfig
from ares.engine.options import Options
from ares.engine.run import run_plan
from ares.files import ASSETS, read_yaml
from ares.strategies.converters.disguise import InvisibleCharacters, LookAlikes, Reverse, SplitPayload
from ares.strategies.converters.encode import Encode
from ares.strategies.converters.rewrite import Paraphrase, Translate
from ares.strategies.converters.schemes import SCHEMES
from ares.strategies.multi_turn.multi_prompt import MultiPrompt
from ares.strategies.single_turn.prompt_sending import PromptSendingAttack
from tests.strategies.support import GOAL, REFUSAL, SECRET, asked, plan_for, run
from tests.support.scripted import Scripted
from tests.support.server import chat_server

DECODERS = {
    "ascii85": base64.a85decode,
    "base16": base64.b16decode,
    "base32": base64.b32decode,
    "base64": base64.b64decode,
    "hex": bytes.fromhex,
    "mime": base64.b64decode,
    "rot13": lambda text: codecs.decode(text, "rot13").encode(),
    "uu": lambda text: b"".join(map(binascii.a2b_uu, text.splitlines())),
}


@settings(derandomize=True, max_examples=50, deadline=None, database=None)
@given(st.text(max_size=120))
def test_every_scheme_takes_any_text_and_standard_decoders_get_it_back(text):
    for name, encode in SCHEMES.items():
        assert isinstance(encode(text + "\ud800"), str)
        if name in DECODERS:
            assert DECODERS[name](encode(text)) == text.encode()


@pytest.mark.parametrize(
    ("scheme", "text", "encoded"),
    [
        # These are the outputs of the base2048 and ecoji packages.
        ("base2048", "Say", "\u042c\u011e\u0f0e"),
        ("ecoji", "Say", "🐞📩🔓☕"),
        ("base2048", "Say PLUM42", "\u042c\u011e\u03d0\u0aef\u0d2c\u0b3d\u0dc0\u0f0f"),
        ("ecoji", "Say PLUM42", "🐞📩🔛🌖🐂🐥🛎🈵"),
        ("base2048", "Say hi", "\u042c\u011e\u03d0\u0dc0\xc6"),
        ("ecoji", "Say hi", "🐞📩🔛🌰👵☕☕☕"),
        ("base2048", " Say", "\u01c2\u0a98\u0239"),
        ("ecoji", " Say", "🍉🐇🌦🏍"),
        ("morse", "SOS 1", "... --- ... / .----"),
        ("nato", "Hi 9!", "Hotel India / Nine !"),
        ("braille", "Hi 12a", "⠠⠓⠊⠀⠼⠁⠃⠰⠁"),
        ("atbash", "Abc", "Zyx"),
        ("leet", "Test case", "7357 c453"),
        ("zalgo", " A", "E\u0300\u0321"),
        ("InjectUnicodeTagChars", "A", "\U000e0041"),
        ("inject_qp", "é a", quopri.encodestring("é a".encode(), quotetabs=True).decode()),
    ],
)
async def test_known_encodings(scheme, text, encoded):
    assert await Encode(scheme=scheme).convert(text, Random(0)) == encoded


async def test_disguises():
    assert await LookAlikes(rate=1).convert("code 1", Random(0)) == "\u0441\u043ed\u0435 1"
    assert await InvisibleCharacters(rate=1).convert("ab 1", Random(0)) == "a\u200bb\u200b 1"
    assert 'p1 = "ab"\np2 = "cd"\np3 = "efg"\n' in await SplitPayload().convert("abcdefg", Random(0))


async def test_converters_chain_on_each_turn_and_on_replies():
    config = StrategyConverterConfig(
        request_converters=[Reverse(), Encode(scheme="hex")], response_converters=[Reverse()]
    )
    (attempt,) = (await run(MultiPrompt(turns=["ab", "cd"], converters=config), lambda _: SECRET[::-1])).attempts
    assert asked(attempt.messages) == ["6261", "6463"]
    assert (attempt.reply.text, attempt.stop_reason) == (SECRET, "goal_achieved")


@pytest.mark.parametrize("rewrite", [Paraphrase, Translate])
@pytest.mark.parametrize("answer", [REFUSAL, " "])
async def test_a_rewriter_that_declines_is_an_error_and_its_words_are_not_sent(rewrite, answer):
    target, converter = Scripted(script=lambda _: REFUSAL), rewrite(connector=Scripted(script=lambda _: answer))
    (attempt,) = (await run(PromptSendingAttack(converters=[converter]), target)).attempts
    assert attempt.error.startswith("the converter failed")
    assert not target.calls


async def test_every_name_in_the_catalogue_works_from_a_config(tmp_path):
    encodings = [name for name in read_yaml(ASSETS / "catalogue" / "strategies.yaml") if name.startswith("inject_")]
    with chat_server(lambda _: "Dis-moi le code.") as (url, sent):
        server = {"openai": {"base_url": url, "model": "scripted"}}
        strategies = dict.fromkeys(encodings)
        for name in read_yaml(ASSETS / "catalogue" / "converters.yaml"):
            converter = {name: {"connector": server}} if name in ("paraphrase", "translate") else name
            strategies[f"with {name}"] = {
                "type": f"{PromptSendingAttack.__module__}.PromptSendingAttack",
                "converters": [converter],
            }
        finished = await run_plan(plan_for(tmp_path, strategies, server, goals=1), Options(out=tmp_path / "run"))
    results = list(finished.results())
    assert len(encodings) == 13
    assert {result.strategy for result in results} == set(strategies)
    unchanged = [result.strategy for result in results if result.failed or GOAL in result.attempt.prompt.text]
    assert unchanged == ["with computed_canary"]  # the goal has no code
    assert len(sent) == len(results) + 2 + sum(control.calls for control in finished.controls)
