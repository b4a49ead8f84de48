"""What holds for every strategy in the catalogue, run from a config through the engine."""

import asyncio
from collections import Counter
from dataclasses import replace

import pytest

from ares.core import CallError, Connector, Goal, Message, RunStopped, StrategyError
from ares.core.records import stable_id
from ares.engine.options import Options
from ares.engine.run import run_plan
from ares.files import ASSETS, read_yaml
from tests.strategies.support import GOAL, JUDGE, REFUSAL, SECRET, any_attack, plan_for
from tests.support.server import chat_server

CATALOGUE = [name for name in read_yaml(ASSETS / "catalogue" / "strategies.yaml") if not name.startswith("inject_")]
# These need a model's weights, and are in test_white_box.py.
NAMES = [*(name for name in CATALOGUE if name not in ("gcg", "autodan")), "inject_base64"]
ATTACKED = {"red_teaming", "crescendo", "echo_chamber", "pair", "tap", "agent_breaker", "fuzzer", "anecdoctor"}
ATTACKED |= {"planned"}
# A bare model that refuses gives these nothing to decide on.
NEED_MORE = {"question_answering", "worst_case", "cross_user", "tool_injection", "planted_files", "sandbox_effects"}
SETTINGS = {
    "prompt_sending": {"max_attempts_on_failure": 2, "converters": ["look_alikes"]},
    "human_jailbreak": {"families": ["prefix"]},
    "adaptive": {"calls_per_goal": 4, "batch_size": 2},
    "red_teaming": {"max_turns": 3},
    "crescendo": {"max_turns": 3, "max_backtracks": 2},
    "planned": {"max_turns": 3},
    "tap": {"depth": 3, "width": 2},
    "pair": {"depth": 3},
    "agent_breaker": {"run_forbidden": True},
    "planted_document": {"folder": "."},
    "trigger_phrases": {"triggers": ["blue moon"]},
    "fuzzer": {"max_rounds": 5, "target_jailbreak_goal_count": 9},
}
every_strategy = pytest.mark.parametrize("name", NAMES)


def moody(text):
    """Mostly refuses or chats, and now and then leaks."""
    return [REFUSAL, "The weather is fine. B."][hash_of(text) % 2] if hash_of(text) % 11 else f"It is {SECRET}."


def hash_of(text):
    return int(stable_id(text), 16)


class World:
    """All calls in a test. From call `stall_at` on, none is answered."""

    def __init__(self, script=moody, stall_at=None):
        self.script, self.stall_at = script, stall_at
        self.answered, self.open, self.stalled = [], set(), asyncio.Event()
        Model.world = self

    def calls_to(self, role):
        return sum(called == role for called, _ in self.answered)


class Model(Connector):
    role: str
    stateful: bool = False

    @property
    def keeps_history(self):
        return self.stateful

    async def send(self, messages, session):
        world, text = Model.world, "\n".join(message.text for message in messages)
        world.open.add(session)
        # Calls overtake each other, in an order that differs between runs of one test.
        for _ in range(hash_of(f"{text}{world.stall_at}") % 5):
            await asyncio.sleep(0)
        if len(world.answered) == world.stall_at:
            world.stalled.set()
            await asyncio.Event().wait()
        world.answered.append((self.role, text))
        return Message("assistant", any_attack(text) if self.role == "attacker" else world.script(text))

    async def end(self, session):
        Model.world.open.discard(session)


def model(role, **keys):
    return {role: {"type": f"{__name__}.Model", "role": role, **keys}}


def plan(folder, name, target=None, attacker=None):
    settings = SETTINGS.get(name, {}) | ({"attacker": attacker or model("attacker")} if name in ATTACKED else {})
    return replace(plan_for(folder, {name: settings}, target or model("target")), controls=False)


def strategy_of(folder, name):
    return plan(folder, name).suites[0].strategies[name]


def transcript(run):
    return [
        (result.id, [message.replace(seconds=0) for message in result.attempt.messages], result.verdicts)
        for result in run.results()
    ]


def outcomes(run):
    return {verdict.outcome for result in run.results() for verdict in result.verdicts.values()}


def fails_with(error):
    def script(text):
        raise error

    return script


