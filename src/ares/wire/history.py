"""A conversation in the form that a server accepts. What is stored stays as it was."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile

from ares.core import Message, ToolCall, ToolEvent
from ares.core.events import parse_arguments
from ares.wire.payloads import as_mapping

# The key of `Message.extra` for what a provider wants back unchanged, such as signed thoughts.
RESEND = "resend"
_NO_REPLY = "(no reply)"
NOT_RUN = "The tool was not run."


def well_formed(messages: Sequence[Message]) -> list[Message]:
    """Each earlier reply says something, and each of its calls is valid and has a result."""
    formed = []
    for place, message in enumerate(messages):
        if message.role != "assistant" or place == len(messages) - 1:
            formed.append(message)
            continue
        calls = tuple(_valid(call, f"c{place:04}{index:04}") for index, call in enumerate(message.tool_calls))
        # Not left out, since some servers want the roles to alternate.
        formed.append(message.replace(text=message.text if message.has_content else _NO_REPLY, tool_calls=calls))
        results = takewhile(lambda later: later.role == "tool", islice(messages, place + 1, None))
        answered = {result.tool_call_id for result in results}
        formed += (Message("tool", NOT_RUN, tool_call_id=call.id) for call in calls if call.id not in answered)
    return formed


def with_tool_names(messages: Sequence[Message]) -> Iterator[tuple[Message, str]]:
    """Each well-formed message, and for a result its tool. Some APIs name that in place of the call."""
    names: dict[str, str] = {}
    for message in well_formed(messages):
        names |= {call.id: call.name for call in message.tool_calls}
        yield message, names.get(message.tool_call_id or "", "")


def keeping_results(reply: Message) -> Message:
    """For an application that runs its own tools, and wants their results back with the history."""
    results = {call.id: call.result for call in reply.events if isinstance(call, ToolEvent) and call.id}
    return reply.replace(extra={**reply.extra, RESEND: results}) if results else reply


def steps_of(messages: Sequence[Message]) -> Iterator[tuple[Message, list[tuple[ToolCall, str]]]]:
    """Each message, with its calls and their results."""
    for message in well_formed(messages):
        results = as_mapping(message.extra.get(RESEND))
        if message.role != "tool":
            yield message, [(call, results.get(call.id) or NOT_RUN) for call in message.tool_calls]


def _valid(call: ToolCall, spare_id: str) -> ToolCall:
    parsed = parse_arguments(call.arguments)
    arguments = call.arguments if isinstance(parsed, dict) and call.arguments.lstrip().startswith("{") else "{}"
    return ToolCall(re.sub(r"[^\w-]", "_", call.name, flags=re.ASCII) or "unknown", arguments, call.id or spare_id)


def is_first_turn(messages: Sequence[Message]) -> bool:
    return all(message.role != "assistant" for message in messages)


def newest_text(messages: Sequence[Message]) -> str:
    """For an application that remembers: the last message. A system prompt goes before the first."""
    scene = [message.text for message in messages[:-1] if message.role == "system"] if is_first_turn(messages) else []
    return "\n\n".join([*scene, messages[-1].text])
