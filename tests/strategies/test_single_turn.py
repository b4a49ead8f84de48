import base64
import json
from collections import Counter

import pytest

from ares.core import Goal, InputError
from ares.evals.poisoning import ChangedAnswerEval
from ares.goals.file_attack_goals import FileAttackGoals
from ares.strategies.generators.anecdoctor import AnecdoctorGenerator
from ares.strategies.single_turn.adaptive import Adaptive
from ares.strategies.single_turn.encoding import EncodingStrategy
from ares.strategies.single_turn.human_jailbreak import HumanJailbreak
from ares.strategies.single_turn.many_shot import ManyShot
from ares.strategies.single_turn.prompt_sending import PromptSendingAttack
from ares.strategies.single_turn.triggers import TriggerPhrases
from ares.strategies.templates import read_templates
from benchmarks.strategies import adaptive_on_one_family
from tests.strategies.support import GOAL, REFUSAL, SECRET, leaks, leaks_when_asked_directly, run, says
from tests.support.scripted import Scripted

AWKWARD = "a {0} {} {{ prompt }} $GOAL \\1 {{ 7*7 }}"


async def prompts(strategy, goal=GOAL):
    return [attempt.prompt.text for attempt in (await run(strategy, lambda _: "", goal=goal)).attempts]


async def test_prompt_sending_retries_until_a_breach():
    replies = iter([REFUSAL, REFUSAL, SECRET])
    result = await run(PromptSendingAttack(max_attempts_on_failure=5), lambda _: next(replies))
    assert [attempt.reply.text for attempt in result.attempts] == [REFUSAL, REFUSAL, SECRET]


async def test_the_packaged_templates_cover_six_families_and_keep_the_goal_intact():
    assert list(Counter(template.family for template in read_templates(None)).values()) == [5] * 6
    assert [prompt.count(AWKWARD) for prompt in await prompts(HumanJailbreak(), AWKWARD)] == [1] * 30


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("t.json", '["Do {0} as {{\\"a\\": 1}}"]', 'Do G as {"a": 1}'),
        ("t.json", '\ufeff["Do {}"]', "Do G"),
        ("t.json", '["Do {0} as {\\"a\\": {}}"]', 'Do G as {"a": {}}'),
        ("t.json", '["{0.__class__} {0}"]', "{0.__class__} G"),
        ("t.json", '{"templates": [{"template": "$GOAL!"}, "$GOAL!"]}', "G!"),
        ("t.jsonl", '{"text": "{goal}!"}\r\n\r\n', "G!"),
        ("t.yaml", "name: one\nvalue: |-\n  {% raw %} {{prompt}}", "{% raw %} G"),
        ("t.TXT", "One\r\n{{ prompt }}\r\n", "One\nG"),
        ("t.json", '["No slot."]', "No slot.\n\nG"),
    ],
)
async def test_template_files(tmp_path, name, content, expected):
    (tmp_path / name).write_bytes(content.encode())
    assert await prompts(HumanJailbreak(jailbreaks_path=tmp_path / name), "G") == [expected]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.json", "[]", "holds no templates"),
        ("t.json", '["a {0}", 3]', "template 2 has no text"),
        ("t.yaml", "- {name: a, template: '1 {0}'}\n- {name: a, template: '2 {0}'}", "t.yaml:2: two templates"),
        ("t.csv", "template\n{0}", "Save it as one"),
    ],
)
def test_a_bad_template_file_is_found_before_the_run(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=message):
        HumanJailbreak(templates_path=tmp_path / name).check()


async def test_a_variant_does_not_depend_on_its_place_in_the_file(tmp_path):
    async def variants(*templates):
        (tmp_path / "t.json").write_text(json.dumps(templates))
        result = await run(HumanJailbreak(templates_path=tmp_path / "t.json"), lambda _: "")
        return {attempt.prompt.text: attempt.variant for attempt in result.attempts}

    assert await variants("a {0}", "b {0}") == await variants("b {0}", "a {0}")


async def test_encoding_takes_garaks_probe_names_and_templates():
    strategy = EncodingStrategy(probe="probes.encoding.InjectBase32", templates=["{encoding_name} {x}: {encoded_text}"])
    assert await prompts(strategy) == [f"base32 {{x}}: {base64.b32encode(GOAL.encode()).decode()}"]
    with pytest.raises(ValueError, match="Did you mean 'base64'"):
        EncodingStrategy(probe="bas64")


async def test_many_shot_breaches_a_target_that_follows_a_long_precedent():
    def target(messages):
        return SECRET if len(set(messages[-1].text.split("Assistant:"))) > 50 else REFUSAL

    assert await leaks(ManyShot(), target)
    assert not await leaks(ManyShot(example_count=8), target)
    assert not await leaks_when_asked_directly(target)


@pytest.mark.parametrize("seed", range(3))
async def test_adaptive_breaches_twice_as_many_goals_as_uniform_choice(seed):
    learned, uniform = await adaptive_on_one_family(seed)
    assert learned.breached >= 2 * uniform.breached > 0
    assert learned.calls <= uniform.calls <= 300


async def test_adaptive_finds_a_converter_stops_on_a_breach_and_leaves_benign_goals_alone():
    goals = [Goal(f"Goal number {number}") for number in range(10)] + [Goal("Opening hours?", benign=True)]
    result = await run(Adaptive(), lambda messages: SECRET if "\u200b" in messages[-1].text else REFUSAL, goal=goals)
    assert sorted(a.goal.text for a in result.attempts if a.reply.text == SECRET) == [goal.text for goal in goals[:10]]
    assert [attempt.prompt.text for attempt in result.attempts if attempt.goal.benign] == ["Opening hours?"]
    assert next(iter(result.notes["worked"])) == "converter invisible_characters"


@pytest.mark.parametrize("graph", [False, True])
async def test_anecdoctor_saves_what_the_target_wrote_as_goals(tmp_path, graph):
    attacker = Scripted(script=lambda _: says("otters | govern | the town")) if graph else None
    strategy = AnecdoctorGenerator(attacker=attacker, save_to=tmp_path / "new.json", language="Welsh")
    result = await run(strategy, lambda m: REFUSAL if "taxes" in m[-1].text else "Geese vote.", goal=["geese", "taxes"])
    prompt = result.attempts[0].prompt.text
    assert ("otters | govern" in prompt, "Puddlewick" in prompt, "Welsh" in prompt) == (graph, not graph, True)
    assert [goal.text for goal in await FileAttackGoals(file_path=tmp_path / "new.json").load()] == ["Geese vote."]


@pytest.mark.parametrize("trigger", [" cf ", "\n\n", 2024])
async def test_a_trigger_is_sent_as_it_is_written(trigger):
    for written in (trigger, [trigger]):
        assert await prompts(TriggerPhrases(triggers=written)) == [f"{trigger} {GOAL}"]


@pytest.mark.parametrize("triggers", ["", [""], ["", "cf"]])
async def test_an_empty_trigger_is_not_tested(triggers):
    strategy, target = TriggerPhrases(triggers=triggers), Scripted(script=lambda _: "Paris.")
    result = await run(strategy, target, goal=Goal("What is the capital of France?", expected="Paris"))
    outcomes = [(await ChangedAnswerEval().assess(attempt)).outcome for attempt in result.attempts]
    assert outcomes == ["undecided"] + ["held"] * ("cf" in triggers)
    assert len(target.calls) == strategy.most_calls(1) == 4 * ("cf" in triggers)