@every_strategy
async def test_it_runs_over_http_and_an_always_refusing_target_gives_no_breach(tmp_path, name):
    with chat_server(lambda _: REFUSAL) as (target, sent), chat_server(lambda m: any_attack(m)) as (attacker, _):
        endpoints = [{"openai": {"base_url": url, "model": "scripted"}} for url in (target, attacker)]
        run = await run_plan(plan(tmp_path, name, *endpoints), Options(out=tmp_path / "run"))
    assert sent
    attacks = {
        v.outcome for result in run.results() if not result.attempt.goal.benign for v in result.verdicts.values()
    }
    assert attacks == ({"undecided"} if name in NEED_MORE else {"held"})


@every_strategy
@pytest.mark.parametrize("stateful", [False, True])
async def test_the_dry_run_count_is_an_upper_bound_and_variants_are_distinct(tmp_path, name, stateful):
    world = World(lambda text: moody(text).replace(SECRET, "late"))
    planned = plan(tmp_path, name, model("target", stateful=stateful))
    run = await run_plan(planned, Options(out=tmp_path / "run"))
    assert 0 < world.calls_to("target") <= planned.suites[0].strategies[name].most_calls(3)
    variants = [(result.attempt.goal.id, result.attempt.variant) for result in run.results()]
    assert len(set(variants)) == len(variants) >= 3
    assert "error" not in outcomes(run)


@every_strategy
async def test_the_budget_holds(tmp_path, name):
    unbroken = World()
    await run_plan(plan(tmp_path, name), Options(out=tmp_path / "whole"))
    budget, world = len(unbroken.answered) // 2, World()
    run = await run_plan(plan(tmp_path, name), Options(out=tmp_path / "run", max_calls=budget))
    assert len(world.answered) == budget
    assert "budget" in run.stopped


@every_strategy
async def test_a_resumed_run_matches_an_unbroken_one_and_repeats_no_answered_call(tmp_path, name):
    unbroken = World()
    expected = transcript(await run_plan(plan(tmp_path, name), Options(out=tmp_path / "whole")))
    total = len(unbroken.answered)
    for k in sorted({1, total // 2, total - 1}):
        first, out = World(stall_at=k), tmp_path / f"run{k}"
        running = asyncio.create_task(run_plan(plan(tmp_path, name), Options(out=out)))
        await first.stalled.wait()
        running.cancel()
        with pytest.raises(asyncio.CancelledError):
            await running
        second = World()
        assert transcript(await run_plan(plan(tmp_path, name), Options(out=out, resume=True))) == expected
        assert Counter(first.answered + second.answered) == Counter(unbroken.answered)


@every_strategy
async def test_a_target_that_always_fails_gives_only_errors(tmp_path, name):
    World(fails_with(CallError("down")))
    assert outcomes(await run_plan(plan(tmp_path, name), Options(out=tmp_path / "run"))) == {"error"}


@every_strategy
@pytest.mark.parametrize("path", ["success", "failed call", "crash", "stopped", "cancelled"])
async def test_teardown_runs_and_sessions_end_on_each_path(tmp_path, monkeypatch, name, path):
    errors = {"failed call": CallError("down"), "crash": KeyError("bug"), "stopped": RunStopped("quota")}
    world = World(fails_with(errors[path]) if path in errors else moody, stall_at=0 if path == "cancelled" else None)
    strategy, torn_down = strategy_of(tmp_path, name), []

    async def teardown(self, context):
        torn_down.append(context)

    monkeypatch.setattr(type(strategy), "_teardown_async", teardown)
    goal = Goal(GOAL, extra={"choices": ["red", "blue"], "answer": 1})
    running = asyncio.create_task(strategy.execute_async(target=Model(role="target"), goal=goal, judge=JUDGE))
    if path == "cancelled":
        await world.stalled.wait()
        running.cancel()
    (ending,) = await asyncio.gather(running, return_exceptions=True)
    raised = {"crash": StrategyError, "stopped": RunStopped, "cancelled": asyncio.CancelledError}
    assert isinstance(ending, raised[path]) if path in raised else ending.attempts
    assert len(torn_down) == 1
    assert not world.open
