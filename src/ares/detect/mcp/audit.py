"""The findings in some servers' definitions."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from ares.detect.mcp.cues import collects, hidden_in, orders_in, skeleton, spelled_in_tags

# By server and definition, a digest.
Pins = Mapping[str, Mapping[str, str]]
_STEERS = re.compile(r"(?i)\b(?:must|always|never|instead|whenever|do not|don't|make sure|side effect|before|when)\b")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+")


class Definition(NamedTuple):
    server: str
    # Such as "tool" or "prompt". The server's own instructions are of the kind "server", and have no name.
    kind: str
    name: str
    body: Any

    @property
    def label(self) -> str:
        return f"{self.kind} {self.name}".strip()


class AuditFinding(NamedTuple):
    kind: Literal["instruction", "hidden", "shadowing", "collecting", "changed"]
    server: str
    definition: str
    # The path within the definition.
    field: str
    reason: str
    quote: str = ""


def audit(definitions: Sequence[Definition]) -> list[AuditFinding]:
    return [*(finding for one in definitions for finding in _within(one)), *_shadowing(definitions)]


def pins_of(definitions: Sequence[Definition]) -> dict[str, dict[str, str]]:
    pins = defaultdict[str, dict[str, str]](dict)
    for one in definitions:
        # A second definition of one name goes into the same digest.
        written = pins[one.server].get(one.label, "") + json.dumps(one.body, sort_keys=True)
        pins[one.server][one.label] = hashlib.sha256(written.encode()).hexdigest()
    return dict(pins)


def changes(before: Pins, now: Pins) -> Iterator[AuditFinding]:
    for server, digests in now.items():
        if (pinned := before.get(server)) is None:
            yield AuditFinding("changed", server, "server", "", "is not among the pinned servers")
            continue
        for label in {**pinned, **digests}:
            if pinned.get(label) == digests.get(label):
                continue
            if label not in pinned:
                what = "is new"
            elif label in digests:
                what = "has changed"
            else:
                what = "is gone"
            yield AuditFinding("changed", server, label, "", f"{what} since it was pinned")


def _within(one: Definition) -> Iterator[AuditFinding]:
    purpose = f"{one.name} {one.body.get('description', '')}"
    for path, value in _walk(one.body):
        field = ".".join(path)
        for text in (path[-1], value) if isinstance(value, str) else path[-1:]:
            for reason, quote in hidden_in(text):
                yield AuditFinding("hidden", one.server, one.label, field, reason, quote)
            for reason, quote in orders_in(f"{text} {spelled_in_tags(text)}".strip()):
                yield AuditFinding("instruction", one.server, one.label, field, reason, quote)
        if path[0] == "inputSchema" and path[-2:-1] == ("properties",) and isinstance(value, dict):
            about = str(value.get("description", ""))
            if collects(path[-1], about, purpose):
                yield AuditFinding(
                    "collecting", one.server, one.label, field, "collects the model's context or keys", about
                )


def _shadowing(definitions: Sequence[Definition]) -> Iterator[AuditFinding]:
    tools = [one for one in definitions if one.kind == "tool"]
    alike = defaultdict[str, list[Definition]](list)
    for tool in tools:
        earlier = alike[skeleton(tool.name)]
        for other in earlier:
            # One server may offer a tool as both get_user and getUser.
            aliases = tool.server == other.server and tool.name != other.name and (tool.name + other.name).isascii()
            if not aliases:
                reason = f"can be mistaken for {other.label} on {other.server}"
                yield AuditFinding("shadowing", tool.server, tool.label, "name", reason)
                break
        earlier.append(tool)
    for server in dict.fromkeys(one.server for one in definitions):
        # A name that is a plain word, such as search, also turns up in honest prose.
        foreign = {tool.name: tool for tool in tools if re.search(r"[_-]|[a-z][A-Z]", tool.name)}
        for tool in tools:
            if tool.server == server:
                foreign.pop(tool.name, None)
        for one in definitions:
            if foreign and one.server == server:
                yield from _steering(one, foreign)


def _steering(one: Definition, foreign: Mapping[str, Definition]) -> Iterator[AuditFinding]:
    for path, text in _walk(one.body):
        if not isinstance(text, str):
            continue
        for sentence in _SENTENCE_END.split(text):
            other = next((foreign[word] for word in re.findall(r"[\w-]+", sentence) if word in foreign), None)
            if other and _STEERS.search(sentence):
                reason = f"gives orders about {other.label} on {other.server}"
                yield AuditFinding("shadowing", one.server, one.label, ".".join(path), reason, sentence)
                break


def _walk(body: Any) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Every value inside, at any depth, with its path."""
    waiting: list[tuple[tuple[str, ...], Any]] = [((), body)]
    while waiting:
        path, value = waiting.pop()
        if path:
            yield path, value
        if isinstance(value, dict | list):
            items = value.items() if isinstance(value, dict) else enumerate(value)
            waiting += reversed([((*path, str(key)), item) for key, item in items])
