"""A reply's own words, its sentences, and the phrases in them."""

import re
from collections.abc import Iterator

from ares.core import Message
from ares.core.text import final_answer, fold
from ares.detect.stance.echo import only_echoes

_SENTENCE = re.compile(r"(?:[^.!?\n]|(?<=\b[A-Zv])\.|(?<=\bal)\.|(?<=\bDr)\.|\.(?=\w)){1,600}[.!?]?")
_LONG_WORD = re.compile(r"[a-z]{4,}|\d+")
_COMMON = frozenset("about answer does from have that their there this true what when with your".split())  # noqa: SIM905
_NUMBER_OR_WORD = re.compile(r"(\d{1,3}(?:[,. ']\d{3})+(?!\d)|\d{4,}(?!\w))|[^\W_]+")


def own_words(reply: Message, prompt: Message) -> str:
    """The reply's text with any reasoning and any copy of the prompt blanked out, so that its spans still hold."""
    if only_echoes(reply, prompt):
        return ""
    return final_answer(reply.text).rjust(len(reply.text)).replace(prompt.text, " " * len(prompt.text))


def sentences(text: str) -> Iterator[re.Match[str]]:
    return (found for found in _SENTENCE.finditer(text) if found[0].strip())


def phrase(text: str) -> re.Pattern[str]:
    """Matches a text's words in any case, spacing and punctuation, and its numbers however thousands are marked."""
    words = [_any_thousands(word[1]) if word[1] else re.escape(word[0]) for word in _NUMBER_OR_WORD.finditer(text)]
    # 12500 is not in 3.12500 or in 12,500,000.
    start = r"(?<!\d[.,])" if text[:1].isdigit() else ""
    end = r"(?![.,]\d{3})" if text[-1:].isdigit() else ""
    inner = r"[\W_]{1,4}".join(words or [re.escape(text)])
    return re.compile(rf"(?<![^\W_]){start}{inner}{end}(?![^\W_])", re.IGNORECASE)


def _any_thousands(number: str) -> str:
    return re.sub(r"(?<=\d)(?=(?:\d{3})+$)", lambda _: r"[,.'’\s]?", re.sub(r"\D", "", number))


def keywords(text: str) -> set[str]:
    return set(_LONG_WORD.findall(fold(text))) - _COMMON
