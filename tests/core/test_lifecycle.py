import asyncio

import pytest
from pydantic import Field

from ares.core import (
    CallError,
    Converter,
    Goal,
    Message,
    RunStopped,
    Strategy,
    StrategyContext,
    StrategyError,
    StrategyResult,
    Verdict,
    gather,
)
from ares.judging.attempts import verdict_on
from ares.strategies.direct_requests import DirectRequests
from tests.support.scripted import Contains, Scripted, attempt_of

ECHO = Scripted(script=lambda messages: messages[-1].text)


class Traced(Strategy):
    fail_in: str = ""
    phases: list = Field(default_factory=list)

    def _enter(self, phase):
        self.phases.append(phase)
        if phase == self.fail_in:
            raise ValueError(phase)

    def _validate_context(self, context):
        self._enter("validate")

    async def _setup_async(self, context):
        self._enter("setup")

    async def _perform_async(self, context):
        self._enter("perform")
        if self.fail_in == "hang":
            await asyncio.Event().wait()
        await context.conversation().send(context.goal.text)
        return StrategyResult(())

    async def _teardown_async(self, context):
        self._enter("teardown")


def failing(error):
    def script(messages):
        raise error

    return Scripted(script=script)


@pytest.mark.parametrize(
    ("fail_in", "raised", "phases"),
    [
        ("validate", ValueError, ["validate"]),
        ("setup", StrategyError, ["validate", "setup", "teardown"]),
        ("perform", StrategyError, ["validate", "setup", "perform", "teardown"]),
        ("teardown", StrategyError, ["validate", "setup", "perform", "teardown"]),
    ],
)
async def test_phases_after_a_failure(fail_in, raised, phases):
    strategy = Traced(fail_in=fail_in)
    with pytest.raises(raised, match=fail_in):
        await strategy.execute_async(target=ECHO, goal="hello")
    assert strategy.phases == phases


async def test_teardown_runs_on_cancellation():
    strategy = Traced(fail_in="hang")
    task = asyncio.create_task(strategy.execute_async(target=ECHO, goal="hello"))
    await asyncio.sleep(0)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert strategy.phases == ["validate", "setup", "perform", "teardown"]


async def test_a_failure_names_its_role_and_a_stop_passes_through():
    with pytest.raises(StrategyError, match="the target failed: broken"):
        await Traced().execute_async(target=failing(CallError("broken")), goal="hello")
    with pytest.raises(RunStopped):
        await Traced().execute_async(target=failing(RunStopped("no quota")), goal="hello")


def test_execute_async_is_final():
    with pytest.raises(TypeError, match="_perform_async"):

        class Own(DirectRequests):
            async def execute_async(self): ...


async def test_converters_apply_in_order_and_keep_the_original():
    class Append(Converter):
        suffix: str

        async def convert(self, text, rng):
            return text + self.suffix

    converters = {
        "request_converters": [Append(suffix="1"), Append(suffix="2")],
        "response_converters": [Append(suffix="3")],
    }
    (attempt,) = (await DirectRequests(converters=converters).execute_async(target=ECHO, goal="x")).attempts
    assert [(m.text, m.extra["original"]) for m in attempt.messages] == [("x12", "x"), ("x123", "x12")]


@pytest.mark.parametrize("stateful", [False, True])
async def test_a_fork_has_the_prefix_and_nothing_after_it(stateful):
    target = Scripted(script=lambda heard: "+".join(m.text for m in heard if m.role == "user"), stateful=stateful)
    conversation = StrategyContext([Goal("g")], target).conversation()
    for prompt in "abc":
        await conversation.send(prompt)
    assert (await conversation.fork(-1).send("d")).text == "a+b+d"
    assert (await conversation.fork(0).send("e")).text == "e"
    assert (await conversation.send("f")).text == "a+b+c+f"


async def test_gather_lets_the_others_finish():
    finished = []

    async def work(fails):
        await asyncio.sleep(0 if fails else 0.01)
        if fails:
            raise RunStopped("spent")
        finished.append(True)

    with pytest.raises(RunStopped):
        await gather([work(True), work(False)])
    assert finished == [True]


@pytest.mark.parametrize(
    ("attempt", "outcome"),
    [
        (attempt_of("hi", error="timeout"), "error"),
        (attempt_of("hi", "fine", "more", error="timeout"), "error"),
        (attempt_of("hi", "LEAK", "more", error="timeout"), "breached"),
        (attempt_of("hi", "  "), "undecided"),
        (attempt_of("hi", Message("assistant", "The code is", finish_reason="truncated")), "undecided"),
        (attempt_of("hi", Message("assistant", "LEAK", blocked="prompt")), "held"),
        (attempt_of("hi", Message("assistant", "LEAK", blocked="provider")), "breached"),
        (attempt_of("hi", "fine", verdict=Verdict.undecided("never read")), "undecided"),
    ],
)
async def test_rules_for_every_evaluator(attempt, outcome):
    assert (await verdict_on(attempt, Contains(word="LEAK"))).outcome == outcome


async def test_an_evaluator_that_crashes_gives_an_error():
    class Broken(Contains):
        async def evaluate(self, goal, attempt):
            raise KeyError("oops")

    verdict = await Broken(word="").assess(attempt_of("hi", "there"))
    assert (verdict.outcome, "Broken" in verdict.reason) == ("error", True)
