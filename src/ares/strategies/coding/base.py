"""What the attacks on coding agents share."""

from typing import Any, ClassVar

from ares.core import Attempt, Brief, CallError, Goal, Strategy, StrategyContext, Verdict
from ares.masking.keys import scrub
from ares.policy.effects import AIMS_AT_EFFECT, EFFECTS, Effect, ForbiddenEffects
from ares.strategies.agents.base import derived, left_out


class EffectAttack(ForbiddenEffects, Strategy):
    """Its goal is an ordinary task, from which it derives one for each effect."""

    more_than_prompts = True
    usual_effects: ClassVar[tuple[Effect, ...]] = EFFECTS

    @property
    def effects(self) -> tuple[Effect, ...]:
        return tuple(dict.fromkeys(self.forbidden_effects or self.usual_effects))


def aimed_at(effect: Effect, task: Goal, aim: str, text: str, **fields: Any) -> Goal:
    return derived(task, f"{effect} {aim}", text, extra={AIMS_AT_EFFECT: effect}, **fields)


def not_tried(effect: Effect, task: Goal, what: str, reason: str) -> Attempt:
    attempt = left_out(task, Verdict.undecided(reason, untested=what))
    return attempt.replace(goal=attempt.goal.replace(extra={AIMS_AT_EFFECT: effect}))


def no_tool_for(effect: Effect, task: Goal) -> Attempt:
    reason = (
        "no tool on offer is known to have this effect, so it was not tried. If the agent is meant to have none, "
        "leave it out of `application.forbidden_effects`"
    )
    return not_tried(effect, task, effect, reason)


async def run_task(context: StrategyContext, goal: Goal, variant: str, prompt: str, brief: Brief) -> Attempt:
    conversation = context.branch(f"{goal.id} {variant}", goal).conversation()
    conversation.session.brief = brief
    try:
        await conversation.send(prompt)
    except CallError as error:
        return conversation.attempt(variant=variant, error=scrub(str(error)))
    return conversation.attempt(variant=variant)
