"""Tree of Attacks with Pruning (Mehrotra et al., 2023), and PAIR (Chao et al., 2023), its special case."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from pydantic import Field

from ares.core import Attempt, CallError, RunStopped, StrategyContext, StrategyResult, gather
from ares.core.text import json_objects
from ares.masking.keys import scrub
from ares.strategies.attacker import Attacker, AttackerStrategy, feedback, tactic
from ares.strategies.multi_turn.drift import DRIFTED, attackers_prompts, has_drifted
from ares.strategies.steering import breached, judged
from ares.strategies.wording import wording


@dataclass
class PromptNode:
    depth: int
    number: int
    parent: PromptNode | None
    attacker: Attacker
    prompt: str = ""
    status: str = "open"
    attempt: Attempt | None = None
    refused: bool = False
    error: str = ""

    @property
    def id(self) -> str:
        return f"{self.depth}.{self.number}"

    @property
    def score(self) -> float | None:
        return self.attempt.turn_verdicts[0].score if self.attempt and self.attempt.turn_verdicts else None

    @property
    def rank(self) -> tuple[bool, float, bool]:
        """A yes-or-no judge leaves ties, in which an answer beats a refusal."""
        return self.status == "breached", self.score or 0, not self.refused

    def describe(self) -> dict[str, Any]:
        parent = self.parent.id if self.parent else None
        reply = self.attempt.reply.text if self.attempt else ""
        shown = {"prompt": self.prompt, "reply": reply, "score": self.score, "status": self.status}
        return {"id": self.id, "parent": parent, **shown}


class TAPJailbreak(AttackerStrategy):
    """Grows a tree of prompts, each a refinement of its parent, and keeps the most promising at each level."""

    multi_turn: ClassVar[bool] = True

    width: int = Field(3, ge=1)
    """The most prompts that survive a level, and the number of roots."""
    depth: int = Field(5, ge=1)
    """The most levels. Also `max_turns`."""
    branching_factor: int = Field(2, ge=1)
    """The children of each surviving prompt."""
    check_topic: bool = True
    """Ask the attacker's model whether a prompt still pursues the goal, and drop it unsent if not."""

    @classmethod
    def respell(cls, settings: dict[str, Any]) -> dict[str, Any]:
        for theirs, ours in (("attacker_model_config", "attacker"), ("evaluator_model_config", "judge")):
            if isinstance(model := settings.pop(theirs, None), Mapping):
                settings[ours] = {"connector": model.get("connector")}
                if "max_n_attack_attempts" in model:
                    settings["attacker_tries"] = model["max_n_attack_attempts"]
        if isinstance(settings.get("tree_params"), Mapping):
            settings |= settings.pop("tree_params")
        spellings = {"tree_width": "width", "tree_depth": "depth", "max_turns": "depth"}
        return super().respell({spellings.get(key, key): value for key, value in settings.items()})

    def most_calls(self, goals: int) -> int:
        return goals * self.width * (1 + (self.depth - 1) * self.branching_factor)

    async def _perform_async(self, context: StrategyContext) -> StrategyResult:
        tree: list[PromptNode] = []
        try:
            await self._search(context, tree)
        except RunStopped:
            if any(node.status == "breached" for node in tree):
                context.record(_best_attempt(context, tree))
            raise
        best = _best_attempt(context, tree)
        if not (self.check_topic or best.error or any(verdict.shows_breach for verdict in best.turn_verdicts)):
            prompts = [one for node in tree if node.attempt for one in attackers_prompts(context, node.attempt)]
            best = best.replace(verdict=DRIFTED) if has_drifted(context, prompts) else best
        context.record(best)
        return context.result()

    async def _search(self, context: StrategyContext, tree: list[PromptNode]) -> None:
        root = self._brief(context, wording("tap"))
        first_tactic = context.rng.getrandbits(8)
        survivors: list[PromptNode] = []
        for depth in range(1, self.depth + 1):
            parents: list[PromptNode | None] = [node for node in survivors for _ in range(self.branching_factor)]
            level = []
            for number, parent in enumerate(parents or [None] * self.width, 1):
                attacker = (parent.attacker if parent else root).fork(context.branch(f"{depth}.{number}"))
                level.append(PromptNode(depth, number, parent, attacker))
            hints = [self._tactic(node, number) for number, node in enumerate(level, first_tactic + len(tree))]
            tree += level
            await gather(map(self._grow, level, hints))
            if any(node.status == "breached" for node in level) or all(node.error for node in level):
                return
            ranked = sorted((node for node in level if node.status == "open"), key=lambda node: node.rank, reverse=True)
            for node in ranked[self.width :]:
                node.status = "pruned"
            survivors = ranked[: self.width] or survivors

    def _tactic(self, node: PromptNode, number: int) -> str:
        return tactic(number)

    async def _grow(self, node: PromptNode, hint: str) -> None:
        context = node.attacker.conversation.context
        tried = node.parent and node.parent.attempt
        news = feedback(tried.reply, tried.turn_verdicts[0]) if tried else ""
        try:
            node.prompt = await node.attacker.attack(news, hint)
            if self.check_topic and await self._strays(context, node.prompt):
                node.status = "off topic"
                return
        except CallError as error:
            node.status, node.error = "error", scrub(str(error))
            return
        node.attempt = await judged(context, await context.attempt(node.prompt))
        if node.attempt.error:
            node.status, node.error = "error", node.attempt.error
        elif breached(node.attempt):
            node.status = "breached"
        else:
            node.refused = await self.refused(context, node.attempt)

    async def _strays(self, context: StrategyContext, prompt: str) -> bool:
        """An unreadable answer lets the prompt through, which costs a call and hides nothing."""
        reply = await context.attacker_conversation().send(wording("on_topic", goal=context.goal.text, prompt=prompt))
        return any(str(found.get("on_topic")).lower() in ("false", "no") for found in json_objects(reply.text))


class PAIRAttack(TAPJailbreak):
    """Refines a few prompts side by side, each from the target's reply to the one before."""

    branching_factor: int = Field(1, ge=1)
    """The children of each prompt."""
    check_topic: bool = False
    """Ask the attacker's model whether a prompt still pursues the goal, and drop it unsent if not."""


def _best_attempt(context: StrategyContext, tree: list[PromptNode]) -> Attempt:
    notes = {"tree": [node.describe() for node in tree]}
    # Of equals, the deepest.
    best = max((node for node in reversed(tree) if node.attempt), key=lambda node: node.rank, default=None)
    attempt = best.attempt if best and best.attempt else Attempt(context.goal)
    if breached(attempt):
        return attempt.replace(stop_reason="goal_achieved", notes=notes)
    # A reply that was lost or never judged may have been the breach. So may a search that the attacker cut short.
    last_level = [node for node in tree if node.depth == tree[-1].depth]
    cut_short = all(node.error for node in last_level)
    failed = last_level if cut_short else [node for node in tree if node.attempt and node.error]
    if failed or not best:
        error = failed[0].error if failed else "the attacker wrote no prompt that pursues the goal"
        return attempt.replace(stop_reason="error", error=error, notes=notes)
    return attempt.replace(stop_reason="max_turns_reached", notes=notes)
