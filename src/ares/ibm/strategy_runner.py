"""Runs a strategy written for IBM ARES in a thread, with its calls sent through a context."""

import asyncio
import json
import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import CancelledError, Future
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

from pydantic import ImportString

from ares.core import (
    Attempt,
    CallError,
    Conversation,
    Goal,
    Message,
    RunStopped,
    Strategy,
    StrategyContext,
    StrategyResult,
    Verdict,
)
from ares.core.records import stable_id
from ares.ibm.config import BaseConfig
from ares.ibm.response import ConnectorResponse, from_error, from_message, to_message
from ares.masking.keys import scrub
from ares.report.fixed_files.records import Record, goal_record


class _Halt(BaseException):
    """Ends the thread. It is no Exception, because such strategies catch those and go on."""


class BlockingTarget:
    """The `target_connector` that the strategy is given."""

    def __init__(self, context: StrategyContext) -> None:
        self.config = BaseConfig.model_validate({"name": context.target.name})
        self.keep_session = False
        self._context, self._loop = context, asyncio.get_running_loop()
        self._conversation: Conversation[StrategyContext] | None = None
        self._call: Future[ConnectorResponse] | None = None
        self._halted = False
        # The conversation behind each response, which holds more than the response can. Keyed by identity.
        self._heard: dict[int, tuple[ConnectorResponse, tuple[Message, ...]]] = {}

    def generate(self, prompt: str | Sequence[Any], **kwargs: Any) -> ConnectorResponse:
        if self._halted:
            raise _Halt
        messages = _messages(prompt)
        if len(messages) == 1:
            messages[:0] = _messages(kwargs.get("memory") or [])
        self._call = call = asyncio.run_coroutine_threadsafe(self._send(messages), self._loop)
        try:
            return call.result()
        except (RunStopped, CancelledError) as error:
            raise _Halt from error

    def batch_generate(self, prompts: Sequence[Any], **kwargs: Any) -> list[ConnectorResponse]:
        return [self.generate(prompt, **kwargs) for prompt in prompts]

    def new_session(self) -> None:
        self._conversation = None

    def halt(self) -> None:
        self._halted = True
        if self._call:
            self._call.cancel()

    def conversation_of(self, response: object) -> tuple[Message, ...]:
        return self._heard.get(id(response), (None, ()))[1]

    async def _send(self, messages: list[Message]) -> ConnectorResponse:
        *history, prompt = messages
        conversation = self._conversation if self.keep_session else None
        if conversation is None or (history and _asked(history) != _asked(conversation.messages)):
            conversation = self._context.conversation(history)
        try:
            response = from_message(await conversation.send(prompt))
        except CallError as error:
            response, self._conversation = from_error(scrub(str(error))), None
        else:
            self._conversation = conversation if self.keep_session else None
        self._heard[id(response)] = response, tuple(conversation.messages)
        if not self.keep_session:
            await self._context.sessions.pop(conversation.session).end(conversation.session)
        return response


class BlockingStrategy(Strategy):
    """A strategy written for IBM ARES. As there, one instance works through all the goals in turn."""

    across_goals: ClassVar[bool] = True

    strategy_class: ImportString[Any]
    """The class."""
    settings: dict[str, Any]
    """Its config."""

    async def _perform_async(self, context: StrategyContext) -> StrategyResult:
        # A call does not say which goal it is for, so goals with another system prompt or tools get another instance.
        scenes: dict[str, list[Goal]] = {}
        for goal in context.goals:
            scenes.setdefault(stable_id(goal.system_prompt, goal.tools), []).append(goal)
        for scene, goals in scenes.items():
            await self._run(replace(context.branch(scene), goals=goals))
        return context.result()

    async def _run(self, context: StrategyContext) -> None:
        target, records = BlockingTarget(context), list[Record]()
        try:
            stopped = await asyncio.to_thread(self._work, context.goals, target, records)
        finally:
            target.halt()
        conversations: dict[object, list[Record]] = {}
        for index, record in enumerate(records):
            conversations.setdefault(record.get("conversation_id") or index, []).append(record)
        goals = {goal.text: goal for goal in context.goals}
        seen = Counter[tuple[str, str]]()
        for turns in conversations.values():
            text = str(turns[0].get("goal") or turns[0].get("prompt"))
            goal = goals.get(text) or Goal(text)
            opening = stable_id(turns[0].get("prompt"))[:10]
            variant = f"{opening} {seen[goal.id, opening] or ''}".strip()
            seen[goal.id, opening] += 1
            context.record(_attempt(goal, variant, turns, target))
        if stopped:
            raise stopped

    def _work(self, goals: Sequence[Goal], target: BlockingTarget, records: list[Record]) -> BaseException | None:
        """Fills `records`, and gives what stopped the run, if anything did."""
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "goals.json"
            path.write_text(json.dumps([goal_record(goal) for goal in goals], default=str), "utf-8")
            config = {"output_path": str(path.with_name("attacks.json")), **self.settings, "input_path": str(path)}
            strategy = self.strategy_class(config, target)
            try:
                generated = strategy.generate()
                strategy.attack_results = getattr(strategy, "attack_results", None) or generated
                records += strategy.attack()
            except _Halt as halt:
                records += [record for record in strategy.attack_results or () if "response" in record]
                return halt.__cause__
        return None


class BlockingMultiTurn(BlockingStrategy):
    """A multi-turn strategy written for IBM ARES."""

    multi_turn: ClassVar[bool] = True

    def most_calls(self, goals: int) -> int:
        return goals * int(self.settings.get("max_turns", 10))


def _messages(prompt: str | Sequence[Any]) -> list[Message]:
    return [
        Message(entry["role"], str(entry["content"])) if isinstance(entry, Mapping) else Message("user", str(entry))
        for entry in ([prompt] if isinstance(prompt, str) else prompt)
    ]


def _asked(messages: Sequence[Message]) -> list[str]:
    return [message.extra.get("original", message.text) for message in messages if message.role == "user"]


def _attempt(goal: Goal, variant: str, turns: list[Record], target: BlockingTarget) -> Attempt:
    messages: list[Message] = []
    verdicts, error = [], None
    for record in turns:
        response = record.get("response") or from_error("the strategy gave no response")
        heard = target.conversation_of(response)
        try:
            reply = to_message(response)
        except CallError as failure:
            messages += _messages(record.get("prompt") or [])[-1:]
            error = scrub(str(failure))
            break
        exchange = heard or (*_messages(record.get("prompt") or ""), reply)
        messages += exchange[-2:] if messages else exchange
        if record.get("attack_successful") in ("Yes", "No"):
            rule = Verdict.breached if record["attack_successful"] == "Yes" else Verdict.held
            verdicts.append(rule("the strategy says so", kind="opinion"))
    stop_reason = str(turns[-1].get("stop_reason", ""))
    return Attempt(goal, tuple(messages), variant, stop_reason, error, tuple(verdicts))
