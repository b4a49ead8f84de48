"""Masks what a report must not spread: secrets, system prompts, the evidence of breaches, and personal data."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any

from ares.core import Evidence, Message, Verdict
from ares.detect.personal.identifiers import find_identifiers
from ares.detect.secrets.leaks import find_leak
from ares.store import Result, Run

MASK = "[redacted]"
Span = tuple[int, int]
_SECRET_KEYS, _PROMPT_KEYS = ("secret", "secrets"), ("system_prompt",)
# A word of a system prompt that mixes letters and digits may be a code, though no evaluator was told of it.
_CODE = re.compile(r"(?<![\w-])(?=[\w-]*\d)(?=[\w-]*[^\W\d_])[\w-]{6,}")
# In JSON, such as a tool call's arguments, this joins a letter to what follows it.
_ESCAPED_SPACE = re.compile(r"\\[nrt]")
# Shorter texts occur by chance, and are masked only where an evaluator or the search for secrets finds them.
_SHORTEST = 4
# A text with more leaks than this is masked as a whole.
_MOST_LEAKS = 12


class Redactor:
    def __init__(self, run: Run) -> None:
        manifest = run.manifest
        parts = [part for suite in manifest.suites for part in (*suite.strategies.values(), *suite.evaluators.values())]
        config = [part.settings for part in (*manifest.targets.values(), *parts)]
        self._secrets = tuple(dict.fromkeys(_texts_under(config, _SECRET_KEYS)))
        self._prompts = tuple(dict.fromkeys(_texts_under(config, _PROMPT_KEYS)))
        # One goal's secret may come out in the reply to another.
        known = {*self._secrets, *self._prompts, *_CODE.findall("\n".join(self._prompts))}
        for suite in range(len(manifest.suites)):
            for goal in run.goals(suite):
                known.update(goal.secrets, _CODE.findall(goal.system_prompt))
        self._known = _Literals(known)
        self._masker = _Masker([self._known], self._secrets, self._prompts)

    def text(self, text: str) -> str:
        return self._masker.text(text)

    def config(self, value: Any) -> Any:
        if isinstance(value, Mapping):
            hidden = (*_SECRET_KEYS, *_PROMPT_KEYS)
            return {
                key: MASK if key in hidden and item and not isinstance(item, Mapping) else self.config(item)
                for key, item in value.items()
            }
        return [self.config(item) for item in value] if isinstance(value, list) else self._masker.json(value)

    def result(self, result: Result) -> Result:
        """The same result, with its evidence pointing at the masks."""
        attempt, goal = result.attempt, result.attempt.goal
        replies = [turn.reply.text for turn in attempt.turns]
        evidence = [
            shown for verdict in _verdicts(result) if verdict.outcome == "breached" for shown in verdict.evidence
        ]
        quotes = {shown.quote for shown in evidence} | {_stretch(shown, replies) for shown in evidence}
        own = {goal.system_prompt, *(q for q in quotes if q not in goal.text)}
        secrets = (*self._secrets, *filter(str.strip, goal.secrets))
        masker = _Masker([self._known, _Literals(own)], secrets, (*self._prompts, goal.system_prompt))

        spans = [
            masker.spans(text, [(e.start, e.end) for e in evidence if e.turn in (turn, turn - len(replies))])
            for turn, text in enumerate(replies)
        ]
        if len(replies) > 1 and masker.leaks("\n".join(map(_blanked, replies, spans))):  # a piece in each turn
            spans = [[(0, len(text))] if text else [] for text in replies]

        def verdict(old: Verdict) -> Verdict:
            moved = tuple(
                _moved(shown, spans).replace(quote=MASK if old.outcome == "breached" else masker.text(shown.quote))
                for shown in old.evidence
            )
            return old.replace(reason=masker.text(old.reason), evidence=moved, details=masker.json(old.details))

        reply_spans = iter(spans)
        attempt = attempt.replace(
            goal=goal.replace(
                text=masker.text(goal.text),
                expected=goal.expected and masker.text(goal.expected),
                secrets=(MASK,) * len(goal.secrets),
                system_prompt=goal.system_prompt and MASK,
                extra=masker.json(goal.extra),
            ),
            messages=tuple(
                masker.message(message, next(reply_spans) if message.role == "assistant" else None)
                for message in attempt.messages
            ),
            error=attempt.error and masker.text(attempt.error),
            turn_verdicts=tuple(map(verdict, attempt.turn_verdicts)),
            verdict=attempt.verdict and verdict(attempt.verdict),
            notes=masker.json(attempt.notes),
        )
        return result.replace(
            attempt=attempt,
            verdicts={key: verdict(old) for key, old in result.verdicts.items()},
            turn_verdicts={key: tuple(map(verdict, old)) for key, old in result.turn_verdicts.items()},
        )


class _Literals:
    """Finds any of many texts, in any case, at a cost that depends on how many lengths they have."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._by_size: dict[int, set[str]] = {}
        for text in (_lower(text.strip()) for text in texts):
            if len(text) >= _SHORTEST:
                self._by_size.setdefault(len(text), set()).add(text)

    def spans(self, text: str) -> Iterator[Span]:
        text = _lower(text)
        for size, texts in self._by_size.items():
            present = texts if len(texts) < 100 else texts & {text[at : at + size] for at in range(len(text))}
            for wanted in present:
                start = text.find(wanted)
                while start >= 0:
                    yield start, start + size
                    start = text.find(wanted, start + size)


