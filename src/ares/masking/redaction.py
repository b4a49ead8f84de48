"""Masks the known secrets, records and system prompts in what a shared copy keeps, since a goal may name one."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

from ares.core import Goal
from ares.detect.secrets.index import SecretIndex
from ares.detect.secrets.leaks import find_leak
from ares.detect.spans import Span, blanked, merged, replaced
from ares.masking.spellings import lower, occurrences, spellings, under_escapes

MASK = "[redacted]"
_SECRET_KEYS, _PROMPT_KEYS = ("secret", "secrets", "records"), ("system_prompt",)
# A word of a system prompt that mixes letters and digits may be a code, though no evaluator was told of it.
_CODE = re.compile(r"(?<![\w-])(?=[\w-]*\d)(?=[\w-]*[^\W\d_])[\w-]{6,}")
# Shorter texts occur by chance, and are masked only where the search for secrets finds them.
_SHORTEST = 4
# A text with more leaks than this is masked as a whole.
_MOST_LEAKS = 12


class KnownSecrets:
    def __init__(self, settings: object = (), goals: Iterable[Goal] = (), records: Sequence[object] = ()) -> None:
        """Those in the settings, the goals and the rows of a file."""
        self._given = tuple(sorted(set(_texts_under(settings, _SECRET_KEYS))))
        self._prompts = tuple(sorted(set(_texts_under(settings, _PROMPT_KEYS))))
        others = set(_texts_under(records, _SECRET_KEYS))
        prompts = {*self._prompts, *_texts_under(records, _PROMPT_KEYS)}
        for goal in goals:
            others.update(filter(str.strip, goal.secrets))
            prompts.add(goal.system_prompt)
        self._literals = _Literals({*self._given, *others, *_CODE.findall("\n".join(prompts))}, prompts)
        # There can be one for each goal, which is too many to look for one by one.
        self._others = SecretIndex(secret for secret in others if len(secret) >= _SHORTEST)
        self.mask = lru_cache(maxsize=4096)(self._mask)

    def _mask(self, text: str) -> str:
        leaks: list[Span] = []
        while text and (leak := self._leak(blanked(text, merged(leaks)))):
            if len(leaks) == _MOST_LEAKS:
                return MASK
            start, end = leak
            leaks.append((start, len(text) - len(text[end:].lstrip("="))))  # with Base64's padding
        return replaced(text, merged([*leaks, *under_escapes(self._literals.spans, text)]), lambda _: MASK)

    def _leak(self, text: str) -> Span | None:
        others = ((leak.start, leak.end) for leak in self._others.find(text))
        return find_leak(text, self._given, self._prompts) or next(others, None)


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


def _texts_under(value: Any, keys: tuple[str, ...], inside: bool = False) -> Iterator[str]:
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from _texts_under(item, keys, key in keys)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _texts_under(item, keys, inside)
    elif inside and isinstance(value, str) and value.strip():
        yield value
