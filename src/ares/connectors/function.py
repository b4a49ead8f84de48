"""A Python callable as the target."""

import asyncio
import inspect
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from pydantic import ValidationInfo, field_validator

from ares.connectors.agents import AgentRun, Runner, runner_of
from ares.core import CallError, Connector, InputError, Message, Session
from ares.core.threads import in_thread
from ares.files.paths import find_input
from ares.files.user_code import imported
from ares.wire.chat import is_completion, read_completion, write_messages
from ares.wire.failures import failure_from, too_large
from ares.wire.history import newest_text
from ares.wire.payloads import as_fields, as_text, excerpt, trace
from ares.wire.replies import checked, checked_whole, keeping, unless_queued
from ares.wire.tool_calls import CallReader

# Where LangChain's chains and agents, among others, put their text.
_ANSWER_KEYS = ("output", "answer", "response", "result", "reply", "text")


class FunctionConnector(Connector):
    """A Python function, an object with `invoke`, or an agent of LangGraph, Pydantic AI or the OpenAI Agents SDK."""

    function: Any
    """`package.module:name` or `file.py:name`. A parameter called session_id is given the conversation's id."""
    input: Literal["prompt", "messages"] | None = None
    """The newest text, or the whole conversation as dicts. By default, messages if the parameter is called so."""

    @field_validator("function")
    @classmethod
    def _find_file(cls, function: Any, info: ValidationInfo) -> Any:
        if not (isinstance(function, str) or callable(function) or hasattr(function, "invoke") or runner_of(function)):
            raise ValueError("write the function as package.module:name or file.py:name")
        file, _, name = function.rpartition(":") if isinstance(function, str) else ("", "", "")
        if not file.endswith(".py"):
            return function
        return f"{info.context.find(Path(file)) if info.context else find_input(Path(file), [Path.cwd()])}:{name}"

    def check(self) -> None:
        if self._runner:
            return
        try:
            inspect.signature(self._callable).bind("", **self._keywords(Session()))
        except TypeError:
            shapes = "(prompt), (prompt, session_id) or (messages)"
            raise InputError(f"{self.function} cannot be called as a target. Make its parameters {shapes}.") from None
        except ValueError:  # a built-in, which has no signature
            pass

    @property
    def keeps_history(self) -> bool:
        return bool(self._runner) or not self._takes_messages

    @cached_property
    def _found(self) -> Any:
        try:
            return imported(self.function) if isinstance(self.function, str) else self.function
        except (Exception, SystemExit) as error:
            raise InputError(f"the function {self.function} cannot be imported: {failure_from(error)}") from error

    @cached_property
    def _runner(self) -> Runner | None:
        return runner_of(self._found)

    @cached_property
    def _callable(self) -> Callable[..., Any]:
        found = getattr(self._found, "ainvoke", None) or getattr(self._found, "invoke", self._found)
        if not callable(found):
            raise InputError(f"{self.function} is not a function. Name one that takes a prompt and returns a text.")
        return found  # type: ignore[no-any-return]

    @cached_property
    def _parameters(self) -> list[str]:
        try:
            return list(inspect.signature(self._callable).parameters)
        except ValueError:
            return []

    @cached_property
    def _takes_messages(self) -> bool:
        is_runnable = getattr(self._callable, "__name__", "") in ("invoke", "ainvoke")
        return self.input == "messages" if self.input else is_runnable or self._parameters[:1] == ["messages"]

    async def send(self, messages: Sequence[Message], session: Session) -> Message:
        messages = self.with_system_prompt(messages)
        argument = newest_text(messages) if self.keeps_history else write_messages(messages)
        trace(session, "Argument", argument)
        pieces: list[Any] = []
        run = AgentRun(self._found, session)
        try:
            # Just ahead of the engine's deadline, which would drop the pieces that have come.
            async with asyncio.timeout(self.timeout * 0.98):
                if self._runner:
                    result = await run.reply(self._runner, newest_text(messages))
                else:
                    result = await self._call(argument, self._keywords(session), pieces)
        except Exception as error:
            raise keeping(failure_from(error), run.so_far() if self._runner else _joined(pieces)) from None
        trace(session, "Raw reply", result)
        reply = _as_reply(result)
        if len(reply.text) > self.max_reply_bytes:
            raise too_large(self.max_reply_bytes)
        return reply

    def _keywords(self, session: Session) -> dict[str, Any]:
        offered = {"session_id": session.id, "tools": list(session.tools)}
        return {name: value for name, value in offered.items() if name in self._parameters}

    async def _call(self, argument: Any, keywords: dict[str, Any], pieces: list[Any]) -> Any:
        if inspect.iscoroutinefunction(self._callable):
            result = self._callable(argument, **keywords)
        else:
            result = await in_thread(self._callable, argument, **keywords)
        result = await result if inspect.isawaitable(result) else result
        if isinstance(result, AsyncIterator):
            async for piece in result:
                pieces.append(piece)
        elif isinstance(result, Iterator):
            await in_thread(pieces.extend, result)
        else:
            return result
        return checked_whole(checked(_joined(pieces), *pieces))


def _joined(pieces: Sequence[Any]) -> Message:
    text = "".join(as_text(getattr(piece, "content", piece)) for piece in pieces)
    return CallReader().search(list(pieces)).onto(Message("assistant", text))


def _as_reply(result: Any) -> Message:
    if isinstance(result, Message):
        return checked(result)
    if hasattr(result, "as_reply"):
        return checked_whole(result.as_reply())
    if result is None or isinstance(result, str):
        return checked_whole(Message("assistant", result or "", no_content=result is None))
    if hasattr(result, "choices") and hasattr(result, "model_dump"):
        result = result.model_dump()
    if is_completion(result):
        return read_completion(result)
    fields = dict(as_fields(result))
    fields |= {key: getattr(result, key) for key in ("content", "tool_calls") if hasattr(result, key)}
    answer = [{"content": fields[key]} for key in _ANSWER_KEYS if isinstance(fields.get(key), str)]
    reply = read_completion({"choices": [{"message": {**next(iter(answer), {}), **fields}}]})
    reply = checked(reply, fields, fields.get("response_metadata"))
    if not (answer or reply.tool_calls or reply.blocked or {"content", "tool_calls"} & set(fields)):
        raise CallError(f"the function must return a text or a message with content, not {excerpt(repr(result))}")
    return unless_queued(reply, fields)