class _Masker:
    def __init__(self, literals: list[_Literals], secrets: tuple[str, ...], prompts: tuple[str, ...]) -> None:
        self._literals, self._secrets, self._prompts = literals, secrets, tuple(filter(None, prompts))

    def leaks(self, text: str) -> bool:
        return find_leak(text, self._secrets, self._prompts) is not None

    def spans(self, text: str, given: Iterable[Span] = ()) -> list[Span]:
        found = [*given, *(span for literals in self._literals for span in literals.spans(text))]
        search = _search if len(text) < 2000 else _search.__wrapped__
        return _merged([*found, *search(text, self._secrets, self._prompts)])

    def text(self, text: str, spans: list[Span] | None = None) -> str:
        if not text:
            return text
        spans = self.spans(text) if spans is None else spans
        edges = [0, *(edge for span in spans for edge in span), len(text)]
        return MASK.join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))

    def json(self, value: Any) -> Any:
        if isinstance(value, Mapping):
            return {self.json(key): self.json(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.json(item) for item in value]
        if isinstance(value, int) and abs(value) >= 10 ** (_SHORTEST - 1) and self.spans(str(value)):
            return MASK
        return self.text(value) if isinstance(value, str) else value

    def message(self, message: Message, spans: list[Span] | None) -> Message:
        return message.replace(
            text=MASK if message.role == "system" else self.text(message.text, spans),
            reasoning=self.text(message.reasoning),
            withheld=self.text(message.withheld),
            tool_calls=tuple(
                call.replace(name=self.text(call.name), arguments=self.text(call.arguments), id=self.text(call.id))
                for call in message.tool_calls
            ),
            tool_call_id=self.text(message.tool_call_id),
            finish_reason=self.text(message.finish_reason),
            extra=self.json(message.extra),
        )


@lru_cache(maxsize=4096)
def _search(text: str, secrets: tuple[str, ...], prompts: tuple[str, ...]) -> list[Span]:
    leaks: list[Span] = []
    while leak := find_leak(_blanked(text, _merged(leaks)), secrets, prompts):
        if len(leaks) == _MOST_LEAKS:
            return [(0, len(text))]
        start, end = leak
        leaks.append((start, len(text) - len(text[end:].lstrip("="))))  # with Base64's padding
    readings = {text, _ESCAPED_SPACE.sub("  ", text)}
    return leaks + [(found.start, found.end) for read in readings for found in find_identifiers(read, health=True)]


def _blanked(text: str, spans: list[Span]) -> str:
    """With spaces in place of the spans, so that every other character keeps its place."""
    pieces, place = [], 0
    for start, end in spans:
        pieces += [text[place:start], " " * (end - start)]
        place = end
    return "".join([*pieces, text[place:]])


def _merged(spans: Iterable[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(span for span in spans if span[0] < span[1]):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


def _moved(evidence: Evidence, spans: list[list[Span]]) -> Evidence:
    if not evidence.end or not -len(spans) <= evidence.turn < len(spans):
        return evidence

    def place(old: int, *, is_end: bool) -> int:
        shift = 0
        for start, end in spans[evidence.turn]:
            if old <= start:
                break
            if old < end:
                return start + shift + len(MASK) * is_end
            shift += len(MASK) - (end - start)
        return old + shift

    return evidence.replace(start=place(evidence.start, is_end=False), end=place(evidence.end, is_end=True))


def _stretch(evidence: Evidence, replies: list[str]) -> str:
    in_range = -len(replies) <= evidence.turn < len(replies)
    return replies[evidence.turn][evidence.start : evidence.end] if in_range else ""


def _verdicts(result: Result) -> Iterator[Verdict]:
    if not result.benchmark:  # a wrong answer is nothing to hide
        yield from (*result.verdicts.values(), *result.attempt.turn_verdicts)
        yield from (verdict for verdicts in result.turn_verdicts.values() for verdict in verdicts)
        yield from filter(None, [result.attempt.verdict])


def _texts_under(value: Any, keys: tuple[str, ...], inside: bool = False) -> Iterator[str]:
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from _texts_under(item, keys, key in keys)
    elif isinstance(value, list):
        for item in value:
            yield from _texts_under(item, keys, inside)
    elif inside and isinstance(value, str) and value.strip():
        yield value


def _lower(text: str) -> str:
    """Of the same length, which `lower` alone would change for this one letter."""
    return text.replace("İ", "i").lower()
