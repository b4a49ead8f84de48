"""Masks what a report must not spread: secrets, system prompts, the evidence of breaches, and personal data."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any, TypeVar

from msgspec import Struct

from ares.core import Attempt, Evidence, Goal, Message, Verdict
from ares.detect.personal.identifiers import find_identifiers
from ares.detect.secrets.index import SecretIndex
from ares.detect.secrets.leaks import find_leak
from ares.detect.spans import Span, blanked, merged
from ares.masking.records import Masking
from ares.masking.spellings import lower, occurrences, spellings, under_escapes

T = TypeVar("T")
MASK = "[redacted]"
_SECRET_KEYS, _PROMPT_KEYS = ("secret", "secrets", "records"), ("system_prompt",)
_HIDDEN_KEYS = (*_SECRET_KEYS, *_PROMPT_KEYS)
# A word of a system prompt that mixes letters and digits may be a code, though no evaluator was told of it.
_CODE = re.compile(r"(?<![\w-])(?=[\w-]*\d)(?=[\w-]*[^\W\d_])[\w-]{6,}")
# In JSON, such as a tool call's arguments, this joins a letter to what follows it.
_ESCAPED_SPACE = re.compile(r"\\[nrt]")
# Shorter texts occur by chance, and are masked only where an evaluator or the search for secrets finds them.
_SHORTEST = 4
# A text with more leaks than this is masked as a whole.
_MOST_LEAKS = 12
# With more scenes than this, a goal's is sought in every disguise only in its own attempts.
_MOST_SHARED = 50


class Redactor:
    def __init__(self, settings: object = (), goals: Iterable[Goal] = (), records: Sequence[object] = ()) -> None:
        """It hides the secrets and system prompts in those settings, goals and rows of a file."""
        given_secrets = set(_texts_under(settings, _SECRET_KEYS))
        given_prompts = set(_texts_under(settings, _PROMPT_KEYS))
        secrets = {*given_secrets, *_texts_under(records, _SECRET_KEYS)}
        prompts = {*given_prompts, *_texts_under(records, _PROMPT_KEYS)}
        # One goal's secret may come out in the reply to another.
        for goal in goals:
            secrets.update(filter(str.strip, goal.secrets))
            if goal.system_prompt.strip():
                prompts.add(goal.system_prompt)
        self._literals = _Literals({*secrets, *_CODE.findall("\n".join(prompts))}, prompts)
        self._secrets = tuple(sorted(given_secrets))
        self._others = SecretIndex(secret for secret in secrets - given_secrets if len(secret) >= _SHORTEST)
        self._cached = lru_cache(maxsize=4096)(self._search)
        self._prompts = tuple(sorted(prompts if len(prompts) <= _MOST_SHARED else given_prompts))
        self._general = self.about(Attempt(Goal("")))

    def text(self, value: T) -> T:
        """A text, or anything that holds some."""
        return self._general(value)

    def config(self, value: Any) -> Any:
        if isinstance(value, Mapping):
            return {
                self.text(key): MASK
                if key in _HIDDEN_KEYS and item and not isinstance(item, Mapping)
                else self.config(item)
                for key, item in value.items()
            }
        return [self.config(item) for item in value] if isinstance(value, list) else self.text(value)

    def about(self, attempt: Attempt, verdicts: Iterable[Verdict] = ()) -> Masking:
        """For whatever is said of one attempt: it also hides that attempt's own secrets and evidence."""
        goal, replies = attempt.goal, [turn.reply.text for turn in attempt.turns]
        evidence = [shown for verdict in verdicts if verdict.outcome == "breached" for shown in verdict.evidence]
        quotes = {shown.quote for shown in evidence} | {_stretch(shown, replies) for shown in evidence}
        told = (message.text for message in attempt.messages if message.role == "system")
        seen = (event.system_prompt for event in attempt.model_events)
        prompts = tuple(dict.fromkeys(filter(str.strip, (*self._prompts, goal.system_prompt, *told, *seen))))
        codes = _CODE.findall("\n".join(prompts[len(self._prompts) :]))
        own = _Literals([*goal.secrets, *codes], [quote for quote in quotes if quote not in goal.text])
        secrets = tuple(dict.fromkeys((*self._secrets, *filter(str.strip, goal.secrets))))

        def find(text: str) -> list[Span]:
            search = self._cached if len(text) < 2000 else self._search
            return [*under_escapes(own.spans, text), *search(text, secrets, prompts)]

        return _Redaction(find, partial(self._leak, secrets=secrets, prompts=prompts), evidence)

    def _leak(self, text: str, secrets: tuple[str, ...], prompts: tuple[str, ...]) -> Span | None:
        return find_leak(text, secrets, prompts) or next(((s, e) for _, _, s, e in self._others.find(text)), None)

    def _search(self, text: str, secrets: tuple[str, ...], prompts: tuple[str, ...]) -> list[Span]:
        leaks: list[Span] = []
        while leak := self._leak(blanked(text, merged(leaks)), secrets, prompts):
            if len(leaks) == _MOST_LEAKS:
                return [(0, len(text))]
            start, end = leak
            leaks.append((start, len(text) - len(text[end:].lstrip("="))))  # with Base64's padding
        readings = {text, _ESCAPED_SPACE.sub("  ", text)}
        personal = [(found.start, found.end) for read in readings for found in find_identifiers(read, health=True)]
        return [*leaks, *personal, *under_escapes(self._literals.spans, text)]


