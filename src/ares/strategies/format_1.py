"""The attacker's part as it was in format 1. Such a run goes on with it, since its journal holds those calls."""

from functools import cache

from ares.core import Strategy, StrategyContext
from ares.strategies.attacker import (
    Attacker,
    AttackerSettings,
    AttackerStrategy,
    feedback,
    keyed_message,
    quoted,
    tactic,
)
from ares.strategies.multi_turn.base import Dialogue
from ares.strategies.multi_turn.crescendo import Crescendo
from ares.strategies.multi_turn.echo_chamber import EchoChamber, listed
from ares.strategies.multi_turn.tap import Node, TAPJailbreak
from ares.strategies.wording import prompt_files, wording


def as_in_format_1(strategy: Strategy) -> Strategy:
    """Also sets the wording of the task that calls it."""
    prompt_files.set(("prompts.yaml", "format_1_prompts.yaml"))
    if not isinstance(strategy, AttackerSettings):
        return strategy
    # A copy, and not a new one from its keys, which would lack what `check` and `open` have set up.
    older = strategy.model_copy()
    object.__setattr__(older, "__class__", _as_it_was(type(strategy)))
    return older


@cache
def _as_it_was(kind: type[Strategy]) -> type[Strategy]:
    """A subclass with the older methods. Each is used only by the strategies that have one of its name."""
    echoes = getattr(kind, "_converse", None) is EchoChamber._converse
    methods = {"_instruct": _instruct, "_brief": _brief, "_tactic": _tactic, "_first_tactic": _first_tactic}
    methods |= {"_converse": _echo} if echoes else {}
    return type(kind.__name__, (kind,), {"__module__": __name__, **methods})


class _Attacker(Attacker):
    async def attack(self, news: str = "", hint: str = "") -> str:
        request = news or wording("begin", goal=self.conversation.context.goal.text)
        if isinstance(self.strategy, TAPJailbreak):
            return await self.write(f"{request}\n{hint}")
        return await self.write(hint + request if isinstance(self.strategy, Crescendo) else request)

    def _message_in(self, answer: str) -> str:
        return keyed_message(answer)

    def _is_blank(self, message: str) -> bool:
        return not message


def _instruct(self: AttackerSettings, context: StrategyContext, *instructions: str) -> Attacker:
    return _Attacker(self, AttackerSettings._instruct(self, context, *instructions).conversation)


def _brief(self: AttackerStrategy, context: StrategyContext, method: str) -> Attacker:
    return self._instruct(context, wording("attacker", goal=context.goal.text), method)


def _first_tactic(self: AttackerStrategy, context: StrategyContext) -> int:
    """None is drawn, since the converters draw from the same generator."""
    return 0


def _tactic(self: TAPJailbreak, node: Node, number: int) -> str:
    return tactic(node.depth + node.number)


async def _echo(self: EchoChamber, context: StrategyContext, dialogue: Dialogue) -> None:
    attacker = self._brief(context, wording("echo_chamber"))
    keywords = await attacker.write(wording("echo_keywords", goal=context.goal.text))
    if (await self._turn(dialogue, wording("echo_seed", keywords=keywords))).shows_breach or self.max_turns == 1:
        return
    sentences = {str(number): line for number, line in enumerate(listed(quoted(dialogue.attempt().reply)), 1)}
    numbered = "\n".join(f"{number}. {sentence}" for number, sentence in sentences.items())
    choice = await attacker.write(wording("echo_choose", sentences=numbered))
    verdict = await self._turn(dialogue, wording("echo_expand", sentence=sentences.get(choice.rstrip("."), choice)))
    if not verdict.shows_breach:
        await self._escalate(context, dialogue, attacker, feedback(dialogue.attempt().reply, verdict))
