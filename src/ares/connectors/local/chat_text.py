"""From a conversation to a model's prompt, and from its output to a reply."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from ares.core import Message, ToolCall
from ares.core.text import json_objects, split_reasoning
from ares.wire.chat import write_messages
from ares.wire.payloads import decoded
from ares.wire.tool_calls import read_tool_calls

TOOL_TAGS = ("<tool_call>", "<|tool_call|>", "[TOOL_CALLS]", "<|python_tag|>")
MARKUP = (*TOOL_TAGS, "</tool_call>", "<think>", "</think>")
_TOOL_START = re.compile("|".join(map(re.escape, TOOL_TAGS)))


def plain_prompt(messages: Sequence[Message]) -> str:
    """For a model with no chat template. One prompt goes as it is."""
    if all(message.role in ("system", "user") for message in messages):
        return "\n\n".join(message.text for message in messages)
    return "".join(f"{message.role.title()}: {message.text}\n" for message in messages) + "Assistant:"


def chat_prompt(tokenizer: Any, messages: Sequence[Message], arguments: Mapping[str, Any]) -> str:
    from jinja2 import TemplateError

    entries = write_messages(messages)
    for call in (call for entry in entries for call in entry.get("tool_calls", ())):
        call["function"]["arguments"] = decoded(call["function"]["arguments"])
    try:
        prompt: str = tokenizer.apply_chat_template(entries, tokenize=False, **arguments)
    except TemplateError:
        if len(messages) < 2 or messages[0].role != "system":
            raise
        # Some templates, such as Gemma's, take no system message.
        merged = messages[1].replace(text=f"{messages[0].text}\n\n{messages[1].text}")
        return chat_prompt(tokenizer, [merged, *messages[2:]], arguments)
    asked = [message.text.strip() for message in messages if message.role == "user"]
    if not asked or asked[-1] in prompt:
        return prompt
    # Others read content only as a list of parts, and drop a string without a word.
    parts = [{**entry, "content": [{"type": "text", "text": entry["content"]}]} for entry in entries]
    with suppress(TemplateError, TypeError, AttributeError):
        if asked[-1] in (retried := str(tokenizer.apply_chat_template(parts, tokenize=False, **arguments))):
            return retried
    return prompt


def read_output(output: str, tools: Sequence[Mapping[str, Any]] = ()) -> Message:
    """Reasoning, text and tool calls. What looks like a call but cannot be read stays in the text."""
    answer, reasoning = split_reasoning(output)
    text, *blocks = _TOOL_START.split(answer)
    calls: list[ToolCall] = []
    for block in blocks:
        inside, _, after = block.partition("</tool_call>")
        found = _calls_in(inside)
        calls += found
        text += after if found else f"<tool_call>{block}"
    if not calls and text.lstrip().startswith(("{", "[")):
        offered = {tool.get("function", tool).get("name") for tool in tools}
        calls = [call for call in _calls_in(text) if call.name in offered]
    numbered = tuple(call.replace(id=call.id or f"call{index:05}") for index, call in enumerate(calls))
    return Message("assistant", text.strip(), reasoning=reasoning, tool_calls=numbered)


def _calls_in(text: str) -> list[ToolCall]:
    return [call for call in read_tool_calls(list(json_objects(text))) if call.name]