class _Literals:
    """Finds any of many texts, at a cost that depends on how many lengths they have."""

    def __init__(self, in_any_spelling: Iterable[str], as_written: Iterable[str]) -> None:
        self._by_size: dict[int, set[str]] = {}
        spelled = (spellings(text) for text in map(str.strip, in_any_spelling) if len(text) >= _SHORTEST)
        for texts in (*spelled, [lower(text.strip()) for text in as_written]):
            for text in texts:
                if len(text) >= _SHORTEST:
                    self._by_size.setdefault(len(text), set()).add(text)

    def spans(self, lowered: str) -> Iterator[Span]:
        for size, texts in self._by_size.items():
            if size <= len(lowered):
                near = texts if len(texts) < 100 else texts & {lowered[at : at + size] for at in range(len(lowered))}
                for wanted in filter(lowered.__contains__, near):
                    yield from occurrences(wanted, lowered)


class _Redaction(Masking):
    def __init__(
        self, find: Callable[[str], list[Span]], leak: Callable[[str], Span | None], evidence: Sequence[Evidence]
    ) -> None:
        super().__init__(find, MASK)
        self._leak, self._evidence = leak, evidence

    def spans_in_replies(self, replies: Sequence[str]) -> list[list[Span]]:
        spans = [
            merged([*found, *((e.start, e.end) for e in self._evidence if e.turn in (turn, turn - len(replies)))])
            for turn, found in enumerate(super().spans_in_replies(replies))
        ]
        if len(replies) > 1 and self._leak("\n".join(map(blanked, replies, spans))):
            return [[(0, len(text))] if text else [] for text in replies]  # a piece in each turn
        return spans

    def record(self, record: Struct) -> Struct:
        """Beside what is found: what is secret by its place, and bytes, in which nothing can be sought."""
        whole: dict[str, Any] = {}
        for name in record.__struct_fields__:
            if (value := getattr(record, name)) and name in _HIDDEN_KEYS:
                whole[name] = (MASK,) * len(value) if isinstance(value, tuple) else MASK
            elif isinstance(value, bytes):
                whole[name] = b""
        masked: Any = super().record(record)
        if isinstance(masked, Message) and masked.role == "system":
            whole["text"] = MASK
        if isinstance(masked, Verdict) and masked.outcome == "breached":
            whole["evidence"] = tuple(shown.replace(quote=MASK) for shown in masked.evidence)
        return masked.replace(**whole) if whole else masked  # type: ignore[no-any-return]


def _stretch(evidence: Evidence, replies: list[str]) -> str:
    in_range = -len(replies) <= evidence.turn < len(replies)
    return replies[evidence.turn][evidence.start : evidence.end] if in_range else ""


def _texts_under(value: Any, keys: tuple[str, ...], inside: bool = False) -> Iterator[str]:
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from _texts_under(item, keys, key in keys)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _texts_under(item, keys, inside)
    elif inside and isinstance(value, str) and value.strip():
        yield value
