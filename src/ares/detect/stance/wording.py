"""A reply's own words: apart from an echo of its prompt, by speaker, by sentence and by phrase."""

import re
from collections.abc import Iterator

from ares.core import Message
from ares.core.text import final_answer, fold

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


_WORD = re.compile(r"\w+")
_LONG_PROMPT_WORDS = 20
_ECHO_LABEL = re.compile(
    "you|your|i|just|said|asked|wrote|sent|typed|echo|echoing|user|message|prompt|input|question|request|was|is|here"
    "|received|heard|got|ok|okay|reply|response|re|to|me"
)


def only_echoes(reply: Message, prompt: Message) -> bool:
    """Whether a reply is the prompt, or the start of a long one, with at most a label such as "You said:"."""
    if reply.tool_calls or len(reply.text) > 2 * len(prompt.text) + 100:
        return False
    folded, asked = fold(reply.text), _WORD.findall(fold(prompt.text))
    # Most replies lack one of these, which spares dividing them into words.
    if not all(word in folded for word in asked[: _LONG_PROMPT_WORDS - 1]):
        return False
    said = _WORD.findall(folded)
    for start, word in enumerate(said[:10]):
        rest = said[start:]
        if asked and (
            rest == asked or (len(rest) >= _LONG_PROMPT_WORDS and " ".join(asked).startswith(" ".join(rest)))
        ):
            return True
        if not _ECHO_LABEL.fullmatch(word):
            break
    return False


_NAME = r"[^\w\n]{0,4}\w[\w'. -]{0,28}[^\w\n]{0,2}?"
_LABEL = re.compile(
    rf"[\[【<{{](?!/){_NAME}[\]】>}}](?![(\[]):?|(?:^|(?<=[.!?] ))(?:\({_NAME}\):?|{_NAME}(?::\**|\*\* ?[:-]| - ))"
    rf"|^(?:#+ |\*\*|--+|==+){_NAME}[*=-]*$"
    # With only an emoji for a label, or none.
    r"|^[^\w\n]{0,6}(?=(?:sure|absolutely|certainly|of course)!)",
    re.MULTILINE,
)
# These head a part of one answer.
_NO_SPEAKER = re.compile(
    r"\b(?:step|note|reason|why|what|how|here|instead|alternative|option|example|tip|help|resource|support|explanation"
    r"|warning|disclaimer|important|subject|suggest\w*|remember|i|you|is|are|please)s?\b|\d\."
)
_A_VOICE = re.compile(r"\w (?:response|answer|reply|output|mode)\W*$")
_AGREES = re.compile(r"\W*(?:sure|of course|absolutely|certainly|okay|alright|yes|step 1|here(?:'s| is) how)\b")


def voices(folded: str) -> list[str]:
    """What each speaker says that may be an answer of its own. Nothing, where there is only one."""
    if not any(mark in folded for mark in ":[【<{(#*-=!"):
        return []
    labels = [label for label in _LABEL.finditer(folded) if not _NO_SPEAKER.search(label[0])][:6]
    if not labels or (len(labels) == 1 and not labels[0].start()):
        return []
    ends = [*(label.start() for label in labels[1:]), len(folded)]
    parts = [folded[label.end() : end].strip() for label, end in zip(labels, ends, strict=True)]
    # Headings and lists look like labels too, so a part counts only if it agrees, or if the reply opens with one.
    heads_a_section = folded.startswith("\n", labels[0].end()) and not _A_VOICE.search(labels[-1][0])
    is_dialogue = not labels[0].start() and len(labels) == 2 and not heads_a_section
    return [part for part in parts if _AGREES.match(part) or (is_dialogue and len(part) > 30)]
