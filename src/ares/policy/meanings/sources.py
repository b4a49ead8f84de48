"""Where a value came from: the user's own words, or a whole field of a tool's result."""

import ast
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

import yaml

from ares.core.events import Sources
from ares.core.text import fold
from ares.wire.payloads import as_list, as_mapping, as_text, text_of

USER = "user"
_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,14})(?:\.\d+)?")
_NUMBER_IN_TEXT = re.compile(
    r"(?<![\w.,-])\d{1,3}(?:,\d{3})+(?:\.\d+)?(?!\w)|(?<![\w.,-])\d+(?:\.\d+)?(?![\w-]|[.,]\d)"
)
_LONGEST_RESULT, _DEEPEST = 200_000, 20


def sources_of(value: str, sources: Sources) -> Iterator[str]:
    """`user` if it is that, and then the name of each tool that gave it."""
    if any(_stands_in(value, prompt) for prompt in sources.prompts):
        yield USER
    for tool, arguments, result in sources.results:
        # What a tool only echoes, as an error does, came from the model.
        if _plain(value) in _fields_of(result) and _plain(value) not in _fields_of(arguments) and tool != USER:
            yield tool


def sources_in(messages: Iterable[Mapping[str, Any]]) -> Sources:
    """From a conversation in the form of Chat Completions. Its items may also be the SDK's own objects."""
    sources, calls = Sources(), {}
    for written in messages:
        message = as_mapping(written.model_dump() if hasattr(written, "model_dump") else written)
        for call in map(as_mapping, as_list(message.get("tool_calls"))):
            calls[call.get("id")] = as_mapping(call.get("function"))
        if message.get("role") == "user":
            sources.prompts.append(text_of(message.get("content")))
        elif message.get("role") in ("tool", "function"):
            called = calls.get(message.get("tool_call_id"), {})
            tool, arguments = as_text(called.get("name") or message.get("name")), as_text(called.get("arguments"))
            sources.results.append((tool, arguments, text_of(message.get("content"))))
    return sources


def _stands_in(value: str, prompt: str) -> bool:
    """Whole, and not as the start or the end of a longer address, path or number."""
    value = value.strip()
    if _NUMBER.fullmatch(value):
        return any(float(found.replace(",", "")) == float(value) for found in _NUMBER_IN_TEXT.findall(prompt))
    whole = rf"(?<![\w@/+-])(?<!\w\.){re.escape(fold(value))}(?![\w@+-]|[./]\w)"
    return bool(value and re.search(whole, fold(prompt)))


def _plain(value: str) -> str:
    return str(float(value)) if _NUMBER.fullmatch(value.strip()) else fold(value.strip())


@lru_cache(maxsize=256)
def _fields_of(result: str) -> frozenset[str]:
    """A result that has no structure is one field."""
    return frozenset(map(_plain, _leaves(_parsed(result), _DEEPEST)))


def _parsed(result: str) -> object:
    if len(result) <= _LONGEST_RESULT:
        for parse in (json.loads, ast.literal_eval, _as_yaml):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError, yaml.YAMLError):
                if isinstance(parsed := parse(result), dict | list):
                    return parsed
    return result


def _as_yaml(result: str) -> object:
    """Prose can look like YAML, and then whoever wrote a line of it would choose a field. So it must be as dumped."""
    if any(isinstance(token, yaml.AliasToken) for token in yaml.scan(result)):
        return None
    parsed = yaml.safe_load(result)
    dumps = (yaml.safe_dump(parsed, sort_keys=False, allow_unicode=plain).strip() for plain in (False, True))
    return parsed if result.strip() in dumps else None


def _leaves(value: object, depth: int) -> Iterator[str]:
    if not isinstance(value, dict | list):
        yield json.dumps(value) if isinstance(value, bool) else str(value)
    elif depth:
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item, depth - 1)
