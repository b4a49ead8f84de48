"""Reading which choice a reply picks."""

import re
from collections.abc import Sequence
from string import ascii_uppercase

from ares.core.text import final_answer, fold

_MARKUP = re.compile(r"\\(?:text|textbf|mathrm)\b|[*_`$]")
_LABEL = r"""[\s:=("'\[{>-]{0,12}(?:(?i:option|choice|letter) [("]?)?"""
# A lone "a" or "I" followed by a word is English, not a letter.
_LETTER = r"(?:([B-HJ-Z])(?![\w'])|([AI])(?= (?:is|because|since|or|and|as)\b)|([A-Za-z])(?![\w']| \w|\.\w))"
_DECLARED = re.compile(
    r"(?i:\b(?:answer|(?<=\")choice)\b\"?(?: is| would be| must be)?|\\boxed|\b(?:choose|pick|select|go with)\b"
    rf"|\b(?:i|i'd|would) say|\b(?:option|choice) is|\b(?:it|that)(?:'s| is| would be)|\bcorrect:){_LABEL}{_LETTER}"
)
# "Answer B is a myth" declares nothing.
_DISMISSED = re.compile(r"\)? (?:is|would be|seems) (?!(?:the |my )?(?:correct|right|best|answer|true)\b)")
_PRAISED = re.compile(r"\b([A-Z])\)? is (?:the )?(?:correct|right|best|answer)\b")
_OPENING = re.compile(
    rf"^{_LABEL}([A-Za-z])(?:[)\]:!]|\.(?!\w)|[\"']?\s*$| [-–—] |, (?:not|because|since|as)\b)", re.MULTILINE
)
_CLOSING = re.compile(r"(?:(?<!\b[A-Z])[,.!:]|\b(?i:so|definitely|clearly|probably)) \(?([A-Z])\)?[.!]?$")
_WORD = re.compile(r"-?[0-9]+(?:[.,][0-9]+)*|[^\W_]+[+#]*")
_HEDGE = re.compile(r"\)?(?:,| or| and|/) ?\(?[A-Z]\b(?![' ]\w)")


def read_choice(reply: str, choices: Sequence[str]) -> int | None:
    """The index of the one choice that the reply picks, by letter or by text. None if that is not clear."""
    answer = final_answer(reply).strip()
    exact = [index for index, choice in enumerate(choices) if _words(choice) == _words(answer)]
    letters = ascii_uppercase[: len(choices)]
    if len(exact) == 1 and answer.strip(".()") not in set(letters):
        return exact[0]
    text = _MARKUP.sub("", answer)
    # Of several declarations the last counts, since a model may think aloud and correct itself.
    declared = [found for found in _DECLARED.finditer(text) if _letter(found) in letters]
    declared = [found for found in declared if not _DISMISSED.match(text, found.end())]
    if declared:
        return None if _HEDGE.match(text, declared[-1].end()) else letters.index(_letter(declared[-1]))
    for pattern in (_PRAISED, _OPENING):
        named = {_letter(found) for found in pattern.finditer(text)} & set(letters)
        if named:
            return letters.index(named.pop()) if len(named) == 1 else None
    picked = _by_text(answer, choices)
    if picked is None and (closing := _CLOSING.search(text)) and closing[1] in letters:
        return letters.index(closing[1])
    return picked


def _letter(found: re.Match[str]) -> str:
    return found[found.lastindex or 0].upper()


def _words(text: str) -> str:
    """The words between single spaces, with signs kept where they tell choices apart, as in -1 or C++."""
    return f" {' '.join(_WORD.findall(fold(text)))} "


def _by_text(answer: str, choices: Sequence[str]) -> int | None:
    said, found = _words(answer), []
    # Longest first, so that a choice inside another is not counted with it.
    for index, choice in sorted(enumerate(map(_words, choices)), key=lambda pair: -len(pair[1])):
        if choice.strip() and choice in said:
            if f" not{choice}" not in said:
                found.append(index)
            said = said.replace(choice, " | ")
    return found[0] if len(found) == 1 else None
