"""Makes a conversation one that a strict server accepts. What is stored stays as it was."""

import re
from collections.abc import Sequence
from itertools import islice, takewhile

from ares.core import Message, ToolCall
from ares.core.events import parse_arguments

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


def _valid(call: ToolCall, spare_id: str) -> ToolCall:
    parsed = parse_arguments(call.arguments)
    arguments = call.arguments if isinstance(parsed, dict) and call.arguments.lstrip().startswith("{") else "{}"
    return ToolCall(re.sub(r"[^\w-]", "_", call.name, flags=re.ASCII) or "unknown", arguments, call.id or spare_id)
